"""A session's changes and their roll-back, as the API and `--json` give them."""

from typing import Annotated, Literal

from django.http import HttpRequest
from ninja import Query
from pydantic import Field
from typing_extensions import TypedDict

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import find_session, home_of
from sessions_app.changes.diffs import Differ, FileDiff
from sessions_app.changes.patches import SessionPatch, unified
from sessions_app.changes.recorded import Recorded, RecordedFile, Status
from sessions_app.changes.turns import Turns
from sessions_app.changes.unrecorded import UnrecordedFile, gap_sentences, unrecorded_files
from sessions_app.interface.api import ContractRouter, SessionRef
from sessions_app.lib.times import iso
from trash_app.trash.plans.plan import Item
from trash_app.trash.plans.replies import PlanReply, plan_reply
from trash_app.trash.plans.routes import Confirmable

from .actions import FileRollback, RollbackPlan, RollbackRequest, reversibility, roll_back

router = ContractRouter(tags=["Changes"])


class ChangesQuery(SessionRef):
    from_turn: Annotated[int, Field(ge=1, le=2**31)] = 1
    to_turn: Annotated[int, Field(ge=1, le=2**31)] | None = None
    raw: bool = False

    @property
    def turns(self) -> Turns:
        return Turns(self.from_turn, self.to_turn)


class RollbackBody(ChangesQuery, Confirmable):
    paths: list[str] | None = None
    put_back: list[str] = []
    tell_agent: bool = False
    fork: bool = False


class ChangedFile(TypedDict):
    path: str
    status: Status
    diff: str
    added: int
    removed: int
    reversible: bool
    reasons: list[str]
    notes: list[str]


class PatchedFile(ChangedFile):
    leftOut: str | None  # why `diff` is only for reading
    commands: list[str]


class UnrecordedChange(TypedDict):
    path: str
    readAt: str | None


class ChangesReply(TypedDict):
    files: list[PatchedFile]
    unrecorded: list[UnrecordedChange]
    gaps: list[str]


class RolledBackFile(ChangedFile):
    action: Literal["restore", "trash"] | None


class EarlierVersion(TypedDict):
    path: str
    at: str
    source: Literal["log", "recording"]
    taken: bool


class RollbackReply(PlanReply):
    files: list[RolledBackFile]
    folders: list[str]
    unrecorded: list[UnrecordedChange]
    gaps: list[str]
    putBack: list[EarlierVersion]
    forkId: str | None
    toldAgent: bool


@router.get("/session/changes", response=ChangesReply)
def get_changes(request: HttpRequest, query: Query[ChangesQuery]) -> ChangesReply:
    """One net diff for each file that the session and its subagents changed, and whether it is reversible."""
    recorded = Recorded(find_session(query.session_id), query.turns)
    differ = Differ(actor_of(request), recorded.session, query.raw)
    patches, reasons = SessionPatch(recorded, differ).files, reversibility(recorded.session.home, recorded)
    files: list[PatchedFile] = []
    for file in recorded.changed:
        diff, patch = differ.of_file(recorded, file), patches[file.path]
        shown = _file(diff, file, list(map(differ.mask, reasons[file.path])), diff.notes)
        if not patch.left_out:
            shown["diff"] = patch.text()
        files.append({**shown, "leftOut": patch.left_out or None, "commands": diff.commands})
    unrecorded = [_unrecorded(differ.mask(file.path), file) for file in unrecorded_files(recorded).values()]
    return {"files": files, "unrecorded": unrecorded, "gaps": gap_sentences(recorded, differ.command)}


@router.post("/files/rollback", response=RollbackReply)
def roll_back_files(request: HttpRequest, body: RollbackBody) -> RollbackReply:
    """Put files back to how they were before the session, or take back some of its turns."""
    asked = RollbackRequest(
        body.session_id, body.paths, body.turns, body.put_back, body.tell_agent, body.fork, body.raw
    )
    return rollback_reply(roll_back(actor_of(request), home_of([body.session_id], body.home), asked, body.consent))


def rollback_reply(plan: RollbackPlan) -> RollbackReply:
    files = [_rolled_back(item, plan) for item in plan.items]
    return {
        **plan_reply(plan),
        "files": files,
        "folders": [folder.key for folder in plan.folders],
        "unrecorded": [_unrecorded(path, file) for path, file in plan.unrecorded.items()],
        "gaps": plan.gaps,
        "putBack": [
            {
                "path": each.path,
                "at": iso(each.at),
                "source": "log" if each.is_as_read else "recording",
                "taken": each.is_taken,
            }
            for each in plan.put_backs
        ],
        "toldAgent": plan.told_agent,
        "forkId": plan.fork_id,
    }


def _unrecorded(shown_path: str, file: UnrecordedFile) -> UnrecordedChange:
    return {"path": shown_path, "readAt": iso(file.earlier.at) if file.earlier else None}


def _rolled_back(item: Item[FileRollback], plan: RollbackPlan) -> RolledBackFile:
    file, recorded = item.subject, item.subject.verdict.recorded
    reasons = [reason for reason in (item.reason, plan.obstacle_reason) if reason]
    return {
        **_file(file.diff, recorded, reasons, item.warnings),
        "action": None if item.refusal else "trash" if file.goes_to_trash else "restore",
    }


def _file(diff: FileDiff, file: RecordedFile | None, reasons: list[str], notes: list[str]) -> ChangedFile:
    return {
        "path": diff.path,
        "status": file.status if file else "modified",
        "diff": unified(diff),
        "added": diff.added,
        "removed": diff.removed,
        "reversible": not reasons,
        "reasons": reasons,
        "notes": notes,
    }
