"""Keep a folder with chosen workspaces, and nothing that their owner withholds, for a team to read."""
