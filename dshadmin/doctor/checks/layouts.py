"""What stops DSH from starting, and what could not be read at all."""

from collections.abc import Iterator

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from sessions_app.catalog.lookup import find_sessions
from sessions_app.dsh.log.comparison import Comparison, Relation, compare
from sessions_app.lib.refusals import Refusal
from sessions_app.models import MirroredHome, Session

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
        if session and session.shares_id:
            comparison, actions = _weigh_duplicates(session)
            message = f"{message} {comparison}".strip()
        else:
            actions = [_cure(path, session)]
        yield Finding("unsafe-layout", "error", message, session, hazard.session_id, path, actions=actions)
    for template, values in MirroredHome.of(examination.home).warnings:
        # A damaged workspace.json has a finding of its own.
        if values.get("path") != str(examination.home.workspace_file) or not examination.workspace_defects:
            yield Finding("unreadable", "error", Refusal(template, **values).sentence(gettext), path=values.get("path"))


def _cure(path: str, session: Session | None) -> Action:
    if session is None:
        return repair(path, gettext("Move to the trash…"))
    return repair(session.reference, gettext("Put it right…"))


def _weigh_duplicates(session: Session) -> tuple[str, list[Action]]:
    """How this folder compares with the others that hold its id. Only a spare one is offered for the trash."""
    others = Session.objects.filter(session_id=session.session_id).exclude(pk=session.pk).exclude(directory=None)
    try:
        compared = {other: compare(str(session.directory), str(other.directory)) for other in others.order_by("pk")}
    except OSError:
        compared = {}
    this_copy = session.get_absolute_url()
    for other, comparison in compared.items():
        if _is_spare(comparison):
            sentence = gettext("%(other)s holds all that was said in this copy.") % {"other": other.directory}
            return sentence, [Action(label=gettext("Review and trash this copy"), url=this_copy)]
    for other, comparison in compared.items():
        if comparison.relation != Relation.DIVERGED:
            sentence = gettext(
                "This copy is the one to keep: it holds all that %(other)s does, and is newer or sounder. "
                "Trash the other, then come back here to put this one in its place."
            )
            action = Action(label=gettext("Review and trash the other copy"), url=other.get_absolute_url())
            return sentence % {"other": other.directory}, [action]
    actions = [Action(label=gettext("Read this copy"), url=this_copy)]
    for other, (here, there) in compared.items():
        sentence = gettext(
            "The two have diverged. Messages only in this copy: %(here)s; only in %(other)s: %(there)s. "
            "Whichever you move to the trash stays readable there."
        )
        values = {"here": here.own_messages, "there": there.own_messages, "other": other.directory}
        return sentence % values, [*actions, Action(label=gettext("Read the other copy"), url=other.get_absolute_url())]
    return "", actions


def _is_spare(comparison: Comparison) -> bool:
    """Of two with one conversation the sound one stays, then the redacted one, then the one that was renamed."""
    if comparison.relation != Relation.SAME:
        return comparison.relation == Relation.BEHIND
    this, other = comparison
    if this.is_damaged != other.is_damaged:
        return this.is_damaged
    if bool(this.redacted) != bool(other.redacted):
        return bool(other.redacted)
    return this.own_other_events <= other.own_other_events
