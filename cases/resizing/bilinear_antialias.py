# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/183546"
# ///
"""An antialiased bilinear resize exported with other values than eager torch gives."""

import torch


class Net(torch.nn.Module):
    def forward(self, x):
        return torch.nn.functional.interpolate(x, size=(3, 4), mode="bilinear", align_corners=False, antialias=True)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 3, 8, 11),)
torch.onnx.export(model, args, "model.onnx")
