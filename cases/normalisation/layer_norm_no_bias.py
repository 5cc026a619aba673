# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/apache/tvm/issues/19691"
# ///
"""For a layer norm without a bias, Relax made up one of the wrong shape and then rejected it."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(8))

    def forward(self, x):
        return torch.nn.functional.layer_norm(x, (8,), self.weight)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 3, 8),)
torch.onnx.export(model, args, "model.onnx")
