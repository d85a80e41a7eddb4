from typing_extensions import TypedDict

from trash_app.trash.plans.replies import SessionsReply, sessions_reply

from .actions import Redaction
from .places import RemnantKind
from .target import DetectedValue


class RemnantPayload(TypedDict):
    kind: RemnantKind
    id: str | None
    message: str
    purgeable: bool


class ValuePayload(TypedDict):
    id: str
    hint: str
    copies: int
    sessions: int
    everywhere: bool
    leftOut: bool


class RedactionReply(SessionsReply):
    values: list[ValuePayload]
    places: dict[str, dict[str, int]]
    remains: list[RemnantPayload]
    advice: list[str]
    purged: bool


def redaction_reply(plan: Redaction) -> RedactionReply:
    spreads = {item.session_id: item.subject.places for item in plan.items if item.subject}
    return {
        **sessions_reply(plan),
        "values": list(map(_value, plan.values)),
        "places": {name: {str(place): n for place, n in places.items()} for name, places in spreads.items()},
        "remains": [
            {"kind": each.kind, "id": each.id or None, "message": each.sentence, "purgeable": each.is_purgeable}
            for each in plan.remnants
        ],
        "advice": plan.advice,
        "purged": plan.is_purged,
    }


def _value(value: DetectedValue) -> ValuePayload:
    return {
        "id": value.id,
        "hint": value.hint,
        "copies": value.copies,
        "sessions": value.sessions,
        "everywhere": value.goes_everywhere,
        "leftOut": value.is_left_out,
    }
