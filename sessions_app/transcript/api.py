"""The transcript as the API gives it."""

from django.conf import settings
from django.http import HttpRequest
from ninja import Query
from pydantic import Field
from typing_extensions import TypedDict

from sessions_app.access import Actor, Role, actor_of, require
from sessions_app.catalog.lookup import find_session
from sessions_app.interface.api import ContractRouter, Offset, SessionRef
from sessions_app.lib.message_ids import message_id
from sessions_app.lib.times import iso
from sessions_app.models import Message, Session
from sessions_app.sight import sees_all
from sessions_app.sql import mirror_as_it_stands

from .items import readable
from .pages import require_readable

router = ContractRouter(tags=["Sessions"])

MOST_MESSAGES = 5000
MOST_CHARACTERS = 32 * 2**20


class HistoryQuery(SessionRef):
    offset: Offset = 0
    limit: Offset | None = Field(None, description="Default: the page size setting")
    raw: bool = Field(False, description="Reveal credentials; needs the operator role")


class HistoryMessage(TypedDict):
    id: str
    role: str
    kind: str
    time: str
    text: str
    turn: int
    name: str | None
    failed: bool
    inherited: bool
    withdrawn: bool
    callId: str | None


class History(TypedDict):
    messages: list[HistoryMessage]
    total: int
    nextOffset: int | None


@router.get("/session/history", response=History)
def get_history(request: HttpRequest, query: Query[HistoryQuery]) -> History:
    """The transcript, oldest first."""
    return history(actor_of(request), find_session(query.session_id), query.offset, query.limit, query.raw)


@mirror_as_it_stands()
def history(actor: Actor, session: Session, offset: int, limit: int | None, raw: bool) -> History:
    """Messages are never cut, so a page can end early; `nextOffset` says where to go on."""
    if raw:
        require(actor, Role.OPERATOR)
    require_readable(session)
    count = min(settings.MESSAGES_PER_PAGE if limit is None else limit, MOST_MESSAGES)
    messages: list[HistoryMessage] = []
    size = 0
    # Offsets count the messages that the asker may see, and a fork's first ones can be private.
    hidden = 0 if sees_all() else session.private_until
    first, total = hidden + offset + 1, session.message_count - hidden
    for message in Message.objects.of(session, first, first + count - 1).iterator(chunk_size=50):
        text, call = (raw and message.unmasked) or message.text, (message.detail or {}).get("call")
        messages.append(
            {
                "id": message_id(session.session_id, message.position),
                "role": message.role,
                "kind": message.kind,
                "time": iso(message.at),
                "text": readable(text),
                "turn": message.turn,
                "name": message.name or None,
                "failed": message.failed,
                "inherited": message.position <= session.inherited_count,
                "withdrawn": message.withdrawn,
                "callId": message_id(session.session_id, call) if call else None,
            }
        )
        size += len(text)
        if size > MOST_CHARACTERS:
            break
    end = offset + len(messages)
    return {
        "messages": messages,
        "total": total,
        "nextOffset": end if end < total else None,
    }
