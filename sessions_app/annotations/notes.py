"""One shared note for each session, kept by session id so that it outlives the mirror."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext_noop

from sessions_app.access import Actor, Role, require
from sessions_app.lib.refusals import Refusal, TooLarge
from sessions_app.lib.times import iso
from sessions_app.mirror.family_secrets import secrets_of
from sessions_app.models import Note

MAX_NOTE_LENGTH = 20_000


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
        note.text = secrets_of(session_id).mask(note.text)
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
