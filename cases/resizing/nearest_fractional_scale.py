"""A nearest resize by 1.6: sampling follows the given scale, not the ratio of the rounded sizes."""

import torch


class Net(torch.nn.Module):
    def forward(self, x):
        return torch.nn.functional.interpolate(x, scale_factor=1.6, mode="nearest", recompute_scale_factor=False)


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 2, 4, 3),)
torch.onnx.export(model, args, "model.onnx")
