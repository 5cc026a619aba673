# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# source = "https://github.com/pytorch/pytorch/issues/53887"
# ///
"""An instance norm that tracks running statistics was exported without them."""

import torch

torch.manual_seed(0)
norm = torch.nn.InstanceNorm2d(3, track_running_stats=True)
norm.running_mean.normal_()
norm.running_var.uniform_(0.5, 2.0)
model = norm.eval()
args = (torch.randn(2, 3, 4, 5),)
torch.onnx.export(model, args, "model.onnx")
