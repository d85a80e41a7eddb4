"""What is wrong in the DSH home, and what can safely be done about it."""
