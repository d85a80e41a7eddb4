"""Walk through decoded JSON, such as an event or a cache record, and replace what each of its texts holds.

Masking and redaction walk alike. A redaction leaves alone what DSH reads as structure, and since DSH requires the
copies of a text to agree, the same text under the same key always gets the same replacement.
"""

import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from sessions_app.lib.masking import Secrets, judge_name, prepared

from .redactor import Redactor

_STRUCTURE = re.compile(
    r"type|kind|role|name|cwd|model|provider|plugin|owner|signature|digest|policyKey"
    r"|ids?|\w+(?:Ids?|Identity|Type|Model|Provider|Preset|Zone)"
)
# A field's name, or one of the values that DSH chooses from: `allowed-once`, `TOOL_OUTCOME_UNKNOWN`.
_KEYWORD = re.compile(r"[a-z]+(?:[-_/:.][a-z]+|[A-Z][a-z]+)*|[A-Z]+(?:_[A-Z]+)*")
# Under these keys, even a text that looks like a keyword is what somebody wrote.
_PROSE = re.compile(
    r"text|line|content|title|label|args|message|summary|description|note|objective|prompt|response|\w+Text"
)
_CUT_SHORT = ("title", "label", "prompt", "response")
_JSON_VALUE = re.compile(
    r'(?:(?P<key>"[\w.-]*+")\s*+:\s*+)?(?P<value>"(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*+)(?P<is_key>\s*+:)?'
)


_ARGUMENT_KEYS = ("args", "argumentsDelta")


@dataclass
class Run:
    """The pieces of one block. Each is named by its list and index, or by its chunk and key."""

    is_arguments: bool
    places: list[tuple[Any, int | str]] = field(default_factory=list)

    @property
    def whole(self) -> str:
        return "".join(holder[key] for holder, key in self.places)

    def rewrite(self, text: str) -> None:
        """Keeps the number of pieces, since the log has a time for each, and about their sizes."""
        former_length, read, written = len(self.whole), 0, 0
        for holder, key in self.places:
            read += len(holder[key])
            end = read * len(text) // former_length
            holder[key], written = text[written:end], end


def runs_in(rows: list[Any]) -> list[Run]:
    """`rows` are a reply's `stream`, or in formats 0 and 1 its lines, which keep the same fields in `data`."""
    runs: list[Run] = []
    current: dict[str, Run] = {}
    for row in rows:
        chunk = chunk_in(row)
        index = str(chunk.get("index"))
        if chunk.get("type") == "block-start":
            current.pop(index, None)
        elif places := _places(chunk):
            if index not in current:
                current[index] = Run(is_arguments=any(key in chunk for key in _ARGUMENT_KEYS))
                runs.append(current[index])
            current[index].places += places
    return runs


def chunk_in(row: Any) -> dict[str, Any]:
    chunk = _inner(_inner(row, "data"), "chunk")
    return chunk if isinstance(chunk, dict) else {}


def _inner(row: Any, key: str) -> Any:
    return row.get(key, row) if isinstance(row, dict) else row


def _places(chunk: dict[str, Any]) -> list[tuple[Any, int | str]]:
    pieces = chunk.get("texts") or chunk.get("args")
    if isinstance(pieces, list):
        return [(pieces, number) for number, piece in enumerate(pieces) if isinstance(piece, str)]
    return [(chunk, key) for key in ("text", "argumentsDelta") if isinstance(chunk.get(key), str)]


class DocumentRewriter(ABC):
    """Reaches every key and text, also inside a call's arguments and across the pieces of a streamed reply."""

    @abstractmethod
    def text(self, text: str, key: str = "", cut_short: bool = False) -> str:
        """What takes its place. Its key may be what gives it away, and DSH may have cut it in the middle of a value."""

    def is_kept(self, key: str, value: str | int) -> bool:
        """For a value outside a call's arguments."""
        return False

    def name(self, name: str) -> str:
        return self.text(name)

    def pieces_in(self, fields: dict[str, Any]) -> tuple[str, ...]:
        """The keys of an object that `rewrite_runs` has seen to."""
        return ()

    def rewrite(self, value: Any, key: str = "", in_arguments: bool = False) -> Any:
        """Raises RecursionError."""
        if isinstance(value, dict):
            pieces = () if in_arguments else self.pieces_in(value)
            return {
                self.name(name): item if name in pieces else self._field(key, name, item, in_arguments)
                for name, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.rewrite(item, key, in_arguments) for item in value]
        if type(value) not in (str, int) or (not in_arguments and self.is_kept(key, value)):
            return value
        text = self.text(str(value), key, cut_short=key in _CUT_SHORT and not in_arguments)
        return value if text == str(value) else text

    def rewrite_runs(self, rows: list[Any]) -> None:
        """Replace what was streamed in pieces, in place."""
        for run in runs_in(rows):
            whole = run.whole
            replaced = self._arguments(whole) if run.is_arguments else self.text(whole)
            if replaced != whole:
                run.rewrite(replaced)

    def _field(self, parent: str, name: str, value: Any, in_arguments: bool) -> Any:
        if in_arguments:
            return self.rewrite(value, name, in_arguments)
        if name == "arguments":
            return self._arguments(value) if isinstance(value, str) else self.rewrite(value, in_arguments=True)
        if name == "stream" and isinstance(value, list):
            self.rewrite_runs(value)
        # A cache record keeps each row's value under `val`.
        return self.rewrite(value, parent if name == "val" else name)

    def _arguments(self, source: str) -> str:
        """JSON inside a string. It stays JSON, and its other values stay as they are written."""
        try:
            json.loads(source)
        except (ValueError, RecursionError):
            return self.text(source)
        return _JSON_VALUE.sub(self._json_value, source)

    def _json_value(self, match: re.Match[str]) -> str:
        value, key = json.loads(match["value"]), json.loads(match["key"] or '""')
        new_key = self.name(key)
        new_value = self.name(value) if match["is_key"] else self.rewrite(value, key, in_arguments=True)
        if (new_key, new_value) == (key, value):
            return match[0]
        lead = f"{json.dumps(new_key)}: " if match["key"] else ""
        return lead + json.dumps(new_value, ensure_ascii=False) + (match["is_key"] or "")


class KnownValueMask(DocumentRewriter):
    """For facts, such as names and paths. What gives a value away is elsewhere, so only known ones count."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets

    def text(self, text: str, key: str = "", cut_short: bool = False) -> str:
        masked = self._secrets.apply(prepared(text), [])
        return masked.text if masked else text

    def is_kept(self, key: str, value: str | int) -> bool:
        return isinstance(value, int)

    def name(self, name: str) -> str:
        return name


class DocumentRedactor(DocumentRewriter):
    """Counts what it replaces. Once it has met a secret, it takes the end of a title for the start of that."""

    def __init__(self, redactor: Redactor, has_met_secret: bool = False) -> None:
        self.redactor = redactor
        self.count = 0
        self._has_met_secret = has_met_secret

    def text(self, text: str, key: str = "", cut_short: bool = False) -> str:
        label = f'{key}: "' if self.redactor.detects and judge_name(key) else ""
        replaced, count = self.redactor.replace(text, cut_short and bool(self._has_met_secret or self.count), label)
        self.count += count
        return replaced

    def is_kept(self, key: str, value: str | int) -> bool:
        return isinstance(value, int) or _is_structure(key, value)

    def name(self, name: str) -> str:
        return name if _KEYWORD.fullmatch(name) else self.text(name)

    def pieces_in(self, fields: dict[str, Any]) -> tuple[str, ...]:
        is_chunk = "index" in fields and ("dt" in fields or str(fields.get("type")).endswith("-delta"))
        return ("text", "texts", *_ARGUMENT_KEYS) if is_chunk else ()


def _is_structure(key: str, value: str) -> bool:
    if _STRUCTURE.fullmatch(key):
        return True
    return bool(_KEYWORD.fullmatch(value)) and not _PROSE.fullmatch(key) and not judge_name(key)
