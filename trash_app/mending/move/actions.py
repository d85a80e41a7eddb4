"""Have DSH list and continue sessions in another folder."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from django.utils.translation import gettext, gettext_noop, ngettext

from sessions_app.access import Actor, Role
from sessions_app.catalog.lookup import require_sessions
from sessions_app.catalog.paths import spellings, under
from sessions_app.catalog.workspaces import folder_named
from sessions_app.dsh.bridge.sidebar import can_add_workspace, follow_workspace, workspace_id_at
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import is_within, path_key
from sessions_app.dsh.home.workspaces import read_registry
from sessions_app.dsh.log.folder_moves import Destination, FolderMove, read_moves, write_moves
from sessions_app.dsh.log.generations import generations
from sessions_app.dsh.log.problems import Fault
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import NotFound, Refusal, Unreadable, Unsupported
from sessions_app.models import Exclusion, Session
from sessions_app.people.models import ExclusionManager
from trash_app.mending.folders import existing_folder, move_now, require_folder
from trash_app.trash.change import changing
from trash_app.trash.disk.drafts import Drafts
from trash_app.trash.disk.replacement import Rewrite
from trash_app.trash.plans.plan import Consent, Item, Line, Plan
from trash_app.trash.trees import TargetTree, plan_sessions

# A copy of the log has these too. With any other fault it would lack something, or be filed under the wrong name.
_FAULTS_THAT_TRAVEL = {Fault.TORN_TAIL, Fault.BAD_LINE, Fault.BAD_EVENT, Fault.SEQUENCE}


def move_sessions(actor: Actor, home: Home, session_ids: Sequence[str], old: str, new: str, consent: Consent) -> Plan:
    """Move the named sessions, or else all that started under `old`, to the folder `new`."""
    with changing(actor, Role.OPERATOR, home, consent) as change:
        if bool(session_ids) == bool(old.strip()):
            raise Refusal(gettext_noop("Name either sessions or the folder that they were in."))
        folder = existing_folder(new)
        leaving, grouping = _chosen_sessions(session_ids, old), _Grouping(home)
        trees = [tree for tree in plan_sessions(change, leaving) if not tree.covered_by]
        items = [_item(home, grouping, tree, leaving[tree.reference], folder) for tree in trees]
        plan = Plan(Confirm.MOVE_SESSIONS, items, _what_stays(trees, leaving))
        # Single sessions may be moved into any folder, which says nothing about the others there.
        old_spellings = set() if session_ids else set(leaving.values())
        rules = _carried(Exclusion.objects, old_spellings, folder) + _carried(
            Exclusion.private_marks, old_spellings, folder
        )
        for item in plan.going[:1]:
            item.changes += map(_carrying, rules)
        if change.approves(plan, (sorted(session_ids), path_key(folder_named(old)) if old.strip() else "", folder)):
            change.carry_out(plan)
            Exclusion.objects.bulk_create(rules if plan.going else [])
        return plan


def _what_stays(trees: list[TargetTree], leaving: dict[str, str]) -> list[Line]:
    reason = gettext("A fork is a conversation of its own.")
    forks = [fork for tree in trees for fork in tree.forks if fork.session_id not in leaving]
    files = Line("", gettext("The files in the old folder are not moved."))
    return [*(Line(str(fork), reason, key=fork.session_id) for fork in forks), files]


def _item(home: Home, grouping: "_Grouping", tree: TargetTree, old: str, folder: str) -> Item:
    root = tree.require_session()
    item = Item(tree.reference, None, str(root), root.session_id)
    move = move_now(old, folder, tree.members)
    cwd = Destination.of(move, root.cwd).cwd
    item.state = root.cwd, cwd, sorted(tree.directories)
    if path_key(cwd) == path_key(root.cwd):
        item.changes = [gettext("It is already in %(path)s.") % {"path": cwd}]
        return item
    try:
        _require_movable(tree, cwd)
    except Refusal as refusal:
        item.refusal = refusal
        return item
    item.changes, item.warnings = _changes(tree, cwd), _warnings(root)
    grouping.describe(item, root, cwd)
    write = partial(_write_tree, home, grouping, tree.members, move)
    item.rewrite = Rewrite(tree.reference, "sessions-moved", root.session_id, root.cwd, write, tree.tree)
    return item


def _require_movable(tree: TargetTree, cwd: str) -> None:
    if tree.refusal:
        raise tree.refusal
    if not (root := tree.members[0]).is_primary:
        message = gettext_noop("Session %(session)s is a subagent. It moves with the session that started it.")
        raise Refusal(message, session=root.session_id)
    require_folder(cwd)
    for member in tree.members:
        faults = {problem.fault for problem in member.problem_list}
        if Fault.FUTURE_VERSION in faults:
            message = gettext_noop("The log %(path)s is in a newer format than dshadmin can rewrite.")
            raise Unsupported(message, path=member.log_path)
        if faults - _FAULTS_THAT_TRAVEL:
            message = gettext_noop("Part of the log %(path)s cannot be read. Repair it first.")
            raise Unreadable(message, path=member.log_path)


def _changes(tree: TargetTree, cwd: str) -> list[str]:
    changes = [f"{tree.members[0].cwd or gettext('No workspace')} → {cwd}"]
    if count := len(tree.subagents):
        changes.append(ngettext("%(n)s subagent moves with it.", "%(n)s subagents move with it.", count) % {"n": count})
    if tree.is_open:
        changes.append(gettext("It is open in DSH, and will be closed there first."))
    return changes


def _warnings(root: Session) -> list[str]:
    if root.searchable_from is not None:
        return []
    return [gettext("It stays out of search.")]


def _chosen_sessions(session_ids: Sequence[str], old: str) -> dict[str, str]:
    """By session id, the folder that the new one takes the place of: the session's own, or else `old`."""
    if session_ids:
        return {session.session_id: session.cwd for session in require_sessions(list(session_ids))}
    folder = folder_named(old)
    found = Session.objects.filter(under("cwd_key", folder), is_primary=True).order_by("-updated_at")
    names = spellings(folder)
    chosen = {
        session_id: next(name for name in names if is_within(cwd, name))
        for session_id, cwd in found.values_list("session_id", "cwd")
    }
    if not chosen:
        raise NotFound(gettext_noop("No session has the workspace %(name)s."), name=folder)
    return chosen


def _carried(rules: ExclusionManager, old_spellings: set[str], new: str) -> list[Exclusion]:
    """A folder that is private or out of search stays so under its new name, for sessions that will start there too."""
    excluded = list(rules.filter(kind=Exclusion.WORKSPACE).values_list("value", flat=True))
    arriving = set()
    for old in old_spellings:
        if any(is_within(old, folder) for folder in excluded):
            arriving.add(new)
        else:
            arriving |= {FolderMove(old, new, 0).carry(folder) for folder in excluded if is_within(folder, old)}
    lacking = sorted(path for path in arriving if not any(is_within(path, folder) for folder in excluded))
    return [Exclusion(kind=Exclusion.WORKSPACE, value=path, private=rules.private) for path in lacking]


def _carrying(rule: Exclusion) -> str:
    if rule.private:
        return gettext("%(path)s is private too, as its old folder is.") % {"path": rule.value}
    return gettext("%(path)s is excluded from search too, as its old folder is.") % {"path": rule.value}


class _Grouping:
    """In DSH's sidebar, a session joins the workspace at its new folder, which is added if its old folder had one."""

    def __init__(self, home: Home) -> None:
        self._home, self._state, self._registry = home, dsh_state(home, fresh=True), read_registry(home)
        self._folders = {path_key(workspace.path) for workspace in self._registry.workspaces}
        self._positions = {
            name: position for space in self._registry.workspaces for position, name in enumerate(space.session_ids)
        }

    def describe(self, item: Item, root: Session, cwd: str) -> None:
        exists = bool(workspace_id_at(self._registry, cwd))
        if not exists and not self._had_one(root):
            return
        if not can_add_workspace(self._state):
            item.warnings.append(
                gettext(
                    "DSH is running without the current bridge, so it will list the session outside any workspace. "
                    "To avoid that, quit DSH or install the bridge in Settings first."
                )
            )
        elif exists:
            item.changes.append(gettext("It joins DSH’s workspace at that folder."))
        else:
            item.changes.append(gettext("DSH gets a workspace at that folder, which it joins."))

    def place(self, drafts: Drafts, root: Session, cwd: str) -> None:
        workspace_id = None
        if can_add_workspace(self._state):
            if self._had_one(root) and not workspace_id_at(self._registry, cwd):
                follow_workspace(self._home, self._state, root.cwd, cwd)
                self._registry = read_registry(self._home)
            workspace_id = workspace_id_at(self._registry, cwd)
        if placement := drafts.placements[root.session_id]:
            # Sessions that move together keep their order.
            position = self._positions.get(root.session_id, 0)
            drafts.placements[root.session_id] = placement | {"workspaceId": workspace_id, "position": position}

    def _had_one(self, root: Session) -> bool:
        return bool(root.workspace_id) or root.cwd_key in self._folders


def _write_tree(home: Home, grouping: _Grouping, members: list[Session], move: FolderMove, drafts: Drafts) -> None:
    """The root comes first in `members`."""
    for member in members:
        destination = Destination.of(move, member.cwd)
        if member.directory:
            source = Path(member.directory)
            draft = drafts.session(member.session_id, source, cwd=destination.cwd)
            for generation in generations(os.listdir(source)):
                destination.copy_log(source / generation.name, draft / generation.name)
            write_moves(draft, [*read_moves(source), move])
        if record := _moved_record(home, member.session_id, destination):
            drafts.record(member.session_id).write_bytes(record)
    cwd = drafts.details["newCwd"] = Destination.of(move, members[0].cwd).cwd
    # Last, so that a tree that cannot be written leaves no empty workspace behind.
    grouping.place(drafts, members[0], cwd)


def _moved_record(home: Home, session_id: str, destination: Destination) -> bytes | None:
    with suppress(FileNotFoundError):
        return destination.record(home.projection_file(session_id).read_bytes())
    return None
