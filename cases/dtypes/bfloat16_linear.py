# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# atol = 0.02  # The output is float32 but has bfloat16's precision: one step is 0.016 between 2 and 4.
# ///
"""A linear layer that computes in bfloat16, behind float32 inputs and outputs."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(4, 3).bfloat16()

    def forward(self, x):
        return self.linear(x.bfloat16()).float()


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 4),)
OTHER_INPUTS = [(torch.randn(2, 4),)]
torch.onnx.export(model, args, "model.onnx")
