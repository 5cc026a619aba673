"""What can be asked for: torch releases and runtimes."""
