"""The one kind of plan, and the page, route and command that show any plan."""
