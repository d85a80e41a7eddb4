"""Follow each exclusion and private mark to every session that holds its text. They stay so when the source is gone."""

import hashlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Protocol

from django.db import transaction

from sessions_app.dsh.fold.reader import LogFile
from sessions_app.dsh.home.layout import Home, slug
from sessions_app.dsh.home.paths import is_within
from sessions_app.dsh.home.plugins import folders_of, read_excluded
from sessions_app.homes import all_homes
from sessions_app.lib.message_ids import LAST_POSITION, message_key
from sessions_app.models import Exclusion, Message, Preferences, Session, Withheld
from sessions_app.screen import value_for
from sessions_app.sql import execute

WHOLE = Withheld.WHOLE
# An exclusion's key, and the last turn that it covers in some session.
Reach = tuple[int, int]


class ExcludableSession(Protocol):
    """What is needed of a session's row."""

    @property
    def id(self) -> int: ...
    @property
    def session_id(self) -> str: ...
    @property
    def parent_session(self) -> str: ...
    @property
    def home_key(self) -> int: ...
    @property
    def kind(self) -> str: ...
    @property
    def cwd(self) -> str: ...
    @property
    def inherited_count(self) -> int: ...
    @property
    def first_message_time(self) -> int: ...


class Exclusions:
    """The exclusions as they are stored now, with how far each is known to reach."""

    def __init__(self) -> None:
        self.index_enabled = Preferences.load().index_enabled
        self._rules = list(Exclusion.of_both_kinds.all())
        self._private = {rule.pk for rule in self._rules if rule.private}
        homes = {rule.value: rule.pk for rule in self._rules if rule.kind == Exclusion.HOME}
        self._home_rules = {home.key: homes[name] for home in all_homes() if (name := value_for(home)) in homes}
        self._rules_over = cache(self._folder_rules)
        # By session id, then by the exclusion's key: the last turn that it covers.
        self._held: defaultdict[str, dict[int, int]] = defaultdict(dict)
        for session_id, rule_pk, turn in Withheld.objects.values_list("session_id", "exclusion", "last_turn"):
            self._held[session_id][rule_pk] = turn
        for rule in self._rules:
            if rule.kind == Exclusion.SESSION:
                self._held[rule.value][rule.pk] = WHOLE

    def _folder_rules(self, cwd: str) -> list[int]:
        return [rule.pk for rule in self._rules if rule.kind == Exclusion.WORKSPACE and is_within(cwd, rule.value)]

    def allow(self, cwd: str, session_ids: Iterable[str]) -> bool:
        """Whether a log can be indexed as it is read, before its relatives are known."""
        rules = {*self._rules_over(cwd), *(rule_pk for name in session_ids for rule_pk in self._held.get(name, ()))}
        return self.index_enabled and rules <= self._private

    def may_be_private(self, home_key: int, cwd: str, session_id: str, parent_session: str) -> bool:
        """Whether a log must be hidden as it is read. One with a parent or with no folder waits for `follow`."""
        if not self._private or parent_session or not cwd:
            return bool(self._private)
        return not self._private.isdisjoint([*self._rules_at(home_key, cwd), *self._held.get(session_id, ())])

    def _rules_at(self, home_key: int, cwd: str) -> list[int]:
        return self._rules_over(cwd) + ([self._home_rules[home_key]] if home_key in self._home_rules else [])

    def mark(self) -> str:
        """Differs whenever the same sessions could be covered differently."""
        rules = sorted((rule.pk, rule.kind, rule.value, rule.private) for rule in self._rules)
        held = sorted((name, *reach) for name, reaches in self._held.items() for reach in reaches.items())
        return hashlib.sha256(ascii([self.index_enabled, rules, held]).encode()).hexdigest()

    def remember(self, folders: Mapping[str, str]) -> None:
        """Keep sessions, given by id with the folder that they are leaving, under that folder's exclusions."""
        _store({(name, rule_pk): WHOLE for name, cwd in folders.items() for rule_pk in self._rules_over(cwd)})

    def follow(self, rows: Sequence[ExcludableSession]) -> None:
        """Extend each exclusion to the subagents and forks among `rows`, and store what is new."""
        present = {row.session_id for row in rows}
        learnt = dict.fromkeys(self._by_place_alone(), WHOLE)
        for session_id, rule_pk in learnt:
            self._held[session_id][rule_pk] = WHOLE
        is_growing = bool(self._rules)
        # A wrong clock can put a fork before its source, so one pass is not always enough.
        while is_growing:
            is_growing = False
            holders = defaultdict(list)
            for row in rows:
                if self._held.get(row.session_id):
                    holders[row.first_message_time].append(row)
            for row in rows:
                reaches = [(rule_pk, WHOLE) for rule_pk in self._rules_at(row.home_key, row.cwd)]
                reaches += self._from_parent(row)
                if row.inherited_count and row.parent_session not in present:
                    reaches += self._from_copies(row, holders[row.first_message_time])
                for rule_pk, turn in reaches:
                    if turn > self._held[row.session_id].get(rule_pk, -1):
                        self._held[row.session_id][rule_pk] = learnt[row.session_id, rule_pk] = turn
                        is_growing = True
        _store(learnt)

    def _by_place_alone(self) -> Iterator[tuple[str, int]]:
        """A log that has lost its header names no folder. DSH's name for where it lies fits several, so all count."""
        prefixes = {r.pk: slug(r.value)[:-1].casefold() for r in self._rules if r.kind == Exclusion.WORKSPACE}
        homeless = Session.objects.filter(cwd_key="").values_list("session_id", "directory") if prefixes else ()
        for session_id, directory in homeless:
            place = Path(directory or "").parent.name.casefold()
            for rule_pk, prefix in prefixes.items():
                if place.startswith(prefix) and rule_pk not in self._held[session_id]:
                    yield session_id, rule_pk

    def _from_parent(self, row: ExcludableSession) -> Iterator[Reach]:
        for rule_pk, turn in self._held.get(row.parent_session, {}).items():
            if turn == WHOLE and row.kind == Session.SUBAGENT:
                yield rule_pk, WHOLE
            elif row.inherited_count:
                yield rule_pk, min(turn, _turn_at(row, row.inherited_count))

    def _from_copies(self, row: ExcludableSession, holders: list[ExcludableSession]) -> Iterator[Reach]:
        """With its parent gone, only its text can show whom a fork descends from."""
        for holder in holders:
            for rule_pk, turn in self._held[holder.session_id].items():
                # What an excluded fork inherited is not its own, and its exclusion does not reach its siblings.
                first_covered = holder.inherited_count + 1 if turn == WHOLE else 1
                is_new = rule_pk not in self._held[row.session_id] and first_covered <= row.inherited_count
                if is_new and _is_same(row, holder, first_covered):
                    yield rule_pk, min(turn, _turn_at(row, _shared_length(row, holder)))

    def searchable_from(self, row: ExcludableSession) -> int | None:
        """How many of its first messages are withheld, or None if the session itself is excluded."""
        return None if (reach := self._reach(row, private=False)) == WHOLE else reach

    def private_until(self, row: ExcludableSession) -> int:
        return self._reach(row, private=True)

    def _reach(self, row: ExcludableSession, private: bool) -> int:
        """The position of the last message that is covered, or `WHOLE`."""
        held = self._held.get(row.session_id, {})
        if not (turns := [turn for rule_pk, turn in held.items() if (rule_pk in self._private) == private]):
            return 0
        if (turn := max(turns)) == WHOLE:
            return WHOLE
        query = "SELECT id FROM sessions_app_message WHERE id BETWEEN ? AND ? AND turn <= ? ORDER BY id DESC LIMIT 1"
        last = execute(query, [message_key(row.id, 1), message_key(row.id, row.inherited_count), turn]).fetchone()
        return last[0] & LAST_POSITION if last else 0


def _store(last_turns: dict[tuple[str, int], int]) -> None:
    Withheld.objects.bulk_create(
        [Withheld(session_id=name, exclusion_id=pk, last_turn=turn) for (name, pk), turn in last_turns.items()],
        update_conflicts=True,
        unique_fields=["exclusion", "session_id"],
        update_fields=["last_turn"],
    )


def _turn_at(row: ExcludableSession, position: int) -> int:
    # Every sync asks this and `searchable_from` for each affected fork, so both go round the ORM.
    found = execute("SELECT turn FROM sessions_app_message WHERE id = ?", [message_key(row.id, position)]).fetchone()
    return found[0] if found else 0


def _is_same(row: ExcludableSession, other: ExcludableSession, position: int) -> bool:
    pair = Message.objects.filter(pk__in=[message_key(row.id, position), message_key(other.id, position)])
    marks = [(message.time, message.unmasked or message.text) for message in pair]
    return len(marks) == 2 and marks[0] == marks[1]


def _shared_length(row: ExcludableSession, other: ExcludableSession) -> int:
    positions = range(1, row.inherited_count + 1)
    return bisect_left(positions, True, key=lambda position: not _is_same(row, other, position))


def adopt_exclusions(home: Home, logs: list[LogFile]) -> None:
    """Take over another tool's, before anything is indexed. Each is taken once, so an admin can lift it."""
    excluded = read_excluded(home)
    offered = [[Exclusion.SESSION, name] for name in excluded.session_ids]
    offered += [[Exclusion.WORKSPACE, name] for name in excluded.workspaces]
    adopted = Preferences.load().adopted_exclusions if offered else []
    for kind, name in (offer for offer in offered if offer not in adopted):
        # A workspace with no session yet is tried again at the next sync.
        if values := folders_of(name, logs) if kind == Exclusion.WORKSPACE else {name}:
            with transaction.atomic():
                for value in values:
                    Exclusion.objects.get_or_create(kind=kind, value=value)
                adopted.append([kind, name])
                Preferences.record(adopted_exclusions=adopted)
