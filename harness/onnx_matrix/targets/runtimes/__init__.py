"""The built-in runtimes, a folder each. They are plugins like any other."""
