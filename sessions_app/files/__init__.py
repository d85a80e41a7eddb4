"""What a session did to the disk, and what may safely be undone."""
