"""Values that stay masked when the log that gave them away is gone.

A fork may hold a password that only its source calls one, and the audit file a path with that password in it. Nothing
in their own text says so. The people's database therefore keeps a digest, which finds the value again in that text.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from hashlib import blake2b

from sessions_app.lib.masking import Secrets, prepared
from sessions_app.models import MaskedValue, MirrorState, Note, Session, Tag
from sessions_app.sight import seeing_all


def remember(session_id: str, values: Mapping[str, str], holder: str) -> None:
    """`values` holds the kind of each, and `holder` says which text shows them."""
    rows = [
        MaskedValue(
            session_id=session_id,
            holder=holder,
            kind=kind,
            first_byte=value.encode()[0],
            length=len(value.encode()),
            digest=_digest(session_id, value.encode()),
        )
        for value, kind in values.items()
    ]
    MaskedValue.objects.bulk_create(rows, ignore_conflicts=True)


def look_again(session_ids: Iterable[str]) -> None:
    """Have the next sync look for what was remembered from outside it."""
    for session_id in session_ids:
        Session.with_trashed.filter(session_id=session_id).update(secrets_mark="", secrets_checked=0)


def remembered(holder: str) -> dict[str, list[MaskedValue]]:
    """By session id. Few sessions have any."""
    rows = defaultdict(list)
    for row in MaskedValue.objects.filter(holder=holder).order_by("pk"):
        rows[row.session_id].append(row)
    return dict(rows)


def recall(rows: Iterable[MaskedValue], text: bytes) -> dict[str, str]:
    """The kind of each of those values that the text holds."""
    found = {}
    for row in rows:
        start = -1
        while (start := text.find(row.first_byte, start + 1)) >= 0:
            if _digest(row.session_id, value := text[start : start + row.length]) == row.digest:
                found[value.decode(errors="replace")] = row.kind
                break
    return found


def not_among(rows: Iterable[MaskedValue], values: Collection[str]) -> list[MaskedValue]:
    return [row for row in rows if not any(_digest(row.session_id, value.encode()) == row.digest for value in values)]


def values_in_note(session_id: str) -> dict[str, str]:
    """Those that were remembered for it. Here a session's tags count as part of its note."""
    rows = MaskedValue.objects.filter(holder=MaskedValue.NOTE, session_id=session_id)
    return recall(rows, _note_text(session_id)) if rows else {}


@seeing_all()
def values_in_tags() -> dict[str, str]:
    """Of all sessions. Only to mask with."""
    if not (rows := remembered(MaskedValue.NOTE)):
        return {}
    tags = Tag.objects.filter(
        session_id__in=MaskedValue.objects.filter(holder=MaskedValue.NOTE).values("session_id")
    ).values_list("session_id", "name")
    return {value: kind for key, name in tags for value, kind in recall(rows.get(key, []), prepared(name)).items()}


@seeing_all()
def follow_note(session_id: str, secrets: Secrets) -> None:
    """Remember which of these values its note holds, and forget any that the note holds no longer."""
    held = secrets.present_in(_note_text(session_id)) if secrets.values else {}
    remember(session_id, held, MaskedValue.NOTE)
    _forget(
        not_among(
            MaskedValue.objects.filter(holder=MaskedValue.NOTE, session_id=session_id), values_in_note(session_id)
        )
    )


def _note_text(session_id: str) -> bytes:
    notes = Note.objects.filter(session_id=session_id).values_list("text", flat=True)
    return prepared("\n".join([*notes, *Tag.objects.filter(session_id=session_id).values_list("name", flat=True)]))


def forget_values(session_ids: Collection[str]) -> None:
    """After a purge, drop the digest of each value that no copy of these sessions holds any longer."""
    for session_id, rows in remembered(MaskedValue.LOG).items():
        if session_id in session_ids:
            copies = Session.with_trashed.filter(session_id=session_id).values_list("secrets", flat=True)
            _forget(not_among(rows, [value for values in copies for value in values or ()]))
    for session_id, rows in remembered(MaskedValue.NOTE).items():
        if session_id in session_ids and not Session.with_trashed.filter(session_id=session_id).exists():
            _forget(rows)


def _forget(rows: list[MaskedValue]) -> None:
    if rows:
        MaskedValue.objects.filter(pk__in=[row.pk for row in rows]).delete()
        MirrorState.record(scrub_due=True)


def _digest(session_id: str, value: bytes) -> str:
    return blake2b(b"%b\0%b" % (session_id.encode(), value), digest_size=8).hexdigest()
