"""Line endings and byte order marks, which DSH's hunks and reads leave out."""

from collections.abc import Sequence

from sessions_app.lib.diffs import common_runs
from sessions_app.lib.refusals import gettext_noop

from .file_changes import comparable
from .history import Link

_BOM = "\ufeff"
_UNRECORDED_BY_EDITS = gettext_noop(
    "If it had a byte order mark (BOM) or mixed line endings, DSH dropped them without a record, and they stay lost."
)
_UNRECORDED_BY_WRITES = gettext_noop(
    "It was overwritten, and the log does not tell its old line endings or whether it had a byte order mark (BOM). "
    "It gets the line endings that the session wrote."
)
_FINAL_NEWLINE = gettext_noop("The log does not tell whether it ended with a newline.")


def is_crlf(text: str) -> bool:
    return 2 * text.count("\r\n") > text.count("\n")


def with_endings(text: str, crlf: bool) -> str:
    return text.replace("\n", "\r\n") if crlf else text


def model_before(links: Sequence[Link]) -> str | None:
    """The written text that tells most about the line endings before these changes."""
    return next((text for text in [links[0].earlier_write, *_writes(links)] if text and "\n" in text), None)


def model_after(links: Sequence[Link]) -> str | None:
    return next((text for text in [*_writes(links)[::-1], links[0].earlier_write] if text and "\n" in text), None)


def dressed(restored: str, current: str, links: Sequence[Link]) -> str:
    """The text that undoing `links` gave, with the endings that the log proves or else those of the current file."""
    earlier, before, after = links[0].earlier_write, model_before(links), model_after(links)
    has_lines = "\n" in current
    if before is None or after is None or (has_lines and is_crlf(after) != is_crlf(current)):
        return _like(restored, current)
    if earlier is not None and comparable(earlier) == restored:
        return earlier
    if has_lines and is_crlf(before) == is_crlf(current):
        return _like(restored, current)
    return _BOM * current.startswith(_BOM) + with_endings(restored, is_crlf(before))


def caveats(links: Sequence[Link], restored: str) -> list[str]:
    """What may differ from the bytes that the file had, as sentences for the catalogue."""
    earlier = links[0].earlier_write
    if restored == earlier:
        return []
    endings = _UNRECORDED_BY_WRITES if _writes(links) and "\n" not in (earlier or "") else _UNRECORDED_BY_EDITS
    return [endings, _FINAL_NEWLINE] if any(link.is_ending_unknown for link in links) else [endings]


def _writes(links: Sequence[Link]) -> list[str]:
    return [link.edit.written for link in links if link.edit.written is not None]


def _like(text: str, model: str) -> str:
    """Each line that the model has keeps its ending there, and the others get its usual one."""
    lines, plain = text.split("\n"), comparable(model).split("\n")
    had_cr = [line.endswith("\r") for line in model.split("\n")[:-1]]
    gets_cr = [is_crlf(model)] * len(lines)
    for model_start, start, size in common_runs(plain, lines):
        kept = had_cr[model_start : model_start + size]
        gets_cr[start : start + len(kept)] = kept
    ended = (line + ("\r\n" if cr else "\n") for line, cr in zip(lines[:-1], gets_cr, strict=False))
    return _BOM * model.startswith(_BOM) + "".join(ended) + lines[-1]
