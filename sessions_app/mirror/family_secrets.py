"""A credential that was recognised once is masked in the whole session, and in its subagents and forks.

A worker masks a stretch with what is known by then. This finds the stored text that shows a value which was
recognised later or in a relative, and has that log read again. A session keeps only values that its own log holds,
so a purge takes them along. Those that it learnt from a relative are `remembered`, and so outlast the relative.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain

from django.db import transaction
from django.db.models import Q, TextField
from django.db.models.functions import Cast

from sessions_app.dsh.fold.reader import current_log
from sessions_app.dsh.fold.tools import FILE_TOOLS, READERS
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.secrets.credentials import edits_in_log
from sessions_app.lib.masking import Secrets, prepared
from sessions_app.models import MaskedValue, Message, Note, Session, Tag, TextReader
from sessions_app.sight import seeing_all

from . import kin
from .cached import apply_projections
from .mask import check_mark, digest_of, secrets_for
from .remembered import follow_note, not_among, recall, remember, remembered
from .rows import Job

Values = dict[str, str]


class Families:
    """The values that are known in each family: a first session, with its subagents and forks at any depth."""

    def __init__(self, pks: list[int]) -> None:
        """`pks` must hold all the kin of each of them."""
        rows = list(kin.rows_of(pks, ["session_id", "parent_session", "secrets"]))
        self._links: dict[str, str] = {}
        for session_id, parent, _ in rows:
            if parent:
                self._links[self.head(session_id)] = self.head(parent)
        self.values: dict[str, Values] = defaultdict(dict)
        for session_id, _, values in rows:
            if values:
                self.add(session_id, json.loads(values) or {})

    def add(self, session_id: str, values: Values) -> None:
        """A value keeps the kind that it was first given."""
        if values:
            known = self.values[self.head(session_id)]
            known |= {value: kind for value, kind in values.items() if value not in known}

    def head(self, session_id: str) -> str:
        """One id that stands for the whole family."""
        while (link := self._links.get(session_id, session_id)) != session_id:
            # Skipping a link on the way keeps a long chain of forks quick.
            self._links[session_id] = self._links.get(link, link)
            session_id = link
        return session_id


@seeing_all()
def secrets_of(session_id: str) -> Secrets:
    """For text about a session that the mirror does not hold masked, such as a note or the raw log."""
    families = Families(kin.of_session(session_id))
    return Secrets(families.values.get(families.head(session_id)))


@seeing_all()
def follow_tags(session_ids: list[str], added: list[str]) -> None:
    """After these sessions' tags have changed. There may be thousands, so only those that need it are looked at."""
    due = remembered(MaskedValue.NOTE).keys() & session_ids
    # Every member of a family that knows a value has a mark.
    marked = dict(Session.with_trashed.exclude(secrets_mark="").values_list("pk", "session_id"))
    if added and (suspects := set(marked.values()).intersection(session_ids)):
        families, text = Families(list(marked)), prepared("\n".join(added))
        holds = cache(lambda head: Secrets(families.values.get(head)).present_in(text))
        due |= {session_id for session_id in suspects if holds(families.head(session_id))}
    for session_id in due:
        follow_note(session_id, secrets_of(session_id))


def spread_secrets(home: Home, read: Callable[[list[Job]], None]) -> None:
    families = Families(pks := kin.of_changed(home))
    _recall_lost_values(families, pks)
    digests = {head: digest_of(values) for head, values in families.values.items()}
    columns = ("id", "session_id", "title", "label", "message_count", "secrets_mark", "secrets_checked")
    due: list[tuple[int, str, int]] = []
    for pk, session_id, title, label, count, mark, checked in kin.rows_of(pks, columns):
        head = families.head(session_id)
        wanted = check_mark(digests[head], title, label) if head in digests else ""
        if mark != wanted or (wanted and checked < count):
            due.append((pk, head, checked if mark == wanted else 0))
    if not due:
        return
    secrets = {head: Secrets(families.values.get(head)) for _, head, _ in due}
    if jobs := [job for pk, head, checked in due if (job := _rereading(home, pk, secrets[head], checked))]:
        read(jobs)
        # A title from DSH's cache has given way to the log's first words.
        apply_projections(home)
    with transaction.atomic():
        for pk, head, _ in due:
            _mark(pk, secrets[head], digests.get(head))
        noted = Session.with_trashed.filter(
            Q(session_id__in=Note.objects.values("session_id")) | Q(session_id__in=Tag.objects.values("session_id"))
        )
        for session_id in noted.values_list("session_id", flat=True):
            if (head := families.head(session_id)) in secrets:
                follow_note(session_id, secrets[head])


def _recall_lost_values(families: Families, pks: list[int]) -> None:
    """Those that no log of the family gives away any longer, from the stored text that shows them."""
    if not (by_session := remembered(MaskedValue.LOG)):
        return
    for pk, session_id, parent in list(kin.rows_of(pks, ["id", "session_id", "parent_session"])):
        # An import may make a fork of a session, whose digests come under the old id.
        rows = by_session.get(session_id, []) + by_session.get(parent, [])
        if lost := not_among(rows, families.values.get(families.head(session_id), {})):
            session = Session.with_trashed.get(pk=pk)
            for text in chain(_shown_texts(session), _edits(session)):
                families.add(session_id, recall(lost, text))


def _shown_texts(session: Session, after: int = 0) -> Iterator[bytes]:
    """Its names, and its messages after that position."""
    yield prepared(f"{session.title}\n{session.label}")
    texts = TextReader()
    rows = Message.objects.of(session, after + 1).values_list("id", "name", Cast("detail", TextField()))
    for key, name, detail in rows.iterator():
        yield prepared(f"{name}\n{detail}\n") + texts.whole(key)


def _edits(session: Session, after: int = 0) -> Iterator[bytes]:
    """A diff shows the lines around an edit, which only the log holds. It is not opened unless it has a new edit."""
    if session.log_path and Message.objects.of(session, after + 1).filter(name__in=FILE_TOOLS - READERS).exists():
        with suppress(OSError):
            yield from edits_in_log(session.log_path)


def _rereading(home: Home, pk: int, secrets: Secrets, checked: int) -> Job | None:
    """The job that will mask what the messages after position `checked` still show."""
    session = Session.with_trashed.get(pk=pk)
    shown: Values = {}
    for text in _shown_texts(session, checked) if secrets.values else ():
        shown |= secrets.present_in(text)
    own = Secrets(session.secrets)
    for text in () if all(map(own.covers, secrets.values)) else _edits(session, checked):
        shown |= {value: kind for value, kind in secrets.present_in(text).items() if not own.covers(value)}
    if not session.directory or not (shown := secrets_for(shown, session.cwd).values):
        return None
    learnt = {value: kind for value, kind in shown.items() if not own.covers(value)}
    remember(session.session_id, learnt, MaskedValue.LOG)
    with suppress(OSError):
        if log := current_log(session.directory):
            trashed_id = session.session_id if session.trashed else ""
            return replace(Job.of(home, pk, log, trashed_id), secrets=own.values | learnt)
    return None


def _mark(pk: int, secrets: Secrets, digest: int | None) -> None:
    """Titles may come from DSH's cache and not from the log, so they are masked here."""
    rows = Session.with_trashed.filter(pk=pk)
    if digest is None:
        rows.update(secrets_mark="", secrets_checked=0)
        return
    title, unmasked, label, cwd, count = rows.values_list("title", "unmasked_title", "label", "cwd", "message_count")[0]
    if any(value in cwd for value in secrets.values):
        secrets = secrets_for(secrets.values, cwd)
    masked, label = (secrets.mask(text, cut_short=True) for text in (title, label))
    unmasked = unmasked or (title if masked != title else "")
    mark = check_mark(digest, masked, label)
    rows.update(title=masked, unmasked_title=unmasked, label=label, secrets_mark=mark, secrets_checked=count)
