"""Run every check. They change nothing in the DSH home."""

import os

from typing_extensions import TypedDict

from sessions_app.dsh.home.layout import Home
from sessions_app.homes import require_answering, within
from sessions_app.interface.pages import address_in
from sessions_app.screen import is_private
from trash_app.keep.upkeep import lost_rows

from .checks import keep, layouts, logs, read_only, remains, workspaces
from .findings import SEVERITIES, Examination, FindingPayload

# In the order of the page. Each has `SECTIONS` and `find`.
_CHECKS = (keep, layouts, logs, workspaces, remains)
SECTIONS = [section for check in _CHECKS for section in check.SECTIONS]


class DoctorReply(TypedDict):
    findings: list[FindingPayload]


def examine(home: Home, seconds: float | None = None) -> Examination:
    """Errors first. The mirror should be fresh."""
    require_answering(home)
    examination, checks = Examination(home, seconds), [read_only] if home.read_only else _CHECKS
    with within(home):
        # With the sessions folder gone, the lost sessions are all that there is to say.
        is_gone = not os.path.lexists(home.sessions) and lost_rows().exists()
        examination.undecided |= {section.name for section in SECTIONS if is_gone}
        findings = [finding for check in ([keep] if is_gone else checks) for finding in check.find(examination)]
    for action in (action for finding in findings for action in finding.actions):
        action["url"] = address_in(home, action["url"])
    findings = [each for each in findings if each.session or not is_private(each.session_id, each.path)]
    examination.findings = sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))
    return examination


def doctor_reply(examination: Examination) -> DoctorReply:
    return {"findings": [finding.payload() for finding in examination.findings]}
