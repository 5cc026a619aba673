"""Expected results, and differences from them."""
