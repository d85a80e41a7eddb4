"""A diff as table rows, with its syntax highlighted and the changed words marked."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby, pairwise

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext

from sessions_app.dsh.home.paths import base_name
from sessions_app.lib.diffs import ADDED, KEPT, REMOVED, UNENDED, Line, common_runs
from sessions_app.transcript.markup.code import Token, language_of, tokens_by_line

from .diffs import Block, FileDiff

_WORD = re.compile(r"[A-Za-z0-9_]+|\s+|.", re.DOTALL)
_LONGEST_MARKED_LINE = 1000
_MOST_SKIPPED = 4
# Marking most of a line says no more than its colour does.
_LEAST_SHARED = 0.4
_ROW_CLASSES = {KEPT: "kept", REMOVED: "removed", ADDED: "added"}

Span = tuple[int, int]


def rows_html(diff: FileDiff, most_lines: int) -> SafeString:
    language, bodies = language_of(base_name(diff.path)), []
    for block in diff.blocks:
        if most_lines > 0:
            bodies.append(f"<tbody>{''.join(_rows(block, block.lines[:most_lines], language))}</tbody>")
        most_lines -= len(block.lines)
    return mark_safe("".join(bodies))


def _rows(block: Block, lines: list[Line], language: str) -> Iterator[str]:
    texts = [line.text.removesuffix(UNENDED).removesuffix("\r") for line in lines]
    marks = _changed_words(lines, texts)
    tokens: dict[int, list[Token]] = {}
    for other_side in (ADDED, REMOVED):
        places = [at for at, line in enumerate(lines) if line.sign != other_side]
        if any(lines[at].sign != KEPT for at in places):
            tokens |= dict(zip(places, tokens_by_line([texts[at] for at in places], language), strict=True))
    has_mixed_endings = len({line.text.endswith("\r") for line in lines if not line.text.endswith(UNENDED)}) > 1
    for at, line in enumerate(lines):
        old = line.old_number if block.has_old_numbers else None
        new = line.new_number if block.has_new_numbers else None
        code = "".join(_marked(tokens[at], marks.get(at, [])))
        if line.text.endswith(UNENDED):
            code += _remark(gettext("no final newline"))
        elif has_mixed_endings and line.text.endswith("\r"):
            code += _remark("CRLF")
        yield (
            f'<tr class="{_ROW_CLASSES[line.sign]}"><td class="at">{old or ""}</td><td class="at">{new or ""}</td>'
            f'<td class="sign">{line.sign}</td><td class="code">{code}</td></tr>'
        )


def _remark(words: str) -> str:
    return f'<span class="remark">{escape(words)}</span>'


def _changed_words(lines: list[Line], texts: list[str]) -> dict[int, list[Span]]:
    """By place in `lines`. Within a run of changes, a removed line goes with the next added one like it."""
    marks: dict[int, list[Span]] = {}
    for _, run in groupby(range(len(lines)), lambda at: lines[at].sign == KEPT):
        places = list(run)
        removed, added = ([at for at in places if lines[at].sign == sign] for sign in (REMOVED, ADDED))
        for old in removed:
            for skipped, new in enumerate(added[:_MOST_SKIPPED]):
                if differences := _differences(texts[old], texts[new]):
                    marks[old], marks[new] = differences
                    del added[: skipped + 1]
                    break
    return marks


def _differences(old: str, new: str) -> tuple[list[Span], list[Span]] | None:
    if max(len(old), len(new)) > _LONGEST_MARKED_LINE:
        return None
    old_words, new_words = _WORD.findall(old), _WORD.findall(new)
    runs = common_runs(old_words, new_words)
    shared = "".join(word for start, _, size in runs for word in old_words[start : start + size])
    if len(shared.strip()) < max(1, _LEAST_SHARED * min(len(old.strip()), len(new.strip()))):
        return None
    return (
        _gaps(old_words, ((start, size) for start, _, size in runs)),
        _gaps(new_words, ((start, size) for _, start, size in runs)),
    )


def _gaps(words: list[str], runs: Iterable[Span]) -> list[Span]:
    """The characters between runs of equal words."""
    offsets, gaps, done = [0, *accumulate(map(len, words))], [], 0
    for start, size in runs:
        if start > done:
            gaps.append((offsets[done], offsets[start]))
        done = start + size
    return gaps


def _marked(tokens: list[Token], marks: list[Span]) -> Iterator[str]:
    """Tokens are cut where a mark starts or ends, so that the two kinds of element nest."""
    edges = {edge: tag for start, end in marks for edge, tag in ((start, "<mark>"), (end, "</mark>"))}
    at = 0
    for kind, text in tokens:
        cuts = [0, *(edge - at for edge in edges if at < edge < at + len(text)), len(text)]
        for start, end in pairwise(cuts):
            yield edges.get(at + start, "")
            yield f'<span class="{kind}">{escape(text[start:end])}</span>' if kind else escape(text[start:end])
        at += len(text)
    yield edges.get(at, "")
