"""Routes for private marks."""

from django.http import HttpRequest
from pydantic import Field

from sessions_app.access import actor_of
from sessions_app.interface.api import ContractRouter, Fields

from .marks import PrivateMarks, private_marks, set_private

router = ContractRouter(tags=["Private"])


class PrivateRequest(Fields):
    session_id: str | None = None
    workspace: str | None = Field(None, description="With every folder under it")
    home: str | None = None
    private: bool = True


@router.get("/private", response=PrivateMarks)
def list_marks(request: HttpRequest) -> PrivateMarks:
    return private_marks(actor_of(request))


@router.post("/private", response=PrivateMarks)
def mark(request: HttpRequest, body: PrivateRequest) -> PrivateMarks:
    """Hide one session, workspace or home from viewers, operators and agents, or share it again."""
    set_private(actor_of(request), body.session_id, body.workspace, body.home, body.private)
    return private_marks(actor_of(request))
