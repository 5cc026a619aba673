"""Root causes. The libraries' texts come from real runs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onnx_matrix.targets.catalogue import errors_of
from onnx_matrix.verdicts.messages import MAX_MESSAGE, root_cause
from onnx_matrix.worker.protocol import End, Ending, Raised

HANDLE_NODE = (
    "OpenCV(4.14.0) /io/opencv/modules/dnn/src/onnx/onnx_importer.cpp:1064: error: (-2:Unspecified error) in function "
    "'handleNode'\n> Node [Conv@ai.onnx]:(onnx_node!node_conv2d) parse error: "
)


def cause(*errors, log="", runtime=""):
    ending = Ending(end=End.EXCEPTION, errors=tuple(Raised((kind,), text) for kind, text in errors), log=log)
    return root_cause(ending, errors_of(runtime))


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        (
            "RuntimeError",
            "Exporting the operator _convolution_mode to ONNX opset version 13 is not supported. Please feel free to "
            "request support or submit a pull request on PyTorch GitHub.",
            "RuntimeError: Exporting the operator _convolution_mode to ONNX opset version 13 is not supported.",
        ),
        (
            "CheckerError",
            "No Op registered for MyReLU with domain_version of 13\n\n==> Context: Bad node spec for node. "
            "Name: MyReLU_1 OpType: MyReLU",
            "CheckerError: No Op registered for MyReLU with domain_version of 13",
        ),
        (
            "Fail",
            "[ONNXRuntimeError] : 1 : FAIL : Load model from model.onnx failed:Fatal error: acme:scale(-1) is not a "
            "registered function/op",
            "Fatal error: acme:scale(-1) is not a registered function/op",
        ),
        (
            "error",
            HANDLE_NODE + "OpenCV(4.14.0) /io/opencv/modules/dnn/src/layers/convolution_layer.cpp:371: error: (-215:"
            "Assertion failed) !hasBias() || blobs[1].total() == (size_t)weightShape[0] in function 'getMemoryShapes'"
            "\n> \n",
            "Assertion failed: !hasBias() || blobs[1].total() == (size_t)weightShape[0] in function 'getMemoryShapes'",
        ),
        (
            "error",
            HANDLE_NODE + "OpenCV(4.14.0) /io/opencv/modules/dnn/src/layers/matmul_layer.cpp:63: error: (-2:Unspecified"
            " error) in function 'virtual bool cv::dnn::MatMulLayerImpl::getMemoryShapes(int) const'\n> > DNN/MatMul: "
            "invalid shape of input B, where\n> >     'shape_B.size()' is 0\n> \n",
            "DNN/MatMul: invalid shape of input B, where 'shape_B.size()' is 0",
        ),
        (
            "error",
            "OpenCV(4.14.0) :-1: error: (-5:Bad argument) in function 'setInput'\n> Overload resolution failed:\n"
            ">  - blob data type = bool is not supported\n",
            "Bad argument: in function 'setInput' Overload resolution failed: - blob data type = bool is not supported",
        ),
        (
            "error",
            "OpenCV(5.1.0) /io/opencv/modules/dnn/src/layers/cumsum_layer.cpp:49: error: (-2:Unspecified error) in "
            "function 'virtual void cv::dnn::CumSumLayerImpl::getTypes(int) const'\n> :\n>     'inputs[0] == CV_32F'\n"
            "> where\n>     'inputs[0]' is 9 (CV_BoolC1)\n",
            "'inputs[0] == CV_32F' where 'inputs[0]' is 9 (CV_BoolC1)",
        ),
        ("TypeError", "\x1b[96mno\x1b[0m <Net object at 0x7f12ab>", "TypeError: no <Net object>"),
        ("AssertionError", "", "AssertionError"),
    ],
)
def test_the_cause_is_kept_and_its_wrapping_dropped(kind, text, expected):
    assert cause((kind, text), runtime={"Fail": "onnxruntime", "error": "opencv"}.get(kind)) == expected


def test_the_root_is_the_last_cause_that_says_anything():
    chain = (("ConversionError", "step 3/3"), ("DispatchError", "No ONNX function"), ("KeyError", ""))
    assert cause(*chain) == "DispatchError: No ONNX function"


def test_what_opencv_logs_in_place_of_raising_is_the_cause():
    log = (
        "[ WARN:0@6.257] global onnx_importer2.cpp:793 parseModel DNN/ONNX: the model 'model.onnx' cannot be loaded by "
        "the DNN engine. Unsupported operations:\n\tMyReLU\n\nTraceback (most recent call last):\n"
    )
    assert cause(("RuntimeError", "readNetFromONNX returned an empty network"), log=log, runtime="opencv") == (
        "the model 'model.onnx' cannot be loaded by the DNN engine. Unsupported operations: MyReLU"
    )


def test_an_exit_from_argparse_gives_its_complaint():
    log = "usage: a.py [-h] size\na.py: error: size is required\n"
    assert cause(("SystemExit", "2"), log=log) == "the script exited with 2: size is required"


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(st.text(), st.integers(1, 200))
def test_a_message_is_one_short_printable_line(text, repeats):
    message = cause(("Error", text * repeats))
    assert message.isprintable()
    assert 0 < len(message) <= MAX_MESSAGE


def test_a_bare_assertion_is_told_by_its_line():
    errors = (Raised(("ConversionError",), "Failed to convert. Next steps: ..."), Raised(("AssertionError",), ""))
    log = '  File "a.py", line 3, in inner\n    assert all(known)\n           ^^^^^^^^^^\nAssertionError\n'
    assert root_cause(Ending(end=End.EXCEPTION, errors=errors, log=log)) == "AssertionError at `assert all(known)`"
