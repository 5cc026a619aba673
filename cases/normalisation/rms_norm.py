# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/159249"
# ///
"""RMSNorm failed to export at opset 20 (ONNX gained the operator in opset 23)."""

import torch

torch.manual_seed(0)
norm = torch.nn.RMSNorm(8, eps=0.01)
torch.nn.init.normal_(norm.weight)
model = norm.eval()
args = (torch.randn(2, 3, 8),)
torch.onnx.export(model, args, "model.onnx")
