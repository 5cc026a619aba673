# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/microsoft/onnxruntime/issues/11476"
# tags = ["workaround"]
# ///
"""The workaround for a float64 convolution: take float64 inputs if need be, but compute in float32."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(2, 3, 3)

    def forward(self, x):
        return self.conv(x.float()).relu()


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 2, 5, 5).double(),)
torch.onnx.export(model, args, "model.onnx")
