"""Routes for search by meaning. The search itself is `POST /search` with the mode `meaning`."""

from django.http import HttpRequest
from ninja import Query
from pydantic import Field

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import find_session
from sessions_app.interface.api import ContractRouter, Fields, SessionRef

from . import controls, queries
from .controls import MeaningStatus

router = ContractRouter(tags=["Search"])


@router.get("/index/meaning", response=MeaningStatus)
def meaning_status(request: HttpRequest) -> MeaningStatus:
    """Whether search by meaning is on, and how far the fetch and the embedding have come."""
    return controls.meaning_status()


class MeaningRequest(Fields):
    enabled: bool
    model: str = Field("", description="A name on the hub, or a folder on the server's machine")
    hub: str = Field("", description="The address of a hub mirror")


@router.post("/index/meaning", response=MeaningStatus)
def set_meaning(request: HttpRequest, body: MeaningRequest) -> MeaningStatus:
    """On: fetch the model and embed, in the background. Off: delete the model and every vector."""
    actor = actor_of(request)
    return controls.turn_on(actor, body.model, body.hub) if body.enabled else controls.turn_off(actor)


class SimilarRequest(SessionRef):
    limit: int = Field(queries.DEFAULT_LIMIT, ge=1, le=50)


@router.get("/session/similar", response=queries.SimilarReply)
def similar_sessions(request: HttpRequest, query: Query[SimilarRequest]) -> queries.SimilarReply:
    """The sessions that are closest to this one in meaning."""
    return queries.similar_reply(queries.similar_sessions(find_session(query.session_id), query.limit))
