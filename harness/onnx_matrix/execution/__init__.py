"""Worker processes, limits, scheduling and the cache."""
