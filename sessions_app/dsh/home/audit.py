"""audit.jsonl: one line for each action, shared with the dsh-session-monitor plugin. Lines are only appended."""

import json
import os
import re
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from typing import Any

from filelock import FileLock

from sessions_app.lib.atomic import cannot_write
from sessions_app.lib.refusals import Refusal, Unreadable, cannot_read, gettext_noop
from sessions_app.lib.text import storable

from .layout import Home

# The plugin appends without looking, so its next line is glued to a torn one. Every line starts this way.
_LINE_START = re.compile(r'(?=\{"at":)')


@dataclass(frozen=True)
class AuditLine:
    number: int
    at: datetime
    action: str
    actor: str
    fields: dict[str, Any]


@dataclass
class Audit:
    lines: list[AuditLine] = field(default_factory=list)
    problems: dict[int, Refusal] = field(default_factory=dict)
    # Of the first 0, 1, 2... lines, to tell a file that has only grown from one that was edited.
    checksums: list[int] = field(default_factory=lambda: [0])


def own_folder(home: Home) -> Path:
    """Our locks and unfinished work. It is in the trash so that every dshadmin on this home shares it."""
    return home.trash / ".dshadmin"


def make_own_folder(home: Home) -> Path:
    home.trash.mkdir(parents=True, exist_ok=True, mode=0o700)
    own_folder(home).mkdir(exist_ok=True, mode=0o700)
    return own_folder(home)


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def audit_line(action: str, actor: str, **fields: object) -> dict[str, Any]:
    return {"at": timestamp(datetime.now(UTC)), "action": action, "actor": actor, **fields}


def append_audit(home: Home, action: str, actor: str, **fields: object) -> None:
    """Record an action durably. Pass no title or other conversation text: a purge could not erase it."""
    append_lines(home, [audit_line(action, actor, **fields)])


def append_lines(home: Home, lines: Iterable[Mapping[str, object]]) -> None:
    """Append all of `lines` with one sync to disk, or none of them."""
    text = "".join(json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n" for line in lines)
    if not text:
        return
    try:
        with (
            FileLock(make_own_folder(home) / "audit.lock"),
            FileIO(home.audit_file, "a+", opener=lambda path, flags: os.open(path, flags, 0o600)) as file,
        ):
            # A file name that is not Unicode holds lone surrogates, which this turns into JSON escapes.
            _append(file, text.encode("utf-8", "backslashreplace"))
    except OSError as error:
        raise cannot_write(home.audit_file, error) from error


def _append(file: FileIO, content: bytes) -> None:
    start = file.seek(0, os.SEEK_END)
    file.seek(max(start - 1, 0))
    if file.read(1) not in (b"", b"\n"):
        content = b"\n" + content
    written = 0
    try:
        while written < len(content):
            written += os.write(file.fileno(), content[written:])
        os.fsync(file.fileno())
    except OSError:
        # The caller undoes the action, so take its line back, unless the plugin has written behind it.
        with suppress(OSError):
            if file.seek(0, os.SEEK_END) == start + written:
                file.truncate(start)
        raise


def read_audit(home: Home) -> Audit:
    """Every line that can be read, and by line number what is wrong with the others."""
    audit = Audit()
    try:
        with home.audit_file.open(encoding="utf-8-sig", errors="replace") as file:
            for number, text in enumerate(file, start=1):
                _read_line(number, text, audit)
                audit.checksums.append(zlib.crc32(text.encode(), audit.checksums[-1]))
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        raise cannot_read(home.audit_file, error.strerror) from error
    return audit


def _read_line(number: int, text: str, audit: Audit) -> None:
    if not text.strip():
        return
    try:
        audit.lines.append(_parse(number, text))
    except Unreadable as problem:
        pieces = [piece for piece in _LINE_START.split(text) if piece]
        if len(pieces) == 1:
            audit.problems[number] = problem
        else:
            for piece in pieces:
                _read_line(number, piece, audit)


def _parse(number: int, text: str) -> AuditLine:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        raise Unreadable(gettext_noop("The line is cut short or is not JSON.")) from None
    if not isinstance(fields, dict) or not isinstance(fields.get("action"), str):
        raise Unreadable(gettext_noop("The line names no action."))
    try:
        at = datetime.fromisoformat(fields.pop("at"))
        at = at.replace(tzinfo=at.tzinfo or UTC).astimezone(UTC)
    except (KeyError, TypeError, ValueError, OverflowError):
        at = None
    if at is None or not 1970 < at.year < 3000:
        raise Unreadable(gettext_noop("The line has no valid time."))
    action, actor = fields.pop("action"), fields.pop("actor", "")
    return AuditLine(number, at, storable(action), storable(actor) if isinstance(actor, str) else "", fields)
