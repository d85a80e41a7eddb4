"""Prepare text for SQLite's `ascii` tokenizer, the same way for the index and for queries.

That tokenizer folds ASCII case, splits at ASCII punctuation, and takes every other character for a letter, so
everything outside ASCII is settled here. Chinese, Japanese, Thai and several other scripts have no spaces between
words: each of their characters becomes a token, and a word is looked up as a phrase. A boundary token after each run
stops a phrase from matching across punctuation. In other scripts, a vowel sign is part of its word.

After its last word, a document gets one marked token for each different thing that the tokenizer would pass over:
- Each pair and triple of operator characters, such as `=>`, and emoji. Brackets, quotes, slashes, full stops and single
  marks get none: they are in nearly every message.
- Each word of a camelCase name. Its mark keeps it out of an exact search, which asks for whole words.
"""

import re
import unicodedata
from functools import lru_cache
from string import ascii_lowercase, ascii_uppercase, digits

from sessions_app.lib.text import fold

# The letters and signs of each script, without its digits and punctuation.
_UNSPACED = {
    "Chinese": "\u3005-\u3007\u3105-\u312f\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufad9\U00020000-\U000323af",
    "Japanese": "\u3041-\u3096\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff",
    "Korean": "\u1100-\u11ff\u3131-\u318e\uac00-\ud7a3",
    "Thai": "\u0e01-\u0e3a\u0e40-\u0e4e",
    "Lao": "\u0e81-\u0ece\u0edc-\u0edf",
    "Tibetan": "\u0f40-\u0f84\u0f86-\u0fbc",
    "Burmese": "\u1000-\u103f\u1050-\u108f\u109a-\u109d\ua9e0-\ua9ef\ua9fa-\ua9fe\uaa60-\uaa76\uaa7a-\uaa7f",
    "Khmer": "\u1780-\u17d3\u17d7\u17dc\u17dd",
    "Tai": "\u1950-\u1974\u1980-\u19c9\u1a20-\u1a7f\uaa80-\uaadd",
    "Buginese, Balinese and Javanese": "\u1a00-\u1a1b\u1b00-\u1b4c\ua980-\ua9c0",
    "Yi": "\ua000-\ua48c",
}
# Accents, the optional vowel points of Hebrew and Arabic, and what only guides the drawing of a word.
IGNORED = (
    "\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0640\u064b-\u065f\u0670"
    "\u00ad\u200d\u2060\ufe00-\ufe0f\U000e0100-\U000e01ef"
)
# These part two words unseen, so nobody types them where a script has no spaces.
UNSEEN_BREAKS = "\u200b\u200c"
BOUNDARY = "¦"
_IS_UNSPACED = re.compile(f"[{''.join(_UNSPACED.values())}]")
_IS_IGNORED = re.compile(f"[{IGNORED}]")
_TOKEN = re.compile("[0-9a-z\x80-\U0010ffff]+")
_ACCENTED = re.compile("[\u00c0-\u024f\u1e00-\u1eff]")
_OUTSIDE_ASCII = bytes(byte > 127 for byte in range(256))
_LONG_ASCII = bytes(48)
_AFTER_ESCAPE = re.compile(rb"\\[nrt]([A-Za-z0-9][ -\[\]-~]*)")
_OPEN, _CLOSE, _BREAK = "\x01", "\x02", "\x03"

OPERATORS = "=<>&|!+-*?:%^~"
LONGEST_OPERATOR = 3
# What the index's spelling leaves of any symbol outside ASCII. As a pair, it gets a token of its own.
_OTHER_SYMBOL = "\x04\x04"
_ONLY_SYMBOLS = bytes(byte if chr(byte) in OPERATORS + _OTHER_SYMBOL else ord(" ") for byte in range(256))
# No word can start with either mark, because each is itself a symbol.
_SYMBOL_MARK = BOUNDARY.encode()
NAME_MARK = "¬"
_BEFORE_INNER_WORD = f" {NAME_MARK}".encode()
# With one character for each class, the pattern starts with a literal, to which the engine skips ahead.
_CLASSES = dict.fromkeys(ascii_uppercase, "A") | dict.fromkeys(ascii_lowercase, "a") | dict.fromkeys(digits, "0")
_CASES = bytes(ord(_CLASSES.get(chr(byte), " ")) for byte in range(256))
# `Warehouse`, `Base64`, `URL` or `S3`, after another word of a name.
_LATER_WORD = re.compile(rb"A(?<=[Aa0]A)(?:a+0*|(?<=[a0]A)[A0]+(?!a))")


def is_unspaced(character: str) -> bool:
    return _IS_UNSPACED.match(character) is not None


def is_word(text: str) -> bool:
    """Whether it has only letters, digits and the signs that belong to them."""
    return text.isalnum() or (text[:1].isalnum() and all(map(_is_word_part, text)))


def _is_word_part(character: str) -> bool:
    return character.isalnum() or unicodedata.category(character) in ("Mn", "Mc") or character in UNSEEN_BREAKS


def unaccented(text: str) -> str:
    return _ACCENTED.sub(lambda letter: unicodedata.normalize("NFD", letter[0])[0], text)


class _Spellings(dict[int, str]):
    """A translation table that fills itself."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if is_unspaced(character):
            spelling = f"{_OPEN}{character}{_CLOSE}"
        elif _IS_IGNORED.match(character):
            spelling = ""
        elif character in UNSEEN_BREAKS:
            spelling = _BREAK
        elif character in OPERATORS:
            spelling = character
        elif not character.isascii() and unicodedata.category(character).startswith("S"):
            spelling = _OTHER_SYMBOL
        else:
            spelling = unaccented(character) if _is_word_part(character) else " "
        self[code] = spelling
        return spelling


_SPELLINGS = _Spellings()


def index_form(text: bytes) -> bytes:
    """Takes and gives UTF-8. Code and tool output are mostly ASCII, which is passed over at the speed of memchr."""
    if text.isascii():
        return text
    outside = text.translate(_OUTSIDE_ASCII)
    pieces, end = [], 0
    while (start := outside.find(1, end)) >= 0:
        pieces.append(text[end:start])
        if (end := outside.find(_LONG_ASCII, start)) < 0:
            end = len(text)
        end = outside.rfind(1, start, end) + 1
        pieces.append((_spell_short if end - start < len(_LONG_ASCII) else _spell)(text[start:end]))
    pieces.append(text[end:])
    return b"".join(pieces)


def _spell(piece: bytes) -> bytes:
    spelt = fold(piece.decode()).translate(_SPELLINGS)
    joined = spelt.replace(_CLOSE + _OPEN, " ").replace(_CLOSE + _BREAK + _OPEN, " ")
    return joined.replace(_CLOSE, f" {BOUNDARY} ").encode()


# A folder's name, a quotation mark or an arrow comes again and again.
_spell_short = lru_cache(maxsize=4096)(_spell)


def words_of(text: str) -> list[str]:
    """The tokens to look up for something typed."""
    tokens = _TOKEN.findall(index_form(text.encode().lower()).decode())
    # A Chinese or Thai word may go on in the text, so nothing is asked of what follows its last character.
    return tokens[:-1] if tokens[-1:] == [BOUNDARY] else tokens


def symbols_of(text: str) -> list[str]:
    """Tokens that every document with these symbols has."""
    return [token.decode() for token in _symbol_tokens(index_form(text.encode()))]


def _symbol_tokens(spelt: bytes) -> list[bytes]:
    """Takes text in the index's spelling. The order is fixed, since a deletion must repeat what was added."""
    runs = set(spelt.translate(_ONLY_SYMBOLS).split())
    return sorted({token for run in runs if len(run) > 1 for token in _tokens_of(run)})


@lru_cache(maxsize=4096)
def _tokens_of(run: bytes) -> set[bytes]:
    pieces = {run[at : at + size] for size in (2, LONGEST_OPERATOR) for at in range(len(run) - size + 1)}
    return {_SYMBOL_MARK + piece.hex().encode() for piece in pieces}


def inner_words(text: bytes) -> list[bytes]:
    """The different words of camelCase names, in their order. `is`, `To` and `By` would add much and tell little."""
    cases, last_end = text.translate(_CASES), 0
    words: dict[bytes, None] = {}
    for later in _LATER_WORD.finditer(cases):
        start, end = later.span()
        if start > last_end:
            words[text[cases.rfind(b" ", last_end, start) + 1 or last_end : start]] = None
        words[text[start:end]] = None
        last_end = end
    return [word for word in words if len(word) > 2 or word.isupper()]


def document_form(text: bytes) -> bytes:
    r"""JSON spells a line break `\n`, which joins the next word, but `C:\new` has no break. Index both readings."""
    unescaped = _AFTER_ESCAPE.findall(text) if b"\\" in text else []
    spelt = index_form(b"\n".join([text, *unescaped]) if unescaped else text)
    return b" ".join([spelt, *_symbol_tokens(spelt), _BEFORE_INNER_WORD.join([b"", *inner_words(text)])])
