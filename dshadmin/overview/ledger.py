"""The mirror's figures, read once and arranged by session tree and by day in the machine's zone."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date
from functools import partial

from django.utils import timezone

from sessions_app.catalog.dates import Period
from sessions_app.cost.charges import usage_rows
from sessions_app.dsh.fold.harvest import SLOT_SECONDS
from sessions_app.homes import in_scope
from sessions_app.lib.times import day_in
from sessions_app.lib.tokens import Tokens
from sessions_app.sql import execute

_SESSIONS = """
    SELECT id, root_pk, cwd, cwd_key, CAST(strftime('%s', updated_at) AS INTEGER),
        own_size, log_size, superseded_size, twin_of
    FROM sessions_app_session WHERE NOT trashed"""


@dataclass(slots=True)
class Tree:
    """A primary session with its subagents, which is what a row of the list stands for."""

    pk: int
    cwd: str = ""
    cwd_key: str = ""
    size: int = 0
    tokens: int = 0
    members: list[int] = field(default_factory=list)


class Tally:
    """Tokens, and the trees that they came from."""

    __slots__ = ("compaction", "tokens", "trees")

    def __init__(self) -> None:
        self.tokens = self.compaction = Tokens()
        self.trees: set[int] = set()

    def add(self, tokens: Tokens, is_compaction: bool, tree_pk: int) -> None:
        self.trees.add(tree_pk)
        if is_compaction:
            self.compaction += tokens
        else:
            self.tokens += tokens

    def include(self, other: "Tally") -> None:
        self.tokens += other.tokens
        self.compaction += other.compaction
        self.trees |= other.trees


class ActivityLedger:
    """A tree is active when it spent tokens or its root last changed: the rule of the list's date filter."""

    def __init__(self, period: Period) -> None:
        self.period = period
        self.session_bytes = self.log_bytes = self.superseded_bytes = 0
        self.trees: dict[int, Tree] = {}
        self.total = Tally()
        self.days: defaultdict[date, Tally] = defaultdict(Tally)
        self.models: defaultdict[tuple[str, str], Tally] = defaultdict(Tally)  # by provider and model
        self.workspaces: defaultdict[str, Tally] = defaultdict(Tally)
        self.calendar: defaultdict[date, set[int]] = defaultdict(set)  # of all time, whatever the period
        self._day_of = partial(day_in, timezone.get_default_timezone())
        self._read_usage(self._read_sessions())

    @property
    def active(self) -> list[Tree]:
        return [self.trees[pk] for pk in self.total.trees]

    def _read_sessions(self) -> dict[int, Tree]:
        start, end = self.period.seconds
        tree_of = {}
        rows = execute(f"{_SESSIONS} AND {in_scope()}").fetchall()
        shown = {row[0] for row in rows}
        twins = {row[0] for row in rows if row[-1] in shown}
        for pk, root, cwd, cwd_key, updated, size, log_size, superseded, _ in rows:
            self.session_bytes += size
            self.log_bytes += log_size
            self.superseded_bytes += superseded
            # It takes space of its own, and is no further session.
            if pk in twins or root in twins:
                continue
            tree = tree_of[pk] = self.trees.get(root) or self.trees.setdefault(root, Tree(root))
            tree.members.append(pk)
            tree.size += size
            if pk == root:
                tree.cwd, tree.cwd_key = cwd, cwd_key
                day = self._day_of(updated - updated % SLOT_SECONDS)
                self.calendar[day].add(pk)
                if start <= updated <= end:
                    for tally in (self.total, self.days[day], self.workspaces[cwd_key]):
                        tally.trees.add(pk)
        return tree_of

    def _read_usage(self, tree_of: dict[int, Tree]) -> None:
        start, end = self.period.seconds
        # The other three tallies follow from these, which are few.
        parts: defaultdict[tuple[str, str, str], Tally] = defaultdict(Tally)
        for pk, slot, provider, model, is_compaction, *figures in usage_rows(self.period):
            if not (tree := tree_of.get(pk)):
                continue
            day = self._day_of(slot)
            self.calendar[day].add(tree.pk)
            if start <= slot <= end:
                tokens = Tokens(*figures)
                tree.tokens += 0 if is_compaction else sum(figures)
                self.days[day].add(tokens, is_compaction, tree.pk)
                parts[tree.cwd_key, provider, model].add(tokens, is_compaction, tree.pk)
        for (cwd_key, provider, model), part in parts.items():
            for tally in (self.total, self.models[provider, model], self.workspaces[cwd_key]):
                tally.include(part)
