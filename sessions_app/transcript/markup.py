"""Markdown, code and diffs as HTML in which nothing from a log can run or load anything."""

import difflib
import re
from functools import lru_cache
from typing import Any

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name

# Past these sizes the libraries take too long, and the text is shown plain.
_MOST_HIGHLIGHTED = 12_000
_MOST_MARKDOWN = 200_000
_MOST_BRACKETS = 1500
_MOST_TABLE_CELLS = 30_000
_MOST_DIFFED_LINES = 1000
# Lexers take quadratic time over long lines and long runs of blanks, which no code worth reading has.
_UNLIKE_CODE = re.compile(r"^.{400}|\s{120}", re.MULTILINE)
_FORMATTER = HtmlFormatter(nowrap=True)
# CommonMark does not close `**注意：**这是`, where Chinese puts no space after the punctuation.
_CJK_BOLD = re.compile(r"\*\*(?=\S)([^*\n]{0,200}[，。：；！？、）】」》”]|[（【「《“][^*\n]{1,200})\*\*")


@lru_cache(maxsize=1)
def _languages() -> frozenset[str]:
    return frozenset(alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases)


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False)


def _highlight(code: str, language: str, _: str) -> str:
    if len(code) > _MOST_HIGHLIGHTED or language.lower() not in _languages() or _UNLIKE_CODE.search(code):
        return ""
    return str(highlight(code, _lexer(language.lower()), _FORMATTER))


def _cjk_bold(state: StateInline, silent: bool) -> bool:
    match = _CJK_BOLD.match(state.src, state.pos, state.posMax)
    # After an odd number of markers, this one closes a span.
    if not match or state.src.count("**", max(0, state.pos - 2000), state.pos) % 2:
        return False
    if not silent:
        limit = state.posMax
        state.push("strong_open", "strong", 1)
        state.pos, state.posMax = match.span(1)
        state.md.inline.tokenize(state)
        state.push("strong_close", "strong", -1)
        state.posMax = limit
    state.pos = match.end()
    return True


def _open_link(renderer: Any, tokens: Any, index: int, options: Any, environment: Any) -> str:
    tokens[index].attrs |= {"rel": "noopener noreferrer nofollow", "target": "_blank"}
    return str(renderer.renderToken(tokens, index, options, environment))


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """A relative link would point into dshadmin itself."""
        return url.lower().startswith(("http://", "https://", "mailto:"))


_MARKDOWN = _Markdown("js-default", {"highlight": _highlight, "breaks": True}).disable("image")
_MARKDOWN.inline.ruler.before("emphasis", "cjk_bold", _cjk_bold)
_MARKDOWN.add_render_rule("link_open", _open_link)


def is_too_intricate(text: str) -> bool:
    lines = text.split("\n")
    # A table is padded to its widest row.
    cells = max(line.count("|") for line in lines) * len(lines)
    return len(text) > _MOST_MARKDOWN or text.count("[") > _MOST_BRACKETS or cells > _MOST_TABLE_CELLS


def markdown(text: str) -> SafeString:
    if is_too_intricate(text):
        return mark_safe(f"<pre>{escape(text)}</pre>")
    return mark_safe(_MARKDOWN.render(text))


def diff_lines(old: str, new: str) -> list[str]:
    """Every line of both texts, each behind a space, a minus or a plus."""
    before, after = old.splitlines(), new.splitlines()
    steps: list[Any] = [("replace", 0, len(before), 0, len(after))]
    if before and max(len(before), len(after)) <= _MOST_DIFFED_LINES:
        steps = difflib.SequenceMatcher(None, before, after).get_opcodes()
    lines = []
    for step, old_start, old_end, new_start, new_end in steps:
        lines += [(" " if step == "equal" else "-") + line for line in before[old_start:old_end]]
        if step != "equal":
            lines += ["+" + line for line in after[new_start:new_end]]
    return lines


def diff(old: str, new: str) -> SafeString:
    tags = {"-": "del", "+": "ins", " ": "span"}
    return mark_safe("".join(f"<{tags[line[0]]}>{escape(line)}\n</{tags[line[0]]}>" for line in diff_lines(old, new)))
