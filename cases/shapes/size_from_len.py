"""A dynamic batch size read with len(), which can only return a Python integer."""

import torch


class Net(torch.nn.Module):
    def forward(self, x):
        return x.reshape(len(x), -1)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 3, 4),)
OTHER_INPUTS = [(torch.randn(4, 3, 4),)]
torch.onnx.export(model, args, "model.onnx", input_names=["x"], dynamic_axes={"x": {0: "batch"}})
