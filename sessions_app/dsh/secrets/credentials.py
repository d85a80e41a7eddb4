"""The credentials in a log's raw events, including those parts that no transcript shows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

from sessions_app.dsh.fold.fields import FIELD_SEPARATOR, labelled
from sessions_app.dsh.fold.reader import decoded_events, raw_events
from sessions_app.dsh.log.events import parse_arguments
from sessions_app.dsh.log.frames import whole_lines
from sessions_app.dsh.log.streams import Event, without_streaming
from sessions_app.lib.masking import Secrets, find, judge_name, prepared, values_in

from .documents import DocumentRewriter

# DSH cuts these short, perhaps in the middle of a credential.
_CUT_SHORT = ("title", "label")


def credentials_in_log(path: str) -> dict[str, str]:
    """The kind of each value that the log gives away, unless it could be an ordinary word. Raises OSError."""
    values: dict[str, str] = {}
    for event in without_streaming(raw_events(path)):
        text = _as_text(event)
        values |= values_in(text, find(text))
    return values


def edits_in_log(path: str) -> Iterator[bytes]:
    """The text of each result that has a diff, with the lines around the change. Raises OSError."""
    for _, event in decoded_events(line for line in whole_lines(path) if b'"diffs"' in line):
        yield _as_text(event)


class EventMask(DocumentRewriter):
    """Masks raw events as their transcript is masked. It counts what it hid, and notes the values that it `found`."""

    def __init__(self, secrets: Secrets) -> None:
        self.secrets = secrets
        self.kinds: Counter[str] = Counter()
        self.found: dict[str, str] = {}

    def __call__(self, event: Event) -> Event:
        """For an event from `without_streaming`."""
        data = event["data"] if isinstance(event.get("data"), dict) else {}
        own_text = _as_text(event)
        if self._holds_secrets(own_text):
            # `meta` repeats the text, a file line by line, where a value has lost its context.
            data.pop("meta", None)
        elif data.keys().isdisjoint(_CUT_SHORT):
            return event
        try:
            return dict(self.rewrite(event))
        except RecursionError:
            return {"type": event.get("type"), "seq": event.get("seq"), "omitted": "nested too deeply to mask"}

    def _holds_secrets(self, text: bytes) -> bool:
        if findings := find(text):
            self.found |= values_in(text, findings)
        return bool(findings or (self.secrets.values and self.secrets.present_in(text)))

    def text(self, text: str, key: str = "", cut_short: bool = False) -> str:
        """Alone, as a transcript shows most text, and then behind its key."""
        alone = self._text(text, cut_short)
        if not judge_name(key):
            return alone
        before, after = labelled(key, "\0").rsplit("\0", 1)
        return self._text(before + alone + after).removeprefix(before).removesuffix(after)

    def is_kept(self, key: str, value: str | int) -> bool:
        return not _may_be_secret(key, value)

    def _text(self, text: str, cut_short: bool = False) -> str:
        masked = self.secrets.apply(prepared(text), cut_short=cut_short)
        if not masked:
            return text
        self.kinds += masked.kinds
        return masked.text


def _arguments(value: Any) -> dict[str, Any]:
    """The object in a call's `arguments`, which is JSON inside a string. Empty if it is anything else."""
    is_object = isinstance(value, str) and value.lstrip().startswith("{")
    arguments = parse_arguments(value) if is_object else {}
    return {} if arguments == {"arguments": value} else arguments


def _may_be_secret(key: str, value: Any) -> bool:
    return isinstance(value, str) or (type(value) is int and value > 999 and key not in ("time", "seq"))


def _as_text(event: Event) -> bytes:
    """Every key of the event, and every value, alone and behind its key."""
    texts: list[str] = []
    pending: list[Iterable[tuple[str, Any]]] = [[("", event)]]
    for fields in pending:
        for key, value in fields:
            kind = type(value)
            if kind is dict:
                texts += value
                pending.append(value.items())
            elif kind is list:
                pending.append(zip(repeat(key), value))
            elif key == "arguments" and (arguments := _arguments(value)):
                pending.append([("", arguments)])
            elif kind is str or _may_be_secret(key, value):
                texts.append(str(value))
                if judge_name(key):
                    texts.append(labelled(key, str(value)))
    # The last separator keeps a value from looking as if it had been cut short.
    return prepared(FIELD_SEPARATOR.join([*texts, ""]))
