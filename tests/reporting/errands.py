"""What people come to look up, and the case that should answer each. The errors are reworded as another model's."""

ERRORS = {
    "RuntimeError: Exporting the operator _convolution_mode to ONNX opset version 12 is not supported. Please feel "
    "free to request support or submit a pull request on PyTorch GitHub.": "same_padding_conv",
    "torch.onnx.errors.UnsupportedOperatorError: Exporting the operator \u2018aten::scaled_dot_product_attention\u2019 "
    "to ONNX opset version 12 is not supported": "attention_sdpa_export",
    "onnxruntime.capi.onnxruntime_pybind11_state.InvalidGraph: [ONNXRuntimeError] : 10 : INVALID_GRAPH : Load model "
    "from C:\\models\\bert.onnx failed:This is an invalid model. Type Error: Type 'tensor(bool)' of input parameter "
    "(/embeddings/Not_output_0) of operator (CumSum) in node (/embeddings/CumSum) is invalid.": "cumsum_of_bool",
    "cv2.error: OpenCV(4.9.0) /io/opencv/modules/dnn/src/onnx/onnx_importer.cpp:1053: error: (-2:Unspecified error) "
    'Can\'t create layer "onnx_node!/head/warp/GridSample_2" of type "GridSample" in function '
    "'getLayerInstance'": "grid_sample_opset",
    "tvm.error.OpNotImplemented: The following operators are not supported for frontend ONNX: GRU": "gru_reset_gate",
    "Dilation not supported for AutoPadType": "same_padding_dilated",
    'TractError: Translating node #41 "/decoder/Col2Im" Unimplemented(Col2Im) ToTypedTranslator': "fold_col2im",
    # Other causes have this error with other sizes.
    "Can't create a session. ERROR_CODE: 6, ERROR_MESSAGE: [ShapeInferenceError] Can't merge shape info. Both inferred "
    "and declared dimension have values but they differ. "
    "Inferred=4 Declared=0 Dimension=0": "addmm_beta_then_batchnorm",
}
UNKNOWN_ERRORS = (
    "Exporting the operator 'aten::frobnicate' to ONNX opset version 17 is not supported.",
    "OpNotImplemented: The following operators are not supported for frontend ONNX: Frobnicate",
    'TractError: Translating node #4 "/net/Frobnicate" Unimplemented(Frobnicate) ToTypedTranslator',
    "ModuleNotFoundError: No module named 'requests'",
)
NAMES = {
    **dict.fromkeys(("torch.cumsum", "x.cumsum", "aten::cumsum", "CumSum", "y = x.view(-1).cumsum(0)"), "torch.cumsum"),
    "F.grid_sample": "torch.nn.functional.grid_sample",
    "nn.Conv2d(3, 8, kernel_size=(3, 3))": "torch.nn.functional.conv2d",
    "nn.BatchNorm2d": "torch.nn.functional.batch_norm",
    "torch.ops.aten.fft_rfft.default": "torch.fft.rfft",
    "torch.masked.cumsum": "torch.masked.cumsum",
    "same_padding_conv": "same_padding_conv",
}
