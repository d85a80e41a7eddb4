"""Find credentials in raw events, and take secrets out of a text, a streamed reply and a whole log for good."""
