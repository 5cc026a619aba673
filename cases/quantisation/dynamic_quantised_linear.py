# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/123555"
# atol = 0.04  # About one input step: torch quantises the input to 7 bits on x86, and ONNX to 8.
# ///
"""A linear layer after quantize_dynamic failed to export."""

import torch

torch.manual_seed(0)
layers = torch.nn.Sequential(torch.nn.Linear(8, 4))
model = torch.quantization.quantize_dynamic(layers, {torch.nn.Linear}, dtype=torch.qint8).eval()
args = (torch.randn(3, 8),)
OTHER_INPUTS = [(torch.randn(3, 8),)]
torch.onnx.export(model, args, "model.onnx")
