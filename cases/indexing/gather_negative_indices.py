# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/apache/tvm/issues/19436"
# ///
"""Relax read out of bounds for negative indices instead of counting from the end."""

import torch


class Net(torch.nn.Module):
    def forward(self, table, rows):
        return table[rows]


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(5, 3), torch.tensor([-1, 2, -4]))
torch.onnx.export(model, args, "model.onnx")
