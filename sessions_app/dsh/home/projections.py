"""DSH's projection cache: a fallback for titles, and the only trace of some delegated sessions."""

import codecs
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sessions_app.dsh.log import events
from sessions_app.lib.fences import list_folder, read_file, status_of
from sessions_app.lib.text import is_storable

from .layout import Home, unescape


@dataclass(frozen=True)
class ProjectionRecord:
    session_id: str
    title: str
    cwd: str
    created_at: int
    children: dict[str, str]  # labels by id
    responses: list[str]


def projection_paths(home: Home, names: Iterable[str] | None = None) -> list[str]:
    """The shared file, and the cache files with these names, or all that there are."""
    folder = str(home.projections)
    try:
        names = list_folder(folder) if names is None else names
    except OSError:
        names = []
    paths = [f"{folder}{os.sep}{name}" for name in names if name.endswith(".json")]
    return list(filter(is_storable, [*paths, str(home.shared_projection_file)]))


def stamps_of(paths: Iterable[str]) -> dict[str, str]:
    """The cache is disposable, so what cannot be read counts as absent."""
    stamps = {}
    for path in paths:
        try:
            status = status_of(path)
        except OSError:
            continue
        stamps[path] = f"{status.st_size}:{status.st_mtime_ns}"
    return stamps


def size_in(stamp: str) -> int:
    return int(stamp.partition(":")[0])


def read_projections(path: str, home: Home) -> Iterator[ProjectionRecord]:
    try:
        document = events.parse(read_file(path).removeprefix(codecs.BOM_UTF8))
    except (OSError, ValueError):
        document = None
    if path == str(home.shared_projection_file):
        for session_id, record in _dig(document, dict, "tables", "sessions").items():
            yield _record(session_id, record)
    else:
        yield _record(unescape(os.path.basename(path).removesuffix(".json")), _dig(document, dict, "record"))


def _record(session_id: str, record: Any) -> ProjectionRecord:
    rows = _dig(record, dict, "rows")
    catalog = _dig(rows, list, "subagentCatalog", "val", "head", "values")
    turns = _dig(rows, list, "turnOutline", "val", "turns")
    created_at = _dig(record, int, "identity", "createdAt")
    return ProjectionRecord(
        session_id=session_id,
        title=_dig(rows, str, "title", "val"),
        cwd=_dig(record, str, "identity", "cwd"),
        created_at=created_at if 0 <= created_at <= events.LATEST_MILLIS else 0,
        children={child: _dig(item, str, "label") for item in catalog if (child := _dig(item, str, "childId"))},
        responses=[response for turn in turns if (response := _dig(turn, str, "response"))],
    )


def _dig(value: Any, expected: type, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, expected) else expected()
