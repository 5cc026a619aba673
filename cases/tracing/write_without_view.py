# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/80271"
# tags = ["workaround"]
# ///
"""The workaround for a write lost through a view: index the whole tensor on the left of the assignment."""

import torch


class Net(torch.nn.Module):
    def forward(self, cache, update):
        cache = cache.clone()
        cache[1, :, 2:] = update
        return cache


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(3, 2, 4), torch.randn(2, 2))
torch.onnx.export(model, args, "model.onnx")
