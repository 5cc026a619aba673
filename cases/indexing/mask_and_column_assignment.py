# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/159295"
# ///
"""Assigning through a mask and a column index exported a graph that failed at a Reshape when run."""

import torch


class Net(torch.nn.Module):
    def forward(self, x):
        table = x.new_zeros(x.shape[0], 3)
        positive = x > 0
        table[positive, 1] = x[positive]
        return table


torch.manual_seed(0)
model = Net().eval()
args = (torch.tensor([0.5, 2.0, 1.5, 3.0]),)
OTHER_INPUTS = [(torch.tensor([-1.0, 2.5, -0.5, 0.75]),)]
torch.onnx.export(model, args, "model.onnx")
