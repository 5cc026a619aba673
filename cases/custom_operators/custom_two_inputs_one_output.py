# /// script
# [tool.onnx-matrix]
# kernels = "_scaled_add_kernels.py"
# ///
"""A custom operator with more inputs than outputs, which a Python layer can't be in OpenCV 5.1."""

import torch


class ScaledAdd(torch.autograd.Function):
    @staticmethod
    def forward(ctx, a, b, scale):
        return a + scale * b

    @staticmethod
    def symbolic(g, a, b, scale):
        return g.op("acme::scaled_add", a, b, scale_f=scale).setType(a.type())


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(2, 2, 3, padding=1)

    def forward(self, x, y):
        return ScaledAdd.apply(self.conv(x), y, -1.5)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 2, 4, 5), torch.randn(2, 2, 4, 5))
torch.onnx.export(model, args, "model.onnx")
