"""Gather a log's reads, writes, edits and shell commands from its raw lines."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from sessions_app.dsh.fold import tools
from sessions_app.dsh.fold.fields import text_argument
from sessions_app.dsh.fold.fold import Fold, Handler
from sessions_app.dsh.fold.harvest import Summary
from sessions_app.dsh.fold.reader import LogFile
from sessions_app.dsh.home.paths import resolve
from sessions_app.dsh.log import events
from sessions_app.dsh.log.frames import Damage, read_lines
from sessions_app.dsh.log.generations import branches
from sessions_app.dsh.log.moves import read_moves

from .file_changes import FileEdit, Look, ShellCommand, change_of
from .hunks import hunks_in

_NEEDED = frozenset(
    {b"session", b"session/end-seed", b"turn/start", b"working-directory/change"}
    | {b"tool/call", b"tool/result", b"tool/ptc-dispatch", b"tool/code-dispatch"}
)
_READ_LINE = re.compile(r"^(\d{1,9}): (.*)$", re.MULTILINE)
_VIEW_HEAD = re.compile(r"Here's the content of .* \(which has a total of (\d{1,9}) lines\)")
_VIEW_LINE = re.compile(r"^ *(\d{1,9})  (.*?)\r?$", re.MULTILINE)
_CLIPPED_VIEW = "<response clipped>"
_OUTCOME_UNKNOWN = b"TOOL_OUTCOME_UNKNOWN"


class _ReadLine(msgspec.Struct, gc=False):
    number: int
    text: str


class _ReadMeta(msgspec.Struct, rename="camel"):
    lines: list[_ReadLine]
    total_lines: int | None = None


class _ReadResult(msgspec.Struct):
    meta: _ReadMeta


_READ = msgspec.json.Decoder(events.Event[_ReadResult])


class _Call(NamedTuple):
    name: str
    arguments: dict[str, Any]
    shares_id: bool = False

    @property
    def path(self) -> str:
        return text_argument(self.arguments, "file_path", "path")

    @property
    def action(self) -> str:
        return text_argument(self.arguments, "command")

    @property
    def writes(self) -> bool:
        return self.name in tools.FILE_TOOLS - tools.READERS and self.action != "view"


@dataclass
class FileLog:
    """What one session did itself, in the log's order. Credentials are not masked."""

    records: list[Look | FileEdit] = field(default_factory=list)
    commands: list[ShellCommand] = field(default_factory=list)
    turn_times: dict[int, int] = field(default_factory=dict)
    is_damaged: bool = False


def read_file_log(log: LogFile) -> FileLog:
    """Raises OSError."""
    fold = _FileFold(Summary(moves=read_moves(log.directory)))
    with open(log.path, "rb") as file:
        for piece in read_lines(file, log.compressed):
            if isinstance(piece, Damage):
                fold.note_damage(piece.fault, piece.offset)
            else:
                fold.feed(piece.lines)
    for branch in branches(log.directory) if log.superseded_size else ():
        fold.feed_branch(branch.path, branch.lines())
    # DSH may have been killed between making a change and logging it.
    fold.abandon_open_calls()
    fold.found.is_damaged = bool(fold.summary.problems)
    return fold.found


class _FileFold(Fold):
    """Checks the log and tells inherited events as the transcript's fold does, but decodes only what tools did."""

    def __init__(self, summary: Summary) -> None:
        super().__init__(summary)
        self.found = FileLog()
        self._open: dict[str, _Call] = {}
        self._line = b""

    @property
    def _cwd(self) -> str:
        return self.as_it_was(self.summary.cwd)

    def _read(self, kind: bytes, line: bytes) -> None:
        if kind in _NEEDED:
            self._line = line
            super()._read(kind, line)

    def _apply(self, event: events.Event[Any], handle: Handler) -> None:
        is_tool = isinstance(event.data, events.ToolCall | events.ToolResult)
        if isinstance(event.data, events.TurnStart):
            self.abandon_open_calls()
        super()._apply(event, (lambda _, data: self._tool_event(data)) if is_tool else handle)
        self.found.turn_times.setdefault(self.summary.turn, self.summary.time)

    def _disown(self) -> None:
        super()._disown()
        self.found, self._open = FileLog(turn_times=self.found.turn_times), {}

    def abandon_open_calls(self) -> None:
        for call in self._open.values():
            self._note_unknown(call)
        self._open.clear()

    def _tool_event(self, data: events.ToolCall | events.ToolResult) -> None:
        if isinstance(data, events.ToolCall):
            if displaced := self._open.get(data.call_id):
                self._note_unknown(displaced)
            self._open[data.call_id] = self._start(_Call(data.name, data.arguments, shares_id=bool(displaced)))
        elif isinstance(data, events.Dispatch):
            self._finish(self._start(_Call(data.name, events.parse_arguments(data.arguments))), data)
        elif call := self._open.pop(data.call_id, None):
            self._finish(call, data)

    def _start(self, call: _Call) -> _Call:
        if call.name in tools.SHELLS:
            summary, workdir = self.summary, text_argument(call.arguments, "workdir")
            directory = resolve(workdir, self._cwd) if workdir else self._cwd
            command = ShellCommand(call.action, directory, summary.time, summary.turn, tuple(self.later_moves))
            self.found.commands.append(command)
        return call

    def _finish(self, call: _Call, result: events.ToolResult) -> None:
        if call.shares_id or (result.is_error and _OUTCOME_UNKNOWN in self._line):
            self._note_unknown(call)
        elif call.name in tools.FILE_TOOLS and not result.is_error:
            text, pending = events.text_of(result.content), tools.PendingCall(0, call.name, call.path, call.action)
            if touch := tools.file_touch(pending, result, text, self._cwd):
                self.found.records.append(self._record(call, result, text, *touch))
        elif isinstance(meta := result.meta, events.ResultMeta) and meta.diffs and isinstance(meta.path, str):
            # A change by a plugin's tool, or one whose call was lost before the log was repaired.
            self._note_unknown(_Call("edit", {"file_path": meta.path}))

    def _record(self, call: _Call, result: events.ToolResult, text: str, path: str, role: str) -> Look | FileEdit:
        place = (self.as_it_is(path), self.summary.time, self.summary.turn)
        if role == "read":
            return Look(*place, *(_lines_read(self._line, text) if call.name == "read" else _lines_viewed(text)))
        hunks = hunks_in(result.meta.diffs) if isinstance(result.meta, events.ResultMeta) else None
        is_whole = call.name == "write" or role == "created"
        written = text_argument(call.arguments, "content", "file_text") if is_whole else None
        return FileEdit(*place, change_of(call.name, call.arguments, created=role == "created"), hunks, written)

    def _note_unknown(self, call: _Call) -> None:
        if call.writes and (path := resolve(call.path, self._cwd)):
            self.found.records.append(FileEdit(self.as_it_is(path), self.summary.time, self.summary.turn, None))


def _lines_read(event: bytes, text: str) -> tuple[dict[int, str], int | None]:
    """From the metadata where there is any, since a long result's text is shortened."""
    try:
        meta = events.parse(event, _READ).data.meta
        lines, total = {line.number: line.text for line in meta.lines}, meta.total_lines
    except ValueError:
        lines = {int(number): line for number, line in _READ_LINE.findall(text)}
        total = len(lines)
        if not text.endswith(f"(End of file - total {total} lines)\n</content>"):
            return {}, None
    return {number: line for number, line in lines.items() if not _is_cut(line)}, total


def _is_cut(line: str) -> bool:
    return line.endswith(" chars)") and "... (line truncated to " in line


def _lines_viewed(text: str) -> tuple[dict[int, str], int | None]:
    """`str_replace_editor` counts what follows the final newline as one more line."""
    head = _VIEW_HEAD.match(text)
    if not head or _CLIPPED_VIEW in text:
        return {}, None
    lines, total = {int(number): line for number, line in _VIEW_LINE.findall(text)}, int(head[1])
    if total not in lines:
        return lines, None
    if not lines[total]:
        del lines[total]
        total -= 1
    return lines, total
