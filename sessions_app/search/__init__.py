"""Full-text search over the mirror, and what is built from its hits."""
