# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/75252"
# ///
"""A batch norm that keeps no running statistics was exported in training mode from a model in eval mode."""

import torch

torch.manual_seed(0)
norm = torch.nn.BatchNorm2d(3, track_running_stats=False)
torch.nn.init.normal_(norm.weight)
torch.nn.init.normal_(norm.bias)
model = norm.eval()
args = (torch.randn(2, 3, 4, 5),)
torch.onnx.export(model, args, "model.onnx")
