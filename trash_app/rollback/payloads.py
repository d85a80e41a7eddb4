"""Changes and roll-backs as the API and `--json` give them."""

from typing import Literal

from typing_extensions import TypedDict

from sessions_app.access import Actor
from sessions_app.changes.diffs import Differ, FileDiff
from sessions_app.changes.patches import SessionPatch, unified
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


class PatchedFile(ChangedFile):
    leftOut: str | None  # why `diff` is only for reading


class UnrecordedChange(TypedDict):
    path: str
    readAt: str | None


class ChangesReply(TypedDict):
    files: list[PatchedFile]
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
    """Every line in a diff is one that the log shows. Of the disk, only verdicts, endings and places are given."""
    differ = Differ(actor, plan.recorded.session, reveal)
    patches, files = SessionPatch(plan.recorded, differ).files, []
    for file in plan.files:
        if file.recorded:
            diff, patch = differ.of_file(file.recorded), patches[file.path]
            shown = _file(diff, diff.is_created, [differ.mask(reason) for reason in plan.reasons(file)], diff.notes)
            files.append(PatchedFile(**shown, leftOut=patch.left_out or None))
            files[-1]["diff"] = shown["diff"] if patch.left_out else patch.text()
    return {
        "files": files,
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
