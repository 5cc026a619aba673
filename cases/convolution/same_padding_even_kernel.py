"""padding="same" with an even kernel, which pads the end of each axis more than its start."""

import torch

torch.manual_seed(0)
model = torch.nn.Conv2d(2, 3, (2, 4), padding="same").eval()
args = (torch.randn(2, 2, 6, 7),)
torch.onnx.export(model, args, "model.onnx")
