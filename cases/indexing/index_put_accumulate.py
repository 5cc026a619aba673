# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/61034"
# tags = ["quick"]
# ///
"""After export, an accumulating index_put added only the last value for each repeated index."""

import torch


class Net(torch.nn.Module):
    def forward(self, totals, rows, amounts):
        return totals.index_put((rows,), amounts, accumulate=True)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(4, 2), torch.tensor([3, 1, 3, 0, 1]), torch.randn(5, 2))
torch.onnx.export(model, args, "model.onnx")
