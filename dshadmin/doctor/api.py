"""The doctor's routes."""

from django.http import HttpRequest
from ninja import Query

from sessions_app.access import actor_of
from sessions_app.interface.api import ContractRouter, HomeRef
from trash_app.trash.plans.plan import Consent
from trash_app.trash.plans.routes import Confirmable, Confirmed

from .cures import delete_old_databases, rebuild_workspaces, regroup, remove_ghosts
from .examination import DoctorReply, doctor_reply, examine
from .replies import (
    DatabasesReply,
    GhostsReply,
    RebuildReply,
    RegroupReply,
    databases_reply,
    ghosts_reply,
    rebuild_reply,
    regroup_reply,
)

router = ContractRouter(tags=["Housekeeping"])


@router.get("/doctor", response=DoctorReply)
def get_findings(request: HttpRequest, query: Query[HomeRef]) -> DoctorReply:
    """What is wrong in the DSH home, errors first."""
    return doctor_reply(examine(query.chosen_home))


@router.post("/doctor/rebuild-workspaces", response=RebuildReply)
def rebuild(request: HttpRequest, body: Confirmable) -> RebuildReply:
    """Replace a `workspace.json` that DSH cannot load, keeping all that can be kept. DSH must be stopped."""
    plan = rebuild_workspaces(actor_of(request), body.chosen_home, body.consent)
    if plan.result and plan.failure:
        raise plan.failure
    return rebuild_reply(plan)


@router.post("/doctor/remove-ghosts", response=GhostsReply)
def remove_ghost_ids(request: HttpRequest, body: Confirmed | None = None) -> GhostsReply:
    """Take ids that name no session out of DSH's workspaces, pins and archive. It needs no `confirm`."""
    body = body or Confirmed.model_validate({})
    return ghosts_reply(remove_ghosts(actor_of(request), body.chosen_home, _consent_unless_previewing(body)))


@router.post("/doctor/delete-old-databases", response=DatabasesReply)
def delete_databases(request: HttpRequest, body: Confirmable | None = None) -> DatabasesReply:
    """Erase the copies of a corrupt database that release 0.1 set aside."""
    body = body or Confirmable.model_validate({})
    return databases_reply(delete_old_databases(actor_of(request), body.chosen_home, body.consent))


@router.post("/doctor/regroup", response=RegroupReply)
def regroup_sessions(request: HttpRequest, body: Confirmed | None = None) -> RegroupReply:
    """Leave each session that is in several of DSH's workspaces in the one at its own folder. It needs no `confirm`."""
    body = body or Confirmed.model_validate({})
    plan = regroup(actor_of(request), body.chosen_home, _consent_unless_previewing(body))
    if plan.failure:
        raise plan.failure
    return regroup_reply(plan)


def _consent_unless_previewing(body: Confirmed) -> Consent:
    return body.consent if body.confirm or body.dry_run else Consent(fingerprint=body.fingerprint, yes=True)
