"""`python -m onnx_matrix`."""

from onnx_matrix.cli import main

main()
