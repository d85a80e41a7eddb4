"""Note what a stretch of a log names while it is read, so that listing its files need not read it again."""

from typing import NamedTuple

import msgspec

from sessions_app.dsh.fold.fields import arguments_of
from sessions_app.dsh.fold.harvest import Kind, TranscriptEntry
from sessions_app.dsh.fold.tools import RUNNERS

from .commands import PathAccess, paths_in_call
from .names import paths_in_prose

_COARSEST_STAMP_MS = 2000
# Of a path that a command may have changed. Unlike the other roles, it proves nothing.
COMMAND_ROLE = "command"


class Name(NamedTuple):
    spelling: str
    directories: tuple[str, ...]  # that it may be relative to, the likeliest first


class Occurrences(msgspec.Struct, array_like=True, gc=False):
    positions: dict[int, int] = {}  # of the first message in each turn
    existed_at: int | None = None  # the earliest time at which a command took it to be there


class Mentions(msgspec.Struct):
    names: dict[Name, Occurrences] = {}
    turns: dict[int, tuple[int, int]] = {}  # the times of each one's first and last message

    @classmethod
    def unpack(cls, packed: bytes | memoryview) -> "Mentions":
        return msgspec.msgpack.decode(packed, type=cls)

    def pack(self) -> bytes:
        return msgspec.msgpack.encode(self)

    def add(self, entry: TranscriptEntry, masked_text: bytes, starting_directory: str) -> list[Name]:
        """Returns what a command may have changed."""
        since, _ = self.turns.get(entry.turn) or (entry.time, 0)
        self.turns[entry.turn] = since, entry.time
        is_command = entry.kind is Kind.TOOL_CALL and entry.name in RUNNERS
        if not is_command and entry.kind is not Kind.REPLY:
            return []
        text, cwd = masked_text.decode(), (entry.detail or {}).get("cwd", starting_directory)
        if not is_command:
            # After a change of directory, a reply goes on speaking of the workspace as often as not.
            directories = tuple(dict.fromkeys([cwd, starting_directory]))
            for spelling in paths_in_prose(text):
                self.note(Name(spelling, directories), entry.turn, entry.position)
            return []
        arguments, cwd = arguments_of(text, entry.detail), (entry.detail or {}).get("shell", cwd)
        changed = []
        for spelling, directory, access, may_change in paths_in_call(entry.name, arguments, cwd):
            if may_change:
                changed.append(Name(spelling, (directory,)))
            found = self.note(Name(spelling, (directory,)), entry.turn, entry.position)
            if access is not PathAccess.NAMES and found.existed_at is None:
                # Files are stamped by a coarser clock, by which an edit can seem to precede its own call.
                found.existed_at = entry.time if access is PathAccess.READS else entry.time - _COARSEST_STAMP_MS
        return changed

    def note(self, name: Name, turn: int, position: int) -> Occurrences:
        found = self.names.get(name) or self.names.setdefault(name, Occurrences())
        found.positions.setdefault(turn, position)
        return found

    def extend(self, later: "Mentions") -> None:
        for name, more in later.names.items():
            found = self.names.setdefault(name, more)
            if found is not more:
                found.positions = more.positions | found.positions
                found.existed_at = found.existed_at or more.existed_at
        for turn, (since, until) in later.turns.items():
            self.turns[turn] = self.turns.get(turn, (since,))[0], until
