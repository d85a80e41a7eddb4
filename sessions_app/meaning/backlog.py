"""What the search index holds and the vectors do not. It is told from the rows alone, so a kill loses nothing."""

from dataclasses import dataclass

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from sessions_app.dsh.fold.harvest import Kind, Source
from sessions_app.lib.message_ids import index_key, message_key
from sessions_app.models import Embedding, Message, Session

_KINDS = [Kind.PROMPT, Kind.DELEGATION, Kind.REPLY, Kind.COMPACTION]
_MESSAGES_PER_RUN = 50


@dataclass(frozen=True)
class Run:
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


def next_runs(pk: int, stamp: str) -> list[Run]:
    """The session's title and its next messages, as far as they are due."""
    facts = unfinished_sessions(stamp).filter(pk=pk)
    runs = []
    for title, count, lacks_title, after in facts.values_list(  # type: ignore[misc]
        "indexed_title", "message_count", "lacks_title", "embedded_to"
    ):
        if lacks_title:
            runs.append(Run(pk, 0, {index_key(message_key(pk, 0), Source.TITLE): title}))
        if after < count:
            said = Message.objects.of(Session(pk=pk), after + 1, count).filter(kind__in=_KINDS, source__isnull=False)
            messages = list(said.defer("unmasked", "detail")[:_MESSAGES_PER_RUN])
            last = messages[-1].position if len(messages) == _MESSAGES_PER_RUN else count
            runs.append(Run(pk, last, {index_key(m.id, m.source or 0): m.text for m in messages}))
    return runs
