"""A session's folder holds one log for each format that it was written in. The highest is the session."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

LOG_NAME = re.compile(r"session(?:\.v([1-9][0-9]{0,8}))?\.jsonl(\.zstd)?")


class Generation(NamedTuple):
    version: int
    name: str


def generations(names: Iterable[str]) -> list[Generation]:
    """The logs among these file names, oldest first."""
    return sorted(filter(None, map(_generation_named, names)))


@lru_cache
def _generation_named(name: str) -> Generation | None:
    """Cached, because a scan meets the same few names in thousands of folders."""
    match = LOG_NAME.fullmatch(name)
    return Generation(int(match[1] or 0), name) if match else None


def current_generation(names: Iterable[str]) -> Generation | None:
    found = generations(names)
    return found[-1] if found else None


def log_name(version: int, compressed: bool) -> str:
    return "session" + (f".v{version}" if version else "") + (".jsonl.zstd" if compressed else ".jsonl")
