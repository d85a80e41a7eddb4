"""What the bridge recorded of the changes that calls made to workspaces, with the earlier contents."""
