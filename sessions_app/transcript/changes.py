"""What a call did to a file, as lines to show."""

from dataclasses import dataclass
from html import escape
from typing import Any

from django.utils.safestring import SafeString, mark_safe

from sessions_app.dsh.fold.fields import ResultParts, text_argument
from sessions_app.lib import diffs

_OLD_FIELDS = ("old_string", "old_str")
_NEW_FIELDS = ("new_string", "new_str", "content", "file_text")
_TEXT_FIELDS = (*_OLD_FIELDS, *_NEW_FIELDS)
_GAP = "@@"
_TAGS = {diffs.REMOVED: "del", diffs.ADDED: "ins"}


@dataclass
class Change:
    lines: list[str]  # each behind a space, a minus or a plus, with gaps between hunks
    is_cut: bool
    fields: tuple[str, ...]  # the arguments that these lines stand for

    @property
    def html(self) -> SafeString:
        lines = escape("\n".join(self.lines)).split("\n")
        tags = [_TAGS.get(line[:1], "span") for line in lines]
        return mark_safe("".join([f"<{tag}>{line}\n</{tag}>" for tag, line in zip(tags, lines, strict=True) if line]))


def change_of(arguments: dict[str, Any], result: ResultParts | None, limit: int | None) -> Change | None:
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
        return Change(_cut(hunks, limit, _TEXT_FIELDS).lines, True, _TEXT_FIELDS)
    return whole


def _cut(hunks: list[list[diffs.Line]], limit: int | None, fields: tuple[str, ...]) -> Change:
    text = f"\n{_GAP}\n".join("\n".join(map(str, hunk)) for hunk in hunks)
    return Change([line for line in text[:limit].split("\n") if line], bool(limit and len(text) > limit), fields)
