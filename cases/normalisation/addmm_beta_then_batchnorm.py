# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/microsoft/onnxscript/pull/3027"
# ///
"""The onnxscript optimiser folded a batch norm into a Gemm as if its beta were 1, changing the result."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(5, 4))
        self.bias = torch.nn.Parameter(torch.randn(4))
        self.norm = torch.nn.BatchNorm1d(4)
        torch.nn.init.normal_(self.norm.weight)
        torch.nn.init.normal_(self.norm.bias)
        self.norm.running_mean.normal_()
        self.norm.running_var.uniform_(0.5, 2.0)

    def forward(self, x):
        return self.norm(torch.addmm(self.bias, x, self.weight, beta=0.5))


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(3, 5),)
torch.onnx.export(model, args, "model.onnx")
