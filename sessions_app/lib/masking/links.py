"""The ways in which a value is linked to its name, and how sure each makes it that the text is that value.

The patterns are read by both RE2 and `re`, so they keep to what the two share.
"""

import re
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from .names import CJK_NAME
from .values import Appearance, is_code, judge_value


class Context(IntEnum):
    NEARBY = 0  # it merely comes next: `password hunter2`, `f(password=hunter2)`
    STATED = 1  # nothing follows it on the line or in the sentence: `password: hunter`
    LITERAL = 2  # quotes or the syntax make it a value: `"password": "hunter"`


class Site(NamedTuple):
    """A name and what may be its value, in the order of the text."""

    before: str  # the start of the line
    name: str
    closer: str  # the quote, bracket or remark after the name
    link: str
    quote: str
    value: str
    after: str

    @property
    def is_setting(self) -> bool:
        """Whether the name is a flag, or is spelt as environment variables are."""
        return bool(re.fullmatch(r"(?:[\w.]+\.)?[A-Z][A-Z0-9_]*|--?[\w.-]+", self.name))

    @property
    def ends_statement(self) -> bool:
        return bool(re.match(_STATEMENT_END, self.after))

    @property
    def ends_clause(self) -> bool:
        return self.ends_statement or bool(re.match(r"\**(?:[,;]| (?:and|but|so|if|for|on|now|please|-) )", self.after))


class Linkage(NamedTuple):
    pattern: str
    context: Callable[[Site], Context | None]  # None where the text is not the name's value
    # Whether it is so common that a short word after it is not worth a look.
    is_faint: bool = False


_STATEMENT_END = r"""\**(?:[ \t]*(?:$|[\r\n\x1e"'`]|\\n|\|\s*(?:\n|$)|[#(]|</|[^\x00-\x7f])|[.!](?:\s|$)|[;&]\w)"""
_ANOTHER_THING = (
    r"(?i)\b(?:commit|sha\d*|hash|id|fingerprint|version|file|name|user(?:name)?|host|port|code|algorithm|address)\b"
    r"|提交|哈希|指纹|版本|文件|名|账号|用户|地址|端口|长度|算法|方式|错误|字段|码"
)
_PIPED = r"\$\{?$|\b(?:echo|printf|printenv|cat|grep) [^|]*$"
_HAN = "[一-鿿]"
_TYPE = (
    r"(?:\??: *&?(?:'static )?(?:[A-Za-z][\w.]*(?:[\[<][\w., |]*[\]>])?|\[[\w; ]*\](?:const )?\w*)\??(?: \| \w+)?"
    r"| (?:As )?[sS]tring| \[\d*\]byte|\[\w*\]| \{ get; (?:set; |init; )?\})"
)
# They may name an account or a host, and be set in brackets.
_SOME_WORDS = r"(?:,? \(?[A-Za-z']+(?:[@.-][\w']+)*\)?)+"
_VERB = r"(?:is|was|are|be|to|as)(?: now| still| just| (?:been )?(?:set|reset|changed|updated) to)?"
_NEXT_LINE = r"\r?\n[ \t]*"
_OTHER_FIELD = (
    r"""["']?(?i:type|scope|description|sensitive|secure|secret|noecho|enabled|required|masked)\b[^\n\x1e]*"""
)
_VALUE_FIELD = r"(?i:(?:parameter|secret|string)?value|default)"
_STILL_TO_COME = r"""=>|<-|[=:] *(?:\\|`|"{3}|'{3}|<<[-~]?["']?\w+["']?)"""


def _stated(site: Site) -> Context:
    if site.quote:
        # Backticks hold the names of variables too.
        return Context.STATED if site.quote == "`" else Context.LITERAL
    return Context.STATED if site.ends_statement else Context.NEARBY


def _paired(site: Site) -> Context:
    """In a map on one line, a comma or a brace ends the value. A plain word there is more likely a variable."""
    is_in_map = "{" in site.before and re.match(r" ?\}|, ?[\w-]+: ", site.after)
    is_unlike_words = not site.quote and judge_value(site.value) >= Appearance.MIXED
    return Context.STATED if is_in_map and is_unlike_words else _stated(site)


def _assigned(site: Site) -> Context:
    if site.quote or site.link != "=":
        return _stated(site)
    is_expression = is_code(site.value) and re.search(r"[.(\[]", site.value)
    if site.is_setting and not is_expression and not site.after.startswith((",", ")")):
        return Context.LITERAL
    # Connection strings go on after a space or a semicolon.
    return Context.STATED if site.after.startswith((" ", ";")) else _stated(site)


def _said(site: Site) -> Context | None:
    is_verb = site.name.lower() == "pass" and site.link.isascii() and not site.link.startswith(" is")
    if is_verb or (not site.link.isascii() and re.search(_ANOTHER_THING, site.link)):
        return None
    # A long word that is none of the usual ones will hardly be the rest of the sentence.
    is_about_password = site.link.endswith(" is ") and site.name.lower() != "pass"
    is_odd_word = is_about_password and len(site.value) >= 10 and not site.value.endswith(("ing", "ed", "s"))
    return Context.STATED if (site.ends_clause or is_odd_word) and not site.quote else _stated(site)


def _tabled(site: Site) -> Context | None:
    """Without spaces, the bar is more likely that of a regular expression. After a command, it is a pipe."""
    if (site.link == "|" and site.name.isascii()) or re.search(_PIPED, site.before):
        return None
    heads_row = site.before.count("|") == 1 and site.after.startswith(" |")
    return Context.STATED if heads_row else _stated(site)


def _enclosed(site: Site) -> Context | None:
    is_closed = site.after.lstrip().startswith(("</", "]]>"))
    return Context.LITERAL if is_closed and not re.match(r"<\w+[ >]", site.value) else None


def _passed(site: Site) -> Context | None:
    """As in `define("DB_PASS", "…")`, `setPassword("…")` and `env.TOKEN || "…"`. A list of names looks alike."""
    if not site.quote or ("," in site.link and not site.closer):
        return None
    is_setter = "(" in site.link and re.search(r"(?:^|\.)(?:[sS]et|[wW]ith|password$)", site.name)
    is_typed_in = "." in site.link or re.search(r"""\.(?:type|fill)\(["'][^"']*$""", site.before)
    is_stored = re.search(r"""(?i)\b(?:set|put)\w*\(["']$""", site.before)
    is_last = not site.after.startswith(",", len(site.quote))
    is_value = site.is_setting or is_setter or is_stored or is_typed_in
    return Context.LITERAL if is_value and is_last else Context.NEARBY


def _directed(site: Site) -> Context | None:
    """As in `--password …`, `ENV DB_PASS …` and SQL's `PASSWORD '…'`."""
    if site.quote:
        return Context.NEARBY if site.closer or site.name.lower() == "pass" else _stated(site)
    if site.name.startswith("-"):
        return Context.STATED
    is_whole_line = re.fullmatch(r"(?:\d+:)?\s*", site.before) and site.name.islower() and site.name != "pass"
    is_directive = is_whole_line or (site.is_setting and "_" in site.name) or not site.name.isascii()
    is_advice = re.search(r"(?i)\b(?:use|using|with|and) (?:the )?$", site.before) and site.name == "password"
    if (is_directive and site.ends_statement) or (is_advice and (site.ends_clause or site.after.startswith(" to "))):
        return Context.STATED
    return Context.NEARBY


def _below(site: Site) -> Context | None:
    """On a line of its own, unless that line is the next setting."""
    is_next_setting = re.search(r"=[^=]", site.value) or (not site.quote and "=" in site.link)
    return Context.NEARBY if site.ends_statement and not is_next_setting else None


def _continued(site: Site) -> Context | None:
    """The line ends in a way that says its value is still to come."""
    if site.quote:
        return Context.LITERAL if site.link.strip() != "\\" or site.is_setting else Context.NEARBY
    return Context.STATED if site.ends_statement or site.name.startswith("-") else None


def _headed(site: Site) -> Context | None:
    """Below a heading, or after a flag in a list of arguments."""
    if site.name.startswith("-"):
        return _stated(site) if site.link.endswith("- ") else _below(site)
    is_heading = re.fullmatch(r"[\s#*]*(?:[^\W\d_]+ ?){0,3}", site.before) and not (site.before + site.name).islower()
    return _below(site) if is_heading and not site.link.endswith("- ") else None


def _further_below(site: Site) -> Context | None:
    return _below(site) if _later(site) is not None else None


def _adjoining(site: Site) -> Context | None:
    """Chinese needs no space between a name and its value."""
    return None if site.name.isascii() else _stated(site)


def _later(site: Site) -> Context | None:
    """After some more words, unless they name something else."""
    return None if re.search(_ANOTHER_THING, site.link) else Context.NEARBY


LINKS = (
    Linkage(r" *\{\s*(?:\w+ *= *\w+\s+)*default *= *", _stated),
    Linkage(r""" +(?i:value|content|default)=|,?[ \t]*\\?["']?(?i:value|default)\\?["']?[ \t]*[:=] *""", _stated),
    # Further down in the same record
    Linkage(
        rf"""(?: ?[,:{{]|: \{{)?{_NEXT_LINE}(?:{_OTHER_FIELD}{_NEXT_LINE})*["']?{_VALUE_FIELD}["']?[ \t]*[:=] *""",
        _stated,
    ),
    Linkage(r"""(?: [\w:]+="[^"\n<]*")*>\s*(?:<!\[CDATA\[|<(?:value|string)>)?""", _enclosed),
    Linkage(r"</\w+>\s*<(?:string|value|td|dd)>", _enclosed),
    Linkage(rf"{_TYPE}?[ \t]*(?:=>|===?|(?:[:?]|\|\||\?\?)?=|＝|<-)[ \t]*|:-", _assigned),
    Linkage(r"[ \t]*(?:[:：→—]|->| - |<<<)(?:\*\*|__)?[ \t]*", _paired),
    # One of several: `Unseal Key 1: …`
    Linkage(r"(?: #?| No\. ?)?\d\d?(?: of \d\d?)?(?:[:：]| =) ?", _stated),
    # A test fills in a form: `get("#password").type("…")`
    Linkage(r"\)*\.(?:type|fill|send_?[kK]eys|setValue|pressSequentially)\(", _passed),
    Linkage(r"[ \t]*[|│][ \t]*", _tabled),
    Linkage(
        rf"(?:(?: (?:for|of|on|to|in)(?: [^\s:]+){{1,4}}?)? {_VERB}|'?s):? | (?:for|of)(?: [^\s:]+){{1,4}}: ", _said
    ),
    Linkage(rf" ?(?:{_HAN}{{0,5}}(?:是|为|為|成|填|は)了?[:：]?|(?:如下|就用|用)[:：]) ?", _said),
    Linkage(rf" ?[,(](?: |{_NEXT_LINE})?| *(?:\|\||\?\?|\?:|or) *", _passed),
    Linkage(rf"(?: *(?:{_STILL_TO_COME})| \\) *\r?\n\s*", _continued),
    # An address inside another one
    Linkage(r"%3[dD]|%22%3A%22", lambda site: Context.STATED),
    Linkage(r"[ \t]+", _directed, is_faint=True),
    Linkage(
        rf"(?:{_HAN}*[:：是](?:\*\*)?| is:?|: *[|>]-?|{_TYPE}? *= *[(\\]?) *\r?\n\s*(?:```\w*\s+|#.*\n\s*)?", _below
    ),
    Linkage(rf"(?:{_SOME_WORDS}(?::| is)|[，,][一-鿿，]+[:：]) *\r?\n\s*(?:```\w*\s+)?", _further_below, is_faint=True),
    Linkage(rf"{_SOME_WORDS}(?::| is) | ?[一-鿿，]+[是为:：] ?", _later, is_faint=True),
    Linkage("", _adjoining, is_faint=True),
)
# Every line ends like this, so only the two cues below are worth a look.
BELOW_HEADING = Linkage(r"\r?\n(?:[-=]{3,}\r?\n)?\s*(?:```\w*\s+|- )?", _headed)
HEADING = rf"""(?:Pass(?:word|phrase)|PASSWORD|Secret|Token|{CJK_NAME}|[kK]ey\*\*)\**\r?\n"""
FLAG_IN_LIST = r"""-(?:password|requirepass|masterauth|token|secret|api-key)"?\r?\n"""
