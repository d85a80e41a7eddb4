"""A log as a file: its generations, frames and events, and the one writer."""
