# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# tags = ["quick"]
# ///
"""Fake int8 quantisation with a scale for each channel; the first channel saturates."""

import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        # Powers of two divide exactly, so every runtime must round alike.
        self.register_buffer("scales", torch.tensor([1 / 128, 1 / 16, 1 / 4]))
        # Torch 1.9 wants int64 zero points, and later releases int32.
        dtype = torch.int64 if torch.__version__.startswith("1.9.") else torch.int32
        self.register_buffer("zero_points", torch.zeros(3, dtype=dtype))

    def forward(self, x):
        return torch.fake_quantize_per_channel_affine(x, self.scales, self.zero_points, 1, -128, 127)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 3, 2, 4),)
torch.onnx.export(model, args, "model.onnx")
