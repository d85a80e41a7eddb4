"""What an operation makes for itself: drafts, and content set aside to be erased.

It all carries the operation's token and outlives its journal, which could not be settled without it.
"""

import os
from pathlib import Path

from sessions_app.dsh.home.audit import own_folder
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.atomic import writing_to

from .files import exists, remove
from .intent import journal_path


def beside_sessions(home: Home) -> str:
    """On the sessions' volume but not among them, where a stray folder stops DSH from starting."""
    return os.path.dirname(os.path.realpath(home.sessions))


def scratch_prefix(token: str) -> str:
    return f"scratch-{token}-"


def scratch_path(home: Home, token: str, name: str) -> str:
    return str(own_folder(home) / f"{scratch_prefix(token)}{name}")


def _drafts_folder(home: Home, token: str) -> str:
    return os.path.join(beside_sessions(home), f".dshadmin-{token}-drafts")


def make_drafts_folder(home: Home, token: str) -> Path:
    folder = Path(_drafts_folder(home, token))
    with writing_to(folder):
        # The mark comes first: it is how the folder is found after a kill.
        Path(scratch_path(home, token, "drafts")).touch()
        folder.mkdir(mode=0o700)
    return folder


def scratch_tokens(home: Home) -> set[str]:
    return {path.name.split("-")[1] for path in own_folder(home).glob(f"{scratch_prefix('*')}*")}


def sweep(home: Home, token: str) -> None:
    """Erase an operation's scratch, unless its journal is still pending."""
    if exists(str(journal_path(home, token))):
        return
    remove(_drafts_folder(home, token))
    for path in list(own_folder(home).glob(f"{scratch_prefix(token)}*")):
        remove(str(path))
