"""Remedies for a failing cell: rewrites of its file, and changes to its export."""
