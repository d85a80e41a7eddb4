"""The index is several FTS5 tables, each for a range of session keys.

Deleting only marks words as gone, and it takes a rewrite of the whole table to drop them. In parts, the time of
that follows the size of a part and not of the home.
"""

from collections.abc import Iterable

from sessions_app.screen import shown_hits
from sessions_app.sql import database, execute, execute_many

SESSIONS_PER_PART = 256
# A search asks every part. Past this many, the ranges go round again.
_MOST_PARTS = 32
# One segment for each transaction, merged rarely: this is what makes a first sync quick.
# A leaf of this size just fills four of the file's pages.
_SETTINGS = {"hashsize": 64 * 2**20, "automerge": 16, "crisismerge": 64, "pgsz": 16_280}
# The segments of the last few parts slow no search, so the first sync of a small home spends no time on merging.
_UNMERGED_PARTS = 2
_MERGE_PAGES = 1000


def part_of(pk: int) -> int:
    return pk // SESSIONS_PER_PART % _MOST_PARTS


def part_of_column(column: str) -> str:
    """`part_of` in SQL."""
    return f"{column} / {SESSIONS_PER_PART} % {_MOST_PARTS}"


def for_part(template: str, part: int) -> str:
    """SQL names a part's table `{index}`, the view of its words `{words}` and its number `{part}`."""
    return template.format(index=f"search_index_{part}", words=f"search_words_{part}", part=part)


def _definition(part: int, schema: str) -> list[str]:
    templates = [
        f"CREATE VIRTUAL TABLE {schema}.{{index}} USING fts5(text, content='', tokenize='ascii')",
        f"CREATE VIRTUAL TABLE {schema}.{{words}} USING fts5vocab({{index}}, row)",
        *(f"INSERT INTO {{index}} ({{index}}, rank) VALUES ('{name}', {value})" for name, value in _SETTINGS.items()),
        "INSERT INTO search_parts (part) VALUES ({part})",
    ]
    return [for_part(template, part) for template in templates]


# The first part is always there. The others come with their first session, and stay.
SCHEMA = [
    "CREATE TABLE search_parts (part INTEGER PRIMARY KEY, merge_due BOOL NOT NULL DEFAULT FALSE)",
    *_definition(0, "main"),
]


def existing() -> list[int]:
    return [part for (part,) in execute("SELECT part FROM search_parts")]


def union(template: str, parts: Iterable[int] | None = None) -> str:
    """One query that asks the same of each of these parts, or of all.

    Whatever searches a part calls its rows `hit`, and has `{shown}` among its conditions.
    """
    if "{index}(" in template and "{shown}" not in template:
        raise ValueError("This query would find what is private.")
    template = template.replace("{shown}", shown_hits())
    return " UNION ALL ".join(for_part(template, part) for part in (existing() if parts is None else parts))


def total(template: str, values: Iterable[str] = ()) -> int:
    """The sum of the one figure that each part answers."""
    return int(sum(figure for (figure,) in execute(union(template), list(values))))


def make_room(pks: Iterable[int]) -> None:
    """Create the parts that these sessions lack."""
    for part in set(map(part_of, pks)).difference(existing()):
        for statement in _definition(part, "mirror"):
            execute(statement)


def note_new_session(pk: int) -> None:
    """Each new range has an older part merged, which as one segment is smaller and quicker to ask."""
    make_room([pk])
    older = pk - _UNMERGED_PARTS * SESSIONS_PER_PART
    if older >= 0 and pk % SESSIONS_PER_PART == 0:
        ask_for_merge([part_of(older)])


def ask_for_merge(parts: Iterable[int]) -> None:
    execute_many("UPDATE search_parts SET merge_due = TRUE WHERE part = ?", [[part] for part in set(parts)])


def due_for_merge() -> list[int]:
    return [part for (part,) in execute("SELECT part FROM search_parts WHERE merge_due")]


def merge(part: int) -> None:
    """Rewrite it as one segment without the deleted words, in short transactions."""
    while True:
        before = database().total_changes
        execute(for_part("INSERT INTO {index} ({index}, rank) VALUES ('merge', ?)", part), [-_MERGE_PAGES])
        if database().total_changes - before < 2:
            break
    execute("UPDATE search_parts SET merge_due = FALSE WHERE part = ?", [part])
