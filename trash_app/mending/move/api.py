from django.http import HttpRequest
from pydantic import Field

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import home_of
from sessions_app.interface.api import ContractRouter
from trash_app.trash.plans.replies import SessionsReply, sessions_reply
from trash_app.trash.plans.routes import Confirmable

from .actions import move_sessions

router = ContractRouter(tags=["Mending"])


class MoveRequest(Confirmable):
    session_ids: list[str] = []
    old: str = Field("", alias="from", description="Instead of `sessionIds`: every session under this folder")
    to: str = Field(description="A folder that exists on the machine that dshadmin runs on")


@router.post("/sessions/move", response=SessionsReply)
def move(request: HttpRequest, body: MoveRequest) -> SessionsReply:
    """Have DSH list and continue sessions in another folder. Workspace files are not moved."""
    plan = move_sessions(
        actor_of(request), home_of(body.session_ids, body.home), body.session_ids, body.old, body.to, body.consent
    )
    if plan.result and not plan.going and plan.failure:
        raise plan.failure
    return sessions_reply(plan)
