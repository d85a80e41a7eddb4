"""Routes for stars, tags and notes."""

from django.http import HttpRequest
from ninja import Query
from pydantic import Field
from typing_extensions import TypedDict

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import find_session, require_sessions
from sessions_app.catalog.tags import tags_by_session
from sessions_app.interface.api import ContractRouter, Fields, SessionRef

from .marks import change_tags, note_of, note_version, set_favourite, set_note, tag_counts

router = ContractRouter(tags=["Tags and notes"])


class TagCount(TypedDict):
    name: str
    sessions: int


class TagList(TypedDict):
    tags: list[TagCount]


@router.get("/tags", response=TagList)
def list_tags(request: HttpRequest) -> TagList:
    """Every tag in use."""
    return {"tags": [{"name": name, "sessions": count} for name, count in tag_counts().items()]}


class TagRequest(Fields):
    session_ids: list[str] = Field(min_length=1)
    add: list[str] = []
    remove: list[str] = []


class Tagged(TypedDict):
    tags: dict[str, list[str]]


@router.post("/sessions/tag", response=Tagged)
def tag_sessions(request: HttpRequest, body: TagRequest) -> Tagged:
    """Add and remove tags. The reply has each session's tags as they now are."""
    session_ids = [session.session_id for session in require_sessions(body.session_ids)]
    change_tags(actor_of(request), session_ids, body.add, body.remove)
    tags = tags_by_session()
    return {"tags": {session_id: tags.get(session_id, []) for session_id in session_ids}}


class NotePayload(TypedDict):
    text: str
    author: str
    updatedAt: str


class OneNote(TypedDict):
    note: NotePayload | None


@router.get("/session/note", response=OneNote)
def get_note(request: HttpRequest, query: Query[SessionRef]) -> OneNote:
    """A session's note, or null."""
    return _reply(request, find_session(query.session_id).session_id)


class NoteRequest(SessionRef):
    text: str = Field(description="Empty text removes the note")
    based_on: str | None = Field(None, description="The `updatedAt` that was edited; refuses if the note has changed")


@router.post("/sessions/note", response=OneNote)
def write_note(request: HttpRequest, body: NoteRequest) -> OneNote:
    """Replace a session's note."""
    set_note(actor_of(request), find_session(body.session_id).session_id, body.text, body.based_on)
    return _reply(request, body.session_id)


def _reply(request: HttpRequest, session_id: str) -> OneNote:
    note = note_of(actor_of(request), session_id)
    return {"note": NotePayload(text=note.text, author=note.author, updatedAt=note_version(note)) if note else None}


class PinRequest(SessionRef):
    pinned: bool


class Pinned(TypedDict):
    sessionId: str
    pinned: bool


@router.post("/sessions/pin", response=Pinned)
def pin_session(request: HttpRequest, body: PinRequest) -> Pinned:
    """Add a session to the favourites, or remove it."""
    set_favourite(actor_of(request), [find_session(body.session_id)], body.pinned)
    return {"sessionId": body.session_id, "pinned": body.pinned}
