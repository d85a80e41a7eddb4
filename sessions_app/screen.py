"""What viewers, operators and agents may see. It is decided here and nowhere else.

SQLite looks for a name among a connection's temporary views before its tables. So on the screened connection (see
`sight.py`) each table has a view of the same name in front of it, without the private rows. A table's rule follows
from its columns or is named below. A table with no rule is empty.
"""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import PurePath
from typing import Any

from django.apps import apps
from django.db.models import Model

from .dsh.home.layout import Home, escape, slug
from .dsh.home.paths import folder_prefix, is_absolute, path_key
from .homes import all_homes
from .lib.message_ids import KEY_MASK, LAST_POSITION, POSITION_BITS
from .models import Exclusion, Session, Withheld
from .sight import SCREENED_ALIAS, SCREENED_APPS, current_look, seeing_all, sees_all, sees_nothing
from .sql import execute

_WHOLE = Withheld.WHOLE
_MARKS = "SELECT value FROM main.sessions_app_exclusion WHERE private AND kind = '{}'"
_REACHED_IDS = """SELECT session_id FROM main.people_withheld
    WHERE exclusion_id IN (SELECT id FROM main.sessions_app_exclusion WHERE private)"""
# With those of sessions that are gone.
_PRIVATE_IDS = f"{_MARKS.format(Exclusion.SESSION)} UNION ALL {_REACHED_IDS} AND last_turn = {_WHOLE}"
_PRIVATE_HOMES = f"""SELECT id FROM main.people_addedhome WHERE path IN ({_MARKS.format(Exclusion.HOME)})
    UNION ALL SELECT {Home.FIRST} WHERE '{Exclusion.FIRST_HOME}' IN ({_MARKS.format(Exclusion.HOME)})"""
_PRIVATE_ROWS = "mirror.sessions_app_session AS hidden INDEXED BY private_sessions WHERE hidden.private_until > 0"


def _shown_session(pk: str) -> str:
    return f"NOT EXISTS (SELECT 1 FROM {_PRIVATE_ROWS} AND hidden.id = {pk} AND hidden.private_until = {_WHOLE})"


def _shown_message(key: str) -> str:
    return f"""NOT EXISTS (SELECT 1 FROM {_PRIVATE_ROWS} AND hidden.id = ({key} & {KEY_MASK}) >> {POSITION_BITS}
        AND hidden.private_until >= {key} & {LAST_POSITION})"""


def _sessions_in_workspace(condition: str) -> str:
    return f"""EXISTS (SELECT 1 FROM mirror.sessions_app_session AS member
        WHERE member.cwd_key = path_key(own.path) AND member.trashed IN (0, 1) AND member.is_primary IN (0, 1)
            AND {condition})"""


# These hold nothing of any session.
_OPEN_TABLES = {
    "people_flatrate",
    "people_preferences",
    "people_price",
    "sessions_app_mirrorstate",
    "sessions_app_modelfetch",
}
# Which rows are shown, beside what follows from a table's columns. The row is called `own`.
_ROWS = {
    # Most queries pass over many sessions, for which one list is quicker than a look-up each.
    "sessions_app_session": f"own.id NOT IN (SELECT id FROM {_PRIVATE_ROWS} AND private_until = {_WHOLE})",
    "sessions_app_pricedsession": _shown_session("own.id"),
    "sessions_app_dailyusage": _shown_session("own.session_pk"),
    "sessions_app_message": _shown_message("own.id"),
    # A block can hold both a fork's last inherited message and its first own. Texts are found by their messages' keys.
    "sessions_app_textblock": _shown_session(f"own.id >> {POSITION_BITS}"),
    "sessions_app_charge": f"own.spender NOT IN ({_PRIVATE_IDS}) AND NOT (own.removed AND is_private(own.workspace))",
    "people_spending": "NOT is_private(own.workspace)",
    "sessions_app_workspace": f"""NOT is_private(own.path) AND (NOT {_sessions_in_workspace("TRUE")}
        OR {_sessions_in_workspace(_shown_session("member.id"))})""",
    "sessions_app_exclusion": "NOT own.private AND NOT is_private(own.value)",
    "people_withheld": "own.exclusion_id IN (SELECT id FROM temp.sessions_app_exclusion)",
    "people_addedhome": f"own.id NOT IN ({_PRIVATE_HOMES})",
    # These name and count what an admin sees.
    **dict.fromkeys(("people_dailycleanup", "people_dailyrun", "people_share"), "FALSE"),
    # An attachment that no log named may have been a private session's.
    "trash_app_trashentry": """NOT is_private(own.workspace, own.source) AND NOT holds_private(own.members)
        AND NOT encloses_private(own.source)
        AND NOT (own.action = 'leftovers-trashed' AND own.source GLOB '*[/\\]attachments[/\\]*')""",
    "trash_app_auditrow": "NOT holds_private(own.details)",
    "trash_app_logcheck": f"""EXISTS (SELECT 1 FROM mirror.sessions_app_session AS checked
        WHERE checked.directory = own.directory AND {_shown_session("checked.id")})""",
}


def _without_private_items(column: str) -> str:
    return f"(SELECT json_group_array(json(value)) FROM json_each(own.{column}) WHERE NOT holds_private(value))"


def _less_private_subagents(column: str, share: str) -> str:
    return f"""iif(own.child_count AND own.is_primary, own.{column} - (SELECT CAST(total({share}) AS INTEGER)
        FROM {_PRIVATE_ROWS} AND hidden.private_until = {_WHOLE} AND hidden.root_pk = own.id), own.{column})"""


# A fork that was only given a number still bears its source's title.
_BORROWS_TITLE = "own.private_until AND (own.title_origin != 'own' OR own.title GLOB '*[(（][0-9]*[)）]')"
# What is shown in place of a column, in rows that are themselves shown.
_COLUMNS = {
    "sessions_app_session": {
        "title": f"iif({_BORROWS_TITLE}, '', own.title)",
        "unmasked_title": f"iif({_BORROWS_TITLE}, '', own.unmasked_title)",
        "indexed_title": f"iif({_BORROWS_TITLE}, '', own.indexed_title)",
        "parent_session": f"iif(own.private_until AND own.kind = '{Session.FORK}', '', own.parent_session)",
        "child_count": _less_private_subagents("child_count", "1"),
        "size": _less_private_subagents("size", "hidden.own_size"),
    },
    "trash_app_trashentry": {
        # An entry keeps a copy of its session's title, which a fork may have inherited.
        "session_title": f"""iif(own.session_id IN ({_REACHED_IDS}) AND NOT EXISTS (SELECT 1
            FROM temp.sessions_app_session AS shown WHERE shown.session_id = own.session_id
                AND own.session_title IN (shown.title, shown.label)), '', own.session_title)"""
    },
    "sessions_app_mirroredhome": {"warnings": _without_private_items("warnings")},
    "trash_app_trashstate": {name: _without_private_items(name) for name in ("problems", "unaccounted")},
}


def conditions_for(model: type[Model]) -> list[str]:
    """Empty for a table that has no rule."""
    table = model._meta.db_table
    found = [_ROWS[table]] if table in _ROWS else []
    for column in model._meta.concrete_fields:
        if column.related_model is Session:
            found.append(_shown_session(f"own.{column.column}"))
        elif column.name == "session_id" and model is not Session:
            found.append(f"own.session_id NOT IN ({_PRIVATE_IDS})")
        elif column.name == "home_key" and model is not Session:
            found.append(f"own.home_key NOT IN ({_PRIVATE_HOMES})")
    return found or (["TRUE"] if table in _OPEN_TABLES or table in _COLUMNS else [])


def screened_models() -> list[type[Model]]:
    return [model for label in SCREENED_APPS for model in apps.get_app_config(label).get_models()]


@cache
def _views() -> list[str]:
    views = []
    for model in screened_models():
        if (table := model._meta.db_table) not in _OPEN_TABLES:
            schema, stand_ins = "main" if model._meta.app_label == "people" else "mirror", _COLUMNS.get(table, {})
            names = [str(field.column) for field in model._meta.concrete_fields]
            columns = ", ".join(f"{stand_ins.get(name, f'own.[{name}]')} AS [{name}]" for name in names)
            shown = " AND ".join(f"({condition})" for condition in conditions_for(model) or ["FALSE"])
            rows = f"{schema}.{table} AS own WHERE NOT sees_nothing() AND {shown}"
            views.append(f"CREATE TEMP VIEW IF NOT EXISTS {table} AS SELECT {columns} FROM {rows}")
    return views


def put_up(connection: Any, **signal: object) -> None:
    if connection.alias != SCREENED_ALIAS:
        return
    database = connection.connection
    try:
        # SQLite calls a deterministic function without arguments once for each run of a statement.
        database.create_function("sees_nothing", 0, sees_nothing, deterministic=True)
        database.create_function("path_key", 1, path_key, deterministic=True)
        database.create_function("is_private", -1, is_private)
        database.create_function("encloses_private", 1, encloses_private)
        database.create_function("holds_private", 1, lambda text: is_private(json.loads(text)))
        for statement in _views():
            database.execute(statement)
        database.execute("PRAGMA query_only = ON")
    except BaseException:
        connection.close()
        raise


def shown_hits() -> str:
    """The search index can have no view. This is the condition for its rows, which are called `hit`."""
    return "TRUE" if sees_all() else "FALSE" if sees_nothing() else _shown_message("hit.rowid")


def value_for(home: Home) -> str:
    """How a mark names it."""
    return Exclusion.FIRST_HOME if home.key == Home.FIRST else str(home.root)


class _PrivateNames:
    _SEPARATORS = re.compile(r"[/\\]")

    @seeing_all()
    def __init__(self) -> None:
        self._ids = {session_id for (session_id,) in execute(_PRIVATE_IDS)}
        self._file_names = set(map(escape, self._ids))
        folders = [folder for (folder,) in execute(_MARKS.format(Exclusion.WORKSPACE))]
        self._slugs = tuple(slug(folder)[:-1].casefold() for folder in folders)
        keys = {key for (key,) in execute(_PRIVATE_HOMES)}
        folders += [str(folder) for home in all_homes() if home.key in keys for folder in home.folders]
        self._prefixes = tuple(map(folder_prefix, folders))
        self.include = cache(self._include)

    def _include(self, text: str) -> bool:
        if text in self._ids:
            return True
        if not is_absolute(text):
            return False
        return folder_prefix(text).startswith(self._prefixes) or any(map(self._names, self._SEPARATORS.split(text)))

    def lie_in(self, folder: str) -> bool:
        return is_absolute(folder) and any(prefix.startswith(folder_prefix(folder)) for prefix in self._prefixes)

    def _names(self, part: str) -> bool:
        """DSH names folders and cache records for a session or its workspace. The trash puts a word in front."""
        stem = part.removesuffix(".json")
        spellings = (part, stem, stem.partition(".")[0], stem.partition("-")[2])
        return not self._file_names.isdisjoint(spellings) or part.casefold().startswith(self._slugs)


def _texts_in(values: Iterable[object]) -> Iterator[str]:
    for value in values:
        if isinstance(value, dict):
            yield from _texts_in([*value, *value.values()])
        elif isinstance(value, list | tuple | set | frozenset):
            yield from _texts_in(value)
        elif isinstance(value, str | PurePath):
            yield str(value)


def is_private(*values: object) -> bool:
    """For what is no row, such as a file or DSH's own state: whether the asker must not learn of these ids or paths.

    Lists and dictionaries are searched at any depth.
    """
    if sees_all() or sees_nothing():
        return sees_nothing()
    return any(map(_private_names().include, _texts_in(values)))


def encloses_private(folder: str) -> bool:
    """Whether a workspace or a home that the asker must not learn of lies in this folder."""
    return not sees_all() and _private_names().lie_in(folder)


def _private_names() -> _PrivateNames:
    remembered = current_look().remembered
    if "private" not in remembered:
        remembered["private"] = _PrivateNames()
    names: _PrivateNames = remembered["private"]
    return names


def unless_screened(figure: int) -> int | None:
    """For a size or a count that takes in what is private, and cannot be told apart."""
    return figure if sees_all() else None


def shown_ids(session_ids: Iterable[str]) -> list[str]:
    """Of ids that DSH reports, in order. One that no sync has met yet might be private."""
    if sees_all():
        return sorted(session_ids)
    return sorted(name for name in session_ids if Session.objects.filter(session_id=name).exists())
