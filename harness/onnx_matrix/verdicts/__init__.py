"""Compare outputs; turn an error into a stage, a symptom, a cause, a fault and a line."""
