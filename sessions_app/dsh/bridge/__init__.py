"""A DSH that may be running: its state, the bridge plugin, and what can be asked of it."""
