"""Choose sessions, or old trash, by rule. The moving and erasing are the trash's own."""
