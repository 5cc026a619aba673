# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/68880"
# ///
"""A deep encoder whose every convolution has padding="same", which torch 1.10 could not export."""

import torch

torch.manual_seed(0)
layers = []
for inputs, outputs, kernel in [(3, 4, 7), (4, 8, 5), (8, 8, 3)]:
    first = torch.nn.Conv2d(inputs, outputs, kernel, padding="same")
    second = torch.nn.Conv2d(outputs, outputs, 3, padding="same")
    for conv in (first, second):
        torch.nn.init.kaiming_normal_(conv.weight)  # The default weights let the input fade behind the biases.
    layers += [first, torch.nn.ReLU(), second, torch.nn.LeakyReLU(0.1), torch.nn.MaxPool2d(2)]
model = torch.nn.Sequential(*layers).eval()
args = (torch.randn(2, 3, 16, 16),)
torch.onnx.export(model, args, "model.onnx")
