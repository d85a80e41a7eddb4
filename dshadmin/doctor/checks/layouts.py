"""What stops DSH from starting, and what could not be read at all."""

from collections.abc import Iterator

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from sessions_app.catalog.lookup import find_sessions
from sessions_app.lib.refusals import Refusal
from sessions_app.models import MirrorState, Session

from ..findings import Action, Examination, Finding, Section, repair

SECTIONS = [
    Section("unsafe-layout", _("Layouts that stop DSH"), _("Nothing stops DSH from starting.")),
    Section("unreadable", _("Could not be read")),
]


def find(examination: Examination) -> Iterator[Finding]:
    hazards = {hazard.path: hazard for hazard in examination.survey.hazards}
    sessions = find_sessions(hazards)
    advice = gettext("DSH will not start until this is put right or moved out of the sessions folder.")
    for path, hazard in hazards.items():
        message, session = f"{hazard.cause.sentence(gettext)} {advice}", sessions.get(path)
        yield Finding(
            "unsafe-layout", "error", message, session, hazard.session_id, path, actions=[_cure(path, session)]
        )
    for template, values in MirrorState.load().warnings:
        yield Finding("unreadable", "error", Refusal(template, **values).sentence(gettext), path=values.get("path"))


def _cure(path: str, session: Session | None) -> Action:
    if session is None:
        return repair(path, gettext("Move to the trash…"))
    if session.shares_id:
        return Action(label=gettext("Review and trash this copy"), url=session.get_absolute_url())
    return repair(session.reference, gettext("Put it right…"))
