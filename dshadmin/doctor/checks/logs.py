"""Sessions that DSH will not continue."""

from collections.abc import Iterator
from dataclasses import replace

from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.log.frames import is_compressed
from sessions_app.dsh.repair.flaws import Flaw, Outlook
from sessions_app.lib.text import join_sentences
from sessions_app.models import Session
from trash_app.mending.repair.checkups import Checkup, check_sessions

from ..findings import Action, Examination, Finding, Section, Severity, repair, review

SECTIONS = [
    Section("damaged-log", _("Damaged logs"), _("No log is damaged.")),
    Section("missing-image", _("Missing images")),
    Section("missing-preset", _("Missing presets")),
    Section("foreign-workspace", _("Sessions from another system")),
    Section("orphaned-subagent", _("Orphaned subagents")),
    Section("old-subagent", _("Subagents of an early DSH")),
]
# A log with nothing else wrong is not damaged.
_OWN_SECTIONS: dict[Flaw, tuple[str, Severity]] = {
    Flaw.MISSING_IMAGE: ("missing-image", "error"),
    Flaw.WRONG_IMAGE: ("missing-image", "error"),
    # A desktop app can bring presets of its own, which cannot be seen from the home.
    Flaw.MISSING_PRESET: ("missing-preset", "warning"),
    Flaw.FOREIGN_CWD: ("foreign-workspace", "warning"),
    Flaw.FOREIGN_DIRECTORY: ("foreign-workspace", "warning"),
    Flaw.ORPHAN: ("orphaned-subagent", "info"),
    Flaw.OLD_SUBAGENT: ("old-subagent", "info"),
}


def find(examination: Examination) -> Iterator[Finding]:
    checked = check_sessions(examination.home, seconds=examination.seconds)
    examination.unchecked_logs = checked.unchecked
    if checked.unchecked:
        examination.undecided.add("damaged-log")
    running = dsh_state(examination.home).running_ids
    sessions = Session.objects.in_bulk(checked.flawed)
    hazards = {hazard.path for hazard in examination.survey.hazards}
    for pk, checkup in checked.flawed.items():
        session = sessions.get(pk)
        # An unfinished write is normal while DSH is making it.
        if session and (checkup.needs_repair or session.session_id not in running):
            if session.directory in hazards:
                checkup = replace(checkup, outlook=Outlook.FAILS_TO_START)
            yield _finding(session, checkup, _risk_to_older_releases(examination, session))


def _risk_to_older_releases(examination: Examination, session: Session) -> list[str]:
    """The releases that write format 0 list no session at all unless each first frame is exactly one line."""
    is_compressed_format_0 = session.format_version == 0 and is_compressed(session.log_path)
    if is_compressed_format_0 and session.directory in examination.survey.resaved:
        return [gettext("DSH 0.1.2 and earlier, which write this format, may fail to start while it is there.")]
    return []


def _finding(session: Session, checkup: Checkup, risks: list[str]) -> Finding:
    recovered = {"messages": session.message_count, "turns": session.turns}
    finding = Finding(
        "damaged-log",
        "warning" if checkup.outlook in (Outlook.REPAIRS, Outlook.UNKNOWN) else "error",
        join_sentences([*checkup.causes, *risks, checkup.prediction]),
        session,
        path=session.log_path,
        details={"faults": list(map(str, checkup.flaws)), "recovered": recovered, "dsh": str(checkup.outlook)},
        actions=[repair(session.reference)] if checkup.can_be_repaired else [],
    )
    if checkup.flaws.keys() <= _OWN_SECTIONS.keys():
        finding.kind, finding.severity = next(kind for flaw, kind in _OWN_SECTIONS.items() if flaw in checkup.flaws)
    else:
        finding.severity = "error" if Flaw.UNREADABLE in checkup.flaws else finding.severity
        finding.remark = gettext("Messages recovered: %(messages)s. Turns: %(turns)s.") % recovered
        if session.message_count:
            url = f"{reverse('session-export', args=[session.url_key])}?format=md"
            finding.actions.append(Action(label=gettext("Export what was recovered"), url=url))
    finding.actions.append(review(session))
    return finding
