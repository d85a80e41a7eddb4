"""A workspace as a person types it: DSH's id or title for it, its folder's name, or a full or relative path."""

import os
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from django.db.models import Q
from django.utils.translation import gettext_noop

from sessions_app.dsh.home.layout import expand
from sessions_app.dsh.home.paths import base_name, is_absolute, path_key
from sessions_app.lib.refusals import NotFound, Refusal
from sessions_app.lib.text import fold
from sessions_app.models import Session, Workspace

from .paths import spellings, typed_path

UNGROUPED = "ungrouped"


class _Known:
    """The workspaces that a name can mean, read once for any number of names."""

    def __init__(self, other_folders: Iterable[str] = ()) -> None:
        self.workspaces = {workspace.workspace_id: workspace for workspace in Workspace.objects.all()}
        self._other_folders = other_folders

    @cached_property
    def folders(self) -> dict[str, str]:
        """Each folder's path, by its key."""
        paths = [*self._other_folders, *(workspace.path for workspace in self.workspaces.values())]
        return {path_key(path): path for path in paths} | _session_folders()

    def is_group(self, name: str) -> bool:
        """Whether it names a group of DSH's sidebar, which a session can leave without changing its folder."""
        return name == UNGROUPED or name in self.workspaces

    def folder(self, typed: str) -> str:
        """A full path stands for itself even when no session started there. An unknown name is refused."""
        name = typed_path(typed)
        if workspace := self.workspaces.get(name):
            return workspace.path
        path = name if is_absolute(name) else str(expand(name.replace("\\", os.sep)))
        for spelling in spellings(path) if name else ():
            if folder := self.folders.get(path_key(spelling)):
                return folder
        return name if is_absolute(name) else self._folder_called(name)

    def _folder_called(self, name: str) -> str:
        """By its title, or by the last parts of its path."""
        ending = "/" + fold(name).replace("\\", "/").strip("/")
        keys = {path_key(space.path) for space in self.workspaces.values() if fold(space.title) == fold(name)}
        keys |= {key for key in self.folders if fold(key).endswith(ending)}
        if not keys:
            raise _unknown(name)
        if len(keys) > 1:
            message = gettext_noop("%(name)s could be any of these, so give its path: %(paths)s")
            raise Refusal(message, name=name, paths=", ".join(sorted(self.folders[key] for key in keys)))
        return self.folders[keys.pop()]


def _session_folders() -> dict[str, str]:
    return dict(Session.objects.exclude(cwd="").values_list("cwd_key", "cwd").distinct())


def _unknown(name: str) -> NotFound:
    return NotFound(gettext_noop("No session has the workspace %(name)s."), name=name)


def in_workspaces(typed: Iterable[str]) -> Q:
    """The sessions of any of these workspaces."""
    known, names = _Known(), {name.strip() for name in typed}
    groups = {name for name in names if known.is_group(name)}
    keys = [path_key(known.folder(name)) for name in names - groups if name]
    return Q(workspace_id__in=["" if name == UNGROUPED else name for name in groups]) | Q(cwd_key__in=keys)


def folder_named(typed: str, other_folders: Iterable[str] = ()) -> str:
    """The workspace's folder. `other_folders` can be named too, although no session is left in them."""
    return _Known(other_folders).folder(typed)


def workspace_named(typed: str) -> str:
    """The id or the folder, for an action that must not take a mistyped path for an empty workspace."""
    known, name = _Known(), typed.strip()
    if not name or known.is_group(name):
        return name
    if path_key(folder := known.folder(name)) not in known.folders:
        raise _unknown(name)
    return folder


def folder_choices() -> list[tuple[str, str]]:
    """Every folder that sessions started in, under the name that DSH gives it or its own, unless two share it."""
    titles = {path_key(workspace.path): workspace.title for workspace in Workspace.objects.all()}
    names = {path: titles.get(key) or base_name(path) for key, path in _session_folders().items()}
    uses = Counter(names.values())
    choices = ((path, name if uses[name] == 1 else path) for path, name in names.items())
    return sorted(choices, key=lambda choice: fold(choice[1]))
