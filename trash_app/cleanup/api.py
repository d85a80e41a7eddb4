from django.http import HttpRequest
from pydantic import ConfigDict, Field

from sessions_app.access import actor_of
from sessions_app.catalog.lookup import require_sessions
from sessions_app.interface.api import ContractRouter
from trash_app.trash.plans.routes import Confirmable

from .leftovers import sweep_leftovers
from .replies import CleanupReply, LeftoversReply, cleanup_reply, leftovers_reply
from .rules import CleanupRules, clean_up

router = ContractRouter(tags=["Housekeeping"])


class Previewed(Confirmable):
    # A misspelt rule that was ignored would widen the clean-up.
    model_config = ConfigDict(extra="forbid")


class CleanupRequest(Previewed):
    older_than: str = Field("", examples=["30d"])
    larger_than: str = Field("", examples=["10MB"])
    workspace: str = ""
    archived: bool = False
    blank: bool = False
    empty_forks: bool = False
    orphans: bool = False
    keep: list[str] = Field([], description="Sessions that stay although they match")


@router.post("/cleanup", response=CleanupReply)
def clean_up_sessions(request: HttpRequest, body: CleanupRequest) -> CleanupReply:
    """Move the sessions that meet the rules to the trash. Favourites, open sessions and damaged logs stay."""
    rules = CleanupRules(**body.model_dump(exclude={"keep", *Previewed.model_fields}))
    keep = [session.session_id for session in require_sessions(body.keep)]
    return cleanup_reply(clean_up(actor_of(request), body.chosen_home, rules, keep, body.consent))


@router.post("/cleanup/leftovers", response=LeftoversReply)
def clean_up_leftovers(request: HttpRequest, body: Previewed) -> LeftoversReply:
    """Move what DSH left behind and no session needs, such as older log generations and attachments, to the trash."""
    return leftovers_reply(sweep_leftovers(actor_of(request), body.chosen_home, body.consent))
