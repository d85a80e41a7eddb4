"""Whether the logs account for what a file holds: make its writes and edits again, and compare with the disk."""

from collections.abc import Iterable
from pathlib import Path

from sessions_app.catalog.lookup import any_of
from sessions_app.dsh.edits.file_changes import Change, change_of, comparable, replay
from sessions_app.dsh.fold.fields import arguments_of, result_of
from sessions_app.lib.message_ids import message_key
from sessions_app.models import Message

from .entries import Claim, FileEntry, LoggedCall

# For each character: UTF-8's longest, which also covers a carriage return before every newline.
_MOST_BYTES = 4


def unaccounted(entries: list[FileEntry]) -> list[FileEntry]:
    """Those of these ordinary files that hold something which the tree's own calls did not put there."""
    histories = [_since_creation(entry.claims) for entry in entries]
    changes = changes_of(call for history in histories for call in history)
    return [
        entry
        for entry, history in zip(entries, histories, strict=True)
        if not _holds(entry, replay(map(changes.get, history)))
    ]


def logged_calls(claims: Iterable[Claim]) -> list[LoggedCall]:
    """The successful writes and edits behind a file's claims, oldest first, across a tree's sessions."""
    return sorted(
        LoggedCall(time, message_key(claim.session.pk, call), message_key(claim.session.pk, result), created)
        for claim in claims
        if claim.touch
        for created in [claim.role == "created"]
        for call, result, time in claim.touch.change_calls
    )


def changes_of(calls: Iterable[LoggedCall]) -> dict[LoggedCall, Change | None]:
    """What each call did, credentials and all. Mask whatever is shown of it."""
    wanted = list(calls)
    made = _messages(call.call_key for call in wanted)
    # Only the result of an overwrite says more than its call.
    overwrites = [c for c in wanted if c.call_key in made and made[c.call_key].name == "write" and not c.created]
    results = _messages(call.result_key for call in overwrites)
    changes = {}
    for call in wanted:
        if message := made.get(call.call_key):
            result = results.get(call.result_key)
            hunks = result_of(result.unmasked or result.text, result.detail).hunks if result else ()
            arguments = arguments_of(message.unmasked or message.text, message.detail)
            changes[call] = change_of(message.name, arguments, call.created, hunks)
    return changes


def _messages(keys: Iterable[int]) -> dict[int, Message]:
    return {message.pk: message for message in Message.objects.filter(pk__in=any_of(keys))}


def _since_creation(claims: list[Claim]) -> list[LoggedCall]:
    calls = logged_calls(claims)
    return calls[max((index for index, call in enumerate(calls) if call.created), default=0) :]


def _holds(entry: FileEntry, expected: str | None) -> bool:
    # One character more is for a byte order mark.
    if expected is None or (entry.size or 0) > _MOST_BYTES * (len(expected) + 1):
        return False
    try:
        return comparable(Path(entry.path).read_bytes().decode()) == expected
    except (OSError, UnicodeDecodeError):
        return False
