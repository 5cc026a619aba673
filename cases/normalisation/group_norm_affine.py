"""Group normalisation with a scale and a bias for each channel, not each group."""

import torch

torch.manual_seed(0)
norm = torch.nn.GroupNorm(2, 6, eps=0.01)
torch.nn.init.normal_(norm.weight)
torch.nn.init.normal_(norm.bias)
model = norm.eval()
args = (torch.randn(2, 6, 3, 4),)
torch.onnx.export(model, args, "model.onnx")
