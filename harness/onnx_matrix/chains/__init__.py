"""Chains of steps: from a job to its cells, and from a torch release to the cases of a sweep."""
