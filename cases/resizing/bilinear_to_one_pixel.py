# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/183523"
# tags = ["quick"]
# ///
"""A bilinear resize to one pixel was exported with a coordinate mode that samples elsewhere than torch does."""

import torch


class Net(torch.nn.Module):
    def forward(self, x):
        return torch.nn.functional.interpolate(x, size=(1, 1), mode="bilinear", align_corners=False)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 3, 4, 6),)
torch.onnx.export(model, args, "model.onnx")
