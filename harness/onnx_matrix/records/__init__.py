"""Plain typed data, and the results file."""
