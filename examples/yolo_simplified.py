# /// script
# dependencies = ["ultralytics", "onnxslim", "onnxruntime"]
# [tool.onnx-matrix]
# whole_script = true
# ///
"""Ultralytics' own export of YOLO11n with random weights, which it then simplifies in place."""

from ultralytics import YOLO

YOLO("yolo11n.yaml").export(format="onnx", imgsz=160, simplify=True)
