"""Stars, tags and notes. Everyone shares them, and they are kept by session id so that they outlive the mirror."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from django.db import transaction
from django.db.models import Count
from django.utils import timezone
from django.utils.translation import gettext_noop

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.lookup import any_of
from sessions_app.catalog.tags import MAX_TAG_LENGTH, shown_names, stored_names
from sessions_app.lib.masking import Secrets
from sessions_app.lib.refusals import Refusal, TooLarge
from sessions_app.lib.text import fold
from sessions_app.lib.times import iso
from sessions_app.mirror.family_secrets import follow_tags, secrets_of
from sessions_app.mirror.remembered import follow_note, values_in_note
from sessions_app.models import Favourite, Note, Session, Tag

MAX_TAGS_AT_ONCE = 100
_SEPARATORS = re.compile(r"[,;\r\n，；、]")

MAX_NOTE_LENGTH = 20_000


def set_favourite(actor: Actor, sessions: list[Session], pinned: bool) -> None:
    require(actor, Role.OPERATOR)
    with transaction.atomic():
        for session in sessions:
            Favourite.objects.update_or_create(session_id=session.session_id, defaults={"pinned": pinned})
            Session.with_trashed.filter(session_id=session.session_id).update(pinned=pinned)
            session.pinned = pinned


def tag_names(typed: Iterable[str]) -> list[str]:
    """The tags in what people typed, which may be lists with commas."""
    pieces = (piece for text in typed for piece in _SEPARATORS.split(unicodedata.normalize("NFC", text)))
    names: dict[str, str] = {}
    for name in filter(None, (" ".join(piece.strip().lstrip("#").split()) for piece in pieces)):
        if len(name) > MAX_TAG_LENGTH or any(unicodedata.category(char) in ("Cc", "Cs") for char in name):
            raise Refusal(gettext_noop("A tag is up to %(most)s characters of plain text."), most=MAX_TAG_LENGTH)
        names.setdefault(fold(name), name)
    if len(names) > MAX_TAGS_AT_ONCE:
        raise TooLarge(gettext_noop("Give at most %(most)s tags at once."), most=MAX_TAGS_AT_ONCE)
    return list(names.values())


def change_tags(actor: Actor, session_ids: list[str], add: Iterable[str] = (), remove: Iterable[str] = ()) -> None:
    """Letter case and character width do not make a new tag: the spelling already in use is kept."""
    require(actor, Role.OPERATOR)
    added, removed = tag_names(add), tag_names(remove)
    if not added and not removed:
        raise Refusal(gettext_noop("Name at least one tag."))
    masked = stored_names() if removed else {}
    with transaction.atomic():
        spellings = {fold(name): name for name in Tag.objects.values_list("name", flat=True).distinct()}
        added, removed = ([spellings.get(fold(name), name) for name in names] for names in (added, removed))
        removed += [name for shown in removed for name in masked.get(shown, [])]
        Tag.objects.filter(session_id__in=any_of(session_ids), name__in=removed).delete()
        tags = [Tag(session_id=session_id, name=name) for session_id in session_ids for name in added]
        Tag.objects.bulk_create(tags, ignore_conflicts=True)
        follow_tags(session_ids, added)


def tags_of(session_id: str) -> list[str]:
    names = Tag.objects.filter(session_id=session_id).values_list("name", flat=True)
    return sorted({shown for name, shown in shown_names().items() if name in names}) if names else []


def tag_counts() -> dict[str, int]:
    """Each tag, with how many sessions outside the trash carry it."""
    present = Tag.objects.filter(session_id__in=Session.objects.values("session_id"))
    shown, counts = shown_names(), Counter[str]()
    for name, count in present.values_list("name").annotate(Count("pk")):
        if name in shown:
            counts[shown[name]] += count
    return dict(sorted(counts.items()))


class NoteConflict(Refusal):
    """Someone saved the note after the version that was edited."""


def note_text(typed: str) -> str:
    text = typed.replace("\r\n", "\n").replace("\0", "\ufffd").strip()
    if len(text) > MAX_NOTE_LENGTH:
        raise TooLarge(gettext_noop("A note is at most %(most)s characters."), most=MAX_NOTE_LENGTH)
    return text


def note_of(actor: Actor, session_id: str) -> Note | None:
    """Viewers see it masked, like everything else."""
    note = Note.objects.filter(session_id=session_id).first()
    if note and not actor.is_operator:
        note.text = Secrets(values_in_note(session_id) | secrets_of(session_id).values).mask(note.text)
    return note


def note_version(note: Note | None) -> str:
    return iso(note.updated_at) if note else ""


def set_note(actor: Actor, session_id: str, typed: str, based_on: str | None = None) -> None:
    """Empty text removes the note. `based_on` is the version that was edited, so that no colleague's work is lost."""
    require(actor, Role.OPERATOR)
    text = note_text(typed)
    with transaction.atomic():
        notes = Note.objects.filter(session_id=session_id)
        current = notes.first()
        if current and current.text != text and based_on not in (None, note_version(current)):
            message = gettext_noop("%(author)s changed this note meanwhile. Copy your text, reload, and edit it again.")
            raise NoteConflict(message, author=current.author)
        if text:
            fields = {"text": text, "author": actor.name, "updated_at": timezone.now()}
            Note.objects.update_or_create(session_id=session_id, defaults=fields)
        else:
            notes.delete()
        follow_note(session_id, secrets_of(session_id))
