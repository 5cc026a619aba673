# /// script
# [tool.onnx-matrix.packages]
# onnxruntime = ["onnxruntime-extensions"]
# ///
"""ai.onnx.contrib::MyReLU for each runtime. An environment has only its own runtime, so each function imports it."""

import numpy as np


def register_onnxruntime():
    from onnxruntime_extensions import PyCustomOpDef, get_library_path, onnx_op

    # A bare name means the domain ai.onnx.contrib.
    @onnx_op(op_type="MyReLU", inputs=[PyCustomOpDef.dt_float], outputs=[PyCustomOpDef.dt_float])
    def my_relu(x):
        return np.maximum(x, 0)

    return get_library_path()


# At the top level, since OpenCV keeps no reference to it.
class MyReLULayer:
    def __init__(self, params, blobs):
        pass

    def getMemoryShapes(self, inputs):
        return [inputs[0]]

    def forward(self, inputs):
        return [np.maximum(inputs[0], 0)]


def register_opencv():
    import cv2

    # OpenCV 4 looks for the first name, and OpenCV 5.1 for the second.
    for name in ("ai.onnx.contrib.MyReLU", "MyReLU"):
        cv2.dnn_registerLayer(name, MyReLULayer)


def register_tvm():
    from tvm import relax
    from tvm.relax.frontend.onnx import onnx_frontend

    class MyReLU(onnx_frontend.OnnxOpConverter):
        @classmethod
        def _impl_v1(cls, bb, inputs, attr, params):
            return relax.op.nn.relu(inputs[0])

    # The frontend has no public hook, and it ignores a node's domain.
    built_in = onnx_frontend._get_convert_map
    onnx_frontend._get_convert_map = lambda: {**built_in(), "MyReLU": MyReLU}
