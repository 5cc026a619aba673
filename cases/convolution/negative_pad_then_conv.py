# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/microsoft/onnxscript/issues/2838"
# ///
"""The onnxscript optimiser merged a crop, written as negative padding, into a Conv, where it is illegal."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(2, 3, 3)

    def forward(self, x):
        return self.conv(torch.nn.functional.pad(x, (-1, -2, -1, 0)))


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 2, 7, 8),)
torch.onnx.export(model, args, "model.onnx")
