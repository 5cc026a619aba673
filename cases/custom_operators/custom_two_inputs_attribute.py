# /// script
# [tool.onnx-matrix]
# kernels = "_butterfly_kernels.py"
# ///
"""A custom operator with two inputs, two outputs and an attribute, with a kernel registered in each runtime."""

import torch


class Butterfly(torch.autograd.Function):
    @staticmethod
    def forward(ctx, a, b, scale):
        return a + scale * b, a - scale * b

    @staticmethod
    def symbolic(g, a, b, scale):
        plus, minus = g.op("acme::butterfly", a, b, scale_i=scale, outputs=2)
        return plus.setType(a.type()), minus.setType(a.type())


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(2, 2, 3, padding=1)

    def forward(self, x, y):
        return Butterfly.apply(self.conv(x), y, -5)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 2, 4, 5), torch.randn(2, 2, 4, 5))
torch.onnx.export(model, args, "model.onnx")
