"""Turns the samples of torch's OpInfo database into case scripts, inside a torch environment.

It is a program of its own, and imports nothing from the rest of the worker.
"""
