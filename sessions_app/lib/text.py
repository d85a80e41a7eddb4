"""Text from logs and people, made safe to print and easy to compare."""

import io
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LINE_SEPARATORS = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# The same characters in UTF-8. A pattern that starts with a fixed byte is looked for ten times faster.
_BUT_ASCII_CONTROLS = bytes(byte for byte in range(256) if byte > 0x7F or not _CONTROLS.match(chr(byte)))
_WIDE_CONTROLS = re.compile(rb"\xc2[\x80-\x9f]"), re.compile(rb"\xe2(?:\x80[\xa8-\xae]|\x81[\xa6-\xa9])")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_PIECE_LENGTH = 2**18

# With these out of the way, most Chinese text is already normal, which NFKC confirms twenty times faster.
_COMMON_WIDE_MARKS = [(mark, unicodedata.normalize("NFKC", mark)) for mark in "，：；！？（）…"]


def is_storable(text: str) -> bool:
    """Half a surrogate pair comes from JavaScript strings and from file names that are not UTF-8. SQLite refuses it."""
    return text.isascii() or not _LONE_SURROGATE.search(text)


def storable(text: str) -> str:
    """With U+FFFD for each half of a surrogate pair."""
    return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)


def printable(text: str) -> str:
    """Without the characters that steer a terminal. Tabs and new lines stay."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def printable_bytes(text: str) -> bytes:
    data = text.encode()
    return printable(text).encode() if has_controls(data) else data


def has_controls(data: bytes) -> bool:
    """A quick look at UTF-8. If it finds none, neither `printable` nor `escape_controls` would change the text."""
    return bool(data.translate(None, _BUT_ASCII_CONTROLS)) or any(wide.search(data) for wide in _WIDE_CONTROLS)


def is_inside_character(data: bytes, position: int) -> bool:
    """Whether cutting UTF-8 there would part one."""
    return 0 < position < len(data) and 0x80 <= data[position] < 0xC0


def in_pieces(data: bytes) -> Iterator[str]:
    """Long UTF-8 text. Each piece ends with a line, unless that line is longer than a piece."""
    reader = io.TextIOWrapper(io.BytesIO(data), "utf-8", "replace", newline="\n")
    while piece := reader.read(_PIECE_LENGTH):
        yield piece + reader.readline(_PIECE_LENGTH)


def one_line(text: object) -> str:
    return " ".join(printable(str(text)).split())


def escape_controls(json_text: str) -> str:
    """JSON leaves these characters raw, although terminals and line readers act on them."""
    return _LINE_SEPARATORS.sub(lambda match: f"\\u{ord(match[0]):04x}", json_text)


def json_text(value: object, indent: int | None = None) -> str:
    return escape_controls(json.dumps(value, ensure_ascii=False, indent=indent))


def fold(text: str) -> str:
    """Remove differences of case and width."""
    if text.isascii():
        return text.lower()
    for wide, narrow in _COMMON_WIDE_MARKS:
        text = text.replace(wide, narrow)
    return unicodedata.normalize("NFKC", text).casefold()


def join_sentences(sentences: Iterable[object]) -> str:
    """A Chinese full stop is as wide as a character, and takes no space after it."""
    return " ".join(map(str, sentences)).replace("。 ", "。")
