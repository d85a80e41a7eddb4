"""Routes that trash, restore and purge, and that read the trash and the audit file."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest
from ninja import Query
from pydantic import Field, StrictBool
from typing_extensions import TypedDict

from sessions_app.access import actor_of
from sessions_app.interface.api import ContractRouter, Fields, Offset, SessionRef
from trash_app.models import TrashState

from . import actions, payloads, purges, put
from .lookup import audit_matching, entries_matching
from .mirror import refresh_trash
from .plans.plan import PREVIEW
from .plans.routes import Confirmed

router = ContractRouter(tags=["Trash"])


class DeleteSession(SessionRef, Confirmed):
    include_files: StrictBool = Field(False, description="Also move the session's deletable files")


class DeleteSessions(Confirmed):
    session_ids: list[str]
    include_files: StrictBool = False


class DeleteFiles(SessionRef, Confirmed):
    paths: list[str]
    force: StrictBool = Field(False, description="Also move listed files that are not deletable")


class ShowFiles(SessionRef):
    paths: list[str] = Field([], description="Leave out to show all")


class EntryRef(Fields):
    id: str


class OneEntry(EntryRef):
    confirm: str = Field("", description="`RESTORE <id>` or `PURGE <id>`")


class ManyEntries(Fields):
    ids: list[str]
    confirm: str = Field("", description="`RESTORE <count> ITEMS` or `PURGE <count> ITEMS`")


class WithAttachments(Fields):
    include_attachments: StrictBool = Field(False, description="Also erase attachments that nothing else names")


class PurgeOne(OneEntry, WithAttachments):
    pass


class PurgeMany(ManyEntries, WithAttachments):
    pass


class EntryRefs(Fields):
    ids: list[str]


class Window(Fields):
    q: str = ""
    session_id: str = ""
    limit: Offset | None = None
    offset: Offset = 0

    @property
    def chosen(self) -> dict[str, str]:
        return self.model_dump() | {"session": self.session_id}

    @property
    def rows(self) -> slice:
        return slice(self.offset, None if self.limit is None else self.offset + self.limit)


class TrashQuery(Window):
    kind: str = Field("", description="`session`, `file` or `directory`")


class AuditQuery(Window):
    action: str = ""
    actor: str = ""
    after: str = ""
    before: str = ""


class LineProblem(TypedDict):
    line: int
    message: str


class TrashList(TypedDict):
    entries: list[payloads.EntryPayload]
    total: int
    root: str
    unaccounted: list[payloads.TreeFile]
    problems: list[LineProblem]


class AuditList(TypedDict):
    rows: list[dict[str, Any]]
    total: int
    problems: list[LineProblem]


class Shown(TypedDict):
    shown: list[str]


class TrashRevealed(TypedDict):
    revealed: str


def _problems(state: TrashState) -> list[LineProblem]:
    return [{"line": line, "message": message} for line, message in state.problem_list]


@router.get("/session/inspect", response=payloads.Inspection)
def inspect_session(request: HttpRequest, query: Query[SessionRef]) -> payloads.Inspection:
    """What a delete would move, keep and refuse. Changes nothing."""
    plan = put.trash_sessions(actor_of(request), settings.DSH_HOME, [query.session_id], PREVIEW)
    return payloads.inspection(settings.DSH_HOME, plan)


@router.post("/sessions/delete", response=payloads.SessionTrashed)
def delete_session(request: HttpRequest, body: DeleteSession) -> payloads.SessionTrashed:
    """Move a session and its subagents to the trash. `confirm` is `DELETE SESSION <sessionId>`."""
    plan = put.trash_sessions(actor_of(request), settings.DSH_HOME, [body.session_id], body.consent, body.include_files)
    return payloads.session_trashed(plan)


@router.post("/sessions/delete-batch", response=payloads.SessionsTrashed)
def delete_sessions(request: HttpRequest, body: DeleteSessions) -> payloads.SessionsTrashed:
    """Move several sessions to the trash, with a result for each. `confirm` is `DELETE <count> SESSIONS`."""
    plan = put.trash_sessions(
        actor_of(request), settings.DSH_HOME, body.session_ids, body.consent, body.include_files, as_batch=True
    )
    return payloads.sessions_trashed(plan)


@router.post("/files/delete", response=payloads.FilesTrashed)
def delete_files(request: HttpRequest, body: DeleteFiles) -> payloads.FilesTrashed:
    """Move a session's files to the trash, all or none; hide missing ones. `confirm` is `DELETE FILES <sessionId>`."""
    plan = put.trash_files(actor_of(request), settings.DSH_HOME, body.session_id, body.paths, body.consent, body.force)
    return payloads.files_trashed(plan)


@router.post("/files/unhide", response=Shown)
def unhide_files(request: HttpRequest, body: ShowFiles) -> Shown:
    """List hidden files again."""
    return {"shown": put.show_hidden_files(actor_of(request), settings.DSH_HOME, body.session_id, body.paths)}


@router.get("/trash", response=TrashList)
def list_trash(request: HttpRequest, query: Query[TrashQuery]) -> TrashList:
    """What is in the trash, newest first."""
    refresh_trash(settings.DSH_HOME)
    entries, state = entries_matching(query.chosen), TrashState.load()
    return {
        "entries": payloads.entry_payloads(settings.DSH_HOME, entries[query.rows]),
        "total": entries.count(),
        "root": str(settings.DSH_HOME.trash),
        "unaccounted": state.unaccounted,
        "problems": _problems(state),
    }


@router.get("/audit", response=AuditList)
def list_audit(request: HttpRequest, query: Query[AuditQuery]) -> AuditList:
    """The lines of audit.jsonl, newest first."""
    refresh_trash(settings.DSH_HOME)
    rows = audit_matching(query.chosen)
    return {
        "rows": list(map(payloads.audit_payload, rows[query.rows])),
        "total": rows.count(),
        "problems": _problems(TrashState.load()),
    }


@router.post("/trash/restore", response=payloads.Restored)
def restore_entry(request: HttpRequest, body: OneEntry) -> payloads.Restored:
    """Put an entry back at its original path. Never overwrites: what replaced it goes to the trash in turn."""
    return payloads.restored(
        [body.id], actions.restore_entry(actor_of(request), settings.DSH_HOME, body.id, body.confirm)
    )


@router.post("/trash/restore-batch", response=payloads.Restored)
def restore_entries(request: HttpRequest, body: ManyEntries) -> payloads.Restored:
    """Restore several entries, with a result for each. A delete's `entryIds` undo it."""
    return payloads.restored(
        body.ids, actions.restore_entries(actor_of(request), settings.DSH_HOME, body.ids, body.confirm)
    )


@router.post("/trash/preview-purge", response=payloads.PurgePreview)
def preview_purge(request: HttpRequest, body: EntryRefs) -> payloads.PurgePreview:
    """What erasing these entries would free, refuse and leave unreferenced. It changes nothing."""
    return payloads.purge_preview(purges.preview_purge(actor_of(request), settings.DSH_HOME, body.ids))


@router.post("/trash/permanently-delete", response=payloads.Purged)
def purge_entry(request: HttpRequest, body: PurgeOne) -> payloads.Purged:
    """Erase an entry for good."""
    result = purges.purge_entry(actor_of(request), settings.DSH_HOME, body.id, body.confirm, body.include_attachments)
    return payloads.purged(result)


@router.post("/trash/permanently-delete-batch", response=payloads.Purged)
def purge_entries(request: HttpRequest, body: PurgeMany) -> payloads.Purged:
    """Erase up to 200 entries for good, all or none."""
    actor, home = actor_of(request), settings.DSH_HOME
    return payloads.purged(purges.purge_entries(actor, home, body.ids, body.confirm, body.include_attachments))


@router.post("/trash/reveal", response=TrashRevealed)
def reveal_trash(request: HttpRequest) -> TrashRevealed:
    """Open the trash folder in the file manager."""
    return {"revealed": actions.reveal_trash(actor_of(request), settings.DSH_HOME)}


@router.post("/trash/reveal-entry", response=TrashRevealed)
def reveal_entry(request: HttpRequest, body: EntryRef) -> TrashRevealed:
    """Show an entry in the file manager."""
    return {"revealed": actions.reveal_trash(actor_of(request), settings.DSH_HOME, body.id)}
