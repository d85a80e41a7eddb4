"""The doctor's routes."""

from django.conf import settings
from django.http import HttpRequest
from typing_extensions import TypedDict

from sessions_app.access import actor_of
from sessions_app.interface.api import ContractRouter

from .examination import DoctorReply, doctor_reply, examine
from .sidebar import regroup, remove_ghosts

router = ContractRouter(tags=["Housekeeping"])


@router.get("/doctor", response=DoctorReply)
def get_findings(request: HttpRequest) -> DoctorReply:
    """What is wrong in the DSH home, errors first."""
    return doctor_reply(examine())


class Removed(TypedDict):
    removed: list[str]


@router.post("/doctor/remove-ghosts", response=Removed)
def remove_ghost_ids(request: HttpRequest) -> Removed:
    """Take ids that name no session out of DSH's workspaces, pins and archive."""
    return {"removed": remove_ghosts(actor_of(request), settings.DSH_HOME)}


class Regrouped(TypedDict):
    regrouped: list[str]


@router.post("/doctor/regroup", response=Regrouped)
def regroup_sessions(request: HttpRequest) -> Regrouped:
    """Leave each session that is in several of DSH's workspaces in the one at its own folder."""
    return {"regrouped": regroup(actor_of(request), settings.DSH_HOME)}
