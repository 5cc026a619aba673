# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/pull/135691"
# tags = ["quick"]
# ///
"""Multi-head attention kept the example's sequence length although that axis was dynamic."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = torch.nn.MultiheadAttention(8, 2)

    def forward(self, x):
        return self.attention(x, x, x)[0]


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(5, 2, 8),)
OTHER_INPUTS = [(torch.randn(7, 2, 8),)]
torch.onnx.export(model, args, "model.onnx", input_names=["x"], dynamic_axes={"x": {0: "length"}})
