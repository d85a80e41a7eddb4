"""Actions on a DSH that may be running, with their roles, audit lines, pages and API."""
