# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/117655"
# ///
"""A branch written with cond, to keep both sides in the graph, was unknown to the first dynamo exporter."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.small = torch.nn.Linear(4, 3)
        self.large = torch.nn.Linear(4, 3)

    def forward(self, x):
        return torch.cond(x.mean() > 0, lambda x: self.large(x), lambda x: self.small(x), (x,))


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 4) + 2,)
# The mean stays well clear of zero, on the other side.
OTHER_INPUTS = [(torch.randn(2, 4) - 2,)]
torch.onnx.export(model, args, "model.onnx")
