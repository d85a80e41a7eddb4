"""Gather a log's reads, writes, edits and commands from its raw lines."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec

from sessions_app.dsh.fold import tools
from sessions_app.dsh.fold.fields import text_argument
from sessions_app.dsh.fold.fold import Fold
from sessions_app.dsh.fold.harvest import Summary
from sessions_app.dsh.fold.mentions.commands import paths_in_call
from sessions_app.dsh.fold.mentions.names import locate
from sessions_app.dsh.fold.reader import LogFile
from sessions_app.dsh.fold.tools import PatchOperation, ToolExchange
from sessions_app.dsh.home.paths import is_within, path_key, resolve
from sessions_app.dsh.log import events
from sessions_app.dsh.log.folder_moves import FolderMove, backwards, forwards, read_moves, since
from sessions_app.dsh.log.frames import Damage, read_lines
from sessions_app.dsh.log.generations import branches
from sessions_app.dsh.repair.ledger import LOSS_MARK
from sessions_app.lib.fences import open_file

from .file_changes import (
    Change,
    Create,
    FileEdit,
    Look,
    Overwrite,
    Patch,
    ShellCommand,
    added_content,
    change_of,
    comparable,
)
from .hunks import Hunk, hunks_in

_READ_LINE = re.compile(r"^(\d{1,9}): (.*)$", re.MULTILINE)
_VIEW_HEAD = re.compile(r"Here's the content of .* \(which has a total of (\d{1,9}) lines\)")
_VIEW_LINE = re.compile(r"^ *(\d{1,9})  (.*?)\r?$", re.MULTILINE)
_CLIPPED_VIEW = "<response clipped>"
# The entries that a repair may leave where it closed a gap.
_ASIDES = (b"plugin:dshadmin/removed", b"hook/result")
_TURN_END = b'"turn/end"'
_LOSS_MARK = f'"{LOSS_MARK}"'.encode()


class _ReadLine(msgspec.Struct, gc=False):
    number: int
    text: str


_READ_LINES = msgspec.json.Decoder(list[_ReadLine])


@dataclass
class FileLog:
    """What one session did itself, in the log's order. Credentials are not masked."""

    records: list[Look | FileEdit] = field(default_factory=list)
    commands: list[ShellCommand] = field(default_factory=list)
    turn_times: dict[int, int] = field(default_factory=dict)
    turn_ends: dict[int, int] = field(default_factory=dict)  # the `seq` of the event that ends each
    last_loss: float = -1  # no event that is missing from the log can be later
    marks_losses: bool = False  # a repair has said where


def read_file_log(log: LogFile) -> FileLog:
    """Raises OSError."""
    found, fold = FileLog(), Fold(Summary(moves=read_moves(log.directory)), calls_only=True)
    with open_file(log.path) as file:
        for piece in read_lines(file, log.compressed):
            if isinstance(piece, Damage):
                fold.note_damage(piece.fault, piece.offset)
                found.last_loss = math.inf
            else:
                for line in piece.lines:
                    _feed(fold, line, found)
                fold.harvest.entries.clear()
    for branch in branches(log.directory) if log.superseded_size else ():
        fold.feed_branch(branch.path, branch.lines())
    for exchange in fold.harvest.exchanges.values():
        _Reading(exchange, since(fold.summary.moves, exchange.time)).add_to(found)
        if exchange.call and exchange.call.name == tools.LOST_CALL:
            found.last_loss = max(found.last_loss, exchange.time)
    return found


def _feed(fold: Fold, line: bytes, found: FileLog) -> None:
    """A loss is dated by the first event after it."""
    summary = fold.summary
    time, faults = summary.time, _faults(summary)
    fold.feed([line])
    found.turn_times.setdefault(summary.turn, summary.time)
    if _TURN_END in line and summary.seq is not None and _is_kind(line, b"turn/end"):
        found.turn_ends[summary.turn] = summary.seq
    if _faults(summary) > faults:
        found.last_loss = math.inf
    elif _LOSS_MARK in line and _is_kind(line, *_ASIDES):
        found.last_loss, found.marks_losses = math.inf, True
    elif found.last_loss == math.inf and summary.time != time:
        found.last_loss = summary.time


def _is_kind(line: bytes, *kinds: bytes) -> bool:
    try:
        return events.envelope(line)[0] in kinds
    except events.BadLine:
        return False


def _faults(summary: Summary) -> int:
    return sum(problem.count for problem in summary.problems) if summary.problems else 0


class _Reading:
    """What one call tells of files."""

    def __init__(self, exchange: ToolExchange, later_moves: list[FolderMove]) -> None:
        self._exchange, self._later_moves = exchange, later_moves
        self._arguments, self._tool = exchange.arguments, exchange.call.name if exchange.call else ""
        self._cwd = backwards(exchange.directory, later_moves)

    def add_to(self, found: FileLog) -> None:
        if self._tool in tools.RUNNERS:
            found.commands.append(self._command())
        else:
            found.records += self._records()

    def _command(self) -> ShellCommand:
        text = tools.command_run(self._exchange)
        arguments = self._arguments | {tools.RUNNERS[self._tool]: text}
        named = (name for name in paths_in_call(self._tool, arguments, self._cwd) if name.may_change)
        paths = (forwards(path, self._later_moves) for name in named if (path := locate(name.spelling, name.directory)))
        exchange = self._exchange
        return ShellCommand(text, exchange.time, exchange.turn, tuple(dict.fromkeys(paths)), exchange.call_id)

    def _records(self) -> Iterator[Look | FileEdit]:
        call, result = self._exchange.call, self._exchange.result
        if result and self._tool not in tools.FILE_TOOLS:
            # A change by a plugin's tool, or one whose call is lost.
            stated = result.meta.path if isinstance(result.meta, events.ResultMeta) else None
            paths = [resolve(stated, self._cwd)] if isinstance(stated, str) else tools.patch_diffs(result, self._cwd)
            yield from (self._edit(path, None) for path in paths if path)
        elif not call or not result or call.shares_id or _is_outcome_unknown(result):
            # DSH may have been killed between making a change and logging it.
            yield from (self._edit(path, None) for path in self._paths_to_write())
        elif not result.is_error:
            text = events.text_of(result.content)
            touches = tools.file_touches(call, result, text, self._cwd)
            if self._tool == tools.PATCH:
                yield from self._patched(result, text, touches)
            else:
                yield from (self._record(result, text, path, role) for path, role in touches.items())

    def _paths_to_write(self) -> list[str]:
        if self._tool in tools.READERS or self._arguments.get("command") == "view":
            return []
        spellings = [operation.spelling for operation in tools.patch_operations(self._arguments)]
        spellings = spellings or [text_argument(self._arguments, "file_path", "path")]
        return [path for spelling in dict.fromkeys(spellings) if (path := resolve(spelling, self._cwd))]

    def _record(self, result: events.ToolResult, text: str, path: str, role: str) -> Look | FileEdit:
        if role == "read":
            lines = _lines_read(result.meta, text) if self._tool == "read" else _lines_viewed(text)
            return Look(forwards(path, self._later_moves), self._exchange.time, self._exchange.turn, *lines)
        hunks = hunks_in(result.meta.diffs) if isinstance(result.meta, events.ResultMeta) else None
        is_whole = self._tool == "write" or role == "created"
        written = text_argument(self._arguments, "content", "file_text") if is_whole else None
        return self._edit(path, change_of(self._tool, self._arguments, created=role == "created"), hunks, written)

    def _patched(self, result: events.ToolResult, text: str, touches: dict[str, str]) -> Iterator[FileEdit]:
        """Removals and renamings are named, with no change that could be undone."""
        operations, diffs = tools.patch_operations(self._arguments), tools.patch_diffs(result, self._cwd)
        following = [operation.verb for operation in operations[1:]] + [""]
        renamed = [operation for operation, verb in zip(operations, following, strict=False) if verb == "Move to"]
        for path, role in touches.items():
            own = [operation for operation in operations if self._is_at(operation, path)]
            verbs, hunks = [operation.verb for operation in own], hunks_in(diffs.get(path, []))
            if verbs == ["Add File"]:
                content = added_content(own[0])
                whole = Create(comparable(content)) if role == "created" else Overwrite(comparable(content), ())
                yield self._edit(path, whole, hunks, content)
            else:
                is_update = verbs == ["Update File"] and own[0] not in renamed
                yield self._edit(path, Patch(hunks) if hunks and is_update else None, hunks if is_update else None)
        # A patch that stopped may have left one more file half done.
        in_doubt = text.partition("\nNot executed:")[0].partition("\nOutcome unknown:")[2]
        for operation in operations:
            is_unlisted = not any(self._is_at(operation, path) for path in touches)
            is_gone = operation in renamed and text.startswith("Success")
            if is_unlisted and (is_gone or operation.spelling in in_doubt):
                yield from (self._edit(path, None) for path in [resolve(operation.spelling, self._cwd)] if path)

    def _is_at(self, operation: PatchOperation, path: str) -> bool:
        """A result may give a path with its links resolved."""
        asked = resolve(operation.spelling, self._cwd)
        if path_key(asked) == path_key(path):
            return True
        is_elsewhere = is_within(asked, self._cwd) and not is_within(path, self._cwd)
        return is_elsewhere and path_key(path).endswith(path_key(asked).removeprefix(path_key(self._cwd)))

    def _edit(
        self, path: str, change: Change | None, hunks: tuple[Hunk, ...] | None = None, written: str | None = None
    ) -> FileEdit:
        today = forwards(path, self._later_moves)
        former = "" if today == path else path
        exchange = self._exchange
        return FileEdit(today, exchange.time, exchange.turn, change, hunks, written, former, exchange.call_id)


def _is_outcome_unknown(result: events.ToolResult) -> bool:
    return result.is_error and isinstance(result.error, dict) and result.error.get("code") == "TOOL_OUTCOME_UNKNOWN"


def _lines_read(meta: Any, text: str) -> tuple[dict[int, str], int | None]:
    """From the metadata where there is any, since a long result's text is shortened."""
    try:
        meta = meta if isinstance(meta, events.ResultMeta) else events.ResultMeta()
        lines = {line.number: line.text for line in events.parse(bytes(meta.lines), _READ_LINES)}
        total = meta.total_lines if type(meta.total_lines) is int else None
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
