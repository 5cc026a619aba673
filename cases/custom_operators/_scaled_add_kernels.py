# /// script
# [tool.onnx-matrix.packages]
# onnxruntime = ["onnxruntime-extensions"]
# ///
"""acme::scaled_add, which is a + scale * b for inputs of one shape and a float attribute, for each runtime."""


def register_onnxruntime():
    from onnxruntime_extensions import PyCustomOpDef, get_library_path, onnx_op

    @onnx_op(
        op_type="acme::scaled_add",
        inputs=[PyCustomOpDef.dt_float, PyCustomOpDef.dt_float],
        outputs=[PyCustomOpDef.dt_float],
        attrs={"scale": PyCustomOpDef.dt_float},
    )
    def scaled_add(a, b, scale):
        return a + scale * b

    return get_library_path()


# At the top level, since OpenCV keeps no reference to it.
class ScaledAddLayer:
    def __init__(self, params, blobs):
        self.scale = params["scale"]

    # OpenCV 5.1 never calls this. It assumes one output for each input, and then fails an assertion.
    def getMemoryShapes(self, inputs):
        return [inputs[0]]

    def forward(self, inputs):
        return [inputs[0] + self.scale * inputs[1]]


def register_opencv():
    import cv2

    # OpenCV 4 looks for the first name, and OpenCV 5.1 for the second.
    for name in ("acme.scaled_add", "scaled_add"):
        cv2.dnn_registerLayer(name, ScaledAddLayer)


def register_tvm():
    import tvm
    from tvm import relax
    from tvm.relax.frontend.onnx import onnx_frontend

    # A kernel outside the compiler, as one from a library would be: it writes into its last argument.
    @tvm.register_global_func("acme.scaled_add")
    def scaled_add(a, b, scale, out):
        out.copyfrom(a.numpy() + scale * b.numpy())

    class ScaledAdd(onnx_frontend.OnnxOpConverter):
        @classmethod
        def _impl_v1(cls, bb, inputs, attr, params):
            a, b = inputs
            return relax.call_dps_packed("acme.scaled_add", (a, b, attr["scale"]), a.ty)

    # The frontend has no public hook, and it ignores a node's domain.
    built_in = onnx_frontend._get_convert_map
    onnx_frontend._get_convert_map = lambda: {**built_in(), "scaled_add": ScaledAdd}
