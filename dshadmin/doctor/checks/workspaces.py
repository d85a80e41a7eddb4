"""Workspace folders that are gone, and what is wrong in `workspace.json`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

from django.urls import reverse
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from sessions_app.catalog.lookup import any_of, find_sessions
from sessions_app.dsh.home.paths import is_local
from sessions_app.dsh.home.salvage import Defect
from sessions_app.dsh.home.workspaces import read_registry
from sessions_app.lib.refusals import Unreadable
from sessions_app.lib.text import join_sentences
from sessions_app.models import Session

from ..cures import CAUSES, doubly_grouped, find_ghosts
from ..findings import Action, Examination, Finding, Section

_REBUILD = _("Rebuild…")
SECTIONS = [
    Section(
        "broken-workspaces", _("DSH’s list of workspaces is damaged"), cure="rebuild-workspaces", cure_label=_REBUILD
    ),
    Section("doubly-grouped", _("Sessions in two workspaces"), cure="rebuild-workspaces", cure_label=_REBUILD),
    Section("missing-workspace", _("Missing workspaces"), _("Every session’s workspace exists.")),
    Section(
        "ghost-id",
        _("Listed in DSH, but gone"),
        _("DSH lists no session that is gone."),
        "forget-ghosts",
        _("Remove from DSH’s lists"),
    ),
]


def find(examination: Examination) -> Iterator[Finding]:
    yield from _missing_folders()
    yield from _sidebar(examination)


def _missing_folders() -> Iterator[Finding]:
    """One for each folder, which names the latest of its sessions."""
    sessions = Session.objects.filter(is_primary=True).exclude(cwd="").order_by("cwd_key", "-updated_at")
    rows = sessions.values_list("pk", "session_id", "cwd", "cwd_key", named=True)
    others_by_latest = {}
    for _key, in_folder in groupby(rows, key=lambda row: row.cwd_key):
        latest, *others = in_folder
        if not (is_local(latest.cwd) and os.path.isdir(latest.cwd)):
            others_by_latest[latest.pk] = [row.session_id for row in others]
    for session in sessions.filter(pk__in=any_of(others_by_latest)):
        yield _missing_folder(session, others_by_latest[session.pk])


def _missing_folder(latest: Session, other_ids: list[str]) -> Finding:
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


def _sidebar(examination: Examination) -> Iterator[Finding]:
    home, path = examination.home, str(examination.home.workspace_file)
    registry = None
    # The sync has reported the cause.
    with suppress(Unreadable):
        registry = read_registry(home)
    doubled = doubly_grouped(registry) if registry else []
    if defects := [each for each in examination.workspace_defects if each != Defect.SHARED_SESSION or not doubled]:
        yield _broken_file(path, defects)
    if not registry:
        examination.undecided.add("ghost-id")
        return
    message = gettext("workspace.json lists this session in more than one workspace, so DSH cannot open any session.")
    regroup = Action(label=str(_REBUILD), url=f"{reverse('doctor')}#doubly-grouped")
    sessions = find_sessions(doubled)
    for session_id in doubled:
        yield Finding("doubly-grouped", "error", message, sessions.get(session_id), session_id, path, actions=[regroup])
    if (known := examination.known_ids) is None:
        examination.undecided.add("ghost-id")
        return
    message = gettext("workspace.json lists a session that has no log.")
    remove = Action(label=gettext("Remove from DSH’s lists"), url=f"{reverse('doctor')}#ghost-id")
    for session_id in find_ghosts(registry, known):
        yield Finding("ghost-id", "info", message, session_id=session_id, path=path, actions=[remove])


def _broken_file(path: str, defects: list[Defect]) -> Finding:
    effect = gettext(
        "DSH cannot load workspace.json, so it lists and opens no session. The sessions themselves are safe."
    )
    if defects == [Defect.CODE_PAGE]:
        effect = gettext("DSH misreads the folders and titles in workspace.json. The sessions themselves are safe.")
    sentences = [
        effect,
        *(str(CAUSES[defect]) for defect in defects),
        gettext("Quit DSH, and rebuild the file on the doctor’s page or with: dshadmin doctor --rebuild-workspaces"),
    ]
    rebuild = Action(label=str(_REBUILD), url=f"{reverse('doctor')}#broken-workspaces")
    details = {"faults": list(map(str, defects))}
    return Finding(
        "broken-workspaces", "error", join_sentences(sentences), path=path, details=details, actions=[rebuild]
    )
