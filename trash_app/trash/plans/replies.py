"""A plan as the API and `--json` give it."""

from typing import Any

from django.utils.translation import gettext
from typing_extensions import TypedDict

from trash_app.trash.disk.result import MoveResult

from .plan import Item, Plan, Status


class Aftermath(TypedDict):
    restartRequired: bool
    warnings: list[str]


class Staying(TypedDict):
    name: str
    id: str | None
    reason: str


class PlanReply(Aftermath):
    dryRun: bool
    confirm: str
    fingerprint: str
    count: int
    stays: list[Staying]
    entryIds: list[str]


class SessionItem(TypedDict):
    sessionId: str
    title: str
    status: Status
    changes: list[str]
    warnings: list[str]
    error: str | None
    code: str | None


class SessionsReply(PlanReply):
    sessions: list[SessionItem]


def aftermath(result: MoveResult) -> Aftermath:
    warnings = [warning.sentence(gettext) for warning in result.warnings]
    return {"restartRequired": result.restart_required, "warnings": warnings}


def plan_reply(plan: Plan[Any]) -> PlanReply:
    """What every verb's reply holds. Each adds its items."""
    declined = [line for offer in plan.offers if not offer.is_taken for line in offer.lines or ()]
    return {
        "dryRun": plan.result is None,
        "confirm": plan.confirm,
        "fingerprint": plan.fingerprint,
        "count": plan.count,
        "stays": [{"name": line.name, "id": line.key or None, "reason": line.reason} for line in declined + plan.stays],
        "entryIds": plan.entry_ids,
        **aftermath(plan.result or MoveResult()),
    }


def sessions_reply(plan: Plan[Any]) -> SessionsReply:
    return {**plan_reply(plan), "sessions": list(map(_session_item, plan.items))}


def _session_item(item: Item[Any]) -> SessionItem:
    return {
        "sessionId": item.session_id,
        "title": item.title,
        "status": item.status,
        "changes": item.changes,
        "warnings": item.warnings,
        "error": item.reason or None,
        "code": item.refusal.code if item.refusal else None,
    }
