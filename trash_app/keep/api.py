"""Routes for the sessions that have disappeared from a home and are still in its keep."""

from django.http import HttpRequest
from pydantic import Field
from typing_extensions import TypedDict

from sessions_app.access import Actor, actor_of
from sessions_app.homes import within_named
from sessions_app.interface.api import ContractRouter
from sessions_app.lib.times import iso
from trash_app.backup.payloads import ImportReply, import_reply
from trash_app.trash.plans.replies import SessionsReply, sessions_reply
from trash_app.trash.plans.routes import Confirmable

from .lost import forget, lost_sessions, recover
from .store import Cause

router = ContractRouter(tags=["Housekeeping"])


class LostPayload(TypedDict):
    sessionId: str
    title: str
    cause: Cause
    noticedAt: str
    cwd: str
    bytes: int
    home: str


class LostReply(TypedDict):
    sessions: list[LostPayload]


def lost_reply(actor: Actor, home_name: str) -> LostReply:
    with within_named(home_name):
        sessions = lost_sessions(actor)
    return {
        "sessions": [
            {
                "sessionId": lost.session.session_id,
                "title": str(lost.session),
                "cause": lost.cause,
                "noticedAt": iso(lost.noticed_at),
                "cwd": lost.session.cwd,
                "bytes": lost.session.log_size,
                "home": lost.home.name,
            }
            for lost in sessions
        ]
    }


@router.get("/lost", response=LostReply)
def list_lost(request: HttpRequest, home: str = "") -> LostReply:
    """Sessions whose log something else has deleted (`gone`), or cut short or overwritten (`damaged`)."""
    return lost_reply(actor_of(request), home)


class LostRequest(Confirmable):
    session_ids: list[str] | None = Field(None, min_length=1, description="With their subagents; leave it out for all")


@router.post("/lost/recover", response=ImportReply)
def recover_lost(request: HttpRequest, body: LostRequest) -> ImportReply:
    """With `RECOVER <count> SESSIONS`, put them back. One that has gone on meanwhile arrives as a fork."""
    return import_reply(recover(actor_of(request), body.chosen_home, body.session_ids, body.consent))


@router.post("/lost/forget", response=SessionsReply)
def forget_lost(request: HttpRequest, body: LostRequest) -> SessionsReply:
    """With `FORGET <count> SESSIONS`, erase their last copies."""
    return sessions_reply(forget(actor_of(request), body.chosen_home, body.session_ids, body.consent))
