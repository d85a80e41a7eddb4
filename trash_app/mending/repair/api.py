from django.http import HttpRequest
from django.utils.translation import gettext_noop
from pydantic import Field

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import selection_of
from sessions_app.interface.api import ContractRouter
from sessions_app.lib.refusals import Refusal
from trash_app.trash.plans.replies import SessionsReply, sessions_reply
from trash_app.trash.plans.routes import Confirmable

from .actions import repair_selection

router = ContractRouter(tags=["Mending"])


class RepairRequest(Confirmable):
    session_ids: list[str] = Field([], description="Ids, or paths that the doctor names")
    all: bool = Field(False, description="Instead, all that the doctor finds and can repair")
    cwd: str | None = Field(None, description="The workspace, for a log that names none on this system")


@router.post("/sessions/repair", response=SessionsReply)
def repair_sessions(request: HttpRequest, body: RepairRequest) -> SessionsReply:
    """Replace logs that DSH refuses with ones that it accepts. The originals go to the trash."""
    if body.all and body.session_ids:
        raise Refusal(gettext_noop("Name some sessions or ask for all, not both."))
    selection = selection_of(body.session_ids, body.home)
    return sessions_reply(repair_selection(actor_of(request), selection, body.cwd or "", body.consent, body.all))
