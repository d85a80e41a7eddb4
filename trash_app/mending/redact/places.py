"""Where a secret has spread in each session, and where it stays after a redaction."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext, gettext_noop

from sessions_app.catalog.copies import DUPLICATE, FOLDER, OLDER_LOG, RECORD, copies_of
from sessions_app.catalog.tags import MAX_TAG_LENGTH
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.lock import LOCK_NAME
from sessions_app.dsh.log.frames import is_compressed
from sessions_app.dsh.log.generations import LOG_NAME, generations
from sessions_app.dsh.secrets.logs import SecretPlace, file_holds, redacted_store, search_log
from sessions_app.dsh.secrets.redactor import Redactor
from sessions_app.lib.masking import Secrets
from sessions_app.lib.refusals import Refusal, cannot_read
from sessions_app.mirror.remembered import follow_note
from sessions_app.models import MirrorState, Note, Session, Tag
from trash_app.models import TrashEntry
from trash_app.trash.copies import KEPT, LOST
from trash_app.trash.recordings import RECORDING

from .target import Target

RemnantKind = Literal[
    "session", "unread", "recording", "trash", "upload", "file", "home", "read-only-home", "unread-home"
]
# The copies that the redaction itself takes care of.
_REWRITTEN = (FOLDER, DUPLICATE, OLDER_LOG, RECORD, RECORDING, KEPT, LOST)


@dataclass
class Spread:
    session: Session
    redactor: Redactor
    places: Counter[SecretPlace] = field(default_factory=Counter)
    unsigned: int = 0  # how many replies lose their signatures
    is_in_logs: bool = False
    is_in_structure: bool = False
    is_partly_unread: bool = False
    refusal: Refusal | None = None

    @property
    def is_found(self) -> bool:
        return bool(self.places or self.is_in_structure)

    @property
    def is_on_disk(self) -> bool:
        return self.is_in_logs or SecretPlace.CACHE in self.places

    @property
    def title(self) -> str:
        """A fork has its parent's title, so it says what it is."""
        title, _ = self.redactor.replace(str(self.session), cut_short=True)
        kind = {Session.FORK: gettext("Fork"), Session.SUBAGENT: gettext("Subagent")}.get(self.session.kind)
        return f"{title} ({kind})" if kind else title


def logs_in(directory: str) -> list[Path]:
    """Oldest first. Raises OSError."""
    return [Path(directory, name) for _, name in generations(os.listdir(directory))]


def find_spread(home: Home, session: Session, annotations: Sequence[Note | Tag] | None, target: Target) -> Spread:
    redactor = target.redactor_for(session.session_id)
    spread = Spread(session, redactor, is_partly_unread=bool(session.problems))
    for row in annotations or ():
        spread.places += Counter(
            {SecretPlace.NOTE if isinstance(row, Note) else SecretPlace.TAGS: _redacted(row, redactor)[1]}
        )
    try:
        logs = logs_in(session.directory) if session.directory else []
        for log in logs:
            _search(spread, log, is_current=log == logs[-1])
    except OSError as error:
        spread.is_partly_unread = True
        spread.refusal = cannot_read(error.filename, error.strerror)
    with suppress(OSError):
        _, count = redacted_store(home.projection_file(session.session_id), redactor, spread.is_in_logs)
        spread.places += Counter({SecretPlace.CACHE: count})
    if spread.is_found and redactor.is_in(f"{session.session_id}\n{session.cwd}\n{session.directory}".encode()):
        # The audit line and the trash would have to name it.
        spread.refusal = Refusal(gettext_noop("That text is part of this session’s id or folder, which must stay."))
    return spread


def _search(spread: Spread, log: Path, is_current: bool) -> None:
    found = search_log(log, spread.redactor)
    spread.places += found.places if is_current else Counter({SecretPlace.OLDER_LOGS: found.places.total()})
    spread.unsigned += found.unsigned if is_current else 0
    spread.is_in_structure |= found.is_in_structure
    spread.is_partly_unread |= bool(found.damage)
    if found.places:
        spread.is_in_logs = True
        spread.refusal = spread.refusal or found.damage


def annotations_by_session() -> dict[str, list[Note | Tag]]:
    """Notes and tags have no trash, so Undo does not bring a secret back into them."""
    rows: dict[str, list[Note | Tag]] = defaultdict(list)
    every: list[Note | Tag] = [*Note.objects.all(), *Tag.objects.all()]
    for row in every:
        rows[row.session_id].append(row)
    return dict(rows)


@transaction.atomic
def redact_annotations(target: Target, session_ids: Collection[str]) -> None:
    rows = [row for name, own in annotations_by_session().items() if name in session_ids for row in own]
    for row in rows:
        text, count = _redacted(row, target.redactor_for(row.session_id))
        if not count:
            continue
        if isinstance(row, Note):
            # The new time keeps a colleague's open form from saving the old text over it.
            Note.objects.filter(pk=row.pk).update(text=text, updated_at=timezone.now())
        else:
            row.delete()
            Tag.objects.get_or_create(session_id=row.session_id, name=text[:MAX_TAG_LENGTH])
        follow_note(row.session_id, Secrets())
        MirrorState.record(scrub_due=True)


def _redacted(row: Note | Tag, redactor: Redactor) -> tuple[str, int]:
    return redactor.replace(row.text if isinstance(row, Note) else row.name)


@dataclass(frozen=True)
class Remnant:
    kind: RemnantKind
    name: str  # a title, a path, or the name of a home
    id: str = ""  # of the session, the trash entry or the home
    is_purgeable: bool = False  # it is in the trash, and belongs to a session that was chosen

    @property
    def sentence(self) -> str:
        sentences = {
            "session": gettext("A session that you did not choose holds it too: %(name)s"),
            "unread": gettext("Part of this log cannot be read, so it was not searched: %(name)s"),
            "recording": gettext("The recording of a session that you did not choose holds it: %(name)s"),
            "trash": gettext("The trash holds it: %(name)s"),
            "upload": gettext("An uploaded file holds it: %(name)s"),
            "file": gettext("This file holds it: %(name)s"),
            "home": gettext(
                "The home %(name)s holds it too. Remove it there as well: choose that home on this page, or add --home."
            ),
            "read-only-home": gettext(
                "The home %(name)s holds it too, and is read-only here. Have it removed where that home is written."
            ),
            "unread-home": gettext("The home %(name)s cannot be read now, so it was not searched. Search it later."),
        }
        return sentences[self.kind] % {"name": self.name}


def find_remnants(home: Home, target: Target) -> Iterator[Remnant]:
    """In the copies of sessions that are not rewritten, in the rest of the trash, and in files that are not ours."""

    def remnant(kind: RemnantKind, name: object, entry_id: str = "", is_purgeable: bool = False) -> Remnant:
        return Remnant(kind, target.any_value.replace(str(name), cut_short=True)[0], entry_id, is_purgeable)

    session_ids = Session.with_trashed.values_list("session_id", flat=True)
    copies = [copy for copy in copies_of(home, session_ids) if copy.place not in _REWRITTEN]
    by_entry = {copy.entry_id: copy for copy in copies if copy.entry_id}
    chosen = {copy.entry_id for copy in copies if copy.is_erasable and target.covers(copy.session_id)}
    for entry in TrashEntry.objects.defer("tree").order_by("-trashed_at"):
        copy = by_entry.get(entry.pk)
        redactor = target.redactor_for(copy.session_id if copy else entry.session_id)
        if any(holding(map(Path, entry.destinations), redactor)):
            name = f"{entry} ({copy.place.label if copy else entry.kind_label})"
            yield remnant("trash", name, entry.pk, entry.pk in chosen or target.covers(entry.session_id))
    yield from (remnant("upload", path) for path in holding([home.attachments / "files"], target.any_value))
    elsewhere = {Path(copy.path): target.redactor_for(copy.session_id) for copy in copies if not copy.entry_id}
    searched = dict.fromkeys(_other_files(home), target.any_value) | elsewhere
    for top, redactor in (dict.fromkeys(shared_stores(home), target.family_values) | searched).items():
        yield from (remnant("file", path) for path in holding([top], redactor))


def shared_stores(home: Home) -> list[Path]:
    """DSH's JSON files that belong to no one session: the old shared cache, reminders and ratings."""
    storages = home.shared_projection_file.parent
    return [home.shared_projection_file, storages / "schedule.json", storages / "message_feedback.json"]


def _other_files(home: Home) -> list[Path]:
    # Databases that were set aside after damage. Those in use are named otherwise.
    databases = sorted(settings.DATA_DIR.glob("*-*.sqlite3*"))
    beside_logs = sorted(path for path in home.sessions.glob("*/*/*") if not _is_dshs_own(path))
    own = [home.workspace_file, home.monitor_file, home.audit_file, home.root / "logs", home.archaeologist_folder]
    return [*own, *databases, *beside_logs]


def _is_dshs_own(path: Path) -> bool:
    return path.name == LOCK_NAME or bool(LOG_NAME.fullmatch(path.name))


def holding(paths: Iterable[Path], redactor: Redactor) -> Iterator[Path]:
    for top in paths:
        for path in sorted(top.rglob("*")) if top.is_dir() and not top.is_symlink() else [top]:
            with suppress(OSError):
                if path.is_file() and not path.is_symlink() and _holds(path, redactor):
                    yield path


def _holds(path: Path, redactor: Redactor) -> bool:
    """A log may bear a longer name: a copy of one, or one that was trashed by itself."""
    is_log = LOG_NAME.match(path.name) or is_compressed(path)
    return bool(search_log(path, redactor).places) if is_log else file_holds(path, redactor)
