from django.http import HttpRequest
from django.utils.translation import gettext_noop
from pydantic import ConfigDict, Field

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import home_of
from sessions_app.interface.api import ContractRouter
from sessions_app.lib.refusals import Refusal
from trash_app.trash.plans.routes import Confirmable

from .actions import redact
from .payloads import RedactionReply, redaction_reply
from .target import Wanted

router = ContractRouter(tags=["Mending"])


class RedactRequest(Confirmable):
    # A misspelt `sessionIds` that was ignored would widen it to the whole home.
    model_config = ConfigDict(extra="forbid")

    text: str | None = Field(None, description="The secret")
    detected: bool = Field(False, description="Instead, every credential that is recognised")
    session_ids: list[str] | None = Field(None, description="With their subagents and forks; by default, all sessions")
    everywhere: bool = Field(False, description="What is detected in those sessions goes from all others too")
    purge: bool = Field(False, description="Also erase every copy in the trash; there is then no undo")
    leave_out: list[str] = Field([], description="The ids of detected values that are to stay, from `values`")


@router.post("/sessions/redact", response=RedactionReply)
def redact_sessions(request: HttpRequest, body: RedactRequest) -> RedactionReply:
    """Replace a secret in logs, cache records, notes and tags. The originals go to the trash, and still hold it."""
    if body.session_ids == []:
        raise Refusal(gettext_noop("Select at least one session."))
    wanted = Wanted(body.text or "", body.detected, body.session_ids or (), body.everywhere, body.leave_out)
    return redaction_reply(
        redact(actor_of(request), home_of(wanted.session_ids, body.home), wanted, body.consent, body.purge)
    )
