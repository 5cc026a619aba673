# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/111159"
# tags = ["workaround"]
# ///
"""The workaround for index_add with repeated indices: scatter_reduce with a sum, from opset 16."""

import torch


class Net(torch.nn.Module):
    def forward(self, totals, rows, amounts):
        return totals.scatter_reduce(0, rows[:, None].expand_as(amounts), amounts, reduce="sum")


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(4, 2), torch.tensor([0, 1, 3]), torch.randn(3, 2))
OTHER_INPUTS = [(torch.randn(4, 2), torch.tensor([2, 2, 0]), torch.randn(3, 2))]
torch.onnx.export(model, args, "model.onnx")
