"""A Python loop whose number of steps is the size of a dynamic axis."""

import torch


class Net(torch.nn.Module):
    def forward(self, x):
        total = x[0]
        for step in range(1, x.shape[0]):
            total = total * 0.5 + x[step]
        return total


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(3, 2, 4),)
OTHER_INPUTS = [(torch.randn(5, 2, 4),)]
torch.onnx.export(model, args, "model.onnx", input_names=["x"], dynamic_axes={"x": {0: "steps"}})
