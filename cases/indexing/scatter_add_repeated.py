# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/32960"
# ///
"""scatter_add was exported as a plain scatter, which is wrong where an index repeats."""

import torch


class Net(torch.nn.Module):
    def forward(self, totals, index, amounts):
        return totals.scatter_add(1, index, amounts)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 3), torch.tensor([[0, 0, 2, 0], [1, 2, 1, 2]]), torch.randn(2, 4))
torch.onnx.export(model, args, "model.onnx")
