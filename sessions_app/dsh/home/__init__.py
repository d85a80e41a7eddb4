"""What a DSH home holds beside its logs, where, and how DSH locks it."""
