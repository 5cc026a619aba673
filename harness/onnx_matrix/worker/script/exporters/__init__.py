"""One module for each of torch's exporters."""
