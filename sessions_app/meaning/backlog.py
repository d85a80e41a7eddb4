"""What the search index holds and the vectors do not, cut into passages that the model can take in whole.

It is told from the rows alone, so a kill loses nothing.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from sessions_app.dsh.fold.harvest import Kind, Source
from sessions_app.lib.message_ids import index_key, message_key
from sessions_app.models import Embedding, Message, Session

_KINDS = [Kind.PROMPT, Kind.DELEGATION, Kind.REPLY, Kind.COMPACTION]
_MESSAGES_PER_PORTION = 50
# In UTF-8 a Chinese character takes three times the bytes of an English one, and makes about three times the tokens.
_PASSAGE_BYTES = 400
# Of a longer message, such as a pasted log, the beginning and the end say what it is about.
_FIRST_PASSAGES, _LAST_PASSAGES = 12, 4
_FENCED_CODE = re.compile(r"^[ \t]*```.*?(?:^[ \t]*```|\Z)", re.MULTILINE | re.DOTALL)
_SENTENCE = re.compile(
    r"""\S(?:
        [ -~]{0,390}?(?:[.!?](?=\s)|$)  # an English one
        | .{0,130}?(?:[。！？；]|[.!?](?=\s))  # any other
        | .{0,130}(?:[\s，]|$)  # or as much as is sure to fit, up to a pause if there is one
        | .{0,130}
    )""",
    re.MULTILINE | re.VERBOSE,
)


@dataclass(frozen=True)
class Portion:
    """The texts for one `Embedding` row."""

    session_pk: int
    last: int
    texts: dict[int, str]  # by index key


def indexed_sessions() -> QuerySet[Session]:
    """A sync notes an exclusion a moment before the index follows it, and those sessions are left out meanwhile."""
    return Session.objects.filter(indexed_from__gte=F("searchable_from"))


def unfinished_sessions(stamp: str) -> QuerySet[Session]:
    """Newest first."""
    rows = Embedding.objects.filter(session=OuterRef("pk"), stamp=stamp)
    reached = Subquery(rows.filter(last__gt=0).order_by("-last").values("last")[:1])
    sessions = indexed_sessions().annotate(
        embedded_to=Coalesce(reached, "indexed_from"),
        lacks_title=~Q(indexed_title="") & ~Exists(rows.filter(last=0)),
    )
    return sessions.filter(Q(lacks_title=True) | Q(embedded_to__lt=F("message_count"))).order_by("-updated_at")


def next_portions(pk: int, stamp: str) -> list[Portion]:
    """The session's title and its next messages, as far as they are due."""
    facts = unfinished_sessions(stamp).filter(pk=pk)
    portions = []
    for title, count, lacks_title, after in facts.values_list(  # type: ignore[misc]
        "indexed_title", "message_count", "lacks_title", "embedded_to"
    ):
        if lacks_title:
            portions.append(Portion(pk, 0, {index_key(message_key(pk, 0), Source.TITLE): title}))
        if after < count:
            said = Message.objects.of(Session(pk=pk), after + 1, count).filter(kind__in=_KINDS, source__isnull=False)
            messages = list(said.defer("unmasked", "detail")[:_MESSAGES_PER_PORTION])
            last = messages[-1].position if len(messages) == _MESSAGES_PER_PORTION else count
            portions.append(Portion(pk, last, {index_key(m.id, m.source or 0): m.text for m in messages}))
    return portions


class Passage(NamedTuple):
    start: int  # in the message's text
    text: str


def passages_of(text: str) -> list[Passage]:
    """Code is left out if there is any prose: the model makes little of it, and word search finds it."""
    prose = _FENCED_CODE.sub(lambda code: " " * len(code[0]), text)
    passages = list(_packed(prose if prose.strip() else text))
    del passages[_FIRST_PASSAGES:-_LAST_PASSAGES]
    return passages


def _packed(text: str) -> Iterator[Passage]:
    sentences: list[str] = []
    start = size = 0
    for sentence in _SENTENCE.finditer(text):
        length = len(sentence[0].encode())
        if sentences and size + length > _PASSAGE_BYTES:
            yield Passage(start, " ".join(sentences))
            sentences, size = [], 0
        if not sentences:
            start = sentence.start()
        sentences.append(sentence[0].strip())
        size += length
    if sentences:
        yield Passage(start, " ".join(sentences))
