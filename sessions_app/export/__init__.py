"""Sessions as files to keep or send."""
