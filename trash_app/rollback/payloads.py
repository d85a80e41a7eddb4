"""Changes and roll-backs as the API and `--json` give them."""

from typing import Literal

from typing_extensions import TypedDict

from sessions_app.access import Actor
from sessions_app.changes.diffs import Differ, FileDiff
from sessions_app.changes.patches import unified
from sessions_app.changes.recorded import unrecorded_files
from sessions_app.lib.times import iso
from trash_app.trash.disk.result import MoveResult
from trash_app.trash.plans.replies import Aftermath, aftermath

from .plans import Plan, Preview


class ChangedFile(TypedDict):
    path: str
    status: Literal["created", "modified"]
    diff: str
    added: int
    removed: int
    reversible: bool
    reasons: list[str]
    notes: list[str]


class UnrecordedChange(TypedDict):
    path: str
    readAt: str | None


class ChangesReply(TypedDict):
    files: list[ChangedFile]
    unrecorded: list[UnrecordedChange]


class RolledBackFile(ChangedFile):
    action: Literal["restore", "trash"] | None


class RollbackReply(Aftermath):
    dryRun: bool
    confirm: str
    fingerprint: str
    count: int
    files: list[RolledBackFile]
    entryIds: list[str]
    toldAgent: bool


def changes_reply(actor: Actor, plan: Plan, reveal: bool) -> ChangesReply:
    """The diffs come from the log alone. Of the disk, only the verdicts are given."""
    differ = Differ(actor, plan.recorded.session, reveal)
    return {
        "files": [
            _file(diff, diff.is_created, [differ.mask(reason) for reason in plan.reasons(file)], diff.notes)
            for file in plan.files
            if file.recorded
            for diff in [differ.of_file(file.recorded)]
        ],
        "unrecorded": [
            {"path": differ.mask(file.path), "readAt": iso(file.earlier.at) if file.earlier else None}
            for file in unrecorded_files(plan.recorded).values()
        ],
    }


def rollback_reply(plan: Plan, shown: list[Preview]) -> RollbackReply:
    result = plan.result or MoveResult()
    return {
        "dryRun": plan.result is None,
        "confirm": plan.confirm,
        "fingerprint": plan.fingerprint,
        "count": len(plan.going),
        "files": [_rolled_back(preview) for preview in shown],
        "entryIds": result.entry_ids,
        "toldAgent": plan.told_agent,
        **aftermath(result),
    }


def _rolled_back(preview: Preview) -> RolledBackFile:
    file, diff = preview.file, preview.diff
    return {
        **_file(diff, bool(file.recorded and file.recorded.is_created), preview.reasons, diff.notes + file.warnings),
        "action": None if file.refusal else "trash" if preview.goes_to_trash else "restore",
    }


def _file(diff: FileDiff, is_created: bool, reasons: list[str], notes: list[str]) -> ChangedFile:
    return {
        "path": diff.path,
        "status": "created" if is_created else "modified",
        "diff": unified(diff),
        "added": diff.added,
        "removed": diff.removed,
        "reversible": not reasons,
        "reasons": reasons,
        "notes": notes,
    }
