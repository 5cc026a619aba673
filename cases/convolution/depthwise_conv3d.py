"""A depthwise 3-D convolution whose kernel, stride and padding differ between axes."""

import torch

torch.manual_seed(0)
model = torch.nn.Conv3d(3, 6, (3, 3, 2), stride=(1, 2, 2), padding=(1, 1, 0), groups=3).eval()
args = (torch.randn(2, 3, 4, 7, 6),)
torch.onnx.export(model, args, "model.onnx")
