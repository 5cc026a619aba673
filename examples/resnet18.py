# /// script
# dependencies = ["torch", "timm"]
# ///
"""ResNet-18 with its ImageNet weights, which are downloaded from the Hugging Face Hub."""

import timm
import torch

model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
torch.onnx.export(
    model, (torch.randn(1, 3, 224, 224),), "resnet18.onnx", input_names=["image"], output_names=["logits"]
)
