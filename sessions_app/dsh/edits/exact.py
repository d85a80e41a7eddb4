"""The hunks that turn a file, as the session found it, into what the session made of it. In doubt, refuse.

A text that the file may have had is believed only if making the changes again gives the hunks that DSH logged.
The disk and git supply line numbers and endings. Every line in a hunk is one that the log shows.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

from sessions_app.dsh.secrets.redactor import MARK as REDACTED
from sessions_app.lib.diffs import ADDED, KEPT, REMOVED, UNENDED, DiffLine, common_runs, compare, hunks, with_end_marked
from sessions_app.lib.merge import merged
from sessions_app.lib.refusals import NotReversible, Refusal, gettext_noop

from .endings import is_crlf, model_after, with_endings
from .file_changes import Create, Look, Overwrite, Patch, Replace, comparable
from .history import Link
from .hunks import CONTEXT, Hunk, has_lookalike, lines_of, places_of, reaches_end, text_of
from .reversal import EXISTED_EARLIER, OUTCOME_UNKNOWN, not_tried_again, undo

MASKED = gettext_noop("A masked credential is in the changed lines, or next to them.")
_REDACTED = gettext_noop("Text in the changed lines, or next to them, has been redacted from the log.")
_PLACE_UNKNOWN = gettext_noop("Neither the log nor the file proves where its changes belong.")
_ENDINGS_UNKNOWN = gettext_noop("Neither the log nor the file proves its old line endings and final newline.")
MIXED_UP = gettext_noop("The session’s changes cannot be told apart from others that were made in between.")
BY_COMMAND = gettext_noop("A shell command may have changed it. The log does not record how.")
# Git looks further for a hunk that has moved, so one that has a twin gets more context.
_CONTEXTS = (CONTEXT, 6, 12, 24, 48)
_UNREAD = "\ufdd1"


class Inexact(Refusal):
    """No patch for this file is sure to be right."""


@dataclass(frozen=True)
class FileClues:
    """What is known of a file besides its reads and edits. Texts have their own endings."""

    current: str | None
    is_untouched: bool  # since the last change
    committed: Sequence[str]
    is_named_by_command: bool
    # Whether nothing around it suggests other endings than a line feed, after the last line too.
    has_plain_surroundings: Callable[[], bool]
    # Which lines of two texts the reader may not see.
    masked_lines: Callable[[str, str], set[str]]


@dataclass(frozen=True)
class _Origin:
    """A text that the file may have had before the changes."""

    text: str
    is_proven: bool = False  # every line of it, and so every line number
    is_logged: bool = False  # the log shows all of it
    own_bytes: str | None = None


def exact_hunks(links: Sequence[Link], evidence: FileClues) -> list[list[DiffLine]]:
    """Raises Inexact, with the reason that the likeliest origin gave."""
    if any(link.edit.change is None for link in links):
        raise Inexact(OUTCOME_UNKNOWN)
    if any(_may_hide_a_change(link, evidence.current or "") for link in links):
        raise Inexact(_REDACTED)
    # A roll-back of an overwrite may not have brought the old endings back.
    links = not_tried_again(links) if _is_only_edited(links) else links
    refusals = []
    for origin in _origins(links, evidence):
        try:
            return _hunks_from(origin, links, evidence)
        except Inexact as refusal:
            refusals.append(refusal)
    raise refusals[0] if refusals else Inexact(_PLACE_UNKNOWN)


def hunks_between(old: str, new: str, masked: set[str]) -> list[list[DiffLine]]:
    """For two texts that are known to the byte. Raises Inexact."""
    lines = compare(with_end_marked(old), with_end_marked(new))
    barred = {at: MASKED for at, line in enumerate(lines) if _plain(line) in masked}
    return _Placing(comparable(old), comparable(new), None, is_numbered=True).hunks(lines, barred) if old != new else []


def _may_hide_a_change(link: Link, current: str) -> bool:
    """One secret that took the place of another reads the same on both sides."""
    change = link.edit.change
    if isinstance(change, Replace):
        sides = [(change.old, change.new)]
    else:
        sides = [("\n".join(old), "\n".join(new)) for old, new in link.edit.hunks or ()]
    return REDACTED not in current and any(REDACTED in old and REDACTED in new for old, new in sides)


def _origins(links: Sequence[Link], evidence: FileClues) -> Iterator[_Origin]:
    first, current = links[0], evidence.current
    if isinstance(first.edit.change, Create):
        if first.existed:
            raise Inexact(EXISTED_EARLIER)
        yield _Origin("", is_proven=True, is_logged=True, own_bytes="")
        return
    for origin in _likely_origins(links, evidence):
        if not first.look or first.look.agrees_with(origin.text):
            yield origin
    if first.look and first.look.total and not any(isinstance(link.edit.change, Patch) for link in links):
        lines = [first.look.lines.get(at, f"{_UNREAD}{at}") for at in range(1, min(first.look.total, 10**6) + 1)]
        yield _Origin(text_of(lines, ended=(current or "\n").endswith("\n")))


def _likely_origins(links: Sequence[Link], evidence: FileClues) -> Iterator[_Origin]:
    first, current = links[0], evidence.current
    # A read of a part means that someone may have changed the rest since the session last knew it.
    is_whole = not first.look or first.look.whole is not None or isinstance(first.edit.change, Overwrite)
    written = [link.texts[0].before for link in links if link.edit.written is not None and link.texts]
    is_ended = [*written, current or "\n"][0].endswith("\n")
    for before, _ in sorted(first.texts, key=lambda texts: texts.after.endswith("\n") != is_ended):
        yield _Origin(before, is_proven=is_whole, is_logged=is_whole)
    for committed in evidence.committed:
        remade = _Remaking(comparable(committed), links)
        if current is not None and remade.text == comparable(current):
            yield _Origin(comparable(committed), is_proven=True)
    if current is not None:
        is_proven = evidence.is_untouched and not any(_doubts(links)) and not evidence.is_named_by_command
        with suppress(NotReversible):
            yield _Origin(undo(links, comparable(current), evidence.is_untouched) or "", is_proven)
    for count, link in enumerate(links, 1):
        if link.texts and count > 1:
            after = min(link.texts, key=lambda texts: texts.after.endswith("\n") != is_ended).after
            with suppress(NotReversible):
                yield _Origin(undo(links[:count], after, is_untouched=True) or "")
            break
    # It may have been put back.
    for text in [*([] if current is None else [current]), *evidence.committed]:
        if _Remaking(comparable(text), links).text is not None:
            yield _Origin(comparable(text))


def _doubts(links: Sequence[Link]) -> list[bool]:
    """For each change, whether a person may have edited the file just before: DSH then demands a new read."""
    later = [
        link.edit.turn != previous.edit.turn and (bool(link.look) or isinstance(link.edit.change, Patch))
        for previous, link in pairwise(links)
    ]
    return [False, *later]


class _Remaking:
    """Makes the changes again, and notes which of the first text's lines the log shows on the way."""

    def __init__(self, text: str, links: Sequence[Link], is_logged: bool = False) -> None:
        self._first = text
        # For each present line, its number in the first text.
        self._numbers: list[int | None] = [] if is_logged else list(range(1, len(lines_of(text)) + 1))
        self.shown: set[int] = set()
        self.shown_as_found: set[int] | None = None  # before anyone else may have changed them
        self.text: str | None = text
        for link, is_doubtful in zip(links, _doubts(links), strict=True):
            if is_doubtful and self.shown_as_found is None:
                self.shown_as_found = set(self.shown)
            if (after := self._made(link, text, is_first=link is links[0])) is None:
                self.text = None
                return
            self._carry_numbers(text, after)
            self.text = text = after

    def _made(self, link: Link, text: str, is_first: bool) -> str | None:
        change, logged = link.edit.change, link.edit.hunks
        if isinstance(change, Create):
            return change.content if is_first or not self._first else None
        is_as_read = not link.look or link.look.agrees_with(text)
        if link.look and is_as_read:
            self._show(number - 1 for number in link.look.lines)
        elif _UNREAD in text:
            return None if link.look else self._edited(link, text)
        if not self._numbers and (followed := dict(link.texts).get(text)) is not None:
            return followed
        after = self._edited(link, text) if logged or is_as_read else None
        if after is not None or not link.texts:
            return after
        before, after = min(link.texts, key=lambda texts: texts.before.endswith("\n") != text.endswith("\n"))
        return merged(before, text, after)

    def _edited(self, link: Link, text: str) -> str | None:
        change, logged = link.edit.change, link.edit.hunks
        if change is None or (after := change.content if isinstance(change, Overwrite) else change.apply(text)) is None:
            return None
        if isinstance(change, Overwrite):
            is_reended = text.endswith("\n") != after.endswith("\n") and not reaches_end(logged or (), after)
            if (is_reended or not logged) and (text, after) not in link.texts:
                return None
        if logged is not None:
            if (places := places_of(logged, text, after)) is None:
                return None
            self._show(at for lines in places for at in lines)
        if isinstance(change, Overwrite):
            self._show(range(len(self._numbers)))
        elif isinstance(change, Replace) and self._numbers:
            self._show(_whole_lines_of(change.old, text))
        return after

    def _show(self, places: Iterator[int] | range) -> None:
        if self._numbers:
            self.shown.update(number for at in places if at < len(self._numbers) and (number := self._numbers[at]))

    def _carry_numbers(self, text: str, after: str) -> None:
        if self._numbers:
            lines = lines_of(after)
            numbers: list[int | None] = [None] * len(lines)
            for old, new, size in common_runs(lines_of(text), lines):
                numbers[new : new + size] = self._numbers[old : old + size]
            self._numbers = numbers


def _whole_lines_of(part: str, text: str) -> range:
    start = text.find(part)
    end = start + len(part)
    starts_inside = start > 0 and text[start - 1] != "\n"
    ends_a_line = not part.endswith("\n") and text[end : end + 1] in ("", "\n")
    return range(text.count("\n", 0, start) + starts_inside, text.count("\n", 0, end) + ends_a_line)


def _hunks_from(origin: _Origin, links: Sequence[Link], evidence: FileClues) -> list[list[DiffLine]]:
    origin = _with_own_bytes(origin, links, evidence)
    remade = _Remaking(origin.text, links, origin.is_logged)
    if (after := remade.text) is None:
        raise Inexact(MIXED_UP if origin.is_proven else _PLACE_UNKNOWN)
    if evidence.is_named_by_command and not (origin.is_proven and after == comparable(evidence.current or _UNREAD)):
        raise Inexact(BY_COMMAND)
    if origin.text == after and origin.own_bytes is None:
        return []
    old = _old_bytes(origin, links, evidence)
    lines = compare(with_end_marked(old), with_end_marked(_new_bytes(after, old, links)))
    everything = set(range(1, len(lines_of(origin.text)) + 1))
    as_found = remade.shown if origin.is_proven or remade.shown_as_found is None else remade.shown_as_found
    unknown = set() if origin.is_logged else everything - as_found
    redacted = {line for line in lines_of(origin.text) + lines_of(after) if REDACTED in line}
    if redacted:
        redacted -= set(lines_of(comparable(evidence.current or "")))
    masked = evidence.masked_lines(origin.text, after)
    barred = {at: _PLACE_UNKNOWN for at, line in enumerate(lines) if line.old_number in unknown}
    for texts, reason in ((masked, MASKED), (redacted, _REDACTED)):
        barred |= {at: reason for at, line in enumerate(lines if texts else ()) if _plain(line) in texts}
    # Several lines may have been redacted as one.
    is_numbered = origin.is_proven and not (redacted and not links[0].look and origin.text)
    placing = _Placing(origin.text, after, links[0].look, is_numbered)
    if origin.own_bytes is None and not (evidence.is_untouched and _keeps_endings(links)):
        last = {at: _ENDINGS_UNKNOWN for at, line in enumerate(lines) if line.old_number == len(everything)}
        with suppress(Inexact):
            return placing.hunks(lines, last | barred)
        if not _is_final_newline_known(old, after, links, evidence):
            barred = last | barred
    return placing.hunks(lines, barred)


def _plain(line: DiffLine) -> str:
    return line.text.removesuffix(UNENDED).removesuffix("\r").removeprefix("\ufeff")


def _is_only_edited(links: Sequence[Link]) -> bool:
    return all(link.edit.written is None for link in links)


def _keeps_endings(links: Sequence[Link]) -> bool:
    return _is_only_edited(links) and not any(link.is_ending_unknown for link in links)


def _with_own_bytes(origin: _Origin, links: Sequence[Link], evidence: FileClues) -> _Origin:
    """The same lines may be at hand with their endings: as the session wrote them, put back, or in git."""
    current, lines = evidence.current, lines_of(origin.text)
    is_kept = current is not None and "\n" in current and _is_only_edited(links)
    for text in [current, links[0].earlier_write, *evidence.committed] if origin.own_bytes is None else ():
        # Git may convert line endings on checkout, and an edit keeps those that it finds.
        is_converted = is_kept and is_crlf(text or "") != is_crlf(current or "")
        if text is not None and not is_converted:
            text = _redacted_like(text, lines) if REDACTED in origin.text else text
            if lines_of(comparable(text)) == lines:
                return replace(origin, text=comparable(text), own_bytes=text)
    return origin


def _redacted_like(text: str, logged: list[str]) -> str:
    """With the log's version of each line that has been redacted there."""
    lines = text.split("\n")
    for at, line in enumerate(logged[: len(lines)]):
        if REDACTED in line:
            lines[at] = line + "\r" * lines[at].endswith("\r")
    return "\n".join(lines)


def _old_bytes(origin: _Origin, links: Sequence[Link], evidence: FileClues) -> str:
    if origin.own_bytes is not None or "\n" not in origin.text:
        return origin.own_bytes or origin.text
    kept = evidence.current if _is_only_edited(links) else None
    models = (kept, links[0].earlier_write, *evidence.committed)
    if model := next((text for text in models if text and "\n" in text), None):
        return with_endings(origin.text, is_crlf(model))
    # An overwrite leaves no trace of the old endings. If they were not line feeds after all, git rejects the patch.
    if not _is_plainly_ended(links, evidence):
        raise Inexact(_ENDINGS_UNKNOWN)
    return origin.text


def _is_plainly_ended(links: Sequence[Link], evidence: FileClues) -> bool:
    texts = [evidence.current, links[0].earlier_write, *(link.edit.written for link in links)]
    return not any("\r" in text for text in texts if text) and evidence.has_plain_surroundings()


def _is_final_newline_known(old: str, after: str, links: Sequence[Link], evidence: FileClues) -> bool:
    if _keeps_endings(links):
        return evidence.current is not None and evidence.current.endswith("\n") == after.endswith("\n")
    if not any(link.is_ending_unknown for link in links):
        return len(links[0].texts) == 1
    return old.endswith("\n") and evidence.has_plain_surroundings()


def _new_bytes(after: str, old: str, links: Sequence[Link]) -> str:
    """An edit evens out the line endings and drops a byte order mark."""
    if (written := links[-1].edit.written) is not None and comparable(written) == after:
        return written
    return with_endings(after, is_crlf(old if _is_only_edited(links) else model_after(links) or ""))


@dataclass(frozen=True)
class _Placing:
    """Cuts a comparison into hunks that git can only put in the right place, in either direction."""

    before: str
    after: str
    look: Look | None  # the read before the first change
    is_numbered: bool

    def hunks(self, lines: list[DiffLine], barred: dict[int, str]) -> list[list[DiffLine]]:
        """`barred` holds the places of lines that no hunk may show, each with the reason."""
        for at, line in enumerate(lines):
            # To git, a hunk with no context below it ends the file.
            if line.sign != KEPT and (reason := barred.get(at) or barred.get(at + 1)):
                raise Inexact(reason)
        if not (self.is_numbered or self.look) and all(line.sign == KEPT for line in lines[:CONTEXT]):
            # And one that starts at line 1 begins it.
            barred = barred | {0: _PLACE_UNKNOWN}
        for context in _CONTEXTS:
            found = hunks(lines, context, barred)
            if len(found) < 2 and sum(map(len, found)) == len(lines):
                return found
            if any(line.sign == KEPT for line in lines) and not all(map(_has_context, found)):
                raise Inexact(barred.get(lines.index(found[-1][0]) - 1, _PLACE_UNKNOWN))
            if all(map(self._is_unique, found)):
                return found
        found = hunks(lines, CONTEXT, barred)
        if not all(self._has_numbers(hunk) or self._is_unique(hunk) for hunk in found):
            raise Inexact(_PLACE_UNKNOWN)
        return found

    def _has_numbers(self, hunk: list[DiffLine]) -> bool:
        seen = self.look.lines if self.look else {}
        return self.is_numbered or all(line.old_number in seen for line in hunk if line.old_number)

    def _is_unique(self, hunk: list[DiffLine]) -> bool:
        for other_side, text in ((ADDED, self.before), (REMOVED, self.after)):
            side = [_plain(line) for line in hunk if line.sign != other_side]
            block, part = "\n" + text.removesuffix("\n") + "\n", "\n".join(["", *side, ""])
            if (at := block.find(part)) != block.rfind(part):
                return False
            # With no read to go by, a twin may have been edited since.
            if not (self.is_numbered or self.look) and has_lookalike([Hunk(side, side)], text, [at]):
                return False
        return True


def _has_context(hunk: list[DiffLine]) -> bool:
    return any(line.sign == KEPT for line in hunk)
