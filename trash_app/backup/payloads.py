"""An import's plan or result, as the API and the command give it."""

from typing_extensions import TypedDict

from trash_app.trash.disk.result import MoveResult
from trash_app.trash.plans.replies import Aftermath, aftermath

from .importing import ImportPlan


class ImportedSession(TypedDict):
    sessionId: str
    title: str
    cwd: str
    bytes: int
    alreadyAt: str | None
    mappedFrom: str | None
    warnings: list[str]


class ImportReply(Aftermath):
    dryRun: bool
    confirm: str
    sessions: list[ImportedSession]
    attachments: int
    bytes: int


def import_reply(plan: ImportPlan) -> ImportReply:
    reply: ImportReply = {
        "dryRun": plan.result is None,
        "confirm": plan.confirmation,
        "sessions": [
            {
                "sessionId": item.member.session.session_id,
                "title": item.title,
                "cwd": item.cwd,
                "bytes": item.member.size,
                "alreadyAt": item.obstacle or None,
                "mappedFrom": item.member.session.cwd if item.destination else None,
                "warnings": item.warnings,
            }
            for item in plan.items
        ],
        "attachments": len(plan.attachments),
        "bytes": plan.size,
        **aftermath(plan.result or MoveResult()),
    }
    reply["warnings"] += plan.warnings
    return reply
