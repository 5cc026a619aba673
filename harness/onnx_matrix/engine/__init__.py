"""The engine alone schedules, limits, caches and launches steps."""
