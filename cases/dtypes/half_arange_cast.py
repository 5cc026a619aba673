# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/148041"
# tags = ["workaround"]
# ///
"""The workaround for a float16 arange: count in integers and cast afterwards."""

import torch


class Net(torch.nn.Module):
    def forward(self, x):
        return x + torch.arange(x.shape[0]).half()


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(4).half(),)
OTHER_INPUTS = [(torch.randn(6).half(),)]
torch.onnx.export(model, args, "model.onnx", input_names=["x"], dynamic_axes={"x": {0: "length"}})
