"""The rules for a log's first line."""

from dataclasses import dataclass
from pathlib import Path

from sessions_app.dsh.home.paths import is_local

from .flaws import Flaw
from .ledger import Ledger, Row, is_count, is_name

_TEXT_KEYS = ("cwd", "parentSession", "agentPreset")


@dataclass(frozen=True)
class Circumstances:
    """What a log cannot know of itself."""

    session_id: str
    cwd: str = ""  # for a log that names no usable one
    created_at: int = 0  # for a log that has lost its own
    is_orphan: bool = False
    attachments: Path | None = None  # where images are looked for; without it they are only listed


def mend_header(ledger: Ledger, row: Row | None, given: Circumstances, has_seed_mark: bool) -> Row:
    if row is None:
        ledger.note(Flaw.NO_HEADER)
        row = Row({"type": "session", "version": ledger.version} | ({"cwd": given.cwd} if given.cwd else {}))
        _complete(ledger.version, row, given, has_seed_mark)
        return row
    header = row.event
    if row.put(header, "version", ledger.version):
        ledger.note(Flaw.BAD_HEADER)
    ledger.note(Flaw.BAD_HEADER, _complete(ledger.version, row, given, has_seed_mark))
    if "cwd" in header and not is_local(header["cwd"]):
        ledger.note(Flaw.FOREIGN_CWD)
        row.put(header, "cwd", given.cwd or header["cwd"])
    if given.is_orphan:
        ledger.note(Flaw.ORPHAN)
        # A seeded log keeps its parent, as a fork does.
        is_seeded = header.get("isSeeded") or "seedLength" in header
        row.remove(header, "origin", *(() if is_seeded else ("parentSession",)))
        row.put(header, "delegationDepth", 0)
    return row


def _complete(version: int, row: Row, given: Circumstances, has_seed_mark: bool) -> bool:
    """Returns whether anything had to change."""
    header = row.event
    valid = {"type", "version"} | {key for key in _TEXT_KEYS if isinstance(header.get(key), str)}
    valid |= {key for key in ("createdAt", "delegationDepth") if is_count(header.get(key))}
    valid |= {"id"} if is_name(header.get("id")) else set()
    valid |= {"origin"} if header.get("origin") == "subagent" else set()
    required = {"id": given.session_id, "createdAt": given.created_at, "delegationDepth": int("origin" in valid)}
    changed = False
    if version >= 2:
        valid.add("isSeeded")
        changed = row.put(header, "isSeeded", has_seed_mark)
    elif is_count(header.get("seedLength")):
        valid.add("seedLength")
    changed |= row.remove(header, *(header.keys() - valid))
    for key, value in required.items():
        changed |= key not in valid and row.put(header, key, value)
    return changed
