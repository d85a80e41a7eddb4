from typing_extensions import TypedDict

from ..payloads import MendingReply, mending_reply
from .actions import Redaction
from .remains import Kind


class RemnantPayload(TypedDict):
    kind: Kind
    id: str | None
    message: str
    purgeable: bool


class RedactionReply(MendingReply):
    places: dict[str, dict[str, int]]
    remains: list[RemnantPayload]
    advice: list[str]
    purged: bool


def redaction_reply(plan: Redaction) -> RedactionReply:
    return {
        **mending_reply(plan),
        "places": {name: {str(place): n for place, n in places.items()} for name, places in plan.places.items()},
        "remains": [
            {"kind": each.kind, "id": each.id or None, "message": each.sentence, "purgeable": each.is_purgeable}
            for each in plan.remnants
        ],
        "advice": plan.advice,
        "purged": plan.is_purged,
    }
