"""Find cases, read settings, list the jobs."""
