"""Workspace folders that are gone."""

import os
from collections.abc import Iterator
from itertools import groupby

from django.urls import reverse
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from sessions_app.catalog.lookup import any_of
from sessions_app.dsh.home.paths import is_local
from sessions_app.models import Session

from ..findings import Action, Examination, Finding, Kind

KINDS = [Kind("missing-workspace", _("Missing workspaces"), _("Every session’s workspace exists."))]


def find(examination: Examination) -> Iterator[Finding]:
    """One for each folder, which names the latest of its sessions."""
    sessions = Session.objects.filter(is_primary=True).exclude(cwd="").order_by("cwd_key", "-updated_at")
    rows = sessions.values_list("pk", "session_id", "cwd", "cwd_key", named=True)
    others_by_latest = {}
    for _key, in_folder in groupby(rows, key=lambda row: row.cwd_key):
        latest, *others = in_folder
        if not (is_local(latest.cwd) and os.path.isdir(latest.cwd)):
            others_by_latest[latest.pk] = [row.session_id for row in others]
    for session in sessions.filter(pk__in=any_of(others_by_latest)):
        yield _finding(session, others_by_latest[session.pk])


def _finding(latest: Session, other_ids: list[str]) -> Finding:
    cwd, count = latest.cwd, 1 + len(other_ids)
    template = ngettext(
        "The workspace of %(n)s session, %(path)s, is gone.",
        "The workspace of %(n)s sessions, %(path)s, is gone.",
        count,
    )
    return Finding(
        "missing-workspace",
        "warning",
        template % {"n": count, "path": cwd},
        latest,
        path=cwd,
        details={"sessionIds": [latest.session_id, *other_ids]},
        actions=[
            Action(label=gettext("The folder moved to…"), url=reverse("move-folder", query={"old": cwd})),
            Action(label=gettext("Clean up this workspace"), url=reverse("cleanup", query={"workspace": cwd})),
        ],
    )
