"""Write to the index, and ask it for sessions.

It stores no text of its own; see `message_ids` for its keys, and `parts` for its tables.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from django.db import transaction

from sessions_app.dsh.fold.harvest import Source
from sessions_app.lib.message_ids import KEY_MASK, LAST_POSITION, POSITION_BITS, index_key, message_key, session_of
from sessions_app.models import TextReader
from sessions_app.sql import execute, execute_many

from . import parts
from .tokens import document_form, words_of

Document = tuple[int, bytes]  # an index key, and a text in its `document_form`
_ADD = "INSERT INTO {index} (rowid, text) VALUES (?, ?)"
_REMOVE = "INSERT INTO {index} ({index}, rowid, text) VALUES ('delete', ?, ?)"
_SOURCES = "SELECT id, source FROM sessions_app_message WHERE id > ? AND id <= ? AND source IS NOT NULL"
# Vectors are made later, from what the index holds, and go in the same transaction as their text. See `meaning`.
_DROP_VECTORS = "DELETE FROM sessions_app_embedding WHERE session_id = ? AND last BETWEEN ? AND ?"
_PORTION_BYTES = 8 * 2**20

_SESSIONS = f"""SELECT DISTINCT (rowid & {KEY_MASK}) >> {POSITION_BITS} FROM {{index}}(?1) AS hit
    WHERE rowid BETWEEN ?2 AND ?3 AND {{shown}}"""


class Coverage(NamedTuple):
    """What the index holds of a session: its messages after position `after` (None: no message), and a title."""

    after: int | None = None
    title: str = ""


def add(documents: Iterable[Document]) -> None:
    _write(_ADD, documents)


def _write(statement: str, documents: Iterable[Document]) -> None:
    by_part = defaultdict(list)
    # FTS5 starts a new segment whenever a key is lower than the one before.
    for document in sorted(documents, key=itemgetter(0)):
        by_part[parts.part_of(session_of(document[0]))].append(document)
    for part, own in by_part.items():
        execute_many(parts.for_part(statement, part), own)


@transaction.atomic(savepoint=False)
def set_coverage(wanted: dict[int, Coverage]) -> None:
    """Change what the index holds of each session, by its key."""
    parts.make_room(wanted)
    query = "SELECT indexed_from, indexed_title FROM sessions_app_session WHERE id = ?"
    held = {pk: Coverage(*execute(query, [pk]).fetchone()) for pk in wanted}
    for statement, source, target in ((_REMOVE, held, wanted), (_ADD, wanted, held)):
        for portion in _portions(chain.from_iterable(_surplus(pk, source[pk], target[pk]) for pk in wanted)):
            _write(statement, portion)
    execute_many(_DROP_VECTORS, [(pk, 0, 0) for pk in wanted if wanted[pk].title != held[pk].title])
    execute_many(_DROP_VECTORS, [(pk, 1, LAST_POSITION) for pk in wanted if wanted[pk].after != held[pk].after])
    update = "UPDATE sessions_app_session SET indexed_from = ?, indexed_title = ? WHERE id = ?"
    execute_many(update, [(*coverage, pk) for pk, coverage in wanted.items()])


def remove_after(pk: int, position: int, indexed_from: int | None) -> None:
    """Take out a session's last messages, which are about to be deleted."""
    if indexed_from is not None:
        _write(_REMOVE, _surplus(pk, Coverage(max(position, indexed_from)), Coverage()))
        execute(_DROP_VECTORS, [pk, position + 1, LAST_POSITION])


def _surplus(pk: int, more: Coverage, less: Coverage) -> Iterator[Document]:
    """The documents that `more` covers and `less` does not."""
    if more.title and more.title != less.title:
        yield index_key(message_key(pk, 0), Source.TITLE), document_form(more.title.encode())
    span = [message_key(pk, LAST_POSITION if side.after is None else side.after) for side in (more, less)]
    texts = TextReader()
    for key, source in execute(_SOURCES, span):
        yield index_key(key, source), document_form(texts.whole(key))


def _portions(documents: Iterable[Document]) -> Iterator[list[Document]]:
    portion, size = [], 0
    for document in documents:
        portion.append(document)
        size += len(document[1])
        if size > _PORTION_BYTES:
            yield portion
            portion, size = [], 0
    yield portion


@transaction.atomic
def clear() -> None:
    for part in parts.existing():
        execute(parts.for_part("INSERT INTO {index} ({index}) VALUES ('delete-all')", part))
    # For when the sync has filled them again.
    parts.ask_for_merge(parts.existing())
    execute("DELETE FROM sessions_app_embedding")
    execute("UPDATE sessions_app_session SET indexed_from = NULL, indexed_title = ''")


def drop_deleted_words(pks: Iterable[int]) -> None:
    """Have the end of the sync wipe what was taken out of the index for these sessions."""
    parts.ask_for_merge(map(parts.part_of, pks))


def size_in_bytes() -> int:
    return parts.total("SELECT total(length(block)) FROM {index}_data")


def sessions_naming(text: str, sources: Iterable[Source]) -> set[int]:
    """The keys of those in which these words come in a row. The last may be unfinished."""
    phrase = f'"{" ".join(words_of(text))}"*'
    spans = [(index_key(0, source), index_key(KEY_MASK, source)) for source in sources]
    return {pk for span in spans for (pk,) in execute(parts.union(_SESSIONS), [phrase, *span])}
