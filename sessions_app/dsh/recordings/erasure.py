"""Take things out of the store: purged sessions, what has expired, and whatever holds a secret.

Contents are shared between sessions, so one goes only when nothing names it any more, or when it holds a secret.
"""

import json
import os
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from uuid import uuid4

from sessions_app.dsh.home.layout import Home, unescape
from sessions_app.lib.atomic import replace_file

from .spans import is_under_way, open_calls, read_baseline
from .store import (
    DIGEST,
    Gap,
    baseline_file,
    content_file,
    encode_row,
    files_in,
    read_plain,
    read_rows,
    session_file,
    store_folder,
    unpacked,
)

# A running DSH may have stored a content and not yet named it.
_UNNAMED_FOR_SECONDS = 600


def _shelves(home: Home) -> list[Path]:
    contents = store_folder(home) / "contents"
    return [] if os.path.islink(contents) else sorted(contents.glob("[0-9a-f][0-9a-f]"))


def _contents(home: Home) -> list[Path]:
    """With those that a killed DSH was writing."""
    return [path for folder in [*_shelves(home), store_folder(home) / "drafts"] for path in files_in(folder)]


def _holders(home: Home) -> list[Path]:
    return files_in(store_folder(home) / "sessions") + files_in(store_folder(home) / "baselines")


def _named_by(paths: Iterable[Path]) -> set[str]:
    """Found by their look, so that a damaged line still counts."""
    return {digest for path in paths for digest in DIGEST.findall((read_plain(path) or b"").decode("latin-1"))}


def _written_at(path: Path) -> float:
    try:
        return path.lstat().st_mtime
    except OSError:
        return time.time()


def _size_of(paths: Iterable[Path]) -> int:
    size = 0
    for path in paths:
        with suppress(OSError):
            size += path.lstat().st_size
    return size


@lru_cache(maxsize=1024)
def _size_of_shelf(shelf: Path, written_at: float) -> int:
    """A content never changes, so the folder's time tells whether to count again."""
    return _size_of(files_in(shelf))


def store_size(home: Home) -> int:
    return _size_of(_holders(home)) + sum(_size_of_shelf(shelf, _written_at(shelf)) for shelf in _shelves(home))


def _baselines_of(home: Home, recordings: Iterable[Path]) -> list[Path]:
    """Those of the workspaces that these sessions worked in."""
    rows = (row for path in recordings for row in read_rows(path) if isinstance(row, dict))
    keys = {str(row.get("workspace")) for row in rows}
    return [path for path in files_in(store_folder(home) / "baselines") if path.name.split("-")[0] in keys]


def erase_sessions(home: Home, session_ids: Collection[str]) -> None:
    """The copies of their workspaces go too, as those hold what the sessions wrote. Raises OSError."""
    wanted = {session_file(home, session_id) for session_id in session_ids}
    own = [path for path in _holders(home) if path in wanted]
    unfinished = {path: call for path, call in open_calls(home).items() if call.span.session_id in session_ids}
    baselines = _baselines_of(home, own) + [baseline_file(home, call.baseline) for call in unfinished.values()]
    for path in unfinished:
        path.unlink(missing_ok=True)
    _erase(home, own + baselines)


def expire(home: Home, days: int) -> None:
    """The bridge does this too, but it may be removed or never run again. Raises OSError."""
    expiry = time.time() - days * 86400
    busy = set()
    for path, call in open_calls(home).items():
        if _written_at(path) < expiry and not is_under_way(call):
            path.unlink(missing_ok=True)
        else:
            busy.add(session_file(home, call.span.session_id))
    _erase(home, [path for path in _holders(home) if _written_at(path) < expiry and path not in busy])


def _erase(home: Home, holders: list[Path]) -> None:
    """The contents go first, so that after a kill the holders still say what is left to do."""
    if not holders:
        return
    in_use = {baseline_file(home, call.baseline) for call in open_calls(home).values()}
    present = set(_holders(home))
    staying = present.difference(holders)
    # A call under way needs its workspace as it stands, and none of what stood there earlier.
    current = {entry.digest for path in in_use for entry in read_baseline(home, path.stem).values()}
    needed, released = _named_by(staying) | current, _named_by(holders)
    settled = time.time() - _UNNAMED_FOR_SECONDS
    unneeded = [path for path in _contents(home) if path.name not in needed]
    spent = [path for path in unneeded if path.name in released or _written_at(path) < settled]
    _remove(home, spent + sorted(present - staying - in_use))


def _remove(home: Home, paths: list[Path]) -> None:
    try:
        for path in paths:
            path.unlink(missing_ok=True)
    finally:
        # A running DSH then checks what it still has.
        _write(store_folder(home) / "erased", uuid4().hex.encode())


def _write(path: Path, content: bytes) -> None:
    if path.is_symlink():
        path.unlink()
    replace_file(path, content)


@dataclass
class Findings:
    """Where a secret is. A row holds one in a path, or in a link's target."""

    contents: list[Path] = field(default_factory=list)
    rows: list[Path] = field(default_factory=list)
    # Sessions that were not asked about, and whose recordings keep it.
    elsewhere: set[str] = field(default_factory=set)

    @property
    def count(self) -> int:
        return len(self.contents) + len(self.rows)


Holds = Callable[[bytes, str | None], bool]


def find_secret(home: Home, holds: Holds, is_chosen: Callable[[str], bool]) -> Findings:
    """`holds` gets the session that the bytes were recorded for: "" for none, and None to look for any secret.

    The copy of a workspace counts as part of each session that worked there.
    """
    findings = Findings()
    hits = {path: data for path, data in _searchable(home) if holds(data, None)}
    owners = _owners(home) if hits else {}
    for path, data in hits.items():
        concerned = {session_id for session_id in owners.get(path, {""}) if holds(data, session_id)}
        if any(map(is_chosen, concerned)):
            (findings.rows if path.suffix else findings.contents).append(path)
        else:
            findings.elsewhere |= concerned - {""}
    return findings


def _searchable(home: Home) -> Iterator[tuple[Path, bytes]]:
    for path in _holders(home):
        yield path, read_plain(path) or b""
    for path in _contents(home):
        packed = read_plain(path) or b""
        content = unpacked(packed) or packed
        # PowerShell writes UTF-16.
        is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
        yield path, content.decode("utf-16", "replace").encode() + content if is_wide else content


def _owners(home: Home) -> dict[Path, set[str]]:
    holders: dict[Path, set[str]] = defaultdict(set)
    for recording in files_in(store_folder(home) / "sessions"):
        for path in [recording, *_baselines_of(home, [recording])]:
            holders[path].add(unescape(recording.stem))
    for call in open_calls(home).values():
        holders[baseline_file(home, call.baseline)].add(call.span.session_id)
    owners: dict[str, set[str]] = defaultdict(set)
    for path, session_ids in holders.items():
        for digest in _named_by([path]):
            owners[digest] |= session_ids
    return holders | {content_file(home, digest): session_ids for digest, session_ids in owners.items()}


def erase_secret(home: Home, findings: Findings, holds: Holds) -> None:
    """Every other file of those sessions can still be rolled back. Raises OSError."""
    recordings = [path for path in findings.rows if path.parent.name == "sessions"]
    for path in recordings:
        _write(path, b"".join(_rows_without_secret(path, holds)))
    _remove(home, findings.contents + [path for path in findings.rows if path not in recordings])


def _rows_without_secret(path: Path, holds: Holds) -> Iterator[bytes]:
    for row in read_rows(path):
        if isinstance(row, dict) and isinstance(changes := row.get("changes"), list):
            clean = [change for change in changes if not holds(json.dumps(change).encode(), None)]
            yield encode_row(row if clean == changes else row | {"changes": clean, "gap": Gap.DAMAGED})
