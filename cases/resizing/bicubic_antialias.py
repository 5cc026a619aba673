# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/177138"
# ///
"""An antialiased bicubic resize was exported with the cubic coefficient of the plain one."""

import torch


class Net(torch.nn.Module):
    def forward(self, x):
        return torch.nn.functional.interpolate(x, size=(7, 9), mode="bicubic", align_corners=False, antialias=True)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 3, 12, 14),)
torch.onnx.export(model, args, "model.onnx")
