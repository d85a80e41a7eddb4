"""What a call did to a file, as lines to show."""

import sys
from dataclasses import dataclass
from typing import Any

from django.utils.safestring import SafeString

from sessions_app.dsh.fold.fields import ResultParts, text_argument
from sessions_app.lib import diffs

from .markup.diffs import DiffBlock, diff_html

_OLD_FIELDS = ("old_string", "old_str")
_NEW_FIELDS = ("new_string", "new_str", "content", "file_text")
_TEXT_FIELDS = (*_OLD_FIELDS, *_NEW_FIELDS)


@dataclass
class ShownDiff:
    hunks: list[list[diffs.DiffLine]]
    is_cut: bool
    fields: tuple[str, ...]  # the arguments that these lines stand for

    @property
    def lines(self) -> list[str]:
        """Each behind a space, a minus or a plus, with gaps between hunks."""
        return [text for hunk in self.hunks for text in ("@@", *map(str, hunk))][1:]

    @property
    def html(self) -> SafeString:
        return diff_html(map(DiffBlock, self.hunks))


def change_of(arguments: dict[str, Any], result: ResultParts | None, limit: int | None) -> ShownDiff | None:
    """Whole texts are compared, and only then is the outcome cut to `limit` characters."""
    has_text = (result and result.hunks) or not arguments.keys().isdisjoint(_TEXT_FIELDS)
    if not (has_text and text_argument(arguments, "file_path", "path")):
        return None
    if result and result.hunks:
        return _cut([diffs.compare(*hunk) for hunk in result.hunks], limit, fields=())
    old, new = text_argument(arguments, *_OLD_FIELDS), text_argument(arguments, *_NEW_FIELDS)
    # Where the log does not say what an overwrite replaced, no line can be called new.
    is_unrecorded = result and result.body == "Updated file"
    if is_unrecorded or not (old or new):
        return None
    if limit and not old:
        new = new[: limit + 1]  # there is nothing to compare it with
    lines = diffs.compare(old, new)
    whole = _cut([lines], limit, _TEXT_FIELDS)
    if whole.is_cut and (hunks := diffs.hunks(lines)):
        return ShownDiff(_cut(hunks, limit, _TEXT_FIELDS).hunks, True, _TEXT_FIELDS)
    return whole


def _cut(hunks: list[list[diffs.DiffLine]], limit: int | None, fields: tuple[str, ...]) -> ShownDiff:
    room = limit or sys.maxsize
    kept: list[list[diffs.DiffLine]] = []
    for hunk in hunks:
        for at, line in enumerate(hunk):
            if len(line.text) >= room:
                start = diffs.DiffLine(line.sign, line.text[: max(room, 0)], None, None)
                return ShownDiff([*kept, [*hunk[:at], start]], True, fields)
            room -= len(line.text) + len(line.sign + "\n")
        kept.append(hunk)
    return ShownDiff(kept, False, fields)
