# /// script
# dependencies = ["torch", "torchvision"]
# ///
"""MobileNetV3 with random weights. Its outputs are near 1e-9, so np.allclose would pass any result at all."""

import torch
import torchvision

model = torchvision.models.mobilenet_v3_small().eval()
torch.onnx.export(model, (torch.randn(1, 3, 224, 224),), "mobilenet_v3.onnx")
