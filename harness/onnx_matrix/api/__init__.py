"""The public functions, which join the parts. `onnx_matrix` offers them; docs/api.md describes them."""
