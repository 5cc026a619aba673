"""The worker's half of each step."""
