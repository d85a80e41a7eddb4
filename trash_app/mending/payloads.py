"""A plan as the API and `--json` give it."""

from typing_extensions import TypedDict

from trash_app.trash.disk.result import MoveResult
from trash_app.trash.plans.replies import Aftermath, aftermath

from .plans import Item, Plan, Status


class MendedSession(TypedDict):
    sessionId: str
    title: str
    status: Status
    changes: list[str]
    warnings: list[str]
    error: str | None
    code: str | None


class MendingReply(Aftermath):
    dryRun: bool
    confirm: str
    count: int
    sessions: list[MendedSession]
    entryIds: list[str]


def mending_reply(plan: Plan) -> MendingReply:
    result = plan.result or MoveResult()
    return {
        "dryRun": plan.result is None,
        "confirm": plan.confirm,
        "count": plan.count,
        "sessions": [_session(item) for item in plan.items],
        "entryIds": result.entry_ids,
        **aftermath(result),
    }


def _session(item: Item) -> MendedSession:
    return {
        "sessionId": item.session_id,
        "title": item.title,
        "status": item.status,
        "changes": item.changes,
        "warnings": item.warnings,
        "error": item.reason or None,
        "code": item.refusal.code if item.refusal else None,
    }
