"""The JSON that the API and the command share."""

from collections.abc import Iterable
from typing import Any, Literal

from django.utils.translation import gettext
from typing_extensions import TypedDict

from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.layout import Home
from sessions_app.homes import home_names
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.text import storable
from sessions_app.lib.times import iso
from trash_app.journal.moves import Move
from trash_app.models import AuditRow, TrashEntry

from .disk.result import MoveResult
from .lookup import as_entry_id, with_obstacles
from .plans.plan import Item, Plan
from .plans.replies import PlanReply, plan_reply
from .purges import Purge
from .trees import TargetFile, TargetTree


class TreeFile(TypedDict):
    path: str
    size: int


class EntryPayload(TypedDict):
    id: str
    home: str
    kind: str
    source: str
    destination: str
    name: str
    size: int
    trashedAt: str
    actor: str | None
    sessionId: str
    sessionTitle: str | None
    childSessionCount: int
    restorable: bool
    reason: str | None
    action: str
    replaced: bool
    fileCount: int
    tree: list[TreeFile]


class PlannedSession(TypedDict):
    sessionId: str
    title: str | None
    directory: str | None


class PlannedFile(TypedDict):
    path: str
    size: int
    reasons: list[str]


class Answer(TypedDict):
    ok: bool
    error: str | None
    code: str | None


class Inspection(TypedDict):
    sessionId: str
    title: str | None
    canDelete: bool
    refusal: Answer | None
    confirm: str
    fingerprint: str
    sessions: list[PlannedSession]
    projectionRecords: list[str]
    childSessionCount: int
    size: int
    deletableFiles: list[PlannedFile]
    deletableFilesSize: int
    keptFiles: list[PlannedFile]
    keptForks: list[str]
    locked: bool
    live: str
    dsh: str
    archived: bool
    pinned: bool
    workspaceId: str | None
    cwd: str


class Moved(TypedDict):
    source: str
    destination: str


class SessionTrashed(PlanReply):
    moved: list[Moved]
    movedFiles: list[str]
    keptFiles: list[str]
    childSessionCount: int


class SessionResult(Answer):
    sessionId: str
    movedFiles: list[str]
    childSessionCount: int


class SessionsTrashed(PlanReply):
    results: list[SessionResult]


class FilesTrashed(PlanReply):
    moved: list[str]
    hiddenEntries: list[str]


class EntryResult(Answer):
    id: str
    changes: list[str]


class Restored(PlanReply):
    restored: list[str]
    results: list[EntryResult]
    trashedFiles: list[str]


class CopyPayload(TypedDict):
    sessionId: str
    place: str
    path: str
    entryId: str | None
    erased: bool


class AttachmentPayload(TypedDict):
    name: str
    paths: list[str]
    size: int


class Purged(PlanReply):
    purged: list[str]
    purgedAttachments: list[str]
    bytes: int
    refused: dict[str, str]
    copies: list[CopyPayload]
    keptForks: list[str]
    attachments: list[AttachmentPayload]


class EmptiedEntry(TypedDict):
    id: str
    sessionId: str
    title: str
    size: int
    trashedAt: str
    status: Literal["planned", "done", "skipped"]
    reason: str | None
    code: str | None


class Emptied(Purged):
    entries: list[EmptiedEntry]


def entry_payloads(entries: Iterable[TrashEntry]) -> list[EntryPayload]:
    homes = home_names()
    return [
        {
            "id": entry.id,
            "home": homes.get(entry.home_key, ""),
            "kind": entry.kind,
            "source": entry.source,
            "destination": entry.destination,
            "name": entry.name,
            "size": entry.size,
            "trashedAt": iso(entry.trashed_at),
            "actor": entry.actor or None,
            "sessionId": entry.session_id,
            "sessionTitle": entry.session_title or None,
            "childSessionCount": entry.subagent_count,
            "restorable": not obstacle,
            "reason": obstacle or None,
            "action": entry.action,
            "replaced": entry.is_replaced,
            "fileCount": entry.file_count,
            "tree": [{"path": path, "size": size} for path, size in entry.tree],
        }
        for entry, obstacle in with_obstacles(entries)
    ]


def audit_payload(row: AuditRow) -> dict[str, Any]:
    return row.fields | {
        "home": row.home.name,
        "line": row.number,
        "at": iso(row.at),
        "action": row.action,
        "actor": row.actor or None,
    }


def _answer(refusal: Refusal | None) -> Answer:
    if refusal:
        return {"ok": False, "error": refusal.sentence(gettext), "code": refusal.code}
    return {"ok": True, "error": None, "code": None}


def planned_files(files: list[TargetFile]) -> list[PlannedFile]:
    return [{"path": file.path, "size": file.size, "reasons": file.reasons} for file in files]


def inspection(home: Home, plan: Plan[TargetTree]) -> Inspection:
    tree = plan.items[0].subject
    session, state = tree.require_session(), dsh_state(home)
    return {
        "sessionId": tree.session_id,
        "title": session.api_title,
        "canDelete": not tree.refusal,
        "refusal": _answer(tree.refusal) if tree.refusal else None,
        "confirm": plan.confirm,
        "fingerprint": plan.fingerprint,
        "sessions": [
            {"sessionId": member.session_id, "title": member.api_title, "directory": member.directory}
            for member in tree.members
        ],
        "projectionRecords": tree.records,
        "childSessionCount": len(tree.subagents),
        "size": tree.size,
        "deletableFiles": planned_files(tree.files),
        "deletableFilesSize": tree.files_size,
        "keptFiles": planned_files(tree.kept_files),
        "keptForks": [fork.session_id for fork in tree.forks],
        "locked": tree.is_open,
        "live": "running" if tree.session_id in state.running_ids else "open" if tree.is_open else "closed",
        "dsh": state.mode,
        "archived": session.archived,
        "pinned": session.pinned,
        "workspaceId": session.workspace_id or None,
        "cwd": session.cwd,
    }


def _moves(tree: TargetTree, plan: Plan[TargetTree]) -> list[Move]:
    return plan.result.moved.get(tree.reference, []) if plan.result else []


def _moved_files(tree: TargetTree, plan: Plan[TargetTree]) -> list[str]:
    sources = {move.source for move in _moves(tree, plan)}
    return [file.path for file in tree.files if file.source in sources]


def session_trashed(plan: Plan[TargetTree]) -> SessionTrashed:
    if plan.result and plan.failure:
        raise plan.failure
    tree = plan.items[0].subject
    moved_files, directories = _moved_files(tree, plan), set(map(str, tree.directories.values()))
    return {
        **plan_reply(plan),
        "moved": [
            {"source": move.source, "destination": move.target}
            for move in reversed(_moves(tree, plan))
            if move.source in directories
        ],
        "movedFiles": moved_files,
        "keptFiles": [file.path for file in tree.kept_files + ([] if moved_files else tree.files)],
        "childSessionCount": len(tree.subagents),
    }


def sessions_trashed(plan: Plan[TargetTree]) -> SessionsTrashed:
    results: list[SessionResult] = [
        {
            "sessionId": item.session_id,
            **_answer(item.refusal),
            "movedFiles": _moved_files(item.subject, plan),
            "childSessionCount": len(item.subject.subagents),
        }
        for item in plan.items
    ]
    return {**plan_reply(plan), "results": results}


def files_trashed(plan: Plan[TargetFile]) -> FilesTrashed:
    moved = [move.source for move in plan.result.moves] if plan.result else []
    hidden = [item.key for item in plan.going if item.subject.is_missing]
    count = plan.count + sum(len(offer.lines or ()) for offer in plan.taken)
    return {**plan_reply(plan), "count": count, "moved": moved, "hiddenEntries": hidden}


def restored(entry_ids: Iterable[str], plan: Plan[Any]) -> Restored:
    moves = plan.result.moved.values() if plan.result else ()
    items = {item.key: item for item in plan.items}
    declined = [offer for offer in plan.offers if offer.name == "include_files" and not offer.is_taken]
    return {
        **plan_reply(plan),
        "restored": [storable(move.target) for unit in moves for move in reversed(unit) if not move.target_is_ours],
        "results": [_entry_result(given, items.get(as_entry_id(given))) for given in entry_ids],
        "trashedFiles": [line.key for offer in declined for line in offer.lines or ()],
    }


def _entry_result(given: str, item: Item[Any] | None) -> EntryResult:
    return {"id": given, "changes": item.changes if item else [], **_answer(item.refusal if item else None)}


def purged(plan: Purge) -> Purged:
    result = plan.result or MoveResult()
    return {
        **plan_reply(plan),
        "purged": list(result.moved),
        "purgedAttachments": result.erased_attachments,
        "bytes": sum(item.size for item in plan.items if not item.refusal),
        "refused": {item.key: item.reason for item in plan.refused},
        "copies": [
            {
                "sessionId": copy.session_id,
                "place": copy.place.code,
                "path": copy.path,
                "entryId": copy.entry_id or None,
                "erased": copy.entry_id in result.moved,
            }
            for copy in plan.copies
        ],
        "keptForks": [fork.session_id for fork in plan.forks],
        "attachments": [{"name": each.name, "paths": each.paths, "size": each.size} for each in plan.attachments],
    }


def emptied(plan: Purge) -> Emptied:
    entries: list[EmptiedEntry] = [
        {
            "id": item.key,
            "sessionId": item.subject.session_id,
            "title": item.title,
            "size": item.size,
            "trashedAt": iso(item.subject.trashed_at),
            "status": "skipped" if item.refusal else "done" if item.is_done else "planned",
            "reason": item.reason or None,
            "code": item.refusal.code if item.refusal else None,
        }
        for item in plan.items
        if item.subject
    ]
    return {**purged(plan), "entries": entries}
