"""Write the ONNX files and the test data in this folder: `python _make.py`."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

HERE = Path(__file__).parent
SHAPE = (2, 3, 4, 5)


def custom_node():
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, SHAPE) for name in "xy")
    node = helper.make_node("MyReLU", ["x"], ["y"], domain="ai.onnx.contrib")
    # The helper's defaults are newer than the runtimes accept.
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.contrib", 1)]
    model = helper.make_model(helper.make_graph([node], "custom_node", [x], [y]), opset_imports=opsets, ir_version=8)
    onnx.checker.check_model(model, full_check=True)
    return model


def main():
    model = custom_node()
    onnx.save(model, HERE / "custom_node.onnx")
    # ONNX's reference evaluator doesn't know the operator, so a pass needs expected outputs.
    data = HERE / "custom_node_with_kernels" / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    onnx.save(model, data.parent / "model.onnx")
    x = np.random.RandomState(0).standard_normal(SHAPE).astype(np.float32)
    onnx.save_tensor(numpy_helper.from_array(x, "x"), data / "input_0.pb")
    onnx.save_tensor(numpy_helper.from_array(np.maximum(x, 0), "y"), data / "output_0.pb")


if __name__ == "__main__":
    main()
