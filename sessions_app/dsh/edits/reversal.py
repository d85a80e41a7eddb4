"""Take a file's changes back, newest first, keeping whatever else has changed it. In doubt, refuse."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from sessions_app.lib.diffs import common_runs
from sessions_app.lib.merge import merged
from sessions_app.lib.refusals import NotReversible, gettext_noop

from .file_changes import Create, Look, Overwrite, Replace
from .history import Link
from .hunks import has_lookalike, lines_of, reversals

OVERLAP = gettext_noop("A later change overlaps or touches what the session changed, and would be lost.")
AMBIGUOUS = gettext_noop("The changed lines fit more than one place in the file, and the log does not say which.")
OLD_TEXT_UNKNOWN = gettext_noop("The session overwrote it, and the log does not prove what it held before.")
PLACE_UNKNOWN = gettext_noop("The log does not record where in the file one of the edits was made.")
OUTCOME_UNKNOWN = gettext_noop("The log does not say what one of the calls did to it.")
CHANGED_SINCE_CREATED = gettext_noop("The session created it, but it has other changes too, which would be lost.")
EXISTED_EARLIER = gettext_noop("It was removed and created again, and the log does not record the removal.")
# Characters times changes. Each merge compares the whole text, so above this, runs of changes are merged at once.
_MOST_MERGED_SINGLY = 2**22


def undo(links: Sequence[Link], text: str, is_untouched: bool) -> str | None:
    """`text` without these changes, or None if they created the file. Raises NotReversible.

    `is_untouched` vouches that the last of them left exactly this text.
    """
    if any(link.edit.change is None for link in links):
        raise NotReversible(OUTCOME_UNKNOWN)
    remaining = _not_yet_undone(not_tried_again(links), text)
    waiting = (
        _unbroken_runs(remaining)
        if len(text) * len(remaining) > _MOST_MERGED_SINGLY
        else [[link] for link in remaining]
    )
    while waiting:
        link = _as_one(run := waiting.pop())
        if isinstance(link.edit.change, Create):
            _check_creation(links[0], link.edit.change, text)
            return None
        try:
            before = _from_texts(link, text) if link.befores else _from_hunks(link, text, is_untouched)
        except NotReversible:
            if len(run) == 1:
                raise
            waiting += [run[: len(run) // 2], run[len(run) // 2 :]]
            continue
        is_untouched = (is_untouched or text in map(link.recall, link.afters)) and not link.look
        text = before
    return text


def _unbroken_runs(links: Sequence[Link]) -> list[list[Link]]:
    """In a run, each change starts from the text that the one before it left."""
    runs: list[list[Link]] = []
    for link in links:
        if runs and link.befores and link.befores == runs[-1][-1].afters:
            runs[-1].append(link)
        else:
            runs.append([link])
    return runs


def _as_one(run: list[Link]) -> Link:
    return replace(run[0], afters=run[-1].afters)


def not_tried_again(links: Sequence[Link]) -> list[Link]:
    """Without those that were taken back meanwhile, as a later change shows by starting from the same text."""
    if not any(link.look and set(link.befores).isdisjoint(earlier.afters) for earlier, link in pairwise(links)):
        return list(links)
    kept: list[Link] = []
    starts: dict[int, int] = {}  # the places in `kept`, by the hash of the text before
    left: list[str] = []
    for link in links:
        befores = [before for before, _ in link.texts]
        if link.look and not any(before in left for before in befores):
            for before in befores:
                at = starts.get(hash(before), len(kept))
                if at < len(kept) and any(before == earlier for earlier, _ in kept[at].texts):
                    del kept[at:]
        starts |= dict.fromkeys(map(hash, befores), len(kept))
        kept.append(link)
        left = [after for _, after in link.texts]
    return kept


def _not_yet_undone(links: Sequence[Link], text: str) -> Sequence[Link]:
    """An earlier roll-back, or a person, may have put the file back to how it was before one of the changes."""
    if any(text == after for _, after in links[-1].texts):
        return links
    for index in reversed(range(len(links))):
        may_fit = any(label.length == len(text) for label in links[index].befores)
        if may_fit and any(text == before != after for before, after in links[index].texts):
            return links[:index]
    return links


def _check_creation(first: Link, creation: Create, text: str) -> None:
    if text != creation.content:
        raise NotReversible(CHANGED_SINCE_CREATED)
    if first.existed or not isinstance(first.edit.change, Create):
        raise NotReversible(EXISTED_EARLIER)


def _from_texts(link: Link, text: str) -> str:
    texts = link.texts
    exact = [pair for pair in texts if pair.after == text]
    ending_alike = [pair for pair in texts if pair.after.endswith("\n") == text.endswith("\n")]
    outcomes = {merged(after, text, before) for before, after in exact or ending_alike or texts}
    if len(outcomes) > 1:
        raise NotReversible(AMBIGUOUS)
    if (outcome := outcomes.pop()) is None:
        raise NotReversible(OVERLAP)
    return outcome


def _from_hunks(link: Link, text: str, is_untouched: bool) -> str:
    change, hunks = link.edit.change, link.edit.hunks
    if change is None or isinstance(change, Overwrite):
        raise NotReversible(OLD_TEXT_UNKNOWN)
    if not hunks:
        return _from_arguments(link, text, is_untouched)
    ways = reversals(hunks, text, is_untouched)
    if ways is None:
        raise NotReversible(AMBIGUOUS)
    # An edit can add or remove the final newline, which a hunk does not show.
    befores = {before for way in ways for before in (way.text, _with_other_ending(way.text))}
    verified = [before for before in befores if change.apply(before) == text]
    if not verified:
        raise NotReversible(OVERLAP)
    seen = [before for before in verified if not link.look or link.look.agrees_with(before)]
    proven = [before for before in seen if is_untouched or _shows_change(link.look, before, text)]
    if len(proven) == 1:
        return proven[0]
    if len(ways) == len(verified) == 1 and not has_lookalike(hunks, text, ways[0].places):
        return verified[0]
    raise NotReversible(AMBIGUOUS)


def _with_other_ending(text: str) -> str:
    return text[:-1] if text.endswith("\n") else f"{text}\n"


def _shows_change(look: Look | None, before: str, after: str) -> bool:
    """Whether a read numbered every line at which the two texts differ."""
    if not look:
        return False
    old, old_at, new_at = lines_of(before), 0, 0
    for old_start, new_start, size in common_runs(old, lines_of(after)):
        # Lines that were only added are placed by the line below them, or by the last.
        differing = range(old_at, max(old_start, old_at + (new_start > new_at)))
        if any(min(at + 1, len(old)) not in look.lines for at in differing):
            return False
        old_at, new_at = old_start + size, new_start + size
    return True


def _from_arguments(link: Link, text: str, is_untouched: bool) -> str:
    """With no context to go by, the new string must be the only one in a file that nobody has touched since."""
    change = link.edit.change
    if isinstance(change, Replace) and change.old == change.new:
        return text
    if is_untouched and isinstance(change, Replace) and text.find(change.new) == text.rfind(change.new):
        before = text.replace(change.new, change.old, 1)
        if change.apply(before) == text:
            return before
    raise NotReversible(PLACE_UNKNOWN)
