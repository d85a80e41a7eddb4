"""Cut the part of a message that matched. Messages are stored masked, so no cut can bare a credential."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from sessions_app.dsh.fold.fields import FIELD_SEPARATOR
from sessions_app.lib.text import fold
from sessions_app.mirror.index.tokens import IGNORED, UNSEEN_BREAKS, is_unspaced, unaccented

from .query import Term

_BEFORE, _AFTER = 70, 170
_MOST_PLACES_COMPARED = 40
# How far from a match the marks that enclose it are looked for.
_MARKDOWN_REACH = 3000
_SPACE = re.compile(rf"[\s{FIELD_SEPARATOR}]+")
_LETTER = "[0-9a-z]"
# The Thai and Lao vowel AM. A query is folded, which splits it; a message keeps its length, and so keeps it whole.
_SPLIT_BY_FOLDING = {"\u0e4d\u0e32": "\u0e33", "\u0ecd\u0eb2": "\u0eb3"}

_MARKED = re.compile(
    r"""
      ^[ \t]*(?P<fence>```+|~~~+)[^\n`]*\n(?P<block>(?s:.*?))(?:^[ \t]*(?P=fence)|\Z)
    | (?P<ticks>`{1,3})(?P<code>[^`\n][^\n]{0,500}?)(?P=ticks)
    | ^[ \t]*[-|:*_=][-|:*_=\ \t]{2,}$                                   # a rule, or the line under a table's head
    | ^[ \t]*(?:(?:\#{1,6}|>|[-*+](?:\ \[[\ xX]\])?)[ \t]+)+             # a heading, a quotation or an item
    | ^[ \t]*\|(?P<row>[^\n]*)\|[ \t]*$
    | !?\[(?P<label>[^\[\]\n]{1,300})\]\([^()\s]{1,2000}\)
    | (?<![0-9A-Za-z*])(?P<stars>\*{1,3}|~~)(?P<stressed>[^\s*](?:[^\n]{0,500}?[^\s*])??)(?P=stars)(?![0-9A-Za-z*])
    | (?<!\w)_(?P<slanted>[^\s_](?:[^_\n]{0,500}[^\s_])?)_(?!\w)
    """,
    re.MULTILINE | re.VERBOSE,
)
_DEEPEST = 4


class _Plain(dict[int, str]):
    """Each character's plain form, always one character long, so that places in the text stay the same."""

    def __missing__(self, code: int) -> str:
        folded = fold(chr(code))
        self[code] = plain = unaccented(folded) if len(folded) == 1 else chr(code)
        return plain


_PLAIN = _Plain()


def _plain(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_PLAIN)


@dataclass
class Snippet:
    text: str
    marks: list[tuple[int, int]]
    focus: int  # where in the whole message the match is

    @property
    def parts(self) -> list[tuple[str, bool]]:
        """The text in order, each piece with whether it matched."""
        edges = [0, *(edge for mark in self.marks for edge in mark), len(self.text)]
        return [(self.text[edges[at] : edges[at + 1]], at % 2 == 1) for at in range(len(edges) - 1)]

    @property
    def matched(self) -> list[str]:
        return list(dict.fromkeys(self.text[start:end] for start, end in self.marks))


def matcher(terms: Iterable[Term]) -> re.Pattern[str]:
    """Its one group is for words inside names, which only their capitals can confirm."""
    longest_first = sorted(terms, key=lambda term: -len(term.text))
    patterns = list(dict.fromkeys(_pattern(term) for term in longest_first if not term.inner))
    if inner := dict.fromkeys(re.escape(term.text) for term in longest_first if term.inner):
        patterns.append(f"({'|'.join(inner)})")
    return re.compile("|".join(patterns) or "(?!)")


def _parts_words(text: str, at: int) -> bool:
    """Whether a word of a name may end before this place."""
    pair = text[max(at - 1, 0) : at + 1]
    return len(pair) < 2 or not (pair.isascii() and pair.isalnum()) or pair[1].isupper()


def _matches(text: str, pattern: re.Pattern[str], may_overlap: bool = False) -> Iterator[re.Match[str]]:
    plain, at = _plain(text), 0
    while match := pattern.search(plain, at):
        start, end = match.span()
        is_true = not match.lastindex or (_parts_words(text, start) and _parts_words(text, end))
        at = max(end, start + 1) if is_true and not may_overlap else start + 1
        if is_true:
            yield match


def _pattern(term: Term) -> str:
    text = _plain(term.text)
    for parts, whole in _SPLIT_BY_FOLDING.items():
        text = text.replace(parts, whole)
    body = r"[\W_]{1,20}".join("".join(map(_character_pattern, word)) for word in text.split())
    head, tail = text[0], text[-1]
    if head.isalnum() and not is_unspaced(head):
        # Looking behind after the first letter, and not before it, lets the engine skip ahead to that letter.
        body = rf"{body[0]}(?:(?<!{_LETTER}.)|(?<=\\[nrt].)){body[1:]}"
    if tail.isalnum() and not is_unspaced(tail):
        body += f"{_LETTER}*" if term.prefix else f"(?!{_LETTER})"
    return body


def _character_pattern(character: str) -> str:
    if character in "\\/":
        return r"[\\/]"
    return re.escape(character) if character.isascii() else f"{character}[{IGNORED}{UNSEEN_BREAKS}]*"


def squeeze(text: str) -> str:
    return _SPACE.sub(" ", text).strip()


def cut(text: str, pattern: re.Pattern[str]) -> Snippet:
    """Around the first match."""
    first = next(_matches(text, pattern), None)
    focus, reach = first.span() if first else (0, 0)
    shown = _around(text, focus, reach)
    return Snippet(shown, [match.span() for match in _matches(shown, pattern)], focus)


def cut_for_reading(text: str, pattern: re.Pattern[str], is_markdown: bool) -> Snippet:
    """Where most of the words stand together, and without Markdown's marks unless the match is in one."""
    focus, reach = _richest(text, pattern)
    shown = _around(text, focus, reach)
    if is_markdown:
        start, end = max(0, focus - _MARKDOWN_REACH), reach + _MARKDOWN_REACH
        bare = without_marks(text[start:end])
        if (place := _richest(bare, pattern)) != (0, 0) or not reach:
            shown = _around(bare, *place)
    return Snippet(shown, _joined_marks(shown, pattern), focus)


def cut_passage(text: str, start: int) -> Snippet:
    """From where a passage of Markdown starts. It matched by meaning, so no word is marked."""
    bare = without_marks(text[start : start + _MARKDOWN_REACH]).lstrip()
    shown = _around(bare, 0, _BEFORE + _AFTER)
    return Snippet("…" * bool(text[:start].strip()) + shown, [], start)


def _around(text: str, focus: int, reach: int) -> str:
    start, end = max(0, focus - _BEFORE), reach + _AFTER
    return "…" * (start > 0) + squeeze(text[start:end]) + "…" * (end < len(text))


def _richest(text: str, pattern: re.Pattern[str]) -> tuple[int, int]:
    matches = [(*match.span(), match[0]) for match in islice(_matches(text, pattern), _MOST_PLACES_COMPARED)]

    def words_in_view(at: int) -> int:
        return len({word for _, end, word in matches[at:] if end <= matches[at][1] + _AFTER})

    return matches[max(range(len(matches)), key=words_in_view)][:2] if matches else (0, 0)


def _joined_marks(text: str, pattern: re.Pattern[str]) -> list[tuple[int, int]]:
    """Pairs of Chinese characters overlap, and make one mark together."""
    marks: list[tuple[int, int]] = []
    for match in _matches(text, pattern, may_overlap=True):
        start, end = match.span()
        if marks and start <= marks[-1][1]:
            start, earlier_end = marks.pop()
            end = max(end, earlier_end)
        marks.append((start, end))
    return marks


def without_marks(markdown: str, depth: int = 0) -> str:
    """Code stays as it is, and so does `__init__`. Parsing every hit in full would take longer than the search."""
    return _MARKED.sub(lambda match: _content(match, depth + 1), markdown) if depth < _DEEPEST else markdown


def _content(match: re.Match[str], depth: int) -> str:
    if code := match["block"] or match["code"]:
        return code
    if row := match["row"]:
        return without_marks(row.replace(" | ", " · "), depth)
    inner = match["label"] or match["stressed"] or match["slanted"]
    return without_marks(inner, depth) if inner else ""
