# /// script
# dependencies = ["ninja", "torch"]
# [tool.onnx-matrix]
# kernels = "_butterfly_kernels.py"
# tags = ["quick"]
# ///
"""A C++ and CUDA extension whose ONNX node has the operator's own name, which torch 2.0 can't export."""

import inspect

import _cuda_extension
import torch
from torch.onnx.symbolic_helper import parse_args

device, NOTES = _cuda_extension.load()


@parse_args("v", "v", "i")
def butterfly_symbolic(g, a, b, scale):
    plus, minus = g.op("acme::butterfly", a, b, scale_i=scale, outputs=2)
    return plus.setType(a.type()), minus.setType(a.type())


torch.onnx.register_custom_op_symbolic("acme::butterfly", butterfly_symbolic, 9)

if hasattr(getattr(torch, "library", None), "register_fake"):
    torch.library.register_fake("acme::butterfly", lambda a, b, scale: (a.new_empty(a.shape), a.new_empty(a.shape)))

options = {}
if "custom_translation_table" in inspect.signature(torch.onnx.export).parameters:
    import onnxscript
    from onnxscript import FLOAT

    acme = onnxscript.values.Opset("acme", 1)

    @onnxscript.script(default_opset=onnxscript.opset18)
    def butterfly_translation(a: FLOAT, b: FLOAT, scale: int) -> tuple[FLOAT, FLOAT]:
        plus, minus = acme.butterfly(a, b, scale=scale)
        return plus, minus

    options["custom_translation_table"] = {torch.ops.acme.butterfly.default: butterfly_translation}


class Net(torch.nn.Module):
    def forward(self, a, b):
        return torch.ops.acme.butterfly(a, b, 3)


torch.manual_seed(0)
args = (torch.randn(2, 3, 4, 5).to(device), torch.randn(2, 3, 4, 5).to(device))
torch.onnx.export(Net().eval(), args, "model.onnx", **options)
