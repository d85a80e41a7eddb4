"""Marking sessions, workspaces and homes private. `sessions_app/screen.py` enforces the marks."""
