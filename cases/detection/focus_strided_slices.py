# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/opencv/opencv/issues/18920"
# ///
"""OpenCV 4.5.0 could not load the slices with a step of 2 that begin YOLOv5."""

import torch


class Net(torch.nn.Module):
    def forward(self, x):
        return torch.cat([x[:, :, row::2, column::2] for column in (0, 1) for row in (0, 1)], dim=1)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 3, 4, 6),)
torch.onnx.export(model, args, "model.onnx")
