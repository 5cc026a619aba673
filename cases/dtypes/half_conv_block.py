"""A convolution, a ReLU and a pool with float16 weights, inputs and outputs."""

import torch

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Conv2d(2, 4, 3), torch.nn.ReLU(), torch.nn.MaxPool2d(2)).half().eval()
args = (torch.randn(2, 2, 6, 6).half(),)
torch.onnx.export(model, args, "model.onnx")
