# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/167063"
# ///
"""The FakeQuantize layer of quantisation-aware training exported with TorchScript but not with dynamo."""

import torch

torch.manual_seed(0)
quantiser = torch.quantization.FakeQuantize()
quantiser.disable_observer()
quantiser.scale.fill_(1 / 64)  # A power of two divides exactly, so every runtime must round alike.
quantiser.zero_point.fill_(100)
model = quantiser.eval()
args = (torch.randn(2, 8),)
torch.onnx.export(model, args, "model.onnx")
