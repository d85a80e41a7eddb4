"""Other data folders that show one of our homes: an added home's own, and those of whoever has added ours.

What people stored with a home comes along once, when it is added. Exclusions and private marks are then one list for
all of them: each sync takes over those that the others have, and lifting one lifts it everywhere.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from platformdirs import user_data_path

from dshadmin.stores.folder import fingerprint, owner_of, real_key, released_owner_of
from dshadmin.stores.sqlite_files import PEOPLE_NAME, WAIT_SECONDS
from sessions_app.cost import history
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.paths import path_key
from sessions_app.homes import all_homes, first_home
from sessions_app.lib.atomic import replace_file
from sessions_app.lib.refusals import Refusal, cannot_read
from sessions_app.mirror.signals import rules_note
from sessions_app.models import Exclusion, Favourite, HiddenPath, Note, Spending, Tag, Withheld
from sessions_app.screen import value_for
from sessions_app.sight import seeing_all

# It holds a file for each data folder that shares a home with this one, since that may lie anywhere.
_SHOWN_BY = "shown-by"
Row = dict[str, Any]
RuleKey = tuple[str, str, bool]


@dataclass(frozen=True)
class DataFolder:
    path: Path
    first: str  # the key of its first home's path
    added: frozenset[str]

    def shares_a_home_with(self, other: "DataFolder") -> bool:
        return bool(self.added & {other.first, *other.added}) or self.first in other.added


@contextmanager
def _database(folder: Path) -> Iterator[sqlite3.Connection]:
    """Another version may have written it, so it is read without the models."""
    path = folder / PEOPLE_NAME
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=WAIT_SECONDS)) as database:
            database.row_factory = sqlite3.Row
            with database:
                yield database
    except sqlite3.Error as error:
        raise cannot_read(path, error) from error


def _rows(database: sqlite3.Connection, table: str) -> list[Row]:
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone():
        return []
    return list(map(dict, database.execute(f"SELECT * FROM {table}")))


@cache
def _key_of(root: str) -> str:
    """Cached, since every sync asks, and a home's disk may have gone away."""
    return real_key(root)


def _others() -> Iterator[DataFolder]:
    """Wherever `locate` may have put one."""
    own, usual = settings.DATA_DIR, user_data_path("dshadmin", appauthor=False)
    places = [*own.glob("homes/*/"), *usual.glob("*/")]
    places += [own.parent.parent, *own.parent.glob("*/")] if own.parent.name == "homes" else []
    for note in own.glob(f"{_SHOWN_BY}/*.json"):
        with suppress(OSError, ValueError, TypeError):
            places.append(Path(json.loads(note.read_bytes())))
    for path in sorted(set(places) - {own}):
        if os.path.isfile(path / PEOPLE_NAME) and (owner := owner_of(path) or released_owner_of(path)):
            added: list[Row] = []
            with suppress(Refusal), _database(path) as database:
                added = _rows(database, "people_addedhome")
            yield DataFolder(path, path_key(owner.root), frozenset(_key_of(row["path"]) for row in added))


def _linked() -> list[DataFolder]:
    """At any remove, or a rule that is lifted here would come back by way of a third."""
    if not (others := list(_others())):
        return []
    first, *added = (_key_of(str(home.root)) for home in all_homes())
    found = [DataFolder(settings.DATA_DIR, first, frozenset(added))]
    for folder in found:
        found += [other for other in others if other not in found and other.shares_a_home_with(folder)]
    return found[1:]


def adopt_data_of(home: Home) -> None:
    """Raises if its data folder cannot be read: what that excludes would be found here."""
    for other in _others():
        if other.first == real_key(home.root):
            _adopt(other, home)


def _adopt(folder: DataFolder, home: Home) -> None:
    """What is here already stays. Accounts, prices and settings are not taken."""
    with _database(folder.path) as database:
        for row in _rows(database, Favourite._meta.db_table):
            Favourite.objects.get_or_create(session_id=row["session_id"], defaults={"pinned": row["pinned"]})
        for row in _rows(database, HiddenPath._meta.db_table):
            HiddenPath.objects.get_or_create(
                session_id=row["session_id"], path=row["path"], defaults={"hidden": row["hidden"]}
            )
        _adopt_tags(_rows(database, Tag._meta.db_table))
        for row in _rows(database, Note._meta.db_table):
            _adopt_note(row)
        for row in _rows(database, Spending._meta.db_table):
            if row.get("home_key", Home.FIRST) == Home.FIRST:
                _adopt_spending(row, home)
        _take_rules(folder, database, [*all_homes(), home])


def _adopt_tags(rows: list[Row]) -> None:
    spellings = {name.casefold(): name for name in Tag.objects.values_list("name", flat=True)}
    tags = [
        Tag(session_id=row["session_id"], name=spellings.setdefault(row["name"].casefold(), row["name"]))
        for row in rows
    ]
    Tag.objects.bulk_create(tags, ignore_conflicts=True)


def _adopt_note(row: Row) -> None:
    written = datetime.fromisoformat(row["updated_at"]).replace(tzinfo=UTC)
    values = {"text": row["text"], "author": row["author"], "updated_at": written}
    note, _ = Note.objects.get_or_create(session_id=row["session_id"], defaults=values)
    if row["text"] not in note.text:
        note.text = f"{note.text}\n\n{row['text']}"
        note.save()


def _adopt_spending(row: Row, home: Home) -> None:
    """Of a session that both have known, the record that has seen more."""
    values = {name: row.get(name) for name in ("workspace", "usage", "inherited_until")}
    known, _ = Spending.objects.get_or_create(session_id=row["session_id"], defaults=values | {"home_key": home.key})
    if history.tokens_in(row["usage"]) > history.tokens_in(known.usage):
        Spending.objects.filter(pk=known.pk).update(**values)


def _rule_key(kind: str, value: str, private: object, first: str) -> RuleKey:
    """The same in every data folder, though each has another home as its `first`."""
    if kind == Exclusion.HOME:
        value = first if value == Exclusion.FIRST_HOME else _key_of(value)
    return kind, path_key(value) if kind == Exclusion.WORKSPACE else value, bool(private)


def _own_key(rule: Exclusion) -> RuleKey:
    return _rule_key(rule.kind, rule.value, rule.private, _key_of(str(first_home().root)))


def _shared_rules(folder: DataFolder, database: sqlite3.Connection) -> dict[int, tuple[RuleKey, str]]:
    """By its key there."""
    return {
        row["id"]: (_rule_key(row["kind"], row["value"], row.get("private"), folder.first), row["value"])
        for row in _rows(database, Exclusion._meta.db_table)
    }


def _take_rules(folder: DataFolder, database: sqlite3.Connection, homes: list[Home]) -> None:
    """With how far each reaches, since the session that a fork has its text from may be gone."""
    if not (theirs := _shared_rules(folder, database)):
        return
    ours = {_own_key(rule): rule.pk for rule in Exclusion.of_both_kinds.all()}
    home_values = {_key_of(str(home.root)): value_for(home) for home in homes}
    for key, spelling in theirs.values():
        if key not in ours:
            kind, name, private = key
            value = home_values.get(name, name) if kind == Exclusion.HOME else spelling
            ours[key] = Exclusion.of_both_kinds.create(kind=kind, value=value, private=private).pk
    known = set(Withheld.objects.values_list("exclusion", "session_id"))
    reaches = [
        Withheld(
            exclusion_id=ours[theirs[row["exclusion_id"]][0]], session_id=row["session_id"], last_turn=row["last_turn"]
        )
        for row in _rows(database, Withheld._meta.db_table)
        if row["exclusion_id"] in theirs
    ]
    Withheld.objects.bulk_create(each for each in reaches if (each.exclusion_id, each.session_id) not in known)


@seeing_all()
def take_over_rules(**signal: object) -> None:
    """Before a sync indexes anything. What a folder said before it became unreadable still holds."""
    with suppress(OSError):
        rules_note(settings.DATA_DIR).unlink()
    for other in _linked():
        with suppress(Refusal), _database(other.path) as database:
            _take_rules(other, database, all_homes())
            if not (note := other.path / _SHOWN_BY / f"{fingerprint(settings.DATA_DIR)}.json").exists():
                replace_file(note, json.dumps(str(settings.DATA_DIR)).encode())


@seeing_all()
def lift_everywhere(instance: Exclusion, **signal: object) -> None:
    """Before a rule is deleted here. If that fails anywhere, it stays."""
    lifted = _own_key(instance)
    for other in _linked():
        with _database(other.path) as database:
            for pk in [pk for pk, (key, _) in _shared_rules(other, database).items() if key == lifted]:
                if _rows(database, Withheld._meta.db_table):
                    database.execute(f"DELETE FROM {Withheld._meta.db_table} WHERE exclusion_id = ?", [pk])
                database.execute(f"DELETE FROM {Exclusion._meta.db_table} WHERE id = ?", [pk])


def announce_rules(**signal: object) -> None:
    """After a rule is added or lifted here. An idle server would otherwise learn of it only at its next rescan."""

    @seeing_all()
    def leave_notes() -> None:
        for other in _linked():
            with suppress(OSError):
                rules_note(other.path).touch()

    transaction.on_commit(leave_notes)
