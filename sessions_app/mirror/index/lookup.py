"""Ask the index which sessions are worth a closer look."""

from collections.abc import Iterable

from sessions_app.dsh.fold.harvest import Source
from sessions_app.lib.message_ids import KEY_MASK, POSITION_BITS, index_key
from sessions_app.sql import execute

from . import parts
from .tokens import words_of

_SESSIONS = f"""SELECT DISTINCT (rowid & {KEY_MASK}) >> {POSITION_BITS} FROM {{index}}(?1)
    WHERE rowid BETWEEN ?2 AND ?3"""


def sessions_naming(text: str, sources: Iterable[Source]) -> set[int]:
    """The keys of those in which these words come in a row. The last may be unfinished."""
    phrase = f'"{" ".join(words_of(text))}"*'
    spans = [(index_key(0, source), index_key(KEY_MASK, source)) for source in sources]
    return {pk for span in spans for (pk,) in execute(parts.union(_SESSIONS), [phrase, *span])}
