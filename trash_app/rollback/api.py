"""Routes for a session's changes, and for rolling them back."""

from typing import Annotated

from django.conf import settings
from django.http import HttpRequest
from ninja import Query
from pydantic import Field

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import find_session
from sessions_app.changes.recorded import Recorded
from sessions_app.interface.api import ContractRouter, SessionRef

from .actions import Request, roll_back, verdicts
from .payloads import ChangesReply, RollbackReply, changes_reply, rollback_reply
from .plans import previews

router = ContractRouter(tags=["Changes"])


class ChangesQuery(SessionRef):
    from_turn: Annotated[int, Field(ge=1, le=2**31)] = 1
    raw: bool = False


@router.get("/session/changes", response=ChangesReply)
def get_changes(request: HttpRequest, query: Query[ChangesQuery]) -> ChangesReply:
    """One net diff for each file that the session and its subagents wrote or edited, and whether it is reversible."""
    plan = verdicts(settings.DSH_HOME, Recorded(find_session(query.session_id), query.from_turn))
    return changes_reply(actor_of(request), plan, query.raw)


class RollbackBody(ChangesQuery):
    paths: list[str] | None = None
    confirm: str | None = None
    fingerprint: str | None = None
    tell_agent: bool = False


@router.post("/files/rollback", response=RollbackReply)
def roll_back_files(request: HttpRequest, body: RollbackBody) -> RollbackReply:
    """A dry run without `confirm`. With its `fingerprint` too, a file that has changed since refuses it."""
    actor = actor_of(request)
    asked = Request(body.session_id, body.paths, body.from_turn, body.confirm, body.fingerprint, body.tell_agent)
    plan = roll_back(actor, settings.DSH_HOME, asked)
    return rollback_reply(plan, previews(actor, plan, body.raw))
