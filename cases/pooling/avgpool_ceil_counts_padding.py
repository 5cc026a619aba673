# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/183528"
# tags = ["quick"]
# ///
"""With ceil_mode and padding, the exported average divided its overhanging windows by too many cells."""

import torch

torch.manual_seed(0)
model = torch.nn.AvgPool2d(3, stride=2, padding=1, ceil_mode=True, count_include_pad=True).eval()
args = (torch.randn(2, 2, 4, 6),)
torch.onnx.export(model, args, "model.onnx")
