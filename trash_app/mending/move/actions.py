"""Plan a move of sessions, and carry it out."""

from collections.abc import Sequence
from functools import partial

from django.utils.translation import gettext, gettext_noop, ngettext

from sessions_app.access import Actor, Role, require
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import path_key
from sessions_app.dsh.log.moves import Destination
from sessions_app.dsh.log.problems import Fault
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import Refusal, Unreadable, Unsupported
from sessions_app.models import Session
from trash_app.mending.folders import existing_folder, move_now, require_folder
from trash_app.mending.plans import Item, Plan, carry_out
from trash_app.trash.changing import changing
from trash_app.trash.disk.replacement import Rewrite
from trash_app.trash.trees import SessionPlan, plan_sessions

from .choosing import chosen_sessions
from .drafting import write_tree
from .exclusions import exclude, folders_to_exclude
from .grouping import Grouping

# A copy of the log has these too. With any other fault it would lack something, or be filed under the wrong name.
_FAULTS_THAT_TRAVEL = {Fault.TORN_TAIL, Fault.BAD_LINE, Fault.BAD_EVENT, Fault.SEQUENCE}


def move_sessions(
    actor: Actor, home: Home, session_ids: Sequence[str], old: str, new: str, confirm: str | None
) -> Plan:
    """Move the named sessions, or else all that started under `old`, to the folder `new`."""
    require(actor, Role.OPERATOR)
    if bool(session_ids) == bool(old.strip()):
        raise Refusal(gettext_noop("Name either sessions or the folder that they were in."))
    folder = existing_folder(new)
    with changing(actor, Role.OPERATOR, home, dry_run=confirm is None) as change:
        leaving, grouping = chosen_sessions(session_ids, old), Grouping(home)
        trees = plan_sessions(change, leaving)
        items = [_item(home, grouping, tree, leaving, folder) for tree in trees if not tree.covered_by]
        plan = Plan(Confirm.MOVE_SESSIONS, items)
        # Single sessions may be moved into any folder, which says nothing about the others there.
        private = set() if session_ids else folders_to_exclude(set(leaving.values()), folder)
        sentence = gettext("%(path)s is excluded from search too, as its old folder is.")
        for item in plan.going[:1]:
            item.changes += [sentence % {"path": path} for path in sorted(private)]
        if carry_out(change, plan, confirm).result and plan.going:
            exclude(private)
        return plan


def _item(home: Home, grouping: Grouping, tree: SessionPlan, leaving: dict[str, str], folder: str) -> Item:
    root = tree.require_session()
    item = Item(root.session_id, str(root))
    move = move_now(leaving[tree.reference], folder, tree.members)
    cwd = Destination.of(move, root.cwd).cwd
    if path_key(cwd) == path_key(root.cwd):
        item.changes = [gettext("It is already in %(path)s.") % {"path": cwd}]
        return item
    try:
        _require_movable(tree, cwd)
    except Refusal as refusal:
        item.refusal = refusal
        return item
    item.changes, item.warnings = _changes(tree, cwd, leaving), _warnings(root)
    grouping.describe(item, root, cwd)
    write = partial(write_tree, home, grouping, tree.members, move)
    item.rewrite = Rewrite(tree.reference, "sessions-moved", root.session_id, root.cwd, write, tree.tree)
    return item


def _require_movable(tree: SessionPlan, cwd: str) -> None:
    if tree.refusal:
        raise tree.refusal
    if not (root := tree.members[0]).is_primary:
        message = gettext_noop("Session %(id)s is a subagent. It moves with the session that started it.")
        raise Refusal(message, id=root.session_id)
    require_folder(cwd)
    for member in tree.members:
        faults = {problem.fault for problem in member.problem_list}
        if Fault.FUTURE_VERSION in faults:
            message = gettext_noop("The log %(path)s is in a newer format than dshadmin can rewrite.")
            raise Unsupported(message, path=member.log_path)
        if faults - _FAULTS_THAT_TRAVEL:
            message = gettext_noop("Part of the log %(path)s cannot be read. Repair it first.")
            raise Unreadable(message, path=member.log_path)


def _changes(tree: SessionPlan, cwd: str, leaving: dict[str, str]) -> list[str]:
    changes = [f"{tree.members[0].cwd or gettext('No workspace')} → {cwd}"]
    if count := len(tree.subagents):
        changes.append(ngettext("%(n)s subagent moves with it.", "%(n)s subagents move with it.", count) % {"n": count})
    if count := sum(fork.session_id not in leaving for fork in tree.forks):
        stay = ngettext("%(n)s fork of it stays where it is.", "%(n)s forks of it stay where they are.", count)
        changes.append(stay % {"n": count})
    if tree.is_open:
        changes.append(gettext("It is open in DSH, and will be closed there first."))
    return changes


def _warnings(root: Session) -> list[str]:
    if root.searchable_from is not None:
        return []
    return [gettext("It stays out of search.")]
