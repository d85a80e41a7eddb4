"""What the doctor's checks work with, and what they report."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal
from urllib.parse import urlencode

from django.urls import reverse
from django.utils.functional import Promise
from django.utils.translation import gettext
from typing_extensions import TypedDict

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.salvage import Defect
from sessions_app.dsh.home.tolerance import Survey
from sessions_app.lib.refusals import Unreadable
from sessions_app.models import Session
from trash_app.trash.known import known_ids

from .cures import read_workspace_file

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


class Action(TypedDict):
    label: str
    url: str  # of a page


class FindingPayload(TypedDict):
    kind: str
    severity: Severity
    sessionId: str | None
    message: str
    path: str | None
    details: dict[str, Any]
    actions: list[Action]


@dataclass(frozen=True)
class Section:
    """The findings of one kind, on the doctor's page."""

    name: str
    heading: Promise | str
    all_clear: Promise | str = ""  # said when there is no such finding
    cure: str = ""  # the name of the address whose plan puts the whole section right
    cure_label: Promise | str = ""
    needs_admin: bool = False  # to put it right; otherwise an operator can


@dataclass
class Finding:
    kind: str
    severity: Severity
    message: str
    session: Session | None = None
    session_id: str | None = None  # when there is no session to show
    path: str | None = None
    details: dict[str, Any] = field(default_factory=dict)
    actions: list[Action] = field(default_factory=list)
    # The page says a message once for all findings that share it. What is particular to this one goes here.
    remark: str = ""

    def payload(self) -> FindingPayload:
        return {
            "kind": self.kind,
            "severity": self.severity,
            "sessionId": self.session.session_id if self.session else self.session_id,
            "message": f"{self.message} {self.remark}".rstrip(),
            "path": self.path,
            "details": self.details,
            "actions": self.actions,
        }


@dataclass
class Examination:
    home: Home
    seconds: float | None = None  # how long may go into replaying logs that have changed; None for no limit
    findings: list[Finding] = field(default_factory=list)
    undecided: set[str] = field(default_factory=set)  # kinds that could not be ruled out
    unchecked_logs: int = 0

    @cached_property
    def workspace_defects(self) -> list[Defect]:
        try:
            return read_workspace_file(self.home)[1]
        except Unreadable:
            return []

    @cached_property
    def known_ids(self) -> set[str] | None:
        return known_ids(self.home)

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.home.sessions)


def review(session: Session) -> Action:
    return Action(label=gettext("Review or trash"), url=session.get_absolute_url())


def repair(reference: str, label: str = "") -> Action:
    return Action(label=label or gettext("Repair…"), url=f"{reverse('repair')}?{urlencode({'session': reference})}")
