"""Values that follow a telling name: in code, settings, markup, flags, prose and the columns of tables.

The name, its link to the value and the look of the value are weighed together. The surer the first two, the less
is asked of the third.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from .links import BELOW_HEADING, FLAG_IN_LIST, HEADING, LINKS, Context, Linkage, Site
from .names import CJK_NAME, KEY_HINT, PASSWORD_HINT, NameKind, judge_name, kind_named_by
from .prefixes import prefix_length
from .rules import Detection, Rule, byte_length, compiled, decoded
from .values import Appearance, is_code, judge_value

# The least that a value must look like when it is nearby, stated and literal.
_LEAST_LOOK = {
    NameKind.PASSWORD: (Appearance.MIXED, Appearance.WORDS, Appearance.WORDS),
    NameKind.SECRET: (Appearance.MIXED, Appearance.WORDS, Appearance.WORDS),
    NameKind.VERB: (Appearance.RANDOM, Appearance.WORDS, Appearance.WORDS),
    NameKind.TOKEN: (Appearance.RANDOM, Appearance.MIXED, Appearance.MIXED),
    NameKind.VAGUE: (Appearance.RANDOM, Appearance.RANDOM, Appearance.RANDOM),
}

_CLOSER = r"""(?:\\*["'`\]*”]|</(?:b|strong|code)>)*(?: ?[(（][^()（）"'\n]*[)）]\**|\))?"""
_EMPHASIS = r"(?:\*\*|<(?:b|strong|code)>)?"
_WRAPPER = (
    r"(?:(?:new )?(?:SecretStr|String(?:::from)?|\[\]byte|Some|Secret(?:::new)?|Buffer\.from)\(|[*&]?b|[ruBLN@])?"
)
_QUOTE = r'''\\*(?:"""|["'`“‘「『【])|&quot;'''
_CLOSING_QUOTES = {"“": "”", "‘": "’", "「": "」", "『": "』", "【": "】"}
# It ends at a space, a quote or Chinese text, or where the next parameter, tag or escaped line begins.
_BARE = r"""(?:(?![&;,][A-Za-z_][\w ]{1,30}=|</|\]\]>|\\[nrt"']|\*\*(?:\W|$))[^\s"'`\x1e\u2000-\U0010ffff])*"""
_QUALIFIER = r"(?i)\b(?:api|app|access|secret|private|license|public|cache|host|gpg|first|second|tests?) $|/etc/$"
_NAME_BYTES, _VALUE_BYTES = 64, 640


def _lead(links: Iterable[Linkage]) -> str:
    return rf"[\w-]*{_CLOSER}(?:{'|'.join(link.pattern for link in links)}){_EMPHASIS}(?:{_WRAPPER}(?:{_QUOTE}))?"


# Most mentions of a key are ordinary code, and must not cost a call into Python. The cue asks for a likely value.
_KEY_LIKE = r"[\w+/.:~!@#$%^&*-]*(?:[0-9][!-~]{4}|[a-z][A-Z][a-z]?[A-Z]|[A-Za-z]{16}|[A-Za-z][!@#$%_-]?[0-9]{2})"
_CUE = (
    rf"(?:{PASSWORD_HINT})(?:{_lead(link for link in LINKS if not link.is_faint)}[!-~]{{2}}"
    rf"|{_lead(link for link in LINKS if link.is_faint)}(?:[\w()+./-]*[0-9!@#$%^&*]|\w{{6}}))"
    rf"|(?:{KEY_HINT}){_lead(LINKS)}{_KEY_LIKE}|{HEADING}|{FLAG_IN_LIST}"
)
_VALUE_FIELD, _NAME_FIELD = r"""(?:- |")[vV]alue"?: """, r"""(?:[nN]ame|[kK]ey)"?: """
_INDENT = r"""\r?\n(?:\d+:|[+-])?[ \t]+"""
_VALUE_FIRST = rf"""(?:- |\{{{_INDENT}")[vV]alue"?: ["']?([^\s"'\x1e]+)["']?,?{_INDENT}"?{_NAME_FIELD}["']?([\w.-]+)"""


def is_secret(name: str, context: Context, value: str) -> bool:
    strength = judge_name(name)
    if strength is NameKind.PIN:
        return value.isdigit() and 4 <= len(value) <= 8
    if strength is None or judge_value(value) < _LEAST_LOOK[strength][context]:
        return False
    if context is not Context.LITERAL and (is_code(value) or len(value) < 6):
        return False
    if strength is NameKind.SECRET:
        # Kubernetes and vaults call a secret by its name, as in `secret: tls-cert`.
        is_name = re.fullmatch(r"[a-z]+(?:[-_./][a-z]+\d?)+", value) and not name.isupper() and len(value) < 24
        return len(value) >= 8 and not is_name
    if strength is NameKind.VERB:
        return not re.match(r"[Tt]est[_A-Z]|\d{1,5}$", value)
    return strength is NameKind.PASSWORD or not (len(value) < 8 or value.isdigit() or " " in value or is_code(value))


def _find(data: bytes) -> Iterator[Detection]:
    position = 0
    while cue := compiled(_CUE).search(data, position):
        start = cue.start()
        before, text = decoded(data[max(0, start - _NAME_BYTES) : start]), decoded(data[start : start + _VALUE_BYTES])
        name_end = _length(rf"(?a:[\w-]+)|(?:{CJK_NAME})+", text)
        line, name_start = _split_off_name(re.split("[\n\x1e]", before)[-1])
        name = name_start + text[:name_end]
        if judge_name(name) and (span := _secret_after(line, name, text, name_end)):
            first, position = (start + byte_length(text[:offset]) for offset in span)
            if span[1] == len(text):
                position = compiled(r"[\w+/=.~-]*").match(data, position).end()
            yield Detection(first, position, kind_named_by(name))
        elif 0 < name_end < len(text) and cue.end() - start < _VALUE_BYTES:
            # A refused value may hold the next name, as in `auth={token: …}`.
            position = start + byte_length(text[:name_end])
        else:
            position = cue.end()


def _length(pattern: str, text: str, start: int = 0) -> int:
    match = re.compile(pattern).match(text, start)
    return match.end() - start if match else 0


def _split_off_name(line: str) -> tuple[str, str]:
    """What comes before the name, and the name as far as the cue, with the word that qualifies it in `API key`."""
    cut = len(line) - _length(r"(?a:[\w.-]*)", line[::-1])
    if cut and line[cut - 1 : cut + 1] in ("\\n", "\\r", "\\t"):
        return "", line[cut + 1 :]
    if qualifier := re.search(_QUALIFIER, line):
        cut = qualifier.start()
    return line[:cut], line[cut:]


@cache
def _leads() -> list[tuple[Linkage, re.Pattern[str]]]:
    links = (*LINKS, BELOW_HEADING)
    return [(link, re.compile(rf"({link.pattern}){_EMPHASIS}(?:{_WRAPPER}({_QUOTE}))?")) for link in links]


def _secret_after(before: str, name: str, text: str, name_end: int) -> tuple[int, int] | None:
    link_start = name_end + _length(_CLOSER, text, name_end)
    for link, pattern in _leads():
        if lead := pattern.match(text, link_start):
            start, quote = lead.end(), lead[2] or ""
            value = _quoted(text, start, quote) if quote else _phrase(name, text, start) or _bare(text, start, before)
            if lead[1].startswith("%"):
                value = re.split("%2[26]", value)[0]
            end = start + len(value)
            context = link.context(Site(before, name, text[name_end:link_start], lead[1], quote, value, text[end:]))
            if context is not None and is_secret(name, context, value):
                return start, end
    return None


def _quoted(text: str, start: int, quote: str) -> str:
    """Up to the closing quote. DSH makes a title by cutting a prompt short, so the text may end first."""
    closing = re.escape(_CLOSING_QUOTES.get(quote, quote))
    return text[start : start + _length(rf"(?:\\?[^\\\n\x1e]|\\\\)*?(?={closing}|…?\Z)", text, start)]


def _phrase(name: str, text: str, start: int) -> str:
    """Without quotes, only a passphrase is taken to be several words."""
    length = _length(r"[a-z]+(?: [a-z]+){3,}(?=\.?(?:\r?\n|$))", text, start) if "phrase" in name.lower() else 0
    return text[start : start + length]


def _bare(text: str, start: int, before: str) -> str:
    value = text[start : start + _length(_BARE, text, start)].rstrip(".,;:?|")
    line = before + text[:start]
    for opening, closing in zip("({[(", ")}])", strict=True):
        if opening in line and value.count(closing) > value.count(opening):
            value = value.removesuffix(closing)
    # `Wrong!` is an exclamation, and `correcthorse!` a password.
    return value[:-1] if value.endswith("!") and judge_value(value[:-1]) is Appearance.HARMLESS else value


def _named_below(data: bytes) -> Iterator[Detection]:
    """In a record that begins with its value."""
    for match in compiled(_VALUE_FIRST).finditer(data):
        value, name = decoded(match.group(1)), decoded(match.group(2))
        if is_secret(name, Context.STATED, value):
            yield Detection(match.start(1), match.end(1), kind_named_by(name))


NAME_RULES = (Rule(_CUE, _find), Rule(rf"{_VALUE_FIELD}[^\n]*\n[^\n]*{_NAME_FIELD}", _named_below))


_HEADING = r"(?:(?i:password|passwd|pass|pwd|secret|token|key)|密码|口令|[密秘]钥|令牌)"
_USER = r"(?:(?i:user|name|login|email|account|key id)|账号|用户名?)"
_PADDING = b" \t\r*`\"'"
_RULE_LINE = rb"[-+=:| \r]+"
_LONGEST_HEADING = 40


def _table_rule(separator: str, cue: str) -> Rule:
    between, inside = f"[{separator}]", rf"[^\n\x1e{separator}]"
    row = rf"{inside}*{between}[^\n\x1e]*"
    table = rf"{row}(?:\n(?:{row}|[-+=]+\r?))+"

    def find(data: bytes) -> Iterator[Detection]:
        for match in compiled(table).finditer(data):
            yield from _secret_cells(match.group(), match.start(), separator.encode())

    return Rule(cue, find)


def _secret_cells(table: bytes, offset: int, separator: bytes) -> Iterator[Detection]:
    heading, *rows = table.split(b"\n")
    # Before a bar, a prefix is only one more column.
    prefix = 0 if separator == b"|" else prefix_length(heading)
    names = [decoded(cell.strip(_PADDING)) for cell in heading[prefix:].split(separator)]
    # Code has spaces and brackets where a heading has only words.
    if separator != b"|" and not all(re.fullmatch(r"\w[\w -]*", name) for name in names):
        return
    # `Key` heads a column of names, unless its values are random.
    columns = {index: name for index, name in enumerate(names) if len(name) <= _LONGEST_HEADING and judge_name(name)}
    offset += len(heading) + 1
    for row in rows if columns else ():
        skipped = prefix_length(row) if prefix else 0
        cells = row[skipped:].split(separator)
        if len(cells) == len(names) and not re.fullmatch(_RULE_LINE, row):
            start = offset + skipped
            for index, cell in enumerate(cells):
                value = cell.strip(_PADDING)
                if index in columns and b" " not in value and is_secret(columns[index], Context.STATED, decoded(value)):
                    first = start + cell.index(value)
                    yield Detection(first, first + len(value), kind_named_by(columns[index]))
                start += len(cell) + 1
        offset += len(row) + 1


TABLE_RULES = (
    _table_rule("|", rf"{_HEADING}[ *`]*\||\| *{_HEADING} *\r?\n"),
    # Commas and tabs are all over code, so their heading must name a user too.
    *(_table_rule(mark, rf'{_USER}"?{mark}(?:"?\w+"?{mark})*"?(?:\w+[ _])*{_HEADING}') for mark in ",\t"),
)
