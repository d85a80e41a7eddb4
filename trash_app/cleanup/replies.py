"""A clean-up's plan, as the API and `--json` give it."""

from typing import Any, Literal

from typing_extensions import TypedDict

from sessions_app.lib.times import iso
from trash_app.trash.plans.plan import Item, Plan
from trash_app.trash.plans.replies import PlanReply, plan_reply

from .leftovers import Leftover
from .rules import CleanupTree


class CleanupRow(TypedDict):
    sessionId: str
    title: str
    size: int
    status: Literal["planned", "done", "skipped"]
    reason: str | None
    code: str | None


class SessionRow(CleanupRow):
    cwd: str
    updatedAt: str
    childSessionCount: int


class LeftoverRow(CleanupRow):
    kind: str
    paths: list[str]


class CleanupReply(PlanReply):
    bytes: int
    sessions: list[SessionRow]


class LeftoversReply(PlanReply):
    bytes: int
    leftovers: list[LeftoverRow]


def cleanup_reply(plan: Plan[CleanupTree]) -> CleanupReply:
    return {**plan_reply(plan), "bytes": plan.size, "sessions": list(map(_session_row, plan.items))}


def leftovers_reply(plan: Plan[Leftover]) -> LeftoversReply:
    return {**plan_reply(plan), "bytes": plan.size, "leftovers": list(map(_leftover_row, plan.items))}


def _session_row(item: Item[CleanupTree]) -> SessionRow:
    session = item.subject.session
    return {
        **_row(item, item.session_id, item.title),
        "cwd": session.cwd,
        "updatedAt": iso(item.subject.last_active),
        "childSessionCount": session.child_count,
    }


def _leftover_row(item: Item[Leftover]) -> LeftoverRow:
    leftover = item.subject
    row = _row(item, leftover.session.session_id if leftover.session else "", leftover.name)
    return {**row, "kind": leftover.kind.value, "paths": leftover.paths}


def _row(item: Item[Any], session_id: str, title: str) -> CleanupRow:
    return {
        "sessionId": session_id,
        "title": title,
        "size": item.size,
        "status": "skipped" if item.refusal else "done" if item.is_done else "planned",
        "reason": item.reason or None,
        "code": item.refusal.code if item.refusal else None,
    }
