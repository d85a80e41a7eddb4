"""Which sessions a share holds. A tree goes whole or not at all, since a parent's log quotes its subagents."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from django.utils.translation import gettext_noop

from sessions_app.dsh.home.layout import escape, slug
from sessions_app.dsh.home.paths import is_within, path_key
from sessions_app.lib.refusals import Refusal
from sessions_app.models import Preferences, Session, Withheld


class SharedSession(NamedTuple):
    """The columns that a share looks at. Every sync loads them, and models would take many times as long."""

    pk: int
    root_pk: int
    session_id: str
    parent_session: str
    log_path: str
    stamp: str
    cwd: str
    cwd_key: str
    title: str
    log_size: int
    inherited_count: int
    private_until: int
    searchable_from: int | None
    turn_open: bool
    workspace_id: str
    archived: bool

    @property
    def place(self) -> str:
        """Not where it lies in the home, which may be under the name of another workspace."""
        return f"{slug(self.cwd)}/{escape(self.session_id)}"


@dataclass
class SharedTree:
    root: SharedSession
    members: list[SharedSession]  # those that have a log
    refusal: Refusal | None  # why it stays out


def trees_for(folders: list[str] | None) -> Iterator[SharedTree]:
    """Of the home in scope, oldest first: those that started in one of the folders, or with None in any."""
    rows = list(map(SharedSession._make, Session.objects.order_by("updated_at").values_list(*SharedSession._fields)))
    keys, is_in_doubt = set(map(path_key, folders or ())), bool(Preferences.load().lost_tables)
    trees, cwds = defaultdict(list), {row.session_id: row.cwd for row in rows}
    for row in rows:
        trees[row.root_pk].append(row)

    @cache
    def is_inside(cwd: str) -> bool:
        return folders is None or any(is_within(cwd, folder) for folder in folders)

    def reason(members: list[SharedSession]) -> str:
        if is_in_doubt:
            return gettext_noop("The database was damaged, so it is not known what is private.")
        if any(member.private_until == Withheld.WHOLE for member in members):
            return gettext_noop("It is private, or has a private subagent.")
        if any(member.searchable_from is None for member in members):
            return gettext_noop("It is excluded from search, or has an excluded subagent.")
        if any(member.private_until or member.searchable_from for member in members):
            return gettext_noop("Its log starts with a copy of a private or excluded session.")
        sources = [cwds.get(member.parent_session, member.cwd) for member in members if member.inherited_count]
        if not all(map(is_inside, [*sources, *(member.cwd for member in members)])):
            return gettext_noop("Part of it is from a workspace that is not shared.")
        return ""

    for root in rows:
        if root.pk == root.root_pk and root.log_path and (folders is None or root.cwd_key in keys):
            members, why = trees[root.pk], reason(trees[root.pk])
            yield SharedTree(root, [member for member in members if member.log_path], Refusal(why) if why else None)
