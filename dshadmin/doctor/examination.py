"""Run every check. They change nothing in the DSH home."""

from django.conf import settings
from typing_extensions import TypedDict

from .checks import layouts, logs, remains, workspaces
from .findings import SEVERITIES, Examination, FindingPayload

# In the order of the page. Each has `SECTIONS` and `find`.
_CHECKS = (layouts, logs, workspaces, remains)
SECTIONS = [section for check in _CHECKS for section in check.SECTIONS]


class DoctorReply(TypedDict):
    findings: list[FindingPayload]


def examine(seconds: float | None = None) -> Examination:
    """Errors first. The mirror should be fresh."""
    examination = Examination(settings.DSH_HOME, seconds)
    findings = [finding for check in _CHECKS for finding in check.find(examination)]
    examination.findings = sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))
    return examination


def doctor_reply(examination: Examination) -> DoctorReply:
    return {"findings": [finding.payload() for finding in examination.findings]}
