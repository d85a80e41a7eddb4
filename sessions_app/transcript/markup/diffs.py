"""A diff as a table, with its syntax highlighted and the changed words marked."""

import re
import sys
from collections.abc import Iterable, Iterator
from html import escape
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext

from sessions_app.lib.diffs import ADDED, KEPT, REMOVED, UNENDED, DiffLine, common_runs

from .code import Token, language_of, tokens_by_line

_WORD = re.compile(r"[A-Za-z0-9_]+|\s+|.", re.DOTALL)
_LONGEST_MARKED_LINE = 1000
_MOST_SKIPPED = 4
# Marking most of a line says no more than its colour does.
_LEAST_SHARED = 0.4
_ROW_CLASSES = {KEPT: "kept", REMOVED: "removed", ADDED: "added"}

Span = tuple[int, int]


class DiffBlock(NamedTuple):
    """Changed lines with their context. Where the log gives no numbers, they count from an arbitrary start."""

    lines: list[DiffLine]
    has_old_numbers: bool = False
    has_new_numbers: bool = False


def diff_html(blocks: Iterable[DiffBlock], file_name: str | None = None, most_lines: int = sys.maxsize) -> SafeString:
    """With no file's name it is plain, which is quick enough for every call in a transcript."""
    language, bodies = None if file_name is None else language_of(file_name), []
    for block in blocks:
        if most_lines > 0:
            bodies.append(f"<tbody>{''.join(_rows(block, block.lines[:most_lines], language))}</tbody>")
        most_lines -= len(block.lines)
    return mark_safe(f'<table class="lines highlighted">{"".join(bodies)}</table>' if bodies else "")


def _rows(block: DiffBlock, lines: list[DiffLine], language: str | None) -> Iterator[str]:
    texts = [line.text.removesuffix(UNENDED).removesuffix("\r") for line in lines]
    codes = list(map(escape, texts)) if language is None else _highlighted(lines, texts, language)
    has_mixed_endings = len({line.text.endswith("\r") for line in lines if not line.text.endswith(UNENDED)}) > 1
    for line, code in zip(lines, codes, strict=True):
        old = line.old_number if block.has_old_numbers else None
        new = line.new_number if block.has_new_numbers else None
        numbers = "" if language is None else f'<td class="at">{old or ""}</td><td class="at">{new or ""}</td>'
        if line.text.endswith(UNENDED):
            code += _remark(gettext("no final newline"))
        elif has_mixed_endings and line.text.endswith("\r"):
            code += _remark("CRLF")
        yield (
            f'<tr class="{_ROW_CLASSES[line.sign]}">{numbers}'
            f'<td class="sign">{line.sign}</td><td class="code">{code}</td></tr>\n'
        )


def _highlighted(lines: list[DiffLine], texts: list[str], language: str) -> list[str]:
    marks = _changed_words(lines, texts)
    tokens: dict[int, list[Token]] = {}
    for other_side in (ADDED, REMOVED):
        places = [at for at, line in enumerate(lines) if line.sign != other_side]
        if any(lines[at].sign != KEPT for at in places):
            tokens |= dict(zip(places, tokens_by_line([texts[at] for at in places], language), strict=True))
    return ["".join(_marked(tokens[at], marks.get(at, []))) for at in range(len(lines))]


def _remark(words: str) -> str:
    return f'<span class="remark">{escape(words)}</span>'


def _changed_words(lines: list[DiffLine], texts: list[str]) -> dict[int, list[Span]]:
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
