"""Mask one session's rows with all that is known of it. Runs in worker processes, so it imports no Django."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from sessions_app.dsh.fold.harvest import Summary, TranscriptEntry
from sessions_app.dsh.fold.reader import Stretch
from sessions_app.lib.masking import Secrets, find, prepared, values_in

_OPENING_LENGTH = 80
_NUL_MARK = "\ufffd".encode()


class StretchMask:
    """Looks at every text of a stretch before it masks any, so that a later one can give away an earlier one."""

    def __init__(self, stretch: Stretch, known: Mapping[str, str], counted: Mapping[str, int]) -> None:
        self._stretch, summary = stretch, stretch.summary
        self._texts = list(map(_take_text, stretch.harvest.entries))
        self._findings = [find(text) for text in self._texts]
        values = dict(known)
        for text, findings in zip(self._texts, self._findings, strict=True):
            if findings:
                values |= values_in(text, findings)
        for title in map(prepared, (summary.title, summary.label)):
            values |= values_in(title, find(title))
        self.secrets = secrets_for(values, (summary.header and summary.header.cwd) or "")
        # How many were masked, by kind. Provisional messages come again in the next read, so they are counted apart.
        self.settled = Counter(counted)
        self._provisional: Counter[str] = Counter()

    def entries(self) -> Iterator[tuple[TranscriptEntry, bytes, bytes]]:
        """Each entry, with its text as it is shown, and as it was written if that differs."""
        for entry, text, findings in zip(self._stretch.harvest.entries, self._texts, self._findings, strict=True):
            if masked := self.secrets.apply(text, findings):
                is_settled = entry.position <= self._stretch.cursor.summary.position
                (self.settled if is_settled else self._provisional).update(masked.kinds)
                yield entry, masked.data, text
            else:
                yield entry, text, b""

    def fact(self, value: Any) -> Any:
        """A name, a path or a message's detail. What gives a value away is in the text, so only known ones count."""
        if not self.secrets.values:
            return value
        if isinstance(value, dict):
            return {key: self.fact(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.fact(item) for item in value]
        masked = self.secrets.apply(prepared(value), []) if isinstance(value, str) else None
        return masked.text if masked else value

    def session_columns(self) -> dict[str, Any]:
        summary, values = self._stretch.summary, self.secrets.values
        titles, label = _naming_columns(summary, self.secrets), self.secrets.mask(summary.label, cut_short=True)
        in_title = self.secrets.apply(prepared(summary.title), cut_short=True)
        kinds = self.settled + self._provisional + (in_title.kinds if in_title else Counter())
        columns = {**titles, "label": label, "credentials": _json(kinds), "secrets": _json(values)}
        if not self._stretch.restarted:
            return columns
        # No earlier message can show these values, so a session without relatives needs no second look.
        mark = check_mark(digest_of(values), titles["title"], label) if values else ""
        return columns | {"secrets_mark": mark, "secrets_checked": summary.position if values else 0}


def _take_text(entry: TranscriptEntry) -> bytes:
    """Bytes need no more encoding for the mask, the pipe or SQLite, and the string can be four times their size."""
    text, entry.text = entry.text, ""
    # SQLite's text ends at a NUL, and it parts the texts of a block.
    return prepared(text).replace(b"\0", _NUL_MARK)


def _naming_columns(summary: Summary, secrets: Secrets) -> dict[str, str]:
    """DSH's title, or else the start of the first prompt or goal, which is masked before it is cut."""
    if summary.title:
        return title_columns(summary.title, secrets) | {"title_origin": "own" if summary.title_is_own else "inherited"}
    lines = {column: " ".join(text.split()) for column, text in title_columns(summary.opening, secrets).items()}
    cut = {column: line[:_OPENING_LENGTH] + "…" * (len(line) > _OPENING_LENGTH) for column, line in lines.items()}
    return cut | {"title_origin": "opening" if summary.opening else ""}


def _json(mapping: Mapping[str, Any]) -> str | None:
    return msgspec.json.encode(dict(mapping)).decode() if mapping else None


def secrets_for(values: Mapping[str, str], cwd: str) -> Secrets:
    """A value that is part of the workspace's path is an everyday word in that session."""
    return Secrets({value: kind for value, kind in values.items() if value not in cwd})


def title_columns(title: str, secrets: Secrets | None = None) -> dict[str, str]:
    masked = (secrets or Secrets()).mask(title, cut_short=True)
    return {"title": masked, "unmasked_title": title if masked != title else ""}


def digest_of(values: Iterable[str]) -> int:
    """Tells when a set of values has changed. It is too short to tell anything else."""
    return zlib.crc32(msgspec.msgpack.encode(sorted(values)))


def check_mark(digest: int, title: str, label: str) -> str:
    """What is stored with a session once it is free of the values that have this digest."""
    return f"{zlib.crc32(msgspec.msgpack.encode([title, label]), digest):08x}"
