"""What each kind of event adds to a session. `fold` calls these in the order of the log."""
