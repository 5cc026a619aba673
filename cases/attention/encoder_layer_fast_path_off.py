# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/177013"
# tags = ["workaround"]
# ///
"""The workaround for an encoder layer's fused path: switch that path off before the export."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)

    def forward(self, x):
        return self.layer(x)


torch.manual_seed(0)
torch.backends.mha.set_fastpath_enabled(False)
model = Net().requires_grad_(False).eval()
args = (torch.randn(2, 5, 8),)
torch.onnx.export(model, args, "model.onnx")
