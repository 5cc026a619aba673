# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/80271"
# tags = ["quick"]
# ///
"""A cache update made through a view held in a variable was missing from the exported graph."""

import torch


class Net(torch.nn.Module):
    def forward(self, cache, update):
        cache = cache.clone()
        layer = cache[1]
        layer[:, 2:] = update
        return cache


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(3, 2, 4), torch.randn(2, 2))
torch.onnx.export(model, args, "model.onnx")
