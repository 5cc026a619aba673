"""Turns the samples of torch's OpInfo database into case scripts, inside a torch environment."""
