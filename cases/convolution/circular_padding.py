# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/86690"
# ///
"""Circular padding, by different amounts in height and width, exported with wrong values."""

import torch


class Net(torch.nn.Module):
    def forward(self, x):
        return torch.nn.functional.pad(x, (1, 1, 2, 2), mode="circular")


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 2, 4, 5),)
torch.onnx.export(model, args, "model.onnx")
