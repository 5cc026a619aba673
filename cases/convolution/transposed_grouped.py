# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/opencv/opencv/issues/13479"
# ///
"""OpenCV 4.0 miscounted the output channels of a grouped transposed convolution."""

import torch

torch.manual_seed(0)
model = torch.nn.ConvTranspose2d(4, 6, 4, stride=2, padding=1, groups=2).eval()
args = (torch.randn(2, 4, 3, 5),)
torch.onnx.export(model, args, "model.onnx")
