"""A clean-up's preview or result, as the API, the command and the page give it."""

from typing import Literal

from django.utils.translation import gettext
from typing_extensions import TypedDict

from sessions_app.lib.refusals import Refusal
from sessions_app.lib.times import iso
from trash_app.trash.disk.result import MoveResult
from trash_app.trash.plans.replies import Aftermath, aftermath

from .actions import Cleanup
from .sweep import Sweep


class Row(TypedDict):
    sessionId: str
    title: str
    size: int
    status: Literal["planned", "done", "skipped"]
    reason: str | None
    code: str | None


class SessionRow(Row):
    cwd: str
    updatedAt: str
    childSessionCount: int


class Summary(TypedDict):
    dryRun: bool
    confirm: str
    fingerprint: str
    count: int
    bytes: int


class CleanupReply(Summary, Aftermath):
    sessions: list[SessionRow]
    entryIds: list[str]


def row_of(session_id: str, title: str, size: int, refusal: Refusal | None, dry_run: bool) -> Row:
    return {
        "sessionId": session_id,
        "title": title,
        "size": size,
        "status": "skipped" if refusal else "planned" if dry_run else "done",
        "reason": refusal.sentence(gettext) if refusal else None,
        "code": refusal.code if refusal else None,
    }


def summary_of(step: Cleanup | Sweep, dry_run: bool) -> Summary:
    return Summary(
        dryRun=dry_run, confirm=step.confirmation, fingerprint=step.fingerprint, count=len(step.going), bytes=step.size
    )


def cleanup_reply(cleanup: Cleanup) -> CleanupReply:
    result, rows = cleanup.result, list[SessionRow]()
    for choice in cleanup.choices:
        session = choice.candidate.session
        rows.append(
            {
                **row_of(session.session_id, choice.candidate.title, choice.size, choice.refusal, result is None),
                "cwd": session.cwd,
                "updatedAt": iso(choice.candidate.last_active),
                "childSessionCount": session.child_count,
            }
        )
    return {
        **summary_of(cleanup, result is None),
        "sessions": rows,
        "entryIds": result.entry_ids if result else [],
        **aftermath(result or MoveResult()),
    }


class LeftoverRow(Row):
    kind: str
    paths: list[str]


class LeftoversReply(Summary, Aftermath):
    leftovers: list[LeftoverRow]
    entryIds: list[str]


def leftovers_reply(sweep: Sweep) -> LeftoversReply:
    is_dry_run, result, rows = sweep.result is None, sweep.result or MoveResult(), list[LeftoverRow]()
    for each in sweep.leftovers:
        row = row_of(each.session.session_id if each.session else "", each.name, each.size, each.refusal, is_dry_run)
        rows.append({**row, "kind": each.kind.value, "paths": each.paths})
    return {**summary_of(sweep, is_dry_run), "leftovers": rows, "entryIds": result.entry_ids, **aftermath(result)}
