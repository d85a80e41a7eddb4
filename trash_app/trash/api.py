"""Routes that trash, restore and purge, and that read the trash and the audit file."""

from typing import Any

from django.http import HttpRequest
from ninja import Query
from pydantic import ConfigDict, Field, StrictBool
from typing_extensions import TypedDict

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import home_of, selection_of
from sessions_app.homes import home_named
from sessions_app.interface.api import ContractRouter, Fields, HomeRef, Offset, SessionRef
from trash_app.models import TrashState

from . import lookup, payloads, put
from .lookup import audit_matching, entries_matching, home_of_entries, selection_of_entries, trash_states
from .mirror import refresh_trash
from .plans.plan import PREVIEW
from .plans.routes import Confirmable, Confirmed
from .plans.spanning import home_by_home
from .purges import empty_trash, purge_entries
from .restores import restore_entries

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


class RestoreOptions(Confirmed):
    include_files: StrictBool = Field(False, description="Also restore the session's files that are in the trash")


class RestoreOne(RestoreOptions):
    id: str


class RestoreMany(RestoreOptions):
    ids: list[str]


class PurgeOptions(Fields):
    include_attachments: StrictBool = Field(False, description="Also erase attachments that nothing else names")
    include_copies: StrictBool = Field(False, description="Also erase its earlier versions and older logs in the trash")

    @property
    def options(self) -> dict[str, bool]:
        return self.model_dump(include=set(PurgeOptions.model_fields))


class PurgeOne(Confirmed, PurgeOptions):
    id: str


class PurgeMany(Confirmed, PurgeOptions):
    ids: list[str]


class EmptyAll(Confirmable, PurgeOptions):
    # A misspelt age that was ignored would erase everything.
    model_config = ConfigDict(extra="forbid")


class EmptyOld(EmptyAll):
    older_than: str = Field(examples=["30d"])


class PurgePreview(PurgeOptions):
    ids: list[str]


class Window(Fields):
    q: str = ""
    home: str = Field("", description="Only this home")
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
    home: str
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


def _problems(states: list[TrashState]) -> list[LineProblem]:
    return [
        {"home": state.home.name, "line": line, "message": message}
        for state in states
        for line, message in state.problem_list
    ]


@router.get("/session/inspect", response=payloads.Inspection)
def inspect_session(request: HttpRequest, query: Query[SessionRef]) -> payloads.Inspection:
    """What a delete would move, keep and refuse. Changes nothing."""
    home = home_of([query.session_id])
    plan = put.trash_sessions(actor_of(request), home, [query.session_id], PREVIEW)
    return payloads.inspection(home, plan)


@router.post("/sessions/delete", response=payloads.SessionTrashed)
def delete_session(request: HttpRequest, body: DeleteSession) -> payloads.SessionTrashed:
    """Move a session and its subagents to the trash. `confirm` is `DELETE SESSION <sessionId>`."""
    plan = put.trash_sessions(
        actor_of(request), home_of([body.session_id], body.home), [body.session_id], body.consent, body.include_files
    )
    return payloads.session_trashed(plan)


@router.post("/sessions/delete-batch", response=payloads.SessionsTrashed)
def delete_sessions(request: HttpRequest, body: DeleteSessions) -> payloads.SessionsTrashed:
    """Move several sessions to the trash, with a result for each. `confirm` is `DELETE <count> SESSIONS`."""
    plan = home_by_home(
        put.trash_sessions,
        actor_of(request),
        selection_of(body.session_ids, body.home),
        body.consent,
        include_files=body.include_files,
        as_batch=True,
    )
    return payloads.sessions_trashed(plan)


@router.post("/files/delete", response=payloads.FilesTrashed)
def delete_files(request: HttpRequest, body: DeleteFiles) -> payloads.FilesTrashed:
    """Move a session's files to the trash, all or none; hide missing ones. `confirm` is `DELETE FILES <sessionId>`."""
    plan = put.trash_files(
        actor_of(request), home_of([body.session_id], body.home), body.session_id, body.paths, body.consent, body.force
    )
    return payloads.files_trashed(plan)


@router.post("/files/unhide", response=Shown)
def unhide_files(request: HttpRequest, body: ShowFiles) -> Shown:
    """List hidden files again."""
    return {"shown": put.show_hidden_files(actor_of(request), home_of([body.session_id]), body.session_id, body.paths)}


@router.get("/trash", response=TrashList)
def list_trash(request: HttpRequest, query: Query[TrashQuery]) -> TrashList:
    """What is in the trash, newest first."""
    refresh_trash()
    entries, states = entries_matching(query.chosen), trash_states(query.home)
    return {
        "entries": payloads.entry_payloads(entries[query.rows]),
        "total": entries.count(),
        "root": str(home_named(query.home).trash),
        "unaccounted": [stray for state in states for stray in state.unaccounted],
        "problems": _problems(states),
    }


@router.get("/audit", response=AuditList)
def list_audit(request: HttpRequest, query: Query[AuditQuery]) -> AuditList:
    """The lines of audit.jsonl, newest first."""
    refresh_trash()
    rows = audit_matching(query.chosen)
    return {
        "rows": list(map(payloads.audit_payload, rows[query.rows])),
        "total": rows.count(),
        "problems": _problems(trash_states(query.home)),
    }


@router.post("/trash/restore", response=payloads.Restored)
def restore_entry(request: HttpRequest, body: RestoreOne) -> payloads.Restored:
    """Put an entry back: `RESTORE <id>`. Never overwrites: what replaced it goes to the trash in turn."""
    actor, home = actor_of(request), home_of_entries([body.id], body.home)
    plan = restore_entries(actor, home, [body.id], body.consent, body.include_files, as_single=True)
    if plan.result and (refusal := plan.items[0].refusal):
        raise refusal
    return payloads.restored([body.id], plan)


@router.post("/trash/restore-batch", response=payloads.Restored)
def restore_batch(request: HttpRequest, body: RestoreMany) -> payloads.Restored:
    """Restore several entries, with a result for each: `RESTORE <count> ITEMS`. A delete's `entryIds` undo it."""
    selection = selection_of_entries(body.ids, body.home)
    plan = home_by_home(restore_entries, actor_of(request), selection, body.consent, include_files=body.include_files)
    return payloads.restored(body.ids, plan)


@router.post("/trash/preview-purge", response=payloads.Purged)
def preview_purge(request: HttpRequest, body: PurgePreview) -> payloads.Purged:
    """What erasing these entries would free, refuse and leave behind. It changes nothing."""
    return payloads.purged(
        purge_entries(actor_of(request), home_of_entries(body.ids), body.ids, PREVIEW, **body.options)
    )


@router.post("/trash/permanently-delete", response=payloads.Purged)
def purge_entry(request: HttpRequest, body: PurgeOne) -> payloads.Purged:
    """Erase an entry for good: `PURGE <id>`. `copies` says where else its conversation is."""
    actor, home = actor_of(request), home_of_entries([body.id], body.home)
    return payloads.purged(purge_entries(actor, home, [body.id], body.consent, as_single=True, **body.options))


@router.post("/trash/permanently-delete-batch", response=payloads.Purged)
def purge_batch(request: HttpRequest, body: PurgeMany) -> payloads.Purged:
    """Erase up to 200 entries for good, all or none: `PURGE <count> ITEMS`."""
    return payloads.purged(
        purge_entries(actor_of(request), home_of_entries(body.ids, body.home), body.ids, body.consent, **body.options)
    )


@router.post("/trash/empty", response=payloads.Emptied)
def empty_whole_trash(request: HttpRequest, body: EmptyAll) -> payloads.Emptied:
    """Erase for good all that is in the trash, however many entries that is."""
    return payloads.emptied(empty_trash(actor_of(request), body.chosen_home, None, body.consent, **body.options))


@router.post("/cleanup/empty-trash", response=payloads.Emptied)
def empty_old_trash(request: HttpRequest, body: EmptyOld) -> payloads.Emptied:
    """Erase for good what has been in the trash for longer than `olderThan`."""
    actor, home = actor_of(request), body.chosen_home
    return payloads.emptied(empty_trash(actor, home, body.older_than, body.consent, **body.options))


@router.post("/trash/reveal", response=TrashRevealed)
def reveal_trash(request: HttpRequest, body: HomeRef | None = None) -> TrashRevealed:
    """Open the trash folder in the file manager."""
    return {"revealed": lookup.reveal_trash(actor_of(request), (body or HomeRef()).chosen_home)}


@router.post("/trash/reveal-entry", response=TrashRevealed)
def reveal_entry(request: HttpRequest, body: EntryRef) -> TrashRevealed:
    """Show an entry in the file manager."""
    return {"revealed": lookup.reveal_trash(actor_of(request), home_of_entries([body.id]), body.id)}
