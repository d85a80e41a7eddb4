"""Pass a log or another file through a redactor. Searching one is the same pass with nothing written."""

import codecs
import json
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Any

from sessions_app.dsh.log import events
from sessions_app.dsh.log.frames import MAX_LINE_BYTES, whole_lines
from sessions_app.dsh.log.vocabulary import ATTEMPT, REPLY, ends_request, is_chunk
from sessions_app.dsh.log.writer import encode, intact_lines
from sessions_app.lib.refusals import Unreadable

from .documents import DocumentRedactor, chunk_in
from .redactor import Redactor


class SecretPlace(StrEnum):
    PROMPTS = "prompts"
    REPLIES = "replies"
    CALLS = "calls"
    RESULTS = "results"
    TITLES = "titles"
    OTHER_EVENTS = "otherEvents"
    OLDER_LOGS = "olderLogs"
    CACHE = "cache"
    NOTE = "note"
    TAGS = "tags"


# By how an event's type begins.
_PLACES = {
    ("user/", "steering/", "agent/inbox/"): SecretPlace.PROMPTS,
    ("assistant/", "text-", "reasoning-", "tool-call-"): SecretPlace.REPLIES,
    ("tool/call",): SecretPlace.CALLS,
    ("tool/",): SecretPlace.RESULTS,
    ("session/title",): SecretPlace.TITLES,
}
_REPLY = REPLY.encode()
_SIGNED = "replayState"


class LogRedactor:
    """For one pass over one log."""

    def __init__(self, redactor: Redactor) -> None:
        self.places: Counter[SecretPlace] = Counter()
        # Whether a secret is also in the header, an id or a keyword, which must stay.
        self.is_in_structure = False
        self.unsigned = 0  # how many replies lost their provider's signatures
        self.damage: Unreadable | None = None
        self._redactor = redactor
        self._document = DocumentRedactor(redactor)

    def redact(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        """Lines without a secret stay byte for byte."""
        held: list[bytes] = []
        held_bytes = 0
        for line in lines:
            kind = _type_of(line)
            if not held and not is_chunk(kind):
                yield self._line(line) if self._needs_decoding(kind, line) else line
                continue
            # Formats 0 and 1 spread a reply over many lines, with other events in between.
            held.append(line)
            held_bytes += len(line)
            if ends_request(kind) or held_bytes > MAX_LINE_BYTES:
                yield from self._request(held)
                held, held_bytes = [], 0
        yield from self._request(held) if held else ()

    def _needs_decoding(self, kind: bytes, line: bytes) -> bool:
        if self._redactor.may_be_in(line) or _is_broken_off(kind, line):
            return True
        return bool(self.places) and (b'"title":' in line or b'"label":' in line)

    def _request(self, lines: list[bytes]) -> list[bytes]:
        kinds = list(map(_type_of, lines))
        is_repeated_whole = kinds[-1] == _REPLY and not _is_broken_off(kinds[-1], lines[-1])
        if is_repeated_whole and not any(map(self._needs_decoding, kinds, lines)):
            return lines
        chunks = {number: _decoded(line) for number, line in enumerate(lines) if is_chunk(kinds[number])}
        before, unsigned = self._document.count, self.unsigned
        self._document.rewrite_runs(list(chunks.values()))
        if count := self._document.count - before:
            self.places[SecretPlace.REPLIES] += count
            lines = [encode(chunks[number]) if chunks.get(number) else line for number, line in enumerate(lines)]
        lines = list(map(self._line, lines))
        if self.unsigned > unsigned:
            for number in chunks:
                if _unsign_chunks([chunk := _decoded(lines[number])]):
                    lines[number] = encode(chunk)
        return lines

    def _line(self, line: bytes) -> bytes:
        kind, before = _type_of(line).decode(errors="replace"), self._document.count
        redacted = line if kind == "session" else self._event(line)
        if count := self._document.count - before:
            place = next(
                (place for starts, place in _PLACES.items() if kind.startswith(starts)), SecretPlace.OTHER_EVENTS
            )
            self.places[place] += count
            line = redacted
        self.is_in_structure |= self._redactor.is_in(line)
        return line

    def _event(self, line: bytes) -> bytes:
        with suppress(RecursionError):
            if (event := _decoded(line)) is not None:
                redacted = self._document.rewrite(event)
                self.unsigned += _unsign(event, redacted)
                return encode(redacted)
        return self._document.text(line.decode(errors="replace")).encode()


def _unsign(event: Any, redacted: Any) -> bool:
    """A provider refuses reasoning that no longer fits its signature. Without any, DSH sends plain history."""
    before, after = _reply_in(event), _reply_in(redacted)
    source = after.get("source")
    if not isinstance(source, dict) or _SIGNED not in source or _signed_parts(before) == _signed_parts(after):
        return False
    del source[_SIGNED]
    # DSH checks a fork's replies against their streams.
    _unsign_chunks(redacted["data"].get("stream"))
    return True


def _reply_in(event: Any) -> dict[str, Any]:
    data = event.get("data") if isinstance(event, dict) and event.get("type") == REPLY else None
    message = data.get("message", data) if isinstance(data, dict) else None
    return message if isinstance(message, dict) else {}


def _signed_parts(reply: dict[str, Any]) -> list[Any]:
    """Some providers repeat the reasoning inside what they sign."""
    blocks = reply["content"] if isinstance(reply.get("content"), list) else []
    reasoning = [block for block in blocks if isinstance(block, dict) and block.get("type") == "reasoning"]
    return [reasoning, reply.get("source")]


def _unsign_chunks(rows: Any) -> bool:
    signed = [chunk for chunk in map(chunk_in, rows if isinstance(rows, list) else ()) if _SIGNED in chunk]
    for chunk in signed:
        del chunk[_SIGNED]
    return bool(signed)


def search_log(path: Path, redactor: Redactor) -> LogRedactor:
    """Reads past damage, and notes it. Raises OSError."""
    found = LogRedactor(redactor)
    try:
        deque(found.redact(intact_lines(path)), maxlen=0)
    except Unreadable as damage:
        found = LogRedactor(redactor)
        found.damage = damage
        deque(found.redact(whole_lines(str(path))), maxlen=0)
    return found


def _is_broken_off(kind: bytes, line: bytes) -> bool:
    """Whether its pieces may say more than any whole text in the log does."""
    if kind == _REPLY:
        return b'"interrupted":' in line or b'"max-tokens"' in line
    return kind == ATTEMPT.encode()


def _type_of(line: bytes) -> bytes:
    try:
        return events.envelope(line)[0]
    except ValueError:
        return b""


def _decoded(line: bytes) -> Any:
    """Unlike `events.parse`, this keeps lone surrogates. None if it is not JSON."""
    try:
        return json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None


_READ_BYTES = 2**20


def redacted_store(path: Path, redactor: Redactor, has_met_secret: bool = False) -> tuple[bytes, int]:
    """The new content, and the number of replacements. Raises OSError."""
    data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    if not has_met_secret and not redactor.may_be_in(data):
        return data, 0
    document, text = DocumentRedactor(redactor, has_met_secret), data.decode(errors="replace")
    try:
        return encode(document.rewrite(json.loads(text))), document.count
    except (ValueError, RecursionError):
        return document.text(text).encode(), document.count


def file_holds(path: Path, redactor: Redactor) -> bool:
    """Raises OSError."""
    window = b""
    with open(path, "rb") as file:
        while data := file.read(_READ_BYTES):
            window = window[-redactor.longest :] + data if redactor.longest else data
            if redactor.is_in(window):
                return True
    return False
