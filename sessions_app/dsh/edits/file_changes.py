"""What a log records about one file: its reads, and what each write or edit does to its text.

Texts here have LF line endings and no byte order mark: DSH's edits change both without recording it.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sessions_app.dsh.fold.fields import HunkText, text_argument
from sessions_app.dsh.fold.tools import PatchOperation, patch_operations
from sessions_app.dsh.home.paths import path_key

from .hunks import CONTEXT, Hunk, flips_final_newline, lines_of, reversals, text_of

# A few replacements can make a text grow beyond any file that DSH's tools would have loaded.
_MOST_CHARACTERS = 2**27


def comparable(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


@dataclass(frozen=True)
class Create:
    content: str

    def apply(self, before: str | None) -> str | None:
        return self.content


@dataclass(frozen=True)
class Overwrite:
    content: str
    hunks: tuple[HunkText, ...]  # empty if the text was the same, the file was huge, or the release recorded none

    def apply(self, before: str | None) -> str | None:
        """A model that rewrites a file copies most of it, so the new text may hold lines that it only found there."""
        if not self.hunks:
            return None if before is None else self.content
        added = {line for old, new in self.hunks for line in _lines(new) - _lines(old)}
        return None if _lines(self.content) - added - _lines(before or "") else self.content


@dataclass(frozen=True)
class Replace:
    old: str
    new: str
    everywhere: bool = False

    def apply(self, before: str | None) -> str | None:
        if not before or not self.old:
            return None
        count = before.count(self.old)
        would_succeed = count == 1 or (count > 1 and self.everywhere)
        fits = len(before) + count * (len(self.new) - len(self.old)) <= _MOST_CHARACTERS
        return before.replace(self.old, self.new, count) if would_succeed and fits else None


@dataclass(frozen=True)
class Insert:
    after_line: int
    text: str

    def apply(self, before: str | None) -> str | None:
        if before is None or not 0 <= self.after_line <= len(lines := before.split("\n")):
            return None
        return "\n".join([*lines[: self.after_line], self.text, *lines[self.after_line :]])


@dataclass(frozen=True)
class Patch:
    """One file's part in an `apply_patch`, which leaves a final newline."""

    hunks: tuple[Hunk, ...]

    @property
    def may_end_the_file(self) -> bool:
        return self.hunks[-1].trailing < CONTEXT

    def apply(self, before: str | None) -> str | None:
        if before is None or (before and before.endswith("\n") == flips_final_newline(self.hunks[-1])):
            return None
        ways = reversals([Hunk(new, old or [""]) for old, new in self.hunks], before, is_untouched=True)
        if not ways or len(ways) > 1:
            return None
        return "" if ways[0].text in ("", "\n") else text_of(lines_of(ways[0].text))


Change = Create | Overwrite | Replace | Insert | Patch


def change_of(
    tool: str, arguments: Mapping[str, Any], created: bool, hunks: tuple[HunkText, ...] = ()
) -> Change | None:
    """None if the arguments do not say. `created` and `hunks` come from the call's result."""

    def text(name: str) -> str:
        return text_argument(arguments, name).replace("\r\n", "\n")

    match tool, arguments:
        case "write", {"content": str(content)}:
            return Create(comparable(content)) if created else Overwrite(comparable(content), hunks)
        case "edit", {"old_string": str(), "new_string": str()}:
            return Replace(text("old_string"), text("new_string"), arguments.get("replace_all") is True)
        case "str_replace_editor", {"command": "create", "file_text": str(content)}:
            return Create(comparable(content))
        case "str_replace_editor", {"command": "str_replace", "old_str": str()}:
            return Replace(text("old_str"), text("new_str"))
        case "str_replace_editor", {"command": "insert", "insert_line": int(line), "new_str": str()}:
            return Insert(line, text("new_str"))
    return None


def added_content(operation: PatchOperation) -> str:
    return "".join(f"{line[1:]}\n" for line in operation.body.split("\n") if line.startswith("+"))


def patch_changes(arguments: dict[str, Any], path: str, created: bool) -> Sequence[Change | None]:
    """What an `apply_patch` was asked to do to one file. It matches loosely, so the outcome needs checking."""
    tails = {operation: path_key(operation.spelling).lstrip("/") for operation in patch_operations(arguments)}
    own = [operation for operation, tail in tails.items() if f"/{path_key(path)}".endswith(f"/{tail}")]
    operation = max(own, key=lambda operation: len(tails[operation]), default=None)
    if operation and operation.verb == "Add File" and created:
        return [Create(comparable(added_content(operation)))]
    if not operation or operation.verb != "Update File":
        return [None]
    chunks = (chunk.split("\n") for chunk in re.split(r"^@@.*", operation.body, flags=re.MULTILINE))
    sides = (
        ["".join(f"{line[1:]}\n" for line in chunk if line[:1] in (" ", sign)) for sign in "-+"] for chunk in chunks
    )
    return [Replace(old, new) for old, new in sides if old or new]


def replay(changes: Iterable[Change | None]) -> str | None:
    """The text that these changes leave, oldest first. None if some of it came from elsewhere, or may have."""
    text = None
    for change in changes:
        text = change.apply(text) if change else None
    return text


def _lines(text: str) -> set[str]:
    return {line for line in comparable(text).split("\n") if line.strip()}


@dataclass(frozen=True, slots=True)
class FileEvent:
    path: str
    time: int
    turn: int


@dataclass(frozen=True, slots=True)
class Look(FileEvent):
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

    def is_of_same_text(self, other: "Look") -> bool:
        shared = self.lines.keys() & other.lines.keys()
        return self.total == other.total and all(self.lines[at] == other.lines[at] for at in shared)

    def joined(self, later: "Look") -> "Look":
        """A long file is read a page at a time."""
        lines = self.lines | later.lines if self.is_of_same_text(later) else later.lines
        return Look(later.path, later.time, later.turn, lines, later.total)


@dataclass(frozen=True, slots=True)
class FileEdit(FileEvent):
    """A write or an edit. It has no `change` if the log does not say what it did, or whether it was carried out."""

    change: Change | None
    hunks: tuple[Hunk, ...] | None = None  # None where the tool or the release records none
    written: str | None = None  # the whole content, with its own line endings
    logged_path: str = ""  # where it was made, if the session has been moved from there
    call_id: str = ""


@dataclass(frozen=True, slots=True)
class ShellCommand:
    """Or a program: whatever the model had a tool run."""

    text: str
    time: int
    turn: int
    may_change: tuple[str, ...]  # paths, as they are today
    call_id: str = ""
