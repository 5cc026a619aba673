"""OpenCV's DNN module. A kernels file calls `cv2.dnn_registerLayer`."""

# mypy: disable-error-code="import-not-found"

from typing import Any, Callable

import cv2
import numpy as np

# Here, since calling it in a forked child hangs.
cv2.setNumThreads(1)


def load(model: Any) -> Callable[[dict[str, Any]], list[Any]]:
    net = cv2.dnn.readNetFromONNX(model.path)
    if net.empty():
        # OpenCV 5 only logs why it could not import the model.
        raise RuntimeError("readNetFromONNX returned an empty network")
    # The algorithm came with its switch, in 4.7.
    if model.options["winograd"] == "off" and hasattr(net, "enableWinograd"):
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
