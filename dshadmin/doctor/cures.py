"""What the doctor puts right itself: `workspace.json`, which holds DSH's sidebar, and old copies of our database."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Collection
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import Max, Q
from django.utils.translation import gettext, gettext_noop, ngettext
from django.utils.translation import gettext_lazy as _

from sessions_app.access import Actor, Role
from sessions_app.dsh.bridge.sidebar import place
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.audit import append_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import base_name, is_local, path_key
from sessions_app.dsh.home.salvage import Defect, IdList, SalvagedWorkspace, Sidebar, defects_of, repeated, salvage
from sessions_app.dsh.home.workspaces import NOWHERE, Registry, read_registry
from sessions_app.lib.atomic import writing_to
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import Refusal, SessionRunning, cannot_read
from sessions_app.models import Session, Workspace
from sessions_app.screen import is_private
from sessions_app.sight import sees_all
from trash_app.journal.files import size_of
from trash_app.trash.change import changing
from trash_app.trash.disk.drafts import Drafts
from trash_app.trash.disk.replacement import Rewrite
from trash_app.trash.disk.result import MoveResult
from trash_app.trash.known import known_ids
from trash_app.trash.plans.plan import Consent, Item, Line, Plan

CAUSES = {
    Defect.EMPTY: _("The file is empty."),
    Defect.ENCODING: _("It was saved with a byte order mark or as UTF-16, and DSH reads only plain UTF-8."),
    Defect.CODE_PAGE: _("It was saved in a local encoding such as ANSI or GBK, and DSH reads only UTF-8."),
    Defect.SYNTAX: _("It is cut short or garbled."),
    Defect.SHAPE: _("Something that DSH needs is missing from it, or has the wrong form."),
    Defect.ORDER: _("Its list of workspaces does not agree with the workspaces that it describes."),
    Defect.SHARED_FOLDER: _("Two of its workspaces have the same folder."),
    Defect.SHARED_SESSION: _("It lists a session twice."),
}
_REBUILD_LEAVES = _("No session is changed. The damaged file goes to the trash.")


def read_workspace_file(home: Home) -> tuple[bytes, list[Defect]]:
    """DSH makes a missing one by itself."""
    try:
        content = home.workspace_file.read_bytes()
    except FileNotFoundError:
        return b"", []
    except OSError as error:
        raise cannot_read(home.workspace_file, error) from error
    return content, defects_of(content)


def rebuild_workspaces(actor: Actor, home: Home, consent: Consent) -> Plan[Sidebar]:
    """Replace a `workspace.json` that DSH refuses. The damaged one goes to the trash."""
    # The file lists private sessions too.
    with changing(actor, Role.OPERATOR if sees_all() else Role.ADMIN, home, consent) as change:
        content, defects = read_workspace_file(home)
        item = Item(str(home.workspace_file), Sidebar(), home.workspace_file.name)
        plan = Plan(Confirm.REBUILD_WORKSPACES, [item])
        if defects:
            _plan_rebuild(home, item, content)
            plan.stays.append(Line("", str(_REBUILD_LEAVES)))
        else:
            item.changes.append(gettext("There is nothing in it to rebuild."))
        if change.approves(plan):
            change.carry_out(plan)
        return plan


def _plan_rebuild(home: Home, item: Item[Sidebar], content: bytes) -> None:
    item.subject = sidebar = salvage(content)
    lists = [sidebar.order, *(group.sessions for group in sidebar.groups)]
    if _lost_ids(sidebar) or not all(each.is_whole for each in lists):
        item.warnings.append(
            gettext(
                "The file no longer describes every workspace. The rest is as dshadmin last saw it, and sessions that "
                "it never saw in the sidebar are grouped by their folders."
            )
        )
    if not sidebar.archived.is_whole:
        item.warnings.append(gettext("Pins and the archive are kept as far as the file or dshadmin remembers them."))
    _complete(sidebar)
    for group in sidebar.groups:
        count = len(group.sessions.ids)
        sentence = ngettext("%(title)s (%(path)s): %(n)s session", "%(title)s (%(path)s): %(n)s sessions", count)
        item.changes.append(sentence % {"title": group.title, "path": group.path, "n": count})
    figures = {"pinned": len(sidebar.pinned.ids), "archived": len(sidebar.archived.ids)}
    item.changes.append(gettext("Pinned: %(pinned)s. Archived: %(archived)s.") % figures)
    item.state = hashlib.sha256(content).hexdigest(), sidebar
    item.rewrite = Rewrite(item.key, "workspaces-rebuilt", "workspaces", "", partial(_write, home, sidebar, content))
    if dsh_state(home, fresh=True).mode != "stopped":
        message = gettext_noop("DSH would write %(path)s back. Quit DSH first.")
        item.refusal = SessionRunning(message, path=home.workspace_file)


def _write(home: Home, sidebar: Sidebar, planned_from: bytes, drafts: Drafts) -> None:
    draft = drafts.dsh_file(home.workspace_file)
    if home.workspace_file.read_bytes() != planned_from:
        raise Refusal(gettext_noop("%(path)s changed meanwhile, so nothing was done."), path=home.workspace_file)
    draft.write_bytes(sidebar.as_file())


def _lost_ids(sidebar: Sidebar) -> set[str]:
    """The workspaces that the file's order names, and that it does not describe."""
    return set(sidebar.order.ids) - {group.id for group in sidebar.groups if group.path}


class _Seen(NamedTuple):
    """A session as the mirror has it. That keeps what `workspace.json` said before it became unreadable."""

    session_id: str
    folder: str  # with links resolved, as DSH has a workspace's; empty if it is gone
    workspace_id: str
    is_new: bool  # it is later than any that was seen in a workspace


def _complete(sidebar: Sidebar) -> None:
    """What the file says comes first, then what the mirror remembers, then what DSH does at its first start."""
    sessions, may_lack_groups = _seen_sessions(), not sidebar.order.is_whole or bool(_lost_ids(sidebar))
    _recall_groups(sidebar)
    homeless = {name for group in sidebar.groups if not group.path for name in group.sessions.ids}
    by_folder = _one_for_each_folder(sidebar)
    _list_each_once(by_folder.values(), {session.session_id: path_key(session.folder) for session in sessions})
    listed = {name for group in by_folder.values() for name in group.sessions.ids}
    by_id = {group.id: group for group in by_folder.values() if group.id}
    for session in (session for session in sessions if session.session_id not in listed):
        group = by_id.get(session.workspace_id)
        if not group and session.folder and (session.is_new or session.session_id in homeless):
            key = path_key(session.folder)
            if key not in by_folder and (may_lack_groups or homeless):
                by_folder[key] = SalvagedWorkspace(path=session.folder, title=base_name(session.folder))
            group = by_folder.get(key)
        if group and not group.sessions.is_whole:
            group.sessions.ids.append(session.session_id)
            listed.add(session.session_id)
    sidebar.groups = list(by_folder.values())
    _recall_marks(sidebar)


def _seen_sessions() -> list[_Seen]:
    """Newest first, as DSH lists them."""
    real_folder = cache(lambda cwd: os.path.realpath(cwd) if is_local(cwd) and os.path.isdir(cwd) else "")
    # One that was trashed since the damage keeps its place here, as the trash could not note it.
    placed = Q(trashed=False, is_primary=True) | (Q(trashed=True) & ~Q(workspace_id=""))
    sessions = Session.with_trashed.filter(placed).exclude(kind=Session.SUBAGENT).order_by("-created_at", "pk")
    latest = sessions.exclude(workspace_id="").aggregate(at=Max("created_at"))["at"]
    return [
        _Seen(session_id, real_folder(cwd), workspace_id, not latest or created > latest)
        for session_id, cwd, workspace_id, created in sessions.values_list(
            "session_id", "cwd", "workspace_id", "created_at"
        )
    ]


def _recall_groups(sidebar: Sidebar) -> None:
    described, lost = {group.id: group for group in sidebar.groups}, _lost_ids(sidebar)
    for seen in Workspace.objects.all():
        if group := described.get(seen.workspace_id):
            group.path, group.title = group.path or seen.path, group.title or seen.title
        elif seen.workspace_id in lost or not sidebar.order.is_whole:
            sidebar.groups.append(SalvagedWorkspace(seen.workspace_id, seen.path, seen.title))
    ranks = {workspace_id: rank for rank, workspace_id in enumerate(sidebar.order.ids)}
    sidebar.groups.sort(key=lambda group: ranks.get(group.id, len(ranks)))


def _one_for_each_folder(sidebar: Sidebar) -> dict[str, SalvagedWorkspace]:
    by_folder: dict[str, SalvagedWorkspace] = {}
    for group in (group for group in sidebar.groups if group.path):
        group.title = group.title or base_name(group.path)
        if (first := by_folder.setdefault(path_key(group.path), group)) is not group:
            first.sessions.ids += group.sessions.ids
    return by_folder


def _list_each_once(groups: Collection[SalvagedWorkspace], folders: dict[str, str]) -> None:
    """DSH shows a session only in the workspace at its own folder, so that one wins."""
    holders = defaultdict(list)
    for group in groups:
        for session_id in group.sessions.ids:
            holders[session_id].append(path_key(group.path))
    for group in groups:
        here = path_key(group.path)
        group.sessions.ids = [
            name
            for name in dict.fromkeys(group.sessions.ids)
            if here == (folders[name] if folders.get(name) in holders[name] else holders[name][0])
        ]


def _recall_marks(sidebar: Sidebar) -> None:
    if not sidebar.archived.is_whole:
        archived = Session.objects.filter(archived=True).order_by("pk").values_list("session_id", flat=True)
        sidebar.archived = IdList(list(dict.fromkeys([*sidebar.archived.ids, *archived])))
    if not sidebar.pinned.is_whole:
        pinned = Session.with_trashed.filter(pinned_in_dsh=True).order_by("pk").values_list("session_id", flat=True)
        sidebar.pinned = IdList(list(dict.fromkeys([*sidebar.pinned.ids, *pinned])))


def doubly_grouped(registry: Registry) -> list[str]:
    doubled = repeated(session_id for workspace in registry.workspaces for session_id in set(workspace.session_ids))
    return [session_id for session_id in doubled if not is_private(session_id)]


def regroup(actor: Actor, home: Home, consent: Consent) -> Plan[None]:
    """A rebuild that is made only if some session is in two workspaces. Its items are those sessions."""
    # The file lists private sessions too.
    with changing(actor, Role.OPERATOR if sees_all() else Role.ADMIN, home, consent) as change:
        rebuild = Item(str(home.workspace_file), Sidebar())
        if session_ids := doubly_grouped(read_registry(home)):
            _plan_rebuild(home, rebuild, read_workspace_file(home)[0])
        shared: dict[str, Any] = {"state": rebuild.state, "rewrite": rebuild.rewrite, "refusal": rebuild.refusal}
        items = [Item(name, None, session_id=name, **shared) for name in session_ids]
        plan = Plan(Confirm.REBUILD_WORKSPACES, items, [Line("", str(_REBUILD_LEAVES))])
        if change.approves(plan, "regroup"):
            change.carry_out(plan)
        return plan


def find_ghosts(registry: Registry, known: set[str]) -> list[str]:
    """Ids in `workspace.json` that name no session."""
    grouped = {session_id for workspace in registry.workspaces for session_id in workspace.session_ids}
    return sorted(name for name in (grouped | registry.archived | registry.pinned) - known if not is_private(name))


def remove_ghosts(actor: Actor, home: Home, consent: Consent) -> Plan[None]:
    with changing(actor, Role.OPERATOR, home, consent) as change:
        ghosts = [] if (known := known_ids(home)) is None else find_ghosts(read_registry(home), known)
        stays = [Line("", gettext("Sessions in the trash, and those of other profiles, keep their places."))]
        plan = Plan(Confirm.REMOVE_IDS, [Item(ghost, None, session_id=ghost, is_due=True) for ghost in ghosts], stays)

        def remove() -> MoveResult:
            place(home, dsh_state(home, fresh=True), dict.fromkeys(ghosts, NOWHERE))
            append_audit(home, "ghost-ids-removed", actor.name, sessionIds=ghosts)
            return MoveResult()

        if change.approves(plan):
            plan.settle(change.apply(remove))
        return plan


def find_old_databases() -> list[Path]:
    """Release 0.1 set a corrupt database aside whole. No purge reaches into such a copy."""
    folder: Path = settings.DATA_DIR
    return sorted(folder.glob("corrupt-*.sqlite3*"))


def delete_old_databases(actor: Actor, home: Home, consent: Consent) -> Plan[None]:
    with changing(actor, Role.ADMIN, home, consent, needs_logs=False) as change:
        paths = find_old_databases()
        items = [Item(str(path), None, path.name, size=size_of(str(path)), is_due=True) for path in paths]
        plan = Plan(Confirm.PURGE_DATABASES, items, [Line("", gettext("The databases in use stay."))], is_final=True)
        if change.approves(plan):
            for path in paths:
                with writing_to(path):
                    path.unlink(missing_ok=True)
            plan.settle(MoveResult())
        return plan
