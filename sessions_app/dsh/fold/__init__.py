"""Boil a log down to what the mirror stores, putting up with whatever is wrong in it."""
