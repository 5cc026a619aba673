# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/apache/tvm/issues/18601"
# tags = ["quick"]
# ///
"""Relax ignored a transposed convolution's output_padding and returned one row and one column too few."""

import torch

torch.manual_seed(0)
model = torch.nn.ConvTranspose2d(3, 2, 3, stride=2, padding=1, output_padding=1).eval()
args = (torch.randn(2, 3, 4, 5),)
torch.onnx.export(model, args, "model.onnx")
