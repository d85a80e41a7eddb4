"""Find credentials in text and mask them, leaving ordinary code, hashes and ids alone.

A credential shows itself by its shape (`shapes`), by the syntax around it (`syntax`), or by its name, its link to that
and its value, which `named` weighs together. `Secrets` masks these, and with them
every value that was recognised elsewhere in the same session.
"""

from .names import judge_name
from .scan import find
from .secrets import Secrets, prepared, values_in

__all__ = ["Secrets", "find", "judge_name", "mask", "prepared", "values_in"]


def mask(text: str) -> str:
    """For text that belongs to no session."""
    return Secrets().mask(text)
