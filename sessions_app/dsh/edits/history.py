"""Follow one file forwards through the logs, to learn its whole text around each change wherever they prove it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from sessions_app.lib.diffs import common_ends, common_runs

from .file_changes import Create, FileEdit, Look, Overwrite, Patch
from .hunks import explains, flips_final_newline, lines_of, reaches_end, reversals, text_of

# Longer texts are followed by their hunks alone.
_LONGEST_FOLLOWED = 2**21
_LONGEST_UNCOMPARED = 2000


class BeforeAndAfter(NamedTuple):
    before: str
    after: str


class Label(NamedTuple):
    """Stands for one of a file's texts, which are costly to recall. Equal labels mean equal texts."""

    place: int
    ending: str
    length: int


@dataclass(frozen=True)
class Link:
    edit: FileEdit
    recall: Callable[[Label], str]
    befores: list[Label]
    afters: list[Label]
    # What was read since the change before. DSH demands a new read once anyone else has touched the file.
    look: Look | None
    earlier_write: str | None  # the last whole content before it, which tells the line endings
    is_ending_unknown: bool
    existed: bool  # the log has met the file before

    @property
    def texts(self) -> list[BeforeAndAfter]:
        """A read does not show whether the file ends with a newline, so there may be two. There may be none."""
        return list(map(BeforeAndAfter, map(self.recall, self.befores), map(self.recall, self.afters)))


class _Splice(NamedTuple):
    """A stretch that differs between two texts: where it starts in each, and what each has there."""

    starts: tuple[int, int]
    sides: tuple[str, str]


class _TextStore:
    """Holds one text, and how each differs from the one before, so that memory is not size times edits."""

    def __init__(self) -> None:
        self._differences: list[list[_Splice]] = []
        self._text, self._at = "", 0

    def keep(self, text: str) -> Label:
        """Most texts come with and without a final newline, and are kept once."""
        body, last = text.removesuffix("\n"), self._get(len(self._differences))
        if body != last:
            self._differences.append(_splices(last, body))
            self._text, self._at = body, len(self._differences)
        return Label(self._at, text[len(body) :], len(text))

    def recall(self, label: Label) -> str:
        return self._get(label.place) + label.ending

    def _get(self, place: int) -> str:
        while self._at < place:
            self._text, self._at = _spliced(self._text, self._differences[self._at], 0, 1), self._at + 1
        while self._at > place:
            self._text, self._at = _spliced(self._text, self._differences[self._at - 1], 1, 0), self._at - 1
        return self._text


def _splices(old: str, new: str) -> list[_Splice]:
    head, tail = common_ends(old, new)
    sides = old[head : len(old) - tail], new[head : len(new) - tail]
    if min(map(len, sides)) <= _LONGEST_UNCOMPARED:
        return [_Splice((head, head), sides)]
    old_lines, new_lines = (side.splitlines(keepends=True) for side in sides)
    old_starts, new_starts = (list(accumulate(map(len, lines), initial=head)) for lines in (old_lines, new_lines))
    splices, old_at, new_at = [], 0, 0
    for old_run, new_run, size in _equal_runs(old_lines, new_lines):
        differing = "".join(old_lines[old_at:old_run]), "".join(new_lines[new_at:new_run])
        splices.append(_Splice((old_starts[old_at], new_starts[new_at]), differing))
        old_at, new_at = old_run + size, new_run + size
    return splices


def _equal_runs(old: list[str], new: list[str]) -> list[tuple[int, int, int]]:
    """Any pairing will do here, and most replacements keep each line in its place."""
    if len(old) != len(new):
        return common_runs(old, new)
    differing = [at for at, line in enumerate(old) if line != new[at]]
    return [(start + 1, start + 1, end - start - 1) for start, end in pairwise([-1, *differing, len(old)])]


def _spliced(text: str, splices: list[_Splice], side: int, other: int) -> str:
    pieces, at = [], 0
    for starts, sides in splices:
        pieces += [text[at : starts[side]], sides[other]]
        at = starts[side] + len(sides[side])
    return "".join([*pieces, text[at:]])


def follow(records: Iterable[Look | FileEdit]) -> list[Link]:
    """A link for each change. `records` are one file's, oldest first."""
    links: list[Link] = []
    known: list[str] = []
    store = _TextStore()
    look, written, is_certain = None, None, False
    for record in records:
        if isinstance(record, Look):
            look = look.joined(record) if look else record
            known, is_certain = _after_look(known, look), record.whole is not None
            continue
        is_ending_unknown = False
        if isinstance(record.change, Overwrite):
            befores = _overwritten(record, record.change.content, known, look, is_certain)
            before, is_ending_unknown = _settle_ending(record, record.change.content, befores)
            texts = [] if before is None else [BeforeAndAfter(before, record.change.content)]
        else:
            texts = _edited(record, known)
            is_ending_unknown = isinstance(record.change, Patch) and record.change.may_end_the_file
        starts, ends = ([store.keep(pair[side]) for pair in texts] for side in (0, 1))
        links.append(Link(record, store.recall, starts, ends, look, written, is_ending_unknown, bool(links or look)))
        known, look = [after for _, after in texts], None
        if isinstance(record.change, Create | Overwrite):
            known, written, is_certain = [record.change.content], record.written, True
        known = [text for text in known if len(text) <= _LONGEST_FOLLOWED]
    return links


def _after_look(known: list[str], look: Look) -> list[str]:
    agreeing = [text for text in known if look.agrees_with(text)]
    return agreeing or ([] if (lines := look.whole) is None else _with_either_ending(lines))


def _with_either_ending(lines: list[str]) -> list[str]:
    return list(dict.fromkeys(text_of(lines, ended) for ended in (True, False)))


def _edited(edit: FileEdit, known: list[str]) -> list[BeforeAndAfter]:
    """Make the edit again, and believe the outcome only if it has the hunks that DSH logged."""
    if edit.change is None or isinstance(edit.change, Create):
        return []
    return [
        BeforeAndAfter(before, after)
        for before in known
        if (after := edit.change.apply(before)) is not None
        if edit.hunks is None or explains(edit.hunks, before, after)
    ]


def _overwritten(edit: FileEdit, content: str, known: list[str], look: Look | None, is_certain: bool) -> list[str]:
    """The text that a write replaced, with each ending that it may have had."""
    if edit.hunks is None:
        return known if is_certain else []
    if fitting := [before for before in known if explains(edit.hunks, before, content)]:
        return fitting
    # No hunks are logged for a file of 10 MiB either, so alone they do not prove that nothing changed.
    ways = reversals(edit.hunks, content, is_untouched=True) if edit.hunks else None
    befores = {way.text for way in ways or () if not look or look.agrees_with(way.text)}
    return _with_either_ending(lines_of(befores.pop())) if len(befores) == 1 else []


def _settle_ending(edit: FileEdit, content: str, befores: list[str]) -> tuple[str | None, bool]:
    """Also returns whether the log leaves it open. The final newline is then taken to have stayed as it was."""
    if len(befores) <= 1:
        return next(iter(befores), None), False
    may_differ = edit.hunks is None or reaches_end(edit.hunks, content)
    is_flipped = may_differ and bool(edit.hunks) and flips_final_newline((edit.hunks or ())[-1])
    ended = (content.endswith("\n") or not content) != is_flipped
    return text_of(lines_of(befores[0]), ended), may_differ and not is_flipped
