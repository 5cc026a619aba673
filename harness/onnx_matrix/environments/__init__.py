"""Know the releases; resolve, build, reuse and evict environments."""
