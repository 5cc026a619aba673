# /// script
# [tool.onnx-matrix.packages]
# onnxruntime = ["onnxruntime-extensions"]
# ///
"""acme::butterfly, which gives a + scale * b and a - scale * b for inputs of one shape, for each runtime."""


def register_onnxruntime():
    from onnxruntime_extensions import PyCustomOpDef, get_library_path, onnx_op

    @onnx_op(
        op_type="acme::butterfly",
        inputs=[PyCustomOpDef.dt_float, PyCustomOpDef.dt_float],
        outputs=[PyCustomOpDef.dt_float, PyCustomOpDef.dt_float],
        attrs={"scale": PyCustomOpDef.dt_int64},
    )
    def butterfly(a, b, scale):
        return a + scale * b, a - scale * b

    return get_library_path()


# At the top level, since OpenCV keeps no reference to it.
class ButterflyLayer:
    def __init__(self, params, blobs):
        self.scale = params["scale"]

    def getMemoryShapes(self, inputs):
        return [inputs[0], inputs[0]]

    def forward(self, inputs):
        a, b = inputs
        return [a + self.scale * b, a - self.scale * b]


def register_opencv():
    import cv2

    # OpenCV 4 looks for the first name, and OpenCV 5.1 for the second.
    for name in ("acme.butterfly", "butterfly"):
        cv2.dnn_registerLayer(name, ButterflyLayer)


def register_tvm():
    from tvm import relax
    from tvm.relax.frontend.onnx import onnx_frontend

    class Butterfly(onnx_frontend.OnnxOpConverter):
        @classmethod
        def _impl_v1(cls, bb, inputs, attr, params):
            a, b = inputs
            scaled = bb.emit(b * relax.const(attr["scale"], "float32"))
            return relax.Tuple([a + scaled, a - scaled])

    # The frontend has no public hook, and it ignores a node's domain.
    built_in = onnx_frontend._get_convert_map
    onnx_frontend._get_convert_map = lambda: {**built_in(), "butterfly": Butterfly}
