"""Turning the recording of workspaces on and off, and saying how it stands."""
