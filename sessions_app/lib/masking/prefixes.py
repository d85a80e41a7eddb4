"""Lines without what a tool put before each: a number, a file's name, a diff's sign, a quote mark or a log's stamp.

A prefix parts a value from its name on the line above. Only the few lines around a name are looked at in this way.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .names import CJK_NAME, KEY_HINT
from .rules import compiled

_PASSWORD = r"(?i:pass(?:w[do]|phrase)|pwd|secret|masterauth|[e_]pass\b)"
_LINE_END = r"\**[ \t]*\r?\n"
_OPERATOR = r"""：| ?=>| ?= ?(?:[(\\]|"{3}|'{3})| \\|: &?[\w.]+ = ?[(\\]?|\(| is:?|: [|>]-?"""
_LEFT_OPEN = rf"""(?:["'`*]*(?:{_OPERATOR})|["'] ?:|":? \{{|(?:</\w+)?>)"""
_SURE_KEY = r"(?:KEY|TOKEN|(?i:api[ _-]?key|(?:api|access|auth|bot)[ _-]?token))"
# Names of keys are all over code, so more is asked of their lines than of a password's.
CUE = "|".join(
    (
        rf"{_PASSWORD}(?:[^\n]*(?:[:：=(>{{|\\'\"`-]| is|<<\S+)|[\w-]*[\"']?,?){_LINE_END}",
        rf"(?:{CJK_NAME})(?:[^\n]*[:：是为])?{_LINE_END}",
        rf"(?:{KEY_HINT})[\w-]*{_LEFT_OPEN}{_LINE_END}",
        rf"{_SURE_KEY}(?: ?=|\",|\*\*|[^\n()]*(?: \([^\n]*\))?:){_LINE_END}",
        rf"(?i:token|(?:the |your |[_-])key):{_LINE_END}",
        rf"""(?:(?i:name|key)"? *[:=] *["']?|--)[\w./-]*(?:{KEY_HINT})[\w-]*["']?,?{_LINE_END}""",
        # What is a setting only when it has a line to itself, and `.netrc`.
        rf"{_PASSWORD}\w*[ \t]+[!-~]+\r?(?:\n|\z)|(?:machine \S+|(?i:identified by))\r?\n",
    )
)
_KNOWN = re.compile(
    rb"(?:(?:[ >]{0,2}[\w./\\-]*[./][\w./\\-]*[:-]| *Line | *)"  # grep
    rb"\d+(?:[:\t]|-(?!\d)| +\||\xe2\x86\x92| *\xe2\x94\x82) ?"  # a line's number
    rb"|[\w.-]+ +\| ?"  # Docker Compose
    rb"|\^?[0-9a-f]{7,40} [^()]*\([^()]* \d+\) )?"  # git blame
)
_MARKS = re.compile(rb"(?:>>>|\.\.\.|>+(?: >)*|<(?= )|[+-](?!-))?")
_NUMBER = re.compile(rb"(?:[\w./\\-]*[./][\w./\\-]*[:-]| *Line | *)(\d+)[:-] ")
_PART = re.compile(rb"\d+|[A-Za-z_\x80-\xff]+|\s+|.")
_LINES_BELOW, _LONGEST_PREFIX, _LONGEST_LINE = 6, 160, 4096


class TextLine(NamedTuple):
    start: int  # of the text, in the whole
    text: bytes
    mark: bytes = b""


class LineBlock(NamedTuple):
    lines: list[TextLine]

    @property
    def text(self) -> bytes:
        return b"".join([line.text + b"\n" for line in self.lines])

    def place_of(self, offset: int) -> int:
        """Where a place in `text` is in the whole."""
        for line in self.lines:
            if offset <= len(line.text):
                break
            offset -= len(line.text) + 1
        return line.start + min(offset, len(line.text))


def passages(data: bytes) -> Iterator[LineBlock]:
    """Each line that holds the cue, with those below it, if they have prefixes."""
    position = 0
    while position < len(data) and (cue := compiled(CUE).search(data, position)):
        start = data.rfind(b"\n", 0, cue.start()) + 1
        # A file's first line is stored straight after its path.
        written = list(_lines_from(data, max(start, data.rfind(b"\x1e", start, cue.start()) + 1)))
        position = written[0].start + len(written[0].text) + 1
        if len(written[0].text) <= _LONGEST_LINE and (lines := _without_prefixes(written)) != written:
            lines = lines[: _neighbours(written)]
            yield LineBlock(lines)
            # In a diff, the old value stands between the name and the new one.
            if any(line.mark == b"-" for line in lines[1:]):
                yield LineBlock([lines[0], *(line for line in lines[1:] if line.mark != b"-")])


def prefix_length(line: bytes) -> int:
    """Of a prefix that can be told from one line."""
    return _unmarked(_without_known(TextLine(0, line))).start


def _lines_from(data: bytes, start: int) -> Iterator[TextLine]:
    for _ in range(1 + _LINES_BELOW):
        end = data.find(b"\n", start)
        yield TextLine(start, data[start : end if end >= 0 else None])
        if end < 0:
            return
        start = end + 1


def _neighbours(written: list[TextLine]) -> int:
    """How many of them belong together. A search puts lines side by side that are far apart in the file."""
    first, *below = [_NUMBER.match(line.text, 0, _LONGEST_PREFIX) for line in written]
    for count, number in enumerate(below, 1):
        if first and number and int(number[1]) - int(first[1]) > _LINES_BELOW:
            return count
    return len(written)


def _without_prefixes(written: list[TextLine]) -> list[TextLine]:
    first, *below = [_unmarked(_without_known(line)) for line in written]
    if not below or not _shared_length(below[0].text, first.text):
        return [first, *below]
    shortened = [(first, below[0]), *((line, first) for line in below)]
    return [_unmarked(_without_known(_cut(line, _shared_length(line.text, other.text)))) for line, other in shortened]


def _cut(line: TextLine, length: int) -> TextLine:
    return TextLine(line.start + length, line.text[length:], line.mark)


def _without_known(line: TextLine) -> TextLine:
    known = _KNOWN.match(line.text, 0, _LONGEST_PREFIX)
    return _cut(line, known.end()) if known else line


def _unmarked(line: TextLine) -> TextLine:
    mark = _MARKS.match(line.text, 0, _LONGEST_PREFIX)
    return _cut(line, mark.end())._replace(mark=mark[0]) if mark and mark[0] else line


def _shared_length(line: bytes, other: bytes) -> int:
    """Any other prefix shows in being the same on both lines, but for its numbers. Indentation alone is none."""
    length = 0
    are_comments = all(text.lstrip().startswith((b"#", b"//")) for text in (line, other))
    if line[:1] == other[:1] and (line[:1] != b" " or are_comments):
        parts = (_PART.finditer(text, 0, _LONGEST_PREFIX) for text in (line, other))
        for own, others in zip(*parts, strict=False):
            if not _are_alike(own[0], others[0]):
                break
            if own[0].isspace() or own[0] in b":-]|":
                length = own.end()
    return length


def _are_alike(part: bytes, other: bytes) -> bool:
    """grep parts a match from its file's name with a colon, and a line of context with a hyphen."""
    are_separators = part in b":-" and other in b":-"
    return part == other or are_separators or (part + other).isdigit() or (part + other).isspace()
