# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/107522"
# atol = 0.031  # One output step: an integer kernel and a float one may round a sum to different sides.
# ///
"""A statically quantised linear layer, fused with its ReLU, failed to export."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        # Weights stay within 7 bits, as 8-bit ones can overflow x86 kernels.
        weight = torch.quantize_per_tensor(torch.rand(4, 8) - 0.5, 0.01, 0, torch.qint8)
        self.linear = torch.nn.intrinsic.quantized.LinearReLU(8, 4)
        self.linear.set_weight_bias(weight, torch.randn(4))
        self.linear.scale, self.linear.zero_point = 0.03, 60

    def forward(self, x):
        return self.linear(torch.quantize_per_tensor(x, 1 / 32, 128, torch.quint8)).dequantize()


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(3, 8),)
torch.onnx.export(model, args, "model.onnx")
