"""Rewriting a graph, in the environment of the rewriting tools. docs/repair.md tells how to write a rule."""
