"""A reply's Markdown as HTML in which nothing from a log can run or load anything.

It is GitHub's dialect with TeX, as in DSH. Where Markdown would swallow what a model meant literally, it gives way.
"""

from functools import cache

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from . import code, dialect, links, maths

# Past these sizes the parser takes too long, and the text is shown plain.
_MOST_CHARACTERS = 200_000
_MOST_BRACKETS = 1500
_MOST_TABLE_CELLS = 30_000


@cache
def _parser() -> MarkdownIt:
    options = {"highlight": code.highlighted, "breaks": True, "tasklists": True}
    parser = links.OutwardMarkdown("js-default", options).disable("image")
    # Maths goes before literals: `\(` opens a formula if it can, and is a plain backslash if it cannot.
    maths.install(parser)
    dialect.install_literals(parser)
    dialect.install_emphasis(parser)
    links.install(parser)
    dialect.install_blocks(parser)
    return parser


def is_too_intricate(text: str) -> bool:
    lines = text.split("\n")
    # A table is padded to its widest row.
    cells = max(line.count("|") for line in lines) * len(lines)
    return len(text) > _MOST_CHARACTERS or text.count("[") > _MOST_BRACKETS or cells > _MOST_TABLE_CELLS


def markdown(text: str) -> SafeString:
    if is_too_intricate(text):
        return format_html("<pre>{}</pre>", text)
    return mark_safe(_parser().render(text))
