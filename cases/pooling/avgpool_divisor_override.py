# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/105349"
# ///
"""Average pooling with a divisor of its own, which ONNX has no attribute for, failed to export."""

import torch

torch.manual_seed(0)
model = torch.nn.AvgPool2d(3, stride=2, padding=1, divisor_override=2).eval()
args = (torch.randn(2, 2, 6, 6),)
torch.onnx.export(model, args, "model.onnx")
