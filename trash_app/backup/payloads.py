"""An import's plan or result, as the API and the command give it."""

from typing_extensions import TypedDict

from trash_app.trash.plans.plan import Item, Status
from trash_app.trash.plans.replies import PlanReply, plan_reply

from .arrivals import Arrival, Fate
from .imports import Import


class ImportedSession(TypedDict):
    sessionId: str
    title: str
    cwd: str
    bytes: int
    fate: Fate
    status: Status
    alreadyAt: str | None
    mappedFrom: str | None
    forkId: str | None
    changes: list[str]
    warnings: list[str]
    error: str | None
    code: str | None


class ImportReply(PlanReply):
    sessions: list[ImportedSession]
    attachments: int
    bytes: int


def import_reply(plan: Import) -> ImportReply:
    reply: ImportReply = {
        **plan_reply(plan),
        "count": len(plan.arrivals),
        "sessions": [_session(item, item.subject) for item in plan.items if item.subject],
        "attachments": len(plan.attachments),
        "bytes": plan.size,
    }
    reply["warnings"] += plan.warnings
    return reply


def _session(item: Item[Arrival | None], arrival: Arrival) -> ImportedSession:
    saved = arrival.packed.saved
    return {
        "sessionId": saved.session_id,
        "title": item.title,
        "cwd": arrival.cwd,
        "bytes": item.size,
        "fate": arrival.fate,
        "status": item.status,
        "alreadyAt": arrival.standing or None,
        "mappedFrom": saved.cwd if arrival.destination else None,
        "forkId": arrival.session_id if arrival.parting else None,
        "changes": item.changes,
        "warnings": item.warnings,
        "error": item.reason or None,
        "code": item.refusal.code if item.refusal else None,
    }
