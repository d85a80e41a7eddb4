"""Diffs in the form that `git apply` takes."""

import re
from collections.abc import Iterator, Sequence

from django.utils.translation import gettext

from sessions_app.dsh.home.layout import is_git_data
from sessions_app.lib.diffs import UNENDED
from sessions_app.lib.text import one_line

from .diffs import Block, FileDiff

_NEEDS_ESCAPE = re.compile(r'["\\\x00-\x1f\x7f]')


def is_patchable(diff: FileDiff) -> bool:
    """Git refuses a whole patch for one path outside its folder or in its own data."""
    return diff.relative is not None and not is_git_data(diff.relative)


def patch_of(diffs: Sequence[FileDiff]) -> str:
    """Git passes over the remarks at its top."""
    preface = "".join(f"# {remark}\n" for remark in remarks_on(diffs))
    return preface + "".join(unified(diff, whole_lines_only=True) for diff in diffs if is_patchable(diff))


def remarks_on(diffs: Sequence[FileDiff]) -> Iterator[str]:
    """Where a patch of these is not exact, and why."""
    left_out = gettext("Git cannot patch this path, so it is left out.")
    for diff in diffs:
        for note in diff.notes if is_patchable(diff) else [left_out]:
            yield one_line(f"{diff.name}: {note}")


def unified(diff: FileDiff, whole_lines_only: bool = False) -> str:
    lines: list[str] = []
    piece = None
    for block in (block for block in diff.blocks if block.piece.is_whole_lines or not whole_lines_only):
        # Git does not let the hunks under one header share a line, but takes the same file again.
        if not piece or (block.piece is not piece and block.piece.meets_earlier):
            lines += _header(diff.name, is_new=diff.is_created and not piece)
        piece = block.piece
        lines += _hunk(block)
    if diff.is_created and not diff.blocks:
        lines = _header(diff.name, is_new=True)[:2]
    return "".join(f"{line}\n" for line in lines)


def _header(name: str, is_new: bool) -> list[str]:
    old, new = (_quoted(f"{side}/{name.lstrip('/')}") for side in "ab")
    end = "\t" if " " in name else ""
    origin = ["new file mode 100644", "--- /dev/null"] if is_new else [f"--- {old}{end}"]
    return [f"diff --git {old} {new}", *origin, f"+++ {new}{end}"]


def _quoted(name: str) -> str:
    escaped = _NEEDS_ESCAPE.sub(lambda character: f"\\{ord(character[0]):03o}", name)
    return name if escaped == name else f'"{escaped}"'


def _hunk(block: Block) -> Iterator[str]:
    old = [line.old_number for line in block.lines if line.old_number]
    new = [line.new_number for line in block.lines if line.new_number]
    yield f"@@ -{old[0] if old else 0},{len(old)} +{new[0] if new else 0},{len(new)} @@"
    for line in block.lines:
        yield str(line).removesuffix(UNENDED)
        if line.text.endswith(UNENDED):
            yield "\\ No newline at end of file"
