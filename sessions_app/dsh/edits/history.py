"""Follow one file forwards through the logs, to learn its whole text around each change wherever they prove it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from .file_changes import Change, Create, FileEdit, Look, Overwrite, Patch
from .hunks import explains, flips_final_newline, lines_of, reaches_end, reversals, text_of

# Longer texts are followed by their hunks alone.
_LONGEST_FOLLOWED = 2**21
_EDITS_FROM_ONE_TEXT = 16


class Texts(NamedTuple):
    before: str
    after: str


@dataclass(frozen=True)
class Link:
    edit: FileEdit
    recall: Callable[[], list[Texts]]
    # What was read since the change before. DSH demands a new read once anyone else has touched the file.
    look: Look | None
    earlier_write: str | None  # the last whole content before it, which tells the line endings
    is_ending_unknown: bool
    existed: bool  # the log has met the file before

    @property
    def texts(self) -> list[Texts]:
        """A read does not show whether the file ends with a newline, so there may be two. There may be none."""
        return self.recall()


class _TextStore:
    """Keeps the text before every few edits and makes the others again, so that memory is not size times edits."""

    def __init__(self) -> None:
        # Each series has its first texts, and for each edit, which of the texts before it were edited.
        self._series: list[tuple[list[str], list[tuple[Change, list[int]]]]] = []
        self._latest: list[str] = []
        self._remade = lru_cache(maxsize=2)(self._remake)

    def keep(self, change: Change | None, texts: list[Texts]) -> Callable[[], list[Texts]]:
        if not texts or change is None or isinstance(change, Overwrite):
            return lambda: texts
        befores = [before for before, _ in texts]
        goes_on = all(before in self._latest for before in befores)
        if not goes_on or len(self._series[-1][1]) == _EDITS_FROM_ONE_TEXT:
            self._series.append((befores, []))
            self._latest = befores
        edits = self._series[-1][1]
        series, place = len(self._series) - 1, len(edits)
        edits.append((change, [self._latest.index(before) for before in befores]))
        self._latest = [after for _, after in texts]
        return lambda: self._remade(series)[place]

    def _remake(self, series: int) -> list[list[Texts]]:
        known, edits = self._series[series]
        remade = []
        for change, chosen in edits:
            remade.append([Texts(known[at], change.apply(known[at]) or "") for at in chosen])
            known = [after for _, after in remade[-1]]
        return remade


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
            texts = [] if before is None else [Texts(before, record.change.content)]
        else:
            texts = _edited(record, known)
            is_ending_unknown = isinstance(record.change, Patch) and record.change.may_end_the_file
        recall = store.keep(record.change, texts)
        links.append(Link(record, recall, look, written, is_ending_unknown, existed=bool(links or look)))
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


def _edited(edit: FileEdit, known: list[str]) -> list[Texts]:
    """Make the edit again, and believe the outcome only if it has the hunks that DSH logged."""
    if edit.change is None or isinstance(edit.change, Create):
        return []
    return [
        Texts(before, after)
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
