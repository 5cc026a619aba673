# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/151762"
# ///
"""Attention with fewer key and value heads than query heads (enable_gqa) failed to export."""

import torch


class Net(torch.nn.Module):
    def forward(self, query, key, value):
        return torch.nn.functional.scaled_dot_product_attention(query, key, value, enable_gqa=True)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 4, 3, 8), torch.randn(2, 2, 5, 8), torch.randn(2, 2, 5, 8))
torch.onnx.export(model, args, "model.onnx")
