# /// script
# dependencies = ["torch>=2.6"]
# [tool.onnx-matrix]
# kernels = "_relu_kernels.py"
# ///
"""A hand-written ReLU the dynamo way: a torch.library operator and a custom_translation_table."""

import onnxscript
import torch
from onnxscript import FLOAT

contrib = onnxscript.values.Opset("ai.onnx.contrib", 1)


@torch.library.custom_op("acme::rectify", mutates_args=())
def rectify(x: torch.Tensor) -> torch.Tensor:
    return x.clamp(min=0)


@rectify.register_fake
def rectify_fake(x):
    return torch.empty_like(x)


# The exporter counts the outputs from the return annotation.
@onnxscript.script(default_opset=onnxscript.opset18)
def rectify_translation(x: FLOAT) -> FLOAT:
    return contrib.MyReLU(x)


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(1, 2, 3)

    def forward(self, x):
        return rectify(self.conv(x))


torch.manual_seed(0)
model = Net().eval()
args = (torch.randn(2, 1, 5, 5),)
table = {torch.ops.acme.rectify.default: rectify_translation}
torch.onnx.export(model, args, "model.onnx", dynamo=True, custom_translation_table=table)
