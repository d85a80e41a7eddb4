"""The things that a log records about one file."""

from dataclasses import dataclass

from sessions_app.dsh.log.moves import FolderMove

from .file_changes import Change
from .hunks import Hunk, lines_of


@dataclass(frozen=True, slots=True)
class Record:
    path: str
    time: int
    turn: int


@dataclass(frozen=True, slots=True)
class Look(Record):
    """A read. It shows no carriage return, byte order mark or final newline."""

    lines: dict[int, str]  # by number; one that was cut short is left out
    total: int | None

    @property
    def whole(self) -> list[str] | None:
        numbers = range(1, len(self.lines) + 1)
        is_whole = self.total == len(self.lines) and all(number in self.lines for number in numbers)
        return [self.lines[number] for number in numbers] if is_whole else None

    def agrees_with(self, text: str) -> bool:
        lines = lines_of(text)
        return self.total in (None, len(lines)) and self.lines.items() <= dict(enumerate(lines, 1)).items()

    def joined(self, later: "Look") -> "Look":
        """A long file is read a page at a time."""
        shared = self.lines.keys() & later.lines.keys()
        is_same_text = self.total == later.total and all(self.lines[at] == later.lines[at] for at in shared)
        lines = self.lines | later.lines if is_same_text else later.lines
        return Look(later.path, later.time, later.turn, lines, later.total)


@dataclass(frozen=True, slots=True)
class Step(Record):
    """A write or an edit. It has no `change` if the log does not say what it did, or whether it was carried out."""

    change: Change | None
    hunks: tuple[Hunk, ...] | None = None  # None where the tool or the release records none
    written: str | None = None  # the whole content, with its own line endings


@dataclass(frozen=True, slots=True)
class ShellCommand:
    text: str
    directory: str
    time: int
    turn: int
    later_moves: tuple[FolderMove, ...] = ()  # of the session, which `text` and `directory` know nothing of
