"""Routes for search, excerpts, timelines and the index."""

from typing import Annotated, Any

from django.http import HttpRequest
from pydantic import BeforeValidator, Field

from sessions_app.access import actor_of
from sessions_app.interface.api import ContractRouter, Fields, Offset, SessionRef

from . import controls, excerpt, results
from .controls import IndexStatus
from .modes import EXACT, MODES, ModeName
from .scope import SOURCE_LABELS, Scope, find_searchable
from .timeline import TimelineReply, timeline_reply

router = ContractRouter(tags=["Search"])


def _as_list(value: Any) -> Any:
    values = [value] if isinstance(value, str | int) else [] if value is None else value
    return [str(item) if type(item) is int else item for item in values] if isinstance(values, list) else values


# One value may stand for a list of one.
Names = Annotated[list[str], Field(max_length=5000), BeforeValidator(_as_list)]


class Filters(Fields):
    sessions: Names = Field([], description="Each with its subagents")
    workspaces: Names = Field([], description="Ids, titles, folders or folder names")
    homes: Names = Field([], description="By default all")
    project_path: str | None = Field(None, description="A folder and everything under it")
    tags: Annotated[list[str], Field(max_length=20), BeforeValidator(_as_list)] = []
    after: str | int | float | None = Field(None, description="ISO 8601, epoch milliseconds, or an age such as 30d")
    before: str | int | float | None = None
    source: Names = Field([], description=", ".join(SOURCE_LABELS))
    exclude_sessions: Names = []
    exclude_workspaces: Names = []


class SearchRequest(Fields):
    query: str
    mode: ModeName = Field(
        EXACT, description="`forgiving` widens a search with few hits, and ranks sessions. `meaning` adds to that"
    )
    limit: Offset = Field(results.DEFAULT_LIMIT, description=f"At most {results.MOST_HITS} hits are returned")
    offset: Offset = 0
    filters: Filters | None = None


@router.post("/search", response=results.SearchReply)
def search(request: HttpRequest, body: SearchRequest) -> results.SearchReply:
    """In `exact` mode all words must be in one message. `"a phrase"`, `-word` and `word*` work, and in others `OR`."""
    scope = Scope(**body.filters.model_dump(exclude_none=True)) if body.filters else Scope()
    return results.reply(results.search(body.query, scope, MODES[body.mode], body.limit, body.offset))


class Selection(SessionRef):
    hit_ids: Names


class ExcerptRequest(Fields):
    selections: list[Selection]
    max_chars: int = Field(excerpt.DEFAULT_CHARS, ge=1, le=excerpt.MOST_CHARS)
    max_tokens: int = Field(excerpt.DEFAULT_TOKENS, ge=1, le=excerpt.MOST_TOKENS)
    context_radius: int = Field(1, ge=0, le=excerpt.MOST_RADIUS, description="Messages on either side of each hit")


@router.post("/excerpt", response=excerpt.Excerpt)
def make_excerpt(request: HttpRequest, body: ExcerptRequest) -> excerpt.Excerpt:
    """One text from the chosen hits, never over either budget."""
    selections: dict[str, list[str]] = {}
    for selection in body.selections:
        selections.setdefault(selection.session_id, []).extend(selection.hit_ids)
    return excerpt.build_excerpt(selections, excerpt.Budget(body.max_chars, body.max_tokens), body.context_radius)


@router.post("/timeline", response=TimelineReply)
def timeline(request: HttpRequest, body: SessionRef) -> TimelineReply:
    """Problem, investigation, files, edits, tests and result."""
    return timeline_reply(find_searchable(body.session_id))


@router.get("/index", response=IndexStatus)
def index_status(request: HttpRequest) -> IndexStatus:
    return controls.index_status()


@router.post("/index", response=IndexStatus)
def update_index(request: HttpRequest) -> IndexStatus:
    """Sync now."""
    return controls.update_index(actor_of(request))


@router.post("/reindex", response=IndexStatus)
def rebuild_index(request: HttpRequest) -> IndexStatus:
    """Build the index afresh, and turn it on. `GET /index` shows the progress meanwhile."""
    return controls.rebuild_index(actor_of(request))


@router.post("/delete-index", response=IndexStatus)
def delete_index(request: HttpRequest) -> IndexStatus:
    """Empty the index, and keep it off until it is rebuilt."""
    return controls.delete_index(actor_of(request))


class ExcludeRequest(Fields):
    session_id: str | None = None
    workspace: str | None = None
    excluded: bool = True


@router.post("/exclude", response=IndexStatus)
def exclude(request: HttpRequest, body: ExcludeRequest) -> IndexStatus:
    """Take a session or a workspace out of the index, or put it back."""
    return controls.set_excluded(actor_of(request), body.session_id, body.workspace, body.excluded)
