"""Prepare text for SQLite's `unicode61` tokenizer, the same way for the index and for queries.

Chinese, Japanese and Korean have no spaces between words, so each character becomes a token and a word is
looked up as a phrase. A boundary token after each run stops a phrase from matching across punctuation.
"""

import re
import unicodedata

CJK = (
    "\u1100-\u11ff\u3005-\u3007\u3041-\u3096\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff\u3105-\u312f\u3131-\u318e"
    "\u31f0-\u31ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\uf900-\ufad9\U00020000-\U000323af"
)
BOUNDARY = "\ue000"
_RUNS = re.compile(f"([{CJK}]+)")
# The tokenizer's tables predate most emoji, and it would take them for letters of the neighbouring word.
_NEWER_SYMBOLS = re.compile("[\u20ba-\u20cf\u23f4-\u23ff\u2b4d-\u2bff\U0001f000-\U0001faff]")
# With these out of the way, most Chinese text is already normal, which NFKC confirms twenty times faster.
_COMMON_WIDE_MARKS = [(mark, unicodedata.normalize("NFKC", mark)) for mark in "，：；！？（）…"]


def fold(text: str) -> str:
    """Remove differences of case and width."""
    if text.isascii():
        return text.lower()
    for wide, narrow in _COMMON_WIDE_MARKS:
        text = text.replace(wide, narrow)
    return unicodedata.normalize("NFKC", text).casefold()


def index_text(text: str) -> str:
    if text.isascii():
        return text
    parts = _RUNS.split(fold(text))
    parts[1::2] = [f"{' '.join(run)} {BOUNDARY}" for run in parts[1::2]]
    return _NEWER_SYMBOLS.sub(" ", " ".join(parts))
