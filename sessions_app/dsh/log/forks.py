"""Turn a log that has diverged from a session into a fork of that session, so that DSH can hold both."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sessions_app.dsh.repair.diagnosis import Circumstances, diagnose_file, mended_lines
from sessions_app.dsh.repair.shapes import Json, is_count, part

from . import events
from .frames import is_compressed, whole_lines
from .writer import encode, write_log


class Parting(NamedTuple):
    parent_id: str
    time: float  # of the first message that the parent lacks


def write_fork(source: Path, target: Path, version: int, session_id: str, parting: Parting) -> None:
    """The turns that ended before the parting are inherited, and so are not counted twice. Raises OSError."""
    rough = target.with_name(f"rough-{target.name}")
    write_log(rough, _relabelled(source, _header_fields(source, version, session_id, parting)))
    # A replay marks where the inherited part ends, renumbers what follows, and drops what names the old id.
    given, compressed = Circumstances(session_id), is_compressed(rough)
    with open(rough, "rb") as file:
        write_log(target, mended_lines(file, compressed, given, diagnose_file(file, compressed, version, given)))
    rough.unlink()


def _header_fields(source: Path, version: int, session_id: str, parting: Parting) -> Json:
    fields: Json = {"id": session_id, "delegationDepth": 0} | ({"isSeeded": False} if version >= 2 else {})
    for line in whole_lines(str(source)):
        event = _event(line, b"turn/end")
        if is_count(time := event.get("time")) and is_count(seq := event.get("seq")) and time < parting.time:
            seed: Json = {"isSeeded": True} if version >= 2 else {"seedLength": seq + 1}
            fields |= {"parentSession": parting.parent_id, "createdAt": time + 1} | seed
    return fields


def _relabelled(source: Path, fields: Json) -> Iterator[bytes]:
    for line in whole_lines(str(source)):
        if header := _event(line, b"session"):
            lineage = ("parentSession", "origin", "seedLength")
            yield encode({key: value for key, value in header.items() if key not in lineage} | fields)
        elif (mark := _event(line, b"session/end-seed")) and part(mark, "data").pop("inherited", None):
            yield encode(mark)
        else:
            yield line


def _event(line: bytes, kind: bytes) -> Json:
    """Empty unless the line is an event of this type."""
    try:
        return dict(events.parse(line)) if events.envelope(line)[0] == kind else {}
    except ValueError:
        return {}
