# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/microsoft/onnxscript/issues/2852"
# tags = ["quick"]
# ///
"""A GRU was exported without linear_before_reset, so its reset gate acted at the wrong point."""

import torch

torch.manual_seed(0)
model = torch.nn.GRU(3, 4, batch_first=True).eval()
args = (torch.randn(2, 5, 3),)
torch.onnx.export(model, args, "model.onnx")
