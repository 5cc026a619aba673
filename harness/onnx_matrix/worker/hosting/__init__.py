"""Run a script as `python` would, whatever it is made of."""
