# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/microsoft/onnxruntime/issues/11476"
# ///
"""onnxruntime had no kernel for a float64 convolution followed by a ReLU."""

import torch

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Conv2d(2, 3, 3), torch.nn.ReLU()).double().eval()
args = (torch.randn(2, 2, 5, 5).double(),)
torch.onnx.export(model, args, "model.onnx")
