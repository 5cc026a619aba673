"""Looking into a failed or wrong export, in the torch environment."""
