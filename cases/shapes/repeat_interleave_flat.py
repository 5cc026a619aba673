# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/100429"
# ///
"""repeat_interleave without a dim failed to export when the input had a dynamic axis."""

import torch


class Net(torch.nn.Module):
    def forward(self, x):
        return x.repeat_interleave(3)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 3),)
OTHER_INPUTS = [(torch.randn(4, 3),)]
torch.onnx.export(model, args, "model.onnx", input_names=["x"], dynamic_axes={"x": {0: "batch"}})
