# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/77410"
# tags = ["workaround"]
# ///
"""The workaround for a size frozen by .data: read it from .shape."""

import torch


class Net(torch.nn.Module):
    def forward(self, x):
        return x / x.shape[0]


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 3),)
OTHER_INPUTS = [(torch.randn(5, 3),)]
torch.onnx.export(model, args, "model.onnx", input_names=["x"], dynamic_axes={"x": {0: "batch"}})
