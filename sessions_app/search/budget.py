"""How much text may be handed to a model, and how much of a model's context it will take."""

import math

DEFAULT_CHARS = 8000
DEFAULT_TOKENS = 2000
MOST_CHARS = 200_000
MOST_TOKENS = 50_000


def estimate_tokens(text: str) -> int:
    """A token for each character outside ASCII, and 0.3 for each inside. It errs on the high side for Chinese."""
    narrow = len(text.encode("ascii", "ignore"))
    return math.ceil(narrow * 3 / 10) + len(text) - narrow
