"""A net change that fits the real file, which tells what the log does not: its endings, and where each hunk lies.

The file adds no text. It counts only where making the changes again gives the hunks that DSH logged.
"""

from collections.abc import Sequence
from contextlib import suppress

from sessions_app.lib.diffs import compare, hunks
from sessions_app.lib.refusals import NotReversible

from .endings import dressed, dressed_after, proves_endings
from .file_changes import Create, Overwrite, comparable
from .history import Link
from .hunks import explains, lines_of
from .net import Net, Piece, net_change
from .reversal import undo


def fitted_change(links: Sequence[Link], current: str, is_untouched: bool) -> Net:
    """`current` may have the changes, with or without later ones, or have been put back to before them."""
    text = before = comparable(current)
    with suppress(NotReversible):
        before = undo(links, text, is_untouched) or ""
    if (after := _made_again(links, before)) is None or not _shows_only_logged_lines(links, before, after):
        return net_change(links, current)
    is_put_back = before == text != after
    old = current if is_put_back else dressed(before, current, links)
    is_proven = is_put_back or proves_endings(links, has_file=True)
    return Net([Piece(old, dressed_after(after, old, links), line=1)], is_whole_file=True, has_own_endings=is_proven)


def _made_again(links: Sequence[Link], text: str) -> str | None:
    for link in links:
        change, logged = link.edit.change, link.edit.hunks
        if change is None or isinstance(change, Create):
            return None
        after = change.content if isinstance(change, Overwrite) else change.apply(text)
        if after is None or not ((text, after) in link.texts or (logged and explains(logged, text, after))):
            return None
        text = after
    return text


def _shows_only_logged_lines(links: Sequence[Link], before: str, after: str) -> bool:
    """Lines that were added by hand above or below a hunk that ended the file would be taken for its context."""
    logged = {line for link in links for hunk in link.edit.hunks or () for side in hunk for line in side}
    for text in {text for link in links for pair in link.texts for text in pair}:
        logged.update(lines_of(text))
    return all(line.text in logged for part in hunks(compare(before, after)) for line in part if line.text)
