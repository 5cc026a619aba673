"""OpenCV's DNN module. A kernels file calls `cv2.dnn_registerLayer`."""

# mypy: disable-error-code="import-not-found"

import re
from typing import Any, Callable

import cv2
import numpy as np

# Here, since calling it in a forked child hangs.
cv2.setNumThreads(1)

# OpenCV takes no reference to a registered class, and crashes if the garbage collector has had it.
_layers: list[type] = []
_register_layer = cv2.dnn_registerLayer


def _register_and_keep(name: str, layer: type) -> None:
    _layers.append(layer)
    _register_layer(name, layer)


cv2.dnn_registerLayer = _register_and_keep


def load(model: Any) -> Callable[[dict[str, Any]], list[Any]]:
    if getattr(model, "threads", 1) > 1:
        cv2.setNumThreads(model.threads)
    engine = model.options["engine"]
    net = cv2.dnn.readNetFromONNX(model.path, *([] if engine == "auto" else [_engine(engine)]))
    if net.empty():
        # OpenCV 5 only logs why it could not import the model.
        raise RuntimeError("readNetFromONNX returned an empty network")
    if model.options["fusion"] == "off":
        net.enableFusion(False)
    if model.options["winograd"] == "off":
        net.enableWinograd(False)

    def run(feed: dict[str, Any]) -> list[Any]:
        for name, tensor in feed.items():
            if tensor.dtype.names:
                raise TypeError(f"OpenCV's Python interface takes no {tensor.dtype.names[0]} input")
            # A bare rank 3 array is read as an image with channels.
            wrap = tensor.ndim == 3 and hasattr(cv2, "Mat")
            net.setInput(cv2.Mat(tensor, wrap_channels=False) if wrap else tensor, name)
        # By name, since OpenCV 4 lists outputs alphabetically. An empty tensor comes back as None.
        return [np.empty(0, np.float32) if output is None else output for output in net.forward(model.outputs)]

    return run


def _engine(name: str) -> Any:
    # Asked for an engine that it lacks, OpenCV only logs that it takes another.
    if name == "ort" and not re.search(r"ONNX Runtime: +YES", cv2.getBuildInformation()):
        raise RuntimeError("this OpenCV was built without ONNX Runtime")
    if name == "new" and hasattr(cv2.dnn, "ENGINE_OPENCV"):
        return cv2.dnn.ENGINE_OPENCV  # Its name from 5.1 on.
    return getattr(cv2.dnn, f"ENGINE_{name.upper()}")
