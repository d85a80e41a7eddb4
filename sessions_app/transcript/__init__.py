"""A session as people read it."""
