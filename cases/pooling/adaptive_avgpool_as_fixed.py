# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/42653"
# tags = ["workaround"]
# ///
"""The workaround for uneven adaptive pooling: a fixed window. It is exact for 7 to 3, but not for all sizes."""

import torch

torch.manual_seed(0)
size, target = 7, 3
stride = size // target
model = torch.nn.AvgPool2d(size - (target - 1) * stride, stride).eval()
args = (torch.randn(2, 2, 7, 7),)
torch.onnx.export(model, args, "model.onnx")
