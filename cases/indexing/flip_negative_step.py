# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/opencv/opencv/issues/22794"
# ///
"""OpenCV 4.6 could not load a Slice with a negative step, which is what a flip exports to."""

import torch


class Net(torch.nn.Module):
    def forward(self, x):
        return x.flip(1, 3)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 3, 4, 5),)
torch.onnx.export(model, args, "model.onnx")
