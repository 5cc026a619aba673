# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/131272"
# ///
"""With ceil_mode, torch drops a last window that starts in the padding; the exported shape kept it."""

import torch

torch.manual_seed(0)
model = torch.nn.AvgPool2d(3, stride=3, padding=1, ceil_mode=True).eval()
args = (torch.randn(2, 2, 5, 8),)
torch.onnx.export(model, args, "model.onnx")
