"""What is wrong in `workspace.json`."""

from collections.abc import Iterator

from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from sessions_app.catalog.lookup import find_sessions
from sessions_app.dsh.home.workspaces import read_registry
from sessions_app.lib.refusals import Unreadable
from trash_app.trash.known import known_ids

from ..findings import Action, Examination, Finding, Kind
from ..ghosts import find_ghosts
from ..grouping import doubly_grouped

KINDS = [
    Kind("doubly-grouped", _("Sessions in two workspaces"), controls="doctor/controls/regroup.html"),
    Kind(
        "ghost-id", _("Listed in DSH, but gone"), _("DSH lists no session that is gone."), "doctor/controls/ghosts.html"
    ),
]


def find(examination: Examination) -> Iterator[Finding]:
    home, path = examination.home, str(examination.home.workspace_file)
    try:
        registry = read_registry(home)
    except Unreadable:
        # The sync has reported the cause.
        examination.undecided.add("ghost-id")
        return
    message = gettext("workspace.json lists this session in more than one workspace, so DSH cannot open any session.")
    regroup = Action(label=gettext("Keep each in one workspace"), url=f"{reverse('doctor')}#doubly-grouped")
    sessions = find_sessions(doubled := doubly_grouped(registry))
    for session_id in doubled:
        yield Finding("doubly-grouped", "error", message, sessions.get(session_id), session_id, path, actions=[regroup])
    if (known := known_ids(home)) is None:
        examination.undecided.add("ghost-id")
        return
    message = gettext("workspace.json lists a session that has no log.")
    remove = Action(label=gettext("Remove from DSH’s lists"), url=f"{reverse('doctor')}#ghost-id")
    for session_id in find_ghosts(registry, known):
        yield Finding("ghost-id", "info", message, session_id=session_id, path=path, actions=[remove])
