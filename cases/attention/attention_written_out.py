# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/97262"
# tags = ["workaround"]
# ///
"""The workaround for a fused attention operator that won't export: two matrix products and a softmax."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.project = torch.nn.Linear(8, 24)
        self.merge = torch.nn.Linear(8, 8)

    def forward(self, x):
        length, batch, _ = x.shape
        heads = self.project(x).reshape(length, batch, 6, 4).permute(1, 2, 0, 3)
        query, key, value = heads[:, :2], heads[:, 2:4], heads[:, 4:]
        weights = (query @ key.transpose(2, 3) / 4**0.5).softmax(3)
        return self.merge((weights @ value).permute(2, 0, 1, 3).reshape(length, batch, 8))


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(5, 2, 8),)
torch.onnx.export(model, args, "model.onnx")
