"""Paths that commands and replies name. Shell commands leave no other trace of the files that they make."""
