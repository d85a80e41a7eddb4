"""What the vectors are asked: what resembles a text, and which sessions are similar to a given one."""

from typing import TYPE_CHECKING, NamedTuple

from typing_extensions import TypedDict

from sessions_app.catalog.lookup import any_of
from sessions_app.catalog.twins import once_each
from sessions_app.lib.refusals import Unsupported, gettext_noop
from sessions_app.lib.times import iso
from sessions_app.models import Session

from . import background, work
from .backlog import unfinished_sessions
from .model.shelf import Card, has_libraries, require_libraries
from .work import shelf

if TYPE_CHECKING:
    from .vectors import Resemblance

_CATCH_UP_SECONDS = 3
DEFAULT_LIMIT = 5
_LEAST_SIMILARITY = 0.4


def is_available() -> bool:
    return shelf().card() is not None and has_libraries()


def ready_card() -> Card:
    """With no server to keep the vectors up, what was written since the last command is embedded first."""
    require_libraries()
    if not (card := shelf().card()):
        message = gettext_noop(
            "Search by meaning is off. An admin can turn it on under Settings → Search index, "
            "or with: dshadmin index meaning"
        )
        raise Unsupported(message)
    if not background.is_kept_up() and work.is_due():
        work.catch_up(_CATCH_UP_SECONDS)
    return card


def resemblance_to(text: str, card: Card) -> "Resemblance":
    from .vectors import Resemblance

    return Resemblance(card, work.encoder_for(card).encode([text])[0])


def unembedded_count(card: Card) -> int:
    return unfinished_sessions(card.stamp).count()


class Similar(NamedTuple):
    session: Session
    similarity: float  # up to 1


def similar_sessions(session: Session, limit: int = DEFAULT_LIMIT) -> list[Similar]:
    """Closest first, with no subagents. One that is trashed, excluded or not yet embedded has none."""
    card = ready_card()
    from .vectors import Stock, gists_of

    gists = gists_of(Stock.now(card))
    if session.pk not in gists.pks:
        return []
    likeness = gists.likeness_to(gists.vectors[gists.pks.index(session.pk)])
    close = [pk for pk, value in likeness.items() if value >= _LEAST_SIMILARITY]
    others = Session.objects.filter(pk__in=any_of(close), is_primary=True).exclude(pk=session.root_pk)
    others = once_each(others.exclude(session_id=session.session_id))
    closest = sorted(others.values_list("pk", flat=True), key=lambda pk: -likeness[pk])[:limit]
    sessions = Session.objects.in_bulk(closest)
    return [Similar(sessions[pk], round(likeness[pk], 3)) for pk in closest if pk in sessions]


class SimilarPayload(TypedDict):
    sessionId: str
    title: str | None
    workspace: str | None
    updatedAt: str
    similarity: float


class SimilarReply(TypedDict):
    sessions: list[SimilarPayload]


def similar_reply(similar: list[Similar]) -> SimilarReply:
    return {
        "sessions": [
            {
                "sessionId": session.session_id,
                "title": session.api_title,
                "workspace": session.cwd or None,
                "updatedAt": iso(session.updated_at),
                "similarity": similarity,
            }
            for session, similarity in similar
        ]
    }
