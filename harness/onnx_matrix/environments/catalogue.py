from onnx_matrix.targets.catalogue import *
