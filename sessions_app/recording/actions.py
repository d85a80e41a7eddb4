"""Turn recording on or off, set its limits, and say how it stands."""

import os

from django.utils.translation import gettext, gettext_noop
from msgspec.structs import replace
from typing_extensions import TypedDict

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.workspaces import folder_named
from sessions_app.dsh.bridge.install import bridge_status
from sessions_app.dsh.home.audit import append_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import is_local, path_key
from sessions_app.dsh.recordings.erasure import store_size
from sessions_app.dsh.recordings.settings import Settings, is_home_folder, read_settings, switched, write_settings
from sessions_app.dsh.recordings.spans import recorded_sessions
from sessions_app.homes import within
from sessions_app.lib.refusals import NotFound, ProtectedPath, Refusal
from sessions_app.models import Session

MOST_MEGABYTES, MOST_DAYS = 2**20, 3650


class RecordingStatus(TypedDict):
    enabled: bool
    everywhere: bool
    workspaces: list[str]
    leftOut: list[str]
    needsBridge: bool
    summary: str
    sessions: int
    bytes: int
    quotaMegabytes: int
    expiryDays: int
    folder: str


def set_recording(
    actor: Actor,
    home: Home,
    enabled: bool | None,
    workspace: str | None = None,
    quota_megabytes: int | None = None,
    expiry_days: int | None = None,
) -> RecordingStatus:
    """What is None stays as it is. Without a workspace, `enabled` is for all."""
    require(actor, Role.ADMIN)
    home.require_writable()
    if not home.root.is_dir():
        message = gettext_noop("There is no DSH home at %(path)s. Start DSH once, or set DSH_HOME.")
        raise NotFound(message, path=home.root)
    before = settings = read_settings(home)
    folder = _folder(home, before, workspace)
    if folder and enabled and is_home_folder(home, folder):
        message = gettext_noop("%(path)s is or holds a home folder, which is never recorded. Name a project’s folder.")
        raise ProtectedPath(message, path=folder)
    if enabled is not None:
        settings = switched(settings, enabled, folder)
    if quota_megabytes is not None:
        message = gettext_noop("The quota is from 1 to %(most)s MB.")
        settings = replace(settings, quota_megabytes=_up_to(quota_megabytes, MOST_MEGABYTES, message))
    if expiry_days is not None:
        message = gettext_noop("Recordings are kept for 1 to %(most)s days.")
        settings = replace(settings, expiry_days=_up_to(expiry_days, MOST_DAYS, message))
    if settings != before:
        write_settings(home, settings)
        action = {True: "recording-started", False: "recording-stopped", None: "recording-limited"}[enabled]
        limits = {"quotaMegabytes": settings.quota_megabytes, "expiryDays": settings.expiry_days}
        append_audit(home, action, actor.name, workspace=folder or None, **limits)
    return _status(home, settings, folder)


def recording_status(actor: Actor, home: Home, workspace: str | None = None) -> RecordingStatus:
    """`enabled` is for that workspace, or else for any."""
    require(actor, Role.ADMIN)
    settings = read_settings(home)
    return _status(home, settings, _folder(home, settings, workspace))


def _up_to(value: int, most: int, message: str) -> int:
    if not 1 <= value <= most:
        raise Refusal(message, most=most)
    return value


def _folder(home: Home, settings: Settings, workspace: str | None) -> str:
    """A blank name is refused: from a script's empty variable, it must not turn into all workspaces."""
    if workspace is None:
        return ""
    if not workspace.strip():
        raise Refusal(gettext_noop("Name a workspace, or leave that out to mean all."))
    with within(home):
        folder = folder_named(workspace, settings.workspaces)
        is_used = Session.objects.filter(cwd_key=path_key(folder)).exists()
    is_known = is_used or path_key(folder) in map(path_key, settings.workspaces)
    has_stray_bytes = folder != folder.encode(errors="replace").decode()
    if not is_local(folder) or has_stray_bytes or not (is_known or os.path.isdir(folder)):
        raise NotFound(gettext_noop("There is no folder %(path)s on this machine."), path=folder)
    return folder


def _status(home: Home, settings: Settings, folder: str) -> RecordingStatus:
    enabled = settings.covers(folder) and not is_home_folder(home, folder) if folder else settings.is_on_anywhere
    needs_bridge = lacks_bridge(home)
    return {
        "enabled": enabled,
        "everywhere": settings.everywhere,
        "workspaces": sorted(path for path, is_chosen in settings.workspaces.items() if is_chosen),
        "leftOut": sorted(path for path, is_chosen in settings.workspaces.items() if not is_chosen),
        "needsBridge": needs_bridge,
        "summary": _summary(settings, folder, enabled, needs_bridge),
        "sessions": len(recorded_sessions(home)),
        "bytes": 0 if home.read_only else store_size(home),
        "quotaMegabytes": settings.quota_megabytes,
        "expiryDays": settings.expiry_days,
        "folder": str(home.recordings),
    }


def lacks_bridge(home: Home) -> bool:
    return home.read_only or bridge_status(home).installation != "current"


def _summary(settings: Settings, folder: str, enabled: bool, needs_bridge: bool) -> str:
    if enabled and needs_bridge:
        return gettext("Recording is on, but it needs this version’s bridge. Install the bridge.")
    if folder:
        sentence = gettext("Recording is on for %(path)s.") if enabled else gettext("Recording is off for %(path)s.")
        return sentence % {"path": folder}
    if not enabled:
        return gettext("Recording is off.")
    if not settings.everywhere:
        return gettext("Recording is on for the chosen workspaces.")
    if all(settings.workspaces.values()):
        return gettext("Recording is on for all workspaces.")
    return gettext("Recording is on for all workspaces but those left out.")
