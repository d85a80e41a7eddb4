"""The log itself, as one JSON document."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import msgspec
from django.utils.translation import gettext_noop

from sessions_app.dsh.fold.reader import decoded_events
from sessions_app.dsh.log.events import parse
from sessions_app.dsh.log.frames import whole_lines
from sessions_app.dsh.log.generations import Branch, branches
from sessions_app.dsh.log.streams import without_streaming
from sessions_app.dsh.secrets.credentials import EventMask
from sessions_app.lib.refusals import Forbidden, Unreadable, cannot_read
from sessions_app.lib.text import escape_controls, has_controls, in_pieces, json_text
from sessions_app.mirror.family_secrets import secrets_of
from sessions_app.mirror.mask import secrets_for
from sessions_app.models import Session
from sessions_app.sight import sees_all

from .spool import spooled, write_within_limit

_BATCH_BYTES = 2**16
Pieces = Iterable[bytes]
Writer = Callable[[Iterable[bytes]], Iterator[Pieces]]  # from a log's lines to the JSON of each event


class _Typed(msgspec.Struct):
    """Decoding this checks a line without building what it holds."""

    type: Any = None


_TYPED = msgspec.json.Decoder(_Typed)


def write(session: Session, raw: bool) -> Iterator[bytes]:
    if not session.log_path:
        raise Unreadable(gettext_noop("This session has no log of its own; only DSH's cache knows of it."))
    if session.private_until and not sees_all():
        message = gettext_noop(
            "Only an admin can read the inherited part of this fork, which its log holds. "
            "Export it as Markdown or HTML."
        )
        raise Forbidden(message)
    if raw:
        yield from _fields(session, _raw_events)
        yield b"}\n"
    else:
        yield from _masked(session, secrets_of(session.session_id).values)


def _masked(session: Session, known: dict[str, str]) -> Iterator[bytes]:
    """The log holds more than the mirror, and may have grown. If it gives away another value, it is masked afresh."""
    mask = EventMask(secrets_for(known, session.cwd))
    with spooled(partial(write_within_limit, _fields(session, partial(_masked_events, mask=mask)))) as draft:
        if mask.found.keys() <= known.keys():
            yield from iter(partial(draft.read, 4 * _BATCH_BYTES), b"")
            yield b',"maskedCredentials":%d}\n' % mask.kinds.total()
            return
    yield from _masked(session, known | mask.found)


def _fields(session: Session, events_of: Writer) -> Iterator[bytes]:
    """The document up to its closing brace."""
    try:
        older = branches(os.path.dirname(session.log_path)) if session.superseded_size else []
        lines = whole_lines(session.log_path)
        first = next(filter(_read_type, lines), b"")
    except OSError as error:
        raise cannot_read(session.log_path, error.strerror) from None
    has_header = _read_type(first) == _Typed("session")
    yield b'{"header":'
    yield from _in_batches(next(events_of([first]), [b"null"]) if has_header else [b"null"])
    yield b',"events":'
    yield from _in_batches(_array(events_of(lines if has_header else chain([first], lines))))
    yield from _older_generations(older, events_of)
    if session.problems:
        yield f',"problems":{json_text(session.problem_sentences)}'.encode()


def _older_generations(older: list[Branch], events_of: Writer) -> Iterator[bytes]:
    """Apart from the other events, since each generation numbers its own afresh."""
    for number, branch in enumerate(older):
        yield b"," if number else b',"olderGenerations":{'
        yield f"{json_text(os.path.basename(branch.path))}:".encode()
        yield from _in_batches(_array(events_of(branch.lines())))
    yield b"}" if older else b""


def _read_type(line: bytes) -> _Typed | None:
    try:
        typed: _Typed = parse(line, _TYPED)
    except ValueError:
        return None
    return typed


def _raw_events(lines: Iterable[bytes]) -> Iterator[Pieces]:
    for line in map(bytes.strip, filter(_read_type, lines)):
        yield map(str.encode, in_pieces(line)) if len(line) > _BATCH_BYTES else [line]


def _masked_events(lines: Iterable[bytes], mask: EventMask) -> Iterator[Pieces]:
    return ([msgspec.json.encode(mask(event))] for event in without_streaming(decoded_events(lines)))


def _array(events: Iterable[Pieces]) -> Iterator[bytes]:
    yield b"["
    for number, pieces in enumerate(events):
        yield b",\n" if number else b"\n"
        yield from pieces
    yield b"\n]"


def _in_batches(pieces: Pieces) -> Iterator[bytes]:
    """Most events are too short to be worth checking and writing one by one."""
    batch = bytearray()
    for piece in pieces:
        batch += piece
        if len(batch) >= _BATCH_BYTES:
            yield _harmless(bytes(batch))
            batch.clear()
    yield _harmless(bytes(batch))


def _harmless(data: bytes) -> bytes:
    text = data.decode("utf-8", "replace")
    return escape_controls(text).encode() if has_controls(data) or "\ufffd" in text else data
