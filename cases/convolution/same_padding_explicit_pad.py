# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# tags = ["workaround"]
# ///
"""The workaround for padding="same" with an even kernel, where no integer will do: a padding layer."""

import torch

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.ZeroPad2d((1, 2, 0, 1)), torch.nn.Conv2d(2, 3, (2, 4))).eval()
args = (torch.randn(2, 2, 6, 7),)
torch.onnx.export(model, args, "model.onnx")
