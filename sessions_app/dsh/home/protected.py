"""The places that no session's files are taken from or put back to. No option lifts these rules."""

import os
from collections.abc import Iterable
from pathlib import Path

from .layout import Home
from .paths import is_windows, is_within, path_key


def protected_folders(home: Home, data_folder: Path) -> list[str]:
    """DSH's and our own, each as it is configured and with its links resolved."""
    folders = (home.root, home.sessions, home.projections, home.trash, data_folder)
    return [*map(str, folders), *map(os.path.realpath, folders)]


def overlapped_folder(path: str, folders: Iterable[str]) -> str | None:
    """The first of `folders` that `path` is in or contains."""
    return next((folder for folder in folders if is_within(path, folder) or is_within(folder, path)), None)


def is_git_data(path: str) -> bool:
    # Volumes made for Windows ignore letter case and trailing dots, wherever they are mounted.
    steps = [step.rstrip(". ") for step in path_key(path).lower().split("/")]
    # On Windows, `.git::$INDEX_ALLOCATION` and `GIT~1` are other names for `.git`.
    return ".git" in steps or (is_windows(path) and any(step.split(":")[0] in (".git", "git~1") for step in steps))
