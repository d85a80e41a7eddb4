"""From a workspace as a person types it to the value that the filters take."""

from django.utils.translation import gettext_noop

from .dsh.errors import NotFound, Refusal
from .dsh.home import expand
from .dsh.paths import base_name, path_key
from .filters import UNGROUPED
from .models import Session, Workspace
from .search.tokens import fold


def workspace_named(typed: str) -> str:
    """Takes DSH's id or title for it, its folder's name, or a full or relative path."""
    typed = typed.strip()
    workspaces = list(Workspace.objects.all())
    if typed in ("", UNGROUPED, *(workspace.pk for workspace in workspaces)):
        return typed
    folders = {path_key(workspace.path): workspace.path for workspace in workspaces}
    folders |= dict(Session.objects.exclude(cwd="").values_list("cwd_key", "cwd").distinct())
    for path in (typed, str(expand(typed))):
        if folder := folders.get(path_key(path)):
            return folder
    keys = {path_key(workspace.path) for workspace in workspaces if fold(workspace.title) == fold(typed)}
    keys |= {key for key, folder in folders.items() if fold(base_name(folder)) == fold(typed)}
    if not keys:
        raise NotFound(gettext_noop("No session has the workspace %(name)s."), name=typed)
    if len(keys) > 1:
        message = gettext_noop("%(name)s could be any of these, so give its path: %(paths)s")
        raise Refusal(message, name=typed, paths=", ".join(sorted(folders[key] for key in keys)))
    return folders[keys.pop()]
