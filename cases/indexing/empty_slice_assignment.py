# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/110056"
# ///
"""Assigning to a slice that happens to be empty killed the exporter with a floating point exception."""

import torch


class Net(torch.nn.Module):
    def forward(self, x):
        ends = x * 2
        ends[1:-1] = 0
        return ends


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2),)
torch.onnx.export(model, args, "model.onnx")
