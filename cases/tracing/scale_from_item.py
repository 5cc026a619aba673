"""A scale that leaves the graph as a Python number, through item(), and then comes back."""

import torch


class Net(torch.nn.Module):
    def forward(self, x):
        return x / x.abs().max().item()


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 4),)
OTHER_INPUTS = [(torch.randn(2, 4) * 5,)]
torch.onnx.export(model, args, "model.onnx")
