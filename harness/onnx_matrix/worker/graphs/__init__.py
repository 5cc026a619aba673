"""Working with ONNX graphs, in the controller's own environment."""
