"""What DSH's sidebar shows of a session: its title, its workspace and whether it is archived."""
