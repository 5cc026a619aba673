# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/85388"
# ///
"""Unpooling by the indices of a max pool, as in SegNet, failed to export."""

import torch


class Net(torch.nn.Module):
    def forward(self, x):
        peaks, where = torch.nn.functional.max_pool2d(x, 2, return_indices=True)
        return torch.nn.functional.max_unpool2d(peaks, where, 2)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 3, 4, 6),)
torch.onnx.export(model, args, "model.onnx")
