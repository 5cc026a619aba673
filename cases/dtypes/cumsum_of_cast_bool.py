# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# tags = ["workaround"]
# ///
"""The workaround for a running sum over bools: cast to integers first."""

import torch


class Net(torch.nn.Module):
    def forward(self, mask):
        return mask.long().cumsum(1)


torch.manual_seed(0)
model = Net().eval()
args = (torch.tensor([[True, False, True, True], [False, False, True, False]]),)
torch.onnx.export(model, args, "model.onnx")
