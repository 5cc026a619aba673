# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/42653"
# ///
"""Adaptive average pooling failed to export when the output size did not divide the input size."""

import torch

torch.manual_seed(0)
model = torch.nn.AdaptiveAvgPool2d(3).eval()
args = (torch.randn(2, 2, 7, 7),)
torch.onnx.export(model, args, "model.onnx")
