"""Move the sessions that meet some rules to the trash."""

import os
from collections import defaultdict
from collections.abc import Collection
from dataclasses import astuple, dataclass, field
from datetime import datetime
from functools import cache
from typing import NamedTuple

from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext, gettext_noop

from sessions_app.access import Actor, Role
from sessions_app.catalog.filters import SessionFilter
from sessions_app.catalog.workspaces import workspace_named
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.lock import may_be_locked
from sessions_app.dsh.home.reminders import read_reminders
from sessions_app.lib.amounts import parse_age, parse_size
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import NotDeletable, Refusal, SessionRunning
from sessions_app.models import Session
from trash_app.journal.files import is_link
from trash_app.keep.upkeep import lost_rows
from trash_app.trash.change import Change, changing, writable
from trash_app.trash.copies import HAS_LOST_VERSION
from trash_app.trash.mirror import sync_with_trash
from trash_app.trash.plans.plan import Consent, Item, Line, Plan
from trash_app.trash.put import trash_planned
from trash_app.trash.trees import TargetTree, plan_sessions


@dataclass(frozen=True)
class CleanupRules:
    """A session must meet all that are set, except that any one of the last three will do."""

    older_than: str = ""
    larger_than: str = ""
    workspace: str = ""
    archived: bool = False
    blank: bool = False
    empty_forks: bool = False
    orphans: bool = False

    def __bool__(self) -> bool:
        return any(value.strip() if isinstance(value, str) else value for value in vars(self).values())


class Member(NamedTuple):
    """The columns of a session that a clean-up looks at. Thousands of these load many times faster than models."""

    pk: int
    root_pk: int
    session_id: str
    directory: str | None
    format_version: int | None
    kind: str
    parent_session: str
    is_primary: bool
    shares_id: bool
    label: str
    title: str
    cwd: str
    updated_at: datetime
    size: int
    child_count: int
    archived: bool
    pinned: bool
    blank: bool
    is_damaged: bool
    has_own_work: bool


_DERIVED = {
    "is_damaged": Q(problems__isnull=False),
    "has_own_work": Q(turns__gt=0)
    | Q(prompts__gt=0)
    | Q(replies__gt=0)
    | Q(compactions__gt=0)
    | Q(child_count__gt=0)
    | Q(message_count__gt=F("inherited_count")),
}


@dataclass
class CleanupTree:
    """A primary session with its subagents. They stay or go together."""

    session: Member
    members: list[Member]
    has_parent: bool
    is_unticked: bool = False  # it could go, but was chosen to stay
    last_active: datetime = field(init=False)

    def __post_init__(self) -> None:
        self.last_active = max(member.updated_at for member in self.members)

    @property
    def title(self) -> str:
        return self.session.label or self.session.title or gettext("Untitled session")

    @property
    def size(self) -> int:
        return self.session.size

    @property
    def is_blank(self) -> bool:
        return self.session.blank and len(self.members) == 1

    @property
    def is_empty_fork(self) -> bool:
        """Once its source is gone, a fork is the only copy of that conversation, and so not empty."""
        fork = self.session
        # Damage may have taken the mark where the inherited part ends, and the clock alone is no proof.
        return fork.kind == Session.FORK and self.has_parent and not (fork.has_own_work or fork.is_damaged)

    @property
    def is_orphan(self) -> bool:
        return self.session.kind == Session.SUBAGENT


def clean_up(
    actor: Actor, home: Home, rules: CleanupRules, keep: Collection[str], consent: Consent
) -> Plan[CleanupTree]:
    """`keep` names sessions that stay although they match."""
    if consent.is_given and actor.is_operator:
        # The keep says what is lost only once a sync has let go of the mirror.
        sync_with_trash(writable(home))
    with changing(actor, Role.OPERATOR if consent.is_given else Role.VIEWER, home, consent) as change:
        candidates, kept = matching(rules, all_candidates()), set(keep)
        examined = candidates if consent.is_given else _in_doubt(change, candidates)
        trees = {
            tree.session_id: tree for tree in plan_sessions(change, [each.session.session_id for each in examined])
        }
        lost = set(lost_rows().values_list("session_id", flat=True))
        items = [_item(each, trees.get(each.session.session_id), kept, lost) for each in candidates]
        stays = [Line("", gettext("The files in their workspaces stay."))]
        plan = Plan(Confirm.DELETE_SESSIONS, items, stays, is_by_rule=True)
        if change.approves(plan, (astuple(rules), sorted(kept))):
            plan.settle(trash_planned(change, [trees[item.key] for item in plan.going]))
        return plan


def _item(candidate: CleanupTree, tree: TargetTree | None, kept: set[str], lost: set[str]) -> Item[CleanupTree]:
    session_id, members = candidate.session.session_id, sorted(member.session_id for member in candidate.members)
    item = Item(session_id, candidate, candidate.title, session_id, candidate.size, state=members, is_due=True)
    item.refusal = _reason_to_spare(candidate, tree, lost)
    if not item.refusal and not kept.isdisjoint(members):
        item.refusal, candidate.is_unticked = NotDeletable(gettext_noop("It was chosen to stay.")), True
    return item


def _reason_to_spare(candidate: CleanupTree, tree: TargetTree | None, lost: set[str]) -> Refusal | None:
    """What protects a subagent protects its whole tree."""
    if any(member.pinned for member in candidate.members):
        return NotDeletable(gettext_noop("It is, or contains, a favourite."))
    # The trash would close an idle session through the bridge, but nobody chose this one by name.
    if tree and tree.is_open:
        return SessionRunning(gettext_noop("It is open in DSH."))
    if any(member.is_damaged for member in candidate.members):
        return NotDeletable(gettext_noop("Its log, or a subagent’s, could not be read in full."))
    # A log that was cut short looks blank or old, and the subagents of a lost session look like orphans.
    if any(member.session_id in lost for member in candidate.members):
        return NotDeletable(HAS_LOST_VERSION)
    if candidate.is_orphan and candidate.session.parent_session in lost:
        return NotDeletable(gettext_noop("Its parent is a lost session. Recover or forget that first."))
    if candidate.session.shares_id or (tree and tree.covered_by):
        return NotDeletable(gettext_noop("Another session has the same id. The doctor shows where."))
    return tree.refusal if tree else None


def all_candidates() -> list[CleanupTree]:
    """Oldest first."""
    trees, ids = defaultdict(list), set()
    for session in map(Member._make, Session.objects.annotate(**_DERIVED).values_list(*Member._fields)):
        trees[session.root_pk].append(session)
        ids.add(session.session_id)
    roots = (member for members in trees.values() for member in members if member.is_primary)
    candidates = (CleanupTree(root, trees[root.pk], root.parent_session in ids) for root in roots)
    return sorted(candidates, key=lambda candidate: (candidate.last_active, candidate.session.pk))


def matching(rules: CleanupRules, candidates: list[CleanupTree]) -> list[CleanupTree]:
    if not rules:
        raise Refusal(gettext_noop("Choose at least one rule, such as an age."))
    if rules.older_than.strip():
        cutoff = timezone.now() - parse_age(rules.older_than)
        candidates = [each for each in candidates if each.last_active < cutoff]
    if rules.larger_than.strip():
        least = parse_size(rules.larger_than)
        candidates = [each for each in candidates if each.size > least]
    if workspace := workspace_named(rules.workspace):
        inside = set(SessionFilter({"workspace": workspace}).sessions().values_list("pk", flat=True))
        candidates = [each for each in candidates if each.session.pk in inside]
    if rules.archived:
        candidates = [each for each in candidates if each.session.archived]
    if rules.blank or rules.empty_forks or rules.orphans:
        candidates = [
            each
            for each in candidates
            if (rules.blank and each.is_blank)
            or (rules.empty_forks and each.is_empty_fork)
            or (rules.orphans and each.is_orphan)
        ]
    return candidates


def _in_doubt(change: Change, candidates: list[CleanupTree]) -> list[CleanupTree]:
    """At least those that `plan_sessions` would refuse or find open. It is too slow to preview thousands."""
    dsh = dsh_state(change.home, fresh=True)
    in_use = dsh.open_ids | read_reminders(change.home).keys()
    is_linked_workspace = cache(_may_be_link)

    def is_doubtful(member: Member) -> bool:
        if member.session_id in in_use or member.shares_id or (dsh.unbridged_pids and not member.format_version):
            return True
        if not (directory := member.directory):
            return False
        is_linked = _may_be_link(directory) or is_linked_workspace(directory.rpartition(os.sep)[0])
        return is_linked or (change.is_alone and may_be_locked(directory))

    return [candidate for candidate in candidates if any(map(is_doubtful, candidate.members))]


def _may_be_link(path: str) -> bool:
    try:
        return is_link(os.lstat(path))
    except OSError:
        return True
