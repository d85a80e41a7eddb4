"""What a run of changes comes to, from the log alone: two whole texts where it proves them, and else pieces."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sessions_app.lib.refusals import NotReversible

from .endings import is_crlf, model_after, model_before, proves_endings, with_endings
from .file_changes import Create, Look, Overwrite, Replace
from .history import Link
from .hunks import CONTEXT, Hunk, lines_of, text_of
from .reversal import undo

# Joining hunks compares each with all before it.
_MOST_JOINED = 300


@dataclass(frozen=True)
class Piece:
    old: str
    new: str
    line: int | None = None  # the number that its first line had before the changes, where that is known
    line_then: int | None = None  # the same, just before the call that made the piece
    is_whole_lines: bool = True
    meets_earlier: bool = False  # it may share lines with a piece before it


@dataclass
class Net:
    """Pieces are in the order in which they must be applied."""

    pieces: list[Piece] = field(default_factory=list)
    is_whole_file: bool = False
    is_created: bool = False
    has_gaps: bool = False  # some of the changes are not in the log, or not with the lines around them
    includes_others: bool = False  # what someone else changed in between could not be told apart
    has_own_endings: bool = True  # rather than assumed ones


def net_change(links: Sequence[Link], model: str = "") -> Net:
    """Endings that the log leaves open are taken from `model`, which is the file at any time."""
    net = _net_change(links, model)
    return replace(net, has_own_endings=net.is_created or proves_endings(links))


def _net_change(links: Sequence[Link], model: str) -> Net:
    first = links[0]
    is_created = isinstance(first.edit.change, Create)
    if (after := _last_text(links[-1], model)) is not None:
        with suppress(NotReversible):
            before = undo(links, after, is_untouched=True)
            return _whole(links, before or "", after, is_created, model)
        if is_created or first.texts:
            net = _whole(links, "" if is_created else first.texts[0].before, after, is_created, model)
            return replace(net, includes_others=True)
    return _in_pieces(links, is_created, model)


def _last_text(link: Link, model: str) -> str | None:
    if isinstance(link.edit.change, Create | Overwrite):
        return link.edit.change.content
    afters = [after for _, after in link.texts]
    ending_alike = [after for after in afters if model and after.endswith("\n") == model.endswith("\n")]
    return next(iter(ending_alike or afters), None)


def _whole(links: Sequence[Link], before: str, after: str, is_created: bool, model: str) -> Net:
    old = with_endings(before, is_crlf(model_before(links) or model))
    new = links[-1].edit.written or with_endings(after, is_crlf(model_after(links) or model))
    is_ending_open = len(links[-1].texts) > 1
    if is_ending_open and _can_spare_last_line(Hunk(lines_of(before), lines_of(after))):
        old, new = (text_of(lines_of(text)[:-1]) for text in (old, new))
    return Net([Piece(old, new, line=1)], is_whole_file=True, is_created=is_created)


def _can_spare_last_line(hunk: Hunk) -> bool:
    """Without it, a patch fits the file whether or not that line ends with a newline. One line of context must stay."""
    leading = hunk.leading
    return Hunk(hunk.old[leading:], hunk.new[leading:]).trailing > 1


def _in_pieces(links: Sequence[Link], is_created: bool, model: str) -> Net:
    net = Net(is_created=is_created)
    joined: list[Hunk] = []
    makers: list[Link] = []  # the call that began each
    loose: list[Piece] = []
    for link in links:
        change = link.edit.change
        if link.edit.hunks:
            joined = _with_hunks(joined, link.edit.hunks)
        elif isinstance(change, Create) and link is links[0]:
            joined = [Hunk([], lines_of(change.content))]
        elif link.texts:
            joined = _with_hunks(joined, [Hunk(*map(lines_of, link.texts[0]))])
        else:
            net.has_gaps = True
            if isinstance(change, Replace):
                loose.append(Piece(f"{change.old}\n", f"{change.new}\n", is_whole_lines=False))
            elif isinstance(change, Create | Overwrite):
                loose.append(Piece("", text_of(lines_of(change.content)), is_whole_lines=False))
        makers += [link] * (len(joined) - len(makers))
    crlf = is_crlf(model_after(links) or model)
    for index, hunk in enumerate(joined):
        if hunk.old == hunk.new:
            continue
        old, new = (with_endings(side, crlf) for side in _sides(hunk, model))
        if len(links) == 1 or len(joined) > _MOST_JOINED:
            # The hunks of one call never share a line.
            meets_earlier = index > 0 and makers[index] is not makers[index - 1]
        else:
            meets_earlier = any(_meet(earlier, hunk) for earlier in joined[:index])
        line, line_then = (_first_line(hunk, look) for look in (links[0].look, makers[index].look))
        net.pieces.append(Piece(old, new, line, line_then, meets_earlier=meets_earlier))
    net.pieces += loose
    return net


def _sides(hunk: Hunk, model: str) -> tuple[str, str]:
    """As texts, with a final newline unless the hunk ends a file that has none."""
    is_unended = bool(model) and not model.endswith("\n")
    is_last = hunk.trailing < CONTEXT
    # A hunk with all its context may reach the last line too.
    if (is_last or is_unended) and _can_spare_last_line(hunk):
        return text_of(hunk.old[:-1]), text_of(hunk.new[:-1])
    ended = not (is_last and is_unended)
    return text_of(hunk.old, ended), text_of(hunk.new, ended)


def _with_hunks(earlier: list[Hunk], hunks: Sequence[Hunk]) -> list[Hunk]:
    """A hunk that changes an earlier one's lines again becomes one with it. Any other follows on."""
    if len(earlier) + len(hunks) > _MOST_JOINED:
        return [*earlier, *hunks]
    joined, following = list(earlier), []
    for hunk in hunks:
        own_lines = set(hunk.old)
        near = [index for index, other in enumerate(joined) if not own_lines.isdisjoint(other.new)]
        ways = [(index, shift) for index in near for shift in _overlaps(joined[index], hunk)]
        if len(ways) == 1 and not any(_meet(joined[index], hunk) for index in near if index > ways[0][0]):
            index, shift = ways[0]
            joined[index] = _join(joined[index], hunk, shift)
        else:
            following.append(hunk)
    return joined + following


def _shared(earlier: Hunk, later: Hunk, shift: int) -> list[str]:
    """The lines that they have in common if `later` starts `shift` lines into `earlier`. None if any differ."""
    ours, theirs = earlier.new[max(shift, 0) :], later.old[max(-shift, 0) :]
    size = min(len(ours), len(theirs))
    return ours[:size] if ours[:size] == theirs[:size] else []


def _shifts(earlier: Hunk, later: Hunk) -> list[int]:
    inside = [at for at, line in enumerate(earlier.new) if later.old[:1] == [line]]
    return inside + [-at for at, line in enumerate(later.old) if at and earlier.new[:1] == [line]]


def _meet(earlier: Hunk, later: Hunk) -> bool:
    return any(_shared(earlier, later, shift) for shift in _shifts(earlier, later))


def _overlaps(earlier: Hunk, later: Hunk) -> list[int]:
    """Equal context proves little, since lines repeat. The shared lines must hold one that `earlier` brought."""
    brought = {line for line in set(earlier.new) - set(earlier.old) if line.strip()}
    return [shift for shift in _shifts(earlier, later) if not brought.isdisjoint(_shared(earlier, later, shift))]


def _join(earlier: Hunk, later: Hunk, shift: int) -> Hunk:
    above, below = later.old[: max(-shift, 0)], later.old[len(earlier.new) - shift :]
    new = earlier.new[: max(shift, 0)] + later.new + earlier.new[shift + len(later.old) :]
    return Hunk(above + earlier.old + below, new)


def _first_line(hunk: Hunk, look: Look | None) -> int | None:
    """By a read, or because only the top of a file is short of context."""
    if hunk.leading < CONTEXT:
        return 1
    seen = look.lines if look else {}
    starts = [start for start, line in seen.items() if line == hunk.old[0]]
    starts = [start for start in starts if all(seen.get(at) == line for at, line in enumerate(hunk.old, start))]
    return starts[0] if len(starts) == 1 else None
