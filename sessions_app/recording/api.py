"""Routes for the recording of workspaces."""

from django.http import HttpRequest
from ninja import Query
from pydantic import Field

from sessions_app.access import actor_of
from sessions_app.interface.api import ContractRouter, HomeRef

from .actions import RecordingStatus, recording_status, set_recording

router = ContractRouter(tags=["DSH"])


class Place(HomeRef):
    workspace: str | None = Field(None, description="A workspace's id, name or folder. By default, all")


class RecordingRequest(Place):
    enabled: bool | None = None
    quota_megabytes: int | None = None
    expiry_days: int | None = None


@router.get("/recording", response=RecordingStatus)
def get_recording(request: HttpRequest, query: Query[Place]) -> RecordingStatus:
    """Where the changes that calls make are recorded, and how much room that takes."""
    return recording_status(actor_of(request), query.chosen_home, query.workspace)


@router.post("/recording", response=RecordingStatus)
def post_recording(request: HttpRequest, body: RecordingRequest) -> RecordingStatus:
    """Turn recording on or off, or set its limits. What is left out stays as it is."""
    return set_recording(
        actor_of(request), body.chosen_home, body.enabled, body.workspace, body.quota_megabytes, body.expiry_days
    )
