"""Where a secret has spread in a session: its logs, its cache record, its note and its tags."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext, gettext_noop

from sessions_app.annotations.marks import MAX_TAG_LENGTH
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.log.generations import generations
from sessions_app.dsh.secrets.logs import Place, redacted_store, search_log
from sessions_app.dsh.secrets.redactor import Redactor
from sessions_app.lib.refusals import Refusal, cannot_read
from sessions_app.models import MirrorState, Note, Session, Tag

from .target import Target


@dataclass
class Spread:
    session: Session
    redactor: Redactor
    places: Counter[Place] = field(default_factory=Counter)
    is_in_logs: bool = False
    is_in_structure: bool = False
    is_partly_unread: bool = False
    refusal: Refusal | None = None

    @property
    def is_found(self) -> bool:
        return bool(self.places or self.is_in_structure)

    @property
    def is_on_disk(self) -> bool:
        return self.is_in_logs or Place.CACHE in self.places

    @property
    def title(self) -> str:
        """A fork has its parent's title, so it says what it is."""
        title, _ = self.redactor.replace(str(self.session), cut_short=True)
        kind = {Session.FORK: gettext("Fork"), Session.SUBAGENT: gettext("Subagent")}.get(self.session.kind)
        return f"{title} ({kind})" if kind else title


def logs_in(directory: str) -> list[Path]:
    """Oldest first. Raises OSError."""
    return [Path(directory, name) for _, name in generations(os.listdir(directory))]


def find_spread(home: Home, session: Session, redactor: Redactor) -> Spread:
    spread = Spread(session, redactor, is_partly_unread=bool(session.problems))
    try:
        logs = logs_in(session.directory) if session.directory else []
        for log in logs:
            _search(spread, log, is_current=log == logs[-1])
    except OSError as error:
        spread.is_partly_unread = True
        spread.refusal = cannot_read(error.filename, error.strerror)
    with suppress(OSError):
        _, count = redacted_store(home.projection_file(session.session_id), redactor, spread.is_in_logs)
        spread.places += Counter({Place.CACHE: count})
    if spread.is_found and redactor.is_in(f"{session.session_id}\n{session.cwd}\n{session.directory}".encode()):
        # The audit line and the trash would have to name it.
        spread.refusal = Refusal(gettext_noop("That text is part of this session’s id or folder, which must stay."))
    return spread


def _search(spread: Spread, log: Path, is_current: bool) -> None:
    found = search_log(log, spread.redactor)
    spread.places += found.places if is_current else Counter({Place.OLDER_LOGS: found.places.total()})
    spread.is_in_structure |= found.is_in_structure
    spread.is_partly_unread |= bool(found.damage)
    if found.places:
        spread.is_in_logs = True
        spread.refusal = spread.refusal or found.damage


def search_annotations(target: Target) -> dict[str, Counter[Place]]:
    """By session id. The session itself may be in the trash, or gone."""
    found: dict[str, Counter[Place]] = defaultdict(Counter)
    for row, _, count in _holding(target):
        found[row.session_id][Place.NOTE if isinstance(row, Note) else Place.TAGS] += count
    return dict(found)


@transaction.atomic
def redact_annotations(target: Target, session_ids: Collection[str]) -> None:
    for row, text, _ in list(_holding(target)):
        if row.session_id not in session_ids:
            continue
        if isinstance(row, Note):
            # The new time keeps a colleague's open form from saving the old text over it.
            Note.objects.filter(pk=row.pk).update(text=text, updated_at=timezone.now())
        else:
            row.delete()
            Tag.objects.get_or_create(session_id=row.session_id, name=text[:MAX_TAG_LENGTH])
        MirrorState.record(scrub_due=True)


def _holding(target: Target) -> Iterator[tuple[Note | Tag, str, int]]:
    """Each row that holds a secret, with its new text and the number of replacements."""
    rows: list[Note | Tag] = [*Note.objects.all(), *Tag.objects.all()]
    for row in rows:
        text, count = target.redactor_for(row.session_id).replace(row.text if isinstance(row, Note) else row.name)
        if count:
            yield row, text, count
