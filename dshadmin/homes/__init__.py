"""Adding, listing and removing homes."""
