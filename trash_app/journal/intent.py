"""What an operation means to do, as the journal file holds it until that is done or undone, and its scratch.

Scratch is drafts, and content set aside to be erased. It carries the operation's token and outlives its journal, which
could not be settled without it.
"""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from sessions_app.dsh.home.audit import own_folder
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.atomic import drafting, writing_to
from sessions_app.lib.refusals import Refusal, gettext_noop

from .files import exists, remove, sync_folder
from .moves import Move
from .rename import rename_new

# Version 1 names no version, and differs only in lacking fields that have defaults here.
VERSION = 2


@dataclass
class Unit:
    """Moves that happen together or not at all, and the audit line that records them.

    Moves into the trash come before those out of it or out of the drafts.
    """

    key: str
    moves: list[Move]
    line: dict[str, Any]
    erase: list[str] = field(default_factory=list)  # once the line is written
    modes: dict[str, int] = field(default_factory=dict)  # that folders get then
    # By session id, for the verb's follow-up: where each stands in DSH's sidebar, and where if the unit is undone.
    placements: dict[str, Any] = field(default_factory=dict)
    former_placements: dict[str, Any] = field(default_factory=dict)

    @property
    def token(self) -> str:
        """Tells whether the line is in the audit file."""
        return str(self.line.get("operation"))


@dataclass(frozen=True)
class Verb:
    """A kind of operation, and its policy for recovery."""

    name: str
    # Whether a unit that can be neither finished nor undone gets its line, so that what did move is accounted for.
    records_partial: bool
    # Hears of each recovered unit and whether it happened. It may be called again after another kill.
    follow_up: Callable[[Home, Unit, bool], None]


@dataclass
class Intent:
    verb: str
    trash: str
    units: list[Unit]
    new_folders: list[str]
    version: int = 1
    home: list[str] = field(default_factory=list)  # as it was spelt, and with its links resolved


class NotUnderstood(Refusal):
    def __init__(self, journal: Path, cause: object) -> None:
        message = gettext_noop(
            "%(path)s records an unfinished operation that this version cannot understand (%(cause)s), so it is kept. "
            "Run the version that wrote it, or check the paths that it names and then remove it."
        )
        super().__init__(message, path=journal, cause=cause)


def journal_path(home: Home, token: str) -> Path:
    return own_folder(home) / f"pending-{token}.json"


def pending_journals(home: Home) -> list[Path]:
    return sorted(own_folder(home).glob("pending-*.json"))


def write_intent(journal: Path, intent: Intent, draft_prefix: str) -> None:
    """The journal appears whole, so one that cannot be read is never merely unfinished."""
    with writing_to(journal):
        with drafting(journal, rename_new, draft_prefix) as draft:
            draft.write(json.dumps(intent, default=vars).encode("ascii"))
        sync_folder(str(journal.parent))


def read_intent(journal: Path) -> Intent:
    try:
        # msgspec's own decoder refuses the lone surrogates of a file name that is not Unicode.
        fields = json.loads(journal.read_bytes())
        if isinstance(fields, dict) and fields.get("version", 1) not in range(1, VERSION + 1):
            raise NotUnderstood(journal, f"version {fields['version']}")
        return msgspec.convert(fields, Intent)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise NotUnderstood(journal, error) from error


def follow_home(intent: Intent, home: Home) -> None:
    """A journal holds absolute paths, and its home may be moved before the next command can settle it."""
    # DSH makes a new home in the old place as soon as it is started, but that one has no trash.
    has_trash_left = not os.path.exists(intent.trash)
    former_roots = [root for root in intent.home if has_trash_left or not os.path.exists(root)]

    def now(path: str) -> str:
        former_root = next((root for root in former_roots if Path(path).is_relative_to(root)), None)
        return path if former_root is None else str(home.root / Path(path).relative_to(former_root))

    for unit in intent.units:
        unit.erase = list(map(now, unit.erase))
        for move in unit.moves:
            move.source, move.target = now(move.source), now(move.target)
            move.outgoing, move.incoming = now(move.outgoing), now(move.incoming)
    intent.trash, intent.new_folders = os.path.realpath(now(intent.trash)), list(map(now, intent.new_folders))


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
