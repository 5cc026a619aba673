"""Working with a script's model, in a torch environment."""
