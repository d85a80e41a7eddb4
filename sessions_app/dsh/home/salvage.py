"""Why DSH refuses a `workspace.json`, and what can still be read from it. With a refused one, DSH opens no session."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Literal, NoReturn
from uuid import uuid4

import msgspec

from sessions_app.lib.times import iso

from .paths import base_name
from .workspaces import EDITABLE_VERSION, registry_bytes

_STRING = r'"(?:[^"\\\x00-\x1f]|\\.)*+"'
# A string, and if it is a key, the start of its value. A text that runs on past a quote is none.
# A list is followed only as far as it holds no key.
_FIELD = re.compile(
    rf"(?P<key>{_STRING})(?:\s*:\s*(?:(?P<text>{_STRING})(?![^\s,}}\x00])|(?P<object>\{{)"
    rf'|\[(?P<list>(?:[^\]"\x00]|{_STRING}(?!\s*:))*+)(?P<closed>\])?))?'
)
_FRAME = {"unit", "global", "tables", "workspaces", "pendingMutation"}


class Defect(StrEnum):
    EMPTY = "empty"
    ENCODING = "encoding"
    CODE_PAGE = "code-page"  # the one that DSH loads, with every name outside ASCII garbled
    SYNTAX = "syntax"
    SHAPE = "shape"
    ORDER = "order"
    SHARED_FOLDER = "shared-folder"
    SHARED_SESSION = "shared-session"


class _SalvagedRow(msgspec.Struct, rename="camel"):
    path: str
    title: str
    session_ids: list[str]
    created_at: str
    updated_at: str


class _Pending(msgspec.Struct, rename="camel"):
    operation: Literal["create", "delete"]
    workspace_id: str


class _State(msgspec.Struct, rename="camel"):
    initialized: bool
    workspace_ids: list[str]
    archived_session_ids: list[str] = []
    pinned_session_ids: list[str] = []
    default_workspace_id: str = ""
    pending_mutation: _Pending | msgspec.UnsetType = msgspec.UNSET


class _Unit(msgspec.Struct):
    name: Literal["workspace"]
    version: float


class _Header(msgspec.Struct):
    unit: _Unit


class _SalvagedTables(msgspec.Struct):
    workspaces: dict[str, _SalvagedRow] = {}


class _Body(msgspec.Struct):
    tables: _SalvagedTables
    state: _State | None = msgspec.field(name="global", default=None)


def defects_of(content: bytes) -> list[Defect]:
    """As release 0.2.1rc2 judges. A file of another version is for the release that wrote it to judge."""
    if not content.strip(b"\0 \t\r\n"):
        return [Defect.EMPTY]
    if json.detect_encoding(content.strip(b"\0")) != "utf-8":
        return [Defect.ENCODING]
    try:
        document = json.loads(content.decode(errors="replace"), parse_constant=_refuse)
    except (ValueError, RecursionError):
        return [Defect.SYNTAX]
    try:
        if msgspec.convert(document, _Header).unit.version != EDITABLE_VERSION:
            return []
        body = msgspec.convert(document, _Body)
    except msgspec.ValidationError:
        return [Defect.SHAPE]
    defects = list(_contradictions(body.state or _State(False, []), body.tables.workspaces))
    return defects if content.decode(errors="replace").encode() == content else [*defects, Defect.CODE_PAGE]


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


def _contradictions(state: _State, rows: dict[str, _SalvagedRow]) -> Iterator[Defect]:
    if state.pending_mutation:
        # DSH finishes an interrupted change by dropping its workspace.
        rows.pop(state.pending_mutation.workspace_id, None)
    listed = set(state.workspace_ids)
    if repeated(state.workspace_ids) or listed - rows.keys() or (state.initialized and rows.keys() - listed):
        yield Defect.ORDER
    if repeated(row.path for row in rows.values()):
        yield Defect.SHARED_FOLDER
    if repeated(session_id for row in rows.values() for session_id in row.session_ids):
        yield Defect.SHARED_SESSION


def repeated(names: Iterable[str]) -> list[str]:
    return sorted(name for name, count in Counter(names).items() if count > 1)


@dataclass
class IdList:
    ids: list[str] = field(default_factory=list)
    is_whole: bool = False  # it was read to its end


@dataclass
class SalvagedWorkspace:
    """A workspace in the sidebar. What the file no longer says is empty."""

    id: str = ""
    path: str = ""
    title: str = ""
    sessions: IdList = field(default_factory=IdList)
    created_at: str = ""
    updated_at: str = ""


@dataclass
class Sidebar:
    groups: list[SalvagedWorkspace] = field(default_factory=list)
    order: IdList = field(default_factory=IdList)
    archived: IdList = field(default_factory=IdList)
    pinned: IdList = field(default_factory=IdList)
    default_id: str = ""

    def as_file(self) -> bytes:
        now, rows = iso(datetime.now(UTC)), dict[str, Any]()
        for group in self.groups:
            rows[group.id if group.id and group.id not in rows else str(uuid4())] = {
                "path": group.path,
                "title": group.title or base_name(group.path),
                "sessionIds": group.sessions.ids,
                "createdAt": group.created_at or now,
                "updatedAt": group.updated_at or now,
            }
        state = {
            "initialized": True,
            **({"defaultWorkspaceId": self.default_id} if self.default_id else {}),
            "workspaceIds": list(rows),
            "archivedSessionIds": self.archived.ids,
            "pinnedSessionIds": self.pinned.ids,
        }
        unit = {"name": "workspace", "version": EDITABLE_VERSION}
        return registry_bytes({"unit": unit, "global": state, "tables": {"workspaces": rows}})


def salvage(content: bytes) -> Sidebar:
    """Goes by the names of the fields alone, so it reads past any damage and through any nesting."""
    encoding = (
        json.detect_encoding(content) if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"
    )
    sidebar, group = Sidebar(), SalvagedWorkspace()
    for match in _FIELD.finditer(content.decode(encoding, "replace")):
        key, text = _text(match["key"]), _text(match["text"] or "")
        ids = IdList([*filter(None, map(_text, re.findall(_STRING, match["list"] or "")))], bool(match["closed"]))
        if (match["object"] and key not in _FRAME) or (key == "path" and group.path):
            group = SalvagedWorkspace(key if match["object"] else "")
        match key:
            case "workspaceIds":
                sidebar.order = ids
            case "archivedSessionIds":
                sidebar.archived = ids
            case "pinnedSessionIds":
                sidebar.pinned = ids
            case "defaultWorkspaceId":
                sidebar.default_id = text
            case "path":
                group.path = text
            case "title":
                group.title = text
            case "sessionIds":
                group.sessions = IdList(group.sessions.ids + ids.ids, ids.is_whole)
            case "createdAt":
                group.created_at = text
            case "updatedAt":
                group.updated_at = text
        if group != SalvagedWorkspace() and not (sidebar.groups and sidebar.groups[-1] is group):
            sidebar.groups.append(group)
    return sidebar


def _text(token: str) -> str:
    """Empty if it is garbled, so that what is remembered takes its place."""
    with suppress(ValueError):
        return "" if "\N{REPLACEMENT CHARACTER}" in token else str(json.loads(token))
    return ""
