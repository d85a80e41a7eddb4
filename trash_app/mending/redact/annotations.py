"""Notes and tags. They have no trash, so Undo does not bring a secret back into them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from django.db import transaction
from django.utils import timezone

from sessions_app.annotations.tags import MAX_TAG_LENGTH
from sessions_app.dsh.secrets.logs import Place
from sessions_app.models import MirrorState, Note, Tag

from .wanted import Target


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
