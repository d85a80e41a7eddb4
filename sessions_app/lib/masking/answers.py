"""A credential that only the question before it gives away."""

import re

from .names import CJK_NAME, NameKind, judge_name, kind_named_by
from .rules import PASSWORD, compiled, decoded
from .values import Appearance, could_be_ordinary, is_code, is_password_like, is_random, is_sentence, judge_value

_LAST_BYTES = 1200
# A longer text is about something else.
LONGEST_ANSWER = 400
_NAME = (
    r"[A-Za-z_]*(?i:pass(?:word|wd|phrase|code)|_pass\b|_pwd\b|secret\b|token\b|credentials?\b"
    rf"|(?:api|access|secret|license|private)[ _-]?key\b|_key\b)|{CJK_NAME}"
)
_REQUEST = (
    r"[?？]|(?i:\b(?:please|provide|enter|type|paste|send|share|give|tell|need|supply|let me know|reply with)\b)"
    r"|请|告诉|提供|输入|发给|给我|发我|需要|多少|什么|[:：] *$"
)
_ANOTHER_MATTER = (
    r"(?i)\b(?:which|what) (?!(?:one|is|was|should|shall|do|would|will|can|value)\b)\w|哪[个些](?![？?呢])"
)
_PUTTING_OFF = (
    r"(?i)\b(?:(?:one|a) (?:sec|second|moment|minute)|h[oa](?:ld|ng) on|let me (?:check|look|find|get))\b"
    r"|稍等|等一?下|等等|我[找查]"
)
_PASSPHRASE = "passphrase"  # a password that may be several words
_WORD = re.compile(r"[!#-&(-_a-~]+")
_FILLER = re.compile(r"(?i)(?:it|s|its|is|that|sure|ok|okay|yes|use|try|here|you|go|the|one|please|thanks|now)\W*|\W+")


def kind_asked_for(question: bytes) -> str:
    """The kind of credential that the end of a text asks for, if any. Of several, a password is the least telling."""
    ending = question[-_LAST_BYTES:]
    if not (names := compiled(_NAME).findall(ending)) or not compiled(_REQUEST).search(ending):
        return ""
    if _asks_something_else(decoded(ending)):
        return ""
    if b"phrase" in names[-1].lower():
        return _PASSPHRASE
    kinds = [PASSWORD if judge_name(name) is NameKind.SECRET else kind_named_by(name) for name in map(decoded, names)]
    return PASSWORD if PASSWORD in kinds else kinds[-1]


def _asks_something_else(ending: str) -> bool:
    """As in `The password reset works. Which branch shall I push to?`."""
    sentences = re.findall(r".+?(?:[.!?](?=\s)|[。！？]|$)", ending, re.MULTILINE)
    requests = [sentence for sentence in sentences if re.search(_REQUEST, sentence)]
    is_named = any(re.search(_NAME, request) for request in requests)
    return not is_named and all(re.search(_ANOTHER_MATTER, request) for request in requests)


def is_putting_off(answer: str) -> bool:
    """Whether the real answer is still to come."""
    return bool(re.search(_PUTTING_OFF, answer))


def values_in_answer(answer: str, kind: str) -> dict[str, str]:
    """An answer of one word is taken at its word. Among other words, a value must stand out."""
    if kind == _PASSPHRASE:
        kind, answer = PASSWORD, answer.strip()
        if re.fullmatch(r"[a-z]+(?: [a-z]+){2,}", answer) and not is_sentence(answer):
            return {answer: kind}
    words = [word.rstrip(".,;:") for word in _WORD.findall(answer) if not _FILLER.fullmatch(word)]
    is_alone = len(words) == 1 and (answer.isascii() or len(answer) < len(words[0]) + 8)
    return {word: kind for word in words if not could_be_ordinary(word) and _fits(word, kind, is_alone)}


def _fits(word: str, kind: str, is_alone: bool) -> bool:
    look = judge_value(word)
    if look is Appearance.HARMLESS or (is_code(word) and not is_random(word)):
        return False
    if kind != PASSWORD:
        return look is Appearance.RANDOM or (is_alone and is_password_like(word))
    return is_alone or look is Appearance.RANDOM or is_password_like(word)
