from django.http import HttpRequest

from sessions_app.interface.api import ContractRouter

from .actions import HomesReply, homes_reply

router = ContractRouter(tags=["Housekeeping"])


@router.get("/homes", response=HomesReply)
def list_homes(request: HttpRequest) -> HomesReply:
    """The homes that are shown, the first one first. Only the command `homes add` adds a path."""
    return homes_reply()
