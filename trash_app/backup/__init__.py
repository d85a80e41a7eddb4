"""Session trees in one verifiable ZIP, and back again. docs/backup.md describes the format."""
