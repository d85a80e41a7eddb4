"""What is known of words: which are mere fillers, and their other forms and near spellings in the index.

Those may come from any session, trashed or out of scope, so a caller shows only those with which it found a hit.
The libraries are imported when a search is first widened.
"""

import json
import re
from collections.abc import Iterable
from functools import cache
from string import ascii_lowercase
from typing import Any

from sessions_app.mirror.index import parts
from sessions_app.mirror.index.tokens import NAME_MARK
from sessions_app.sight import sees_all
from sessions_app.sql import execute

# Listing words reads all their entries in the index, so only a narrow range of it is ever listed.
_HEAD = 3
_SHORTEST_ROOT = 4
_LONGEST_ENDING = 5
_SHORTEST_MISSPELT = 4
_SHORTEST_MISSPELT_TWICE = 8
_LONGEST_WORD = 40
_MOST_FORMS = 8
_MOST_SPELLINGS = 4
# What a stemmer cannot know.
_IRREGULAR = (
    "begin/began/begun break/broke/broken build/built buy/bought catch/caught choose/chose/chosen die/died/dying "
    "draw/drew/drawn fall/fell/fallen find/found forget/forgot/forgotten freeze/froze/frozen grow/grew/grown "
    "hang/hung hide/hid/hidden hold/held keep/kept lose/lost make/made overwrite/overwrote/overwritten pay/paid "
    "rebuild/rebuilt rewrite/rewrote/rewritten run/ran sell/sold send/sent shrink/shrank/shrunk spend/spent "
    "stick/stuck take/took/taken throw/threw/thrown write/wrote/written child/children index/indices"
)
# Between the two scripts, and between the terms of the mainland and of Taiwan, such as 内存 and 記憶體.
_CONVERSIONS = ("t2s", "s2t", "s2tw", "tw2sp", "s2twp")

# The words of a loosely put question that need not be in its answer.
_ENGLISH = re.compile(
    "a|about|after|again|all|an|and|any|are|as|at|be|because|been|before|but|by|can|could|did|do|does|for|from|get|got|"
    "had|has|have|how|i|if|in|into|is|it|its|me|my|of|on|or|our|over|s|should|so|some|t|that|the|their|them|"
    "then|there|these|they|thing|this|those|to|us|was|we|were|what|when|where|which|while|who|why|will|with|"
    "would|you|your"
)
_CHINESE = re.compile(
    "为什么|解决|解決|办法|辦法|关于|關於|昨天|上周|上週|上个月|上個月|以前|那次|為什麼|怎么办|怎么|怎麼|如何|什么|什麼|那个|那個|这个|這個|上次|之前|"
    "一下|问题|問題|时候|時候|"
    "[的了吗嗎呢吧啊是在和与與把被我你很都就也时時后後里裡]"
)
# How people speak of the past. Unlike the others, these can be what a session was about.
_ASIDES = re.compile(
    "ago|chat|conversation|earlier|find|fix|fixed|issue|last|month|once|problem|recently|remember|session|solve|solved|"
    "something|stuff|time|week|year|yesterday"
)


def _commonest_first(condition: str, values: list[str]) -> list[str]:
    """The words that meet the condition for one of the values, by themselves or inside a name."""
    template = f"SELECT term, doc FROM json_each(?1) CROSS JOIN {{words}} ON {condition}"
    query = f"""SELECT ltrim(term, '{NAME_MARK}') AS word FROM ({parts.union(template)})
        GROUP BY word ORDER BY sum(doc) DESC, word"""
    return [word for (word,) in execute(query, [json.dumps(values + [NAME_MARK + value for value in values])])]


def _starting_with(head: str) -> list[str]:
    return _commonest_first("term >= value AND term < value || char(0x10ffff)", [head])


def _held(words: set[str]) -> list[str]:
    return _commonest_first("term = value", sorted(words))


def _seen(words: Iterable[str]) -> list[str]:
    """A word that only private text holds must not take the place of another."""
    if sees_all():
        return list(words)
    query = parts.union("SELECT 1 FROM {index}(?1) AS hit WHERE {shown}") + " LIMIT 1"
    return [word for word in words if execute(query, [f'"{word}" OR "{NAME_MARK}{word}"']).fetchall()]


def _is_plain(word: str, shortest: int) -> bool:
    """A number, a hash or a code with other characters is another thing altogether."""
    return word.isalpha() and shortest <= len(word) <= _LONGEST_WORD


def forms(word: str) -> tuple[list[str], list[str]]:
    """Those with the same stem, and looser relatives: `postgresql` for `postgres`, or `fail` for `failure`."""
    if not _is_plain(word, _HEAD):
        return [], []
    stem_of = _stemmer().stemWord
    stem = stem_of(word)
    stems = {other: stem_of(other) for other in _alike(word, stem) if other != word}
    same = _seen(other for other in stems if stems[other] == stem)[:_MOST_FORMS]
    related = _seen(other for other in stems if stems[other] != stem and _is_related(word, stem, other, stems[other]))
    for family in (family.split("/") for family in _IRREGULAR.split()):
        if stem in map(stem_of, family):
            root = stem_of(family[0])
            same += family + [other for other in _alike(family[0], root) if stem_of(other) == root][:_MOST_FORMS]
    return [other for other in dict.fromkeys(same) if other != word], related[:_MOST_FORMS]


def _alike(word: str, stem: str) -> list[str]:
    # The last letter of a stem can change: retry, retries.
    head = word[: _SHORTEST_ROOT if len(stem) > _SHORTEST_ROOT else _HEAD]
    return [other for other in _starting_with(head) if other.isalpha()]


def _is_related(word: str, stem: str, other: str, other_stem: str) -> bool:
    goes_on = other.startswith(word) or (len(stem) >= _SHORTEST_ROOT and other_stem.startswith(stem))
    is_root = word.startswith(other_stem) and len(other_stem) >= max(_SHORTEST_ROOT, len(word) - _LONGEST_ENDING)
    # One letter more makes another word: `stripe` does not come from `strip`.
    return goes_on or (is_root and len(word) - len(other_stem) > 1)


def near_spellings(word: str) -> list[str]:
    """The nearest: one slip away, or in a long word two. A slip adds, drops or changes a letter, or swaps two."""
    from rapidfuzz.distance import OSA

    if not _SHORTEST_MISSPELT <= len(word) <= _LONGEST_WORD or sum(map(str.isdigit, word)) > 1:
        return []
    alike = [other for other in _starting_with(word[:_HEAD]) if other != word and _digits(other) == _digits(word)]
    distances = {other: OSA.distance(word, other, score_cutoff=2) for other in alike}
    nearest = [other for other in alike if distances[other] == 1] + _held(_slips_in_head(word) - {word, *alike})
    nearest = _seen(nearest)
    if not nearest and len(word) >= _SHORTEST_MISSPELT_TWICE:
        nearest = _seen(other for other in alike if distances[other] == 2)
    stem_of = _stemmer().stemWord
    if not nearest and len(stem := stem_of(word)) > _SHORTEST_MISSPELT:
        # Misspelt, and in another form too.
        nearest = _seen(other for other in alike if OSA.distance(stem, stem_of(other), score_cutoff=1) == 1)
    return nearest[:_MOST_SPELLINGS]


def _digits(word: str) -> list[str]:
    return [character for character in word if character.isdigit()]


def _slips_in_head(word: str) -> set[str]:
    slips = set()
    for at in range(_HEAD):
        before, letter, after = word[:at], word[at], word[at + 1 :]
        if letter.isalpha():
            slips |= {before + after, before + after[0] + letter + after[1:]}
            slips |= {before + other + rest for other in ascii_lowercase for rest in (after, letter + after)}
    return slips


def splits(word: str) -> list[str]:
    """As two words: `health check` for `healthcheck`."""
    if not _is_plain(word, _SHORTEST_ROOT + 1):
        return []
    return [f"{word[:at]} {word[at:]}" for at in range(2, len(word) - 1)]


def other_scripts(chinese: str) -> list[str]:
    spellings = dict.fromkeys(_converter(name).convert(chinese) for name in _CONVERSIONS)
    return [spelling for spelling in spellings if spelling != chinese]


def _stemmer() -> Any:
    """A new one each time, since threads cannot share it."""
    from Stemmer import Stemmer

    return Stemmer("english")


@cache
def _converter(name: str) -> Any:
    from opencc import OpenCC

    return OpenCC(name)


def is_filler(word: str) -> bool:
    return bool(_ENGLISH.fullmatch(word)) or not _CHINESE.sub("", word)


def is_aside(word: str) -> bool:
    return bool(_ASIDES.fullmatch(word))


def filler_places(chinese: str) -> set[int]:
    return {at for match in _CHINESE.finditer(chinese) for at in range(*match.span())}
