# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/pull/159973"
# ///
"""A query that a boolean mask hides from every key came out as NaN after export, unlike in eager torch."""

import torch


class Net(torch.nn.Module):
    def forward(self, query, key, value, visible):
        return torch.nn.functional.scaled_dot_product_attention(query, key, value, attn_mask=visible)


torch.manual_seed(0)
visible = torch.ones(2, 1, 3, 5, dtype=torch.bool).tril(2)
visible[1, :, 0] = False
model = Net().eval()
args = (torch.randn(2, 2, 3, 4), torch.randn(2, 2, 5, 4), torch.randn(2, 2, 5, 4), visible)
torch.onnx.export(model, args, "model.onnx")
