"""Runs and differences, as people and programs read them."""
