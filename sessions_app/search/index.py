"""The FTS5 table. It stores no text of its own; see `message_ids` for its keys."""

from collections.abc import Iterable, Iterator
from operator import itemgetter

from django.db import transaction

from sessions_app.dsh.records import Source
from sessions_app.message_ids import LAST_POSITION, index_key, message_key
from sessions_app.sql import database, execute, execute_many

from .tokens import index_text

Document = tuple[int, str]
_PORTION_CHARACTERS = 8 * 2**20
_MERGE_PAGES = 2000


def add(documents: Iterable[Document]) -> None:
    # FTS5 starts a new segment whenever a key is lower than the one before.
    execute_many("INSERT INTO search_index (rowid, text) VALUES (?, ?)", sorted(documents, key=itemgetter(0)))


def _remove(documents: Iterable[Document]) -> None:
    statement = "INSERT INTO search_index (search_index, rowid, text) VALUES ('delete', ?, ?)"
    execute_many(statement, sorted(documents, key=itemgetter(0)))


@transaction.atomic(savepoint=False)
def set_coverage(pk: int, first: int | None, title: str) -> None:
    """Make the index hold a session's messages after position `first` (None: no message), and `title`."""
    state = "SELECT indexed_from, indexed_title FROM sessions_app_session WHERE id = ?"
    old_first, old_title = execute(state, [pk]).fetchone()
    old, new = (LAST_POSITION if position is None else position for position in (old_first, first))
    for portion in _documents(pk, min(old, new), max(old, new)):
        (add if new < old else _remove)(portion)
    _replace_titles([(pk, old_title, title)])
    execute("UPDATE sessions_app_session SET indexed_from = ? WHERE id = ?", [first, pk])


@transaction.atomic
def set_titles(changes: list[tuple[int, str, str]]) -> None:
    """Each change is a session's key, the title that the index holds and the one that it should."""
    _replace_titles(changes)


def _replace_titles(changes: list[tuple[int, str, str]]) -> None:
    changes = [(pk, old, new) for pk, old, new in changes if old != new]
    execute_many("UPDATE sessions_app_session SET indexed_title = ? WHERE id = ?", [(t, pk) for pk, _, t in changes])
    _remove((index_key(message_key(pk, 0), Source.TITLE), index_text(old)) for pk, old, _ in changes if old)
    add((index_key(message_key(pk, 0), Source.TITLE), index_text(new)) for pk, _, new in changes if new)


def _documents(pk: int, after: int, last: int) -> Iterator[list[Document]]:
    rows = execute(
        "SELECT id, source, text FROM sessions_app_message WHERE id > ? AND id <= ? AND source IS NOT NULL",
        [message_key(pk, after), message_key(pk, last)],
    )
    portion, size = [], 0
    for key, source, text in rows:
        portion.append((index_key(key, source), index_text(text)))
        size += len(text)
        if size > _PORTION_CHARACTERS:
            yield portion
            portion, size = [], 0
    yield portion


@transaction.atomic
def clear() -> None:
    execute("INSERT INTO search_index (search_index) VALUES ('delete-all')")
    execute("UPDATE sessions_app_session SET indexed_from = NULL, indexed_title = ''")


def drop_deleted_words() -> None:
    """Deleting only marks words as gone. Merging every segment, in short transactions, really drops them."""
    while True:
        before = database().total_changes
        execute("INSERT INTO search_index (search_index, rank) VALUES ('merge', ?)", [-_MERGE_PAGES])
        if database().total_changes - before < 2:
            return
