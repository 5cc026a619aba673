# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/148041"
# tags = ["quick"]
# ///
"""A float16 arange of dynamic length was exported as a Range of a type that ONNX did not allow."""

import torch


class Net(torch.nn.Module):
    def forward(self, x):
        return x + torch.arange(x.shape[0], dtype=torch.float16)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(4).half(),)
OTHER_INPUTS = [(torch.randn(6).half(),)]
torch.onnx.export(model, args, "model.onnx", input_names=["x"], dynamic_axes={"x": {0: "length"}})
