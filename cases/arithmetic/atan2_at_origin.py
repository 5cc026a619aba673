# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/162570"
# ///
"""atan2(0, 0) is 0 in torch and came out as NaN after export."""

import torch


class Net(torch.nn.Module):
    def forward(self, y, x):
        return torch.atan2(y, x)


torch.manual_seed(0)
model = Net().eval()
args = (torch.tensor([[0.0, 1.0, 2.0], [-1.0, -3.0, 0.5]]), torch.tensor([[0.0, 2.0, -1.0], [-2.0, 0.5, 4.0]]))
torch.onnx.export(model, args, "model.onnx")
