# /// script
# [tool.onnx-matrix]
# kernels = "_relu_kernels.py"
# tags = ["quick"]
# ///
"""A hand-written ReLU in its own domain, with a kernel registered in each runtime."""

import torch


class Rectify(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.clamp(min=0)

    @staticmethod
    def symbolic(g, x):
        return g.op("ai.onnx.contrib::MyReLU", x)


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(1, 2, 3)

    def forward(self, x):
        return Rectify.apply(self.conv(x))


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 1, 5, 5),)
torch.onnx.export(model, args, "model.onnx")
