"""Give imported sessions their workspace and archive state, at a later import if DSH cannot take them at once."""

from contextlib import suppress
from pathlib import Path

import msgspec
from django.utils.translation import gettext_noop

from sessions_app.catalog.lookup import find_sessions
from sessions_app.dsh.bridge.handover import bring_back
from sessions_app.dsh.bridge.sidebar import workspace_id_at
from sessions_app.dsh.home.audit import make_own_folder, own_folder
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.workspaces import Placement, Registry, read_registry
from sessions_app.lib.atomic import replace_file
from sessions_app.lib.refusals import Refusal, Unreadable
from trash_app.trash.disk.result import MoveResult

from .import_plan import ImportPlan
from .manifest import SavedSession

_IMPORT_AGAIN = gettext_noop("Once that is put right, import this backup again for its workspaces and archive state.")


def placements(home: Home, sessions: list[tuple[SavedSession, str]]) -> dict[str, Placement]:
    """For each session and its folder here, the place that it had in the backup, on top of any that it has now."""
    registry = Registry()
    with suppress(Unreadable):  # `bring_back` reports it.
        registry = read_registry(home)
    wanted = registry.placements([saved.session_id for saved, _ in sessions])
    for position, (saved, cwd) in enumerate(sessions):
        placement = wanted[saved.session_id]
        placement["archived"] |= saved.archived
        if saved.grouped and not placement["workspaceId"]:
            placement["workspaceId"], placement["position"] = workspace_id_at(registry, cwd), position
    return wanted


def catch_up(home: Home, plan: ImportPlan, result: MoveResult) -> int:
    """Place the sessions that an earlier import could not, and note those that this one could not.

    Others that are already here are left alone: someone may have unarchived them since. Returns how many were placed.
    """
    noted = _noted(home)
    saved = {item.member.session.session_id: item.member.session for item in plan.items}
    arrived = {member.session.session_id for member in plan.arriving}
    overdue = find_sessions((noted & saved.keys()) - arrived)
    if overdue:
        result.add(bring_back(home, placements(home, [(saved[name], here.cwd) for name, here in overdue.items()])))
    tried = arrived | overdue.keys()
    failed = {name for name in tried if result.warnings and (saved[name].archived or saved[name].grouped)}
    with result.noting_refusals():
        if (unplaced := (noted - tried) | failed) != noted:
            make_own_folder(home)
            replace_file(_note_file(home), msgspec.json.encode(sorted(unplaced)))
        if failed:
            result.warnings.append(Refusal(_IMPORT_AGAIN))
    return len(overdue.keys() - failed)


def _note_file(home: Home) -> Path:
    return own_folder(home) / "unplaced.json"


def _noted(home: Home) -> set[str]:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(_note_file(home).read_bytes(), type=set[str])
    return set()
