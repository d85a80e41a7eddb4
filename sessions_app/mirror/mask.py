"""Mask one session's rows with all that is known of it. Runs in worker processes, so it imports no Django."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from sessions_app.dsh.fold.fields import arguments_of, result_of, text_argument
from sessions_app.dsh.fold.harvest import Kind, Summary, TranscriptEntry
from sessions_app.dsh.fold.reader import Stretch
from sessions_app.dsh.fold.tools import QUESTION, RUNNERS, SHELLS, TERMINAL_SEND
from sessions_app.dsh.secrets.documents import KnownValueMask
from sessions_app.lib.masking import Secrets, find, prepared, values_in
from sessions_app.lib.masking.answers import LONGEST_ANSWER, is_putting_off, kind_asked_for, values_in_answer
from sessions_app.lib.masking.printed import name_of_file, names_printed_by, values_printed
from sessions_app.lib.masking.rules import PASSWORD

Kinds = Mapping[str, str]
_SAID = (Kind.REPLY, Kind.PROMPT)
_ASKING_TOOLS = frozenset({QUESTION, "terminal_open", "terminal_send", "terminal_read"})
_PERSON, _PUT_OFF, _TERMINAL, _CALL = "\0person", "\0put off", "\0terminal", "\0call "
_TERMINAL_ASKS = re.compile(r"(?i)(?:pass(?:word|phrase)|密码|口令)[^\n]*(?::|：)\s*(?:\n\[[^\n]*\s*)*\Z".encode())
_PRINTING_TOOLS = frozenset({*SHELLS, TERMINAL_SEND, "read", "write"})
# DSH's remarks on a result, and the numbers that `read` adds.
_ADDED_BY_DSH = re.compile(r"(?m)^(?:\[.*\]|\(.*\))\s*$|^\d+: ")
_LONGEST_PRINTOUT = 1000
_LAST_LINES = 400
_OPENING_LENGTH = 80
_NUL_MARK = "\ufffd".encode()


class QuestionTracker:
    """Follows what a reply, a question or a terminal asks for, since that alone may make the answer a credential."""

    def __init__(self, asked: Kinds) -> None:
        # By the question's id, or else by who is to answer.
        self._asked = {key: kind for key, kind in asked.items() if not key.startswith(_CALL)}
        self._last_reply = b""

    def open(self) -> dict[str, str]:
        # Few replies are followed by a short prompt, so one is only read when that matters.
        if self._last_reply:
            self._asked[_PERSON], self._last_reply = kind_asked_for(self._last_reply), b""
        return {key: kind for key, kind in self._asked.items() if kind}

    def follow(self, entry: TranscriptEntry, text: bytes) -> Kinds:
        """The values that this message gives in answer."""
        if entry.kind == Kind.REPLY:
            self._last_reply = text
        elif entry.kind == Kind.PROMPT:
            return self._follow_prompt(text)
        elif entry.name == QUESTION:
            return self._follow_question(entry, text.decode())
        elif entry.kind == Kind.TOOL_CALL:
            return self._answered(_TERMINAL, text_argument(arguments_of(text.decode(), entry.detail), "text"))
        else:
            self._asked[_TERMINAL] = PASSWORD if _TERMINAL_ASKS.search(text[-_LAST_LINES:]) else ""
        return {}

    def _follow_prompt(self, text: bytes) -> Kinds:
        is_short, put_off = len(text) <= LONGEST_ANSWER, self._asked.pop(_PUT_OFF, "")
        kind = (self.open().get(_PERSON) or put_off) if is_short else ""
        self._asked[_PERSON], self._last_reply = "", b""
        if kind and is_putting_off(text.decode()):
            self._asked[_PUT_OFF] = kind
        return values_in_answer(text.decode(), kind) if kind else {}

    def _follow_question(self, entry: TranscriptEntry, text: str) -> Kinds:
        found: dict[str, str] = {}
        if entry.kind == Kind.TOOL_CALL:
            questions = arguments_of(text, entry.detail).get("questions")
            for question in questions if isinstance(questions, list) else ():
                if isinstance(question, dict):
                    words = f"{text_argument(question, 'header')} {text_argument(question, 'question')}?"
                    self._asked[text_argument(question, "id")] = kind_asked_for(prepared(words))
        else:
            for key, answer in (result_of(text, entry.detail).answers or {}).items():
                found |= self._answered(key, answer.custom)
        return found

    def _answered(self, key: str, answer: str) -> Kinds:
        kind = self.open().get(key)
        self._asked.pop(key, None)
        return values_in_answer(answer, kind) if kind and len(answer) <= LONGEST_ANSWER else {}


class Printouts:
    """Follows calls to their results, since a command or a file's name alone may make a bare word a credential."""

    def __init__(self, asked: Kinds) -> None:
        calls = ((key.removeprefix(_CALL), names) for key, names in asked.items() if key.startswith(_CALL))
        self._named = {int(position): names.split("\n") for position, names in calls if position.isdecimal()}
        # Few results are a bare word, so a call is only read when that matters.
        self._unread: dict[int, tuple[TranscriptEntry, bytes]] = {}

    def open(self) -> dict[str, str]:
        """The names of what each call without a result is about to print."""
        named = self._named | {position: _names_in_call(*call) for position, call in self._unread.items()}
        return {f"{_CALL}{position}": "\n".join(names) for position, names in named.items() if any(names)}

    def follow(self, entry: TranscriptEntry, text: bytes) -> Kinds:
        if entry.kind != Kind.TOOL_CALL:
            position = (entry.detail or {}).get("call", 0)
            call, names = self._unread.pop(position, None), self._named.pop(position, [])
            if len(text) > _LONGEST_PRINTOUT or not (lines := _printed_lines(entry, text)):
                return {}
            names = _names_in_call(*call) if call else names
            return values_printed(names, lines) if names else {}
        if len(text) <= _LONGEST_PRINTOUT and entry.name == "write":
            arguments = arguments_of(text.decode(), entry.detail)
            if len(lines := text_argument(arguments, "content").splitlines()) == 1:
                return values_printed([name_of_file(text_argument(arguments, "file_path"))], lines)
        elif len(text) <= _LONGEST_PRINTOUT:
            self._unread[entry.position] = entry, text
        return {}


def _names_in_call(entry: TranscriptEntry, text: bytes) -> list[str]:
    arguments = arguments_of(text.decode(), entry.detail)
    if entry.name in RUNNERS:
        return names_printed_by(text_argument(arguments, RUNNERS[entry.name]))
    return [name_of_file(text_argument(arguments, "file_path"))]


def _printed_lines(entry: TranscriptEntry, text: bytes) -> list[str]:
    """None at all, unless one of them is a single word."""
    lines = _ADDED_BY_DSH.sub("", result_of(text.decode(), entry.detail).body).strip().splitlines()
    words = [line for line in lines if len(line.split()) == 1]
    if entry.name == TERMINAL_SEND:
        # A terminal repeats the command, and then shows its prompt.
        return [word for word in words if not word.rstrip().endswith(("$", "#", ">", "%"))]
    return lines if words else []


class StretchMask:
    """Looks at every text of a stretch before it masks any, so that a later one can give away an earlier one."""

    def __init__(self, stretch: Stretch, known: Kinds, counted: Mapping[str, int], asked: Kinds) -> None:
        self._stretch, summary = stretch, stretch.summary
        self._texts = list(map(_take_text, stretch.harvest.entries))
        self._findings = [find(text) for text in self._texts]
        # How many were masked, by kind. Provisional messages come again in the next read, so they are counted apart.
        self.settled = Counter(counted)
        self._provisional: Counter[str] = Counter()
        self.asked = dict(asked)
        values = dict(known)
        for found in self._values_in_messages():
            # A value keeps its first kind, which stored messages already show.
            values |= {value: kind for value, kind in found.items() if value not in values}
        for title in map(prepared, (summary.title, summary.label)):
            values = values_in(title, find(title)) | values
        self.secrets = secrets_for(values, (summary.header and summary.header.cwd) or "")

    def _values_in_messages(self) -> Iterator[Kinds]:
        harvest, questions, printouts = self._stretch.harvest, QuestionTracker(self.asked), Printouts(self.asked)
        last_settled = self._stretch.cursor.summary.position
        for entry, text, findings in zip(harvest.entries, self._texts, self._findings, strict=True):
            if findings:
                yield values_in(text, findings)
            if entry.kind in _SAID or entry.name in _ASKING_TOOLS:
                yield questions.follow(entry, text)
            if entry.name in _PRINTING_TOOLS and (printed := printouts.follow(entry, text)):
                yield printed
            if entry.position == last_settled:
                self.asked = questions.open() | printouts.open()
            if entry.position in harvest.edit_contexts:
                context = prepared(harvest.edit_contexts.pop(entry.position))
                if in_context := find(context):
                    # Both sides of a hunk have the same context, which counts once.
                    kinds = {context[start:end]: kind for start, end, kind in in_context}
                    self._count(entry, Counter(kinds.values()))
                    yield values_in(context, in_context)

    def _count(self, entry: TranscriptEntry, kinds: Counter[str]) -> None:
        is_settled = entry.position <= self._stretch.cursor.summary.position
        (self.settled if is_settled else self._provisional).update(kinds)

    def entries(self) -> Iterator[tuple[TranscriptEntry, bytes, bytes]]:
        """Each entry, with its text as it is shown, and as it was written if that differs."""
        for entry, text, findings in zip(self._stretch.harvest.entries, self._texts, self._findings, strict=True):
            if (findings or self.secrets.values) and (masked := self.secrets.apply(text, findings)):
                self._count(entry, masked.kinds)
                yield entry, masked.data, text
            else:
                yield entry, text, b""

    def fact(self, value: Any) -> Any:
        """A name, a path or a message's detail."""
        return KnownValueMask(self.secrets).rewrite(value) if self.secrets.values else value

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
