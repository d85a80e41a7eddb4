"""Where Markdown gives way to what a model meant: paths, patterns, names, East Asian emphasis, tables and lists."""

import re
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, reference, table
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, emphasis, strikethrough

_LOOK_BEHIND = 60
# What stands before a path's first backslash: a drive, a variable, a registry hive, `.`, `..` or `~`.
_ROOT = re.compile(r"(?:(?<![A-Za-z0-9\\])(?:[A-Za-z]:|\.\.?|~|HK[A-Z_]+:?)|%[\w()]+%|\$[A-Za-z{][\w:}]+)\Z")
# A backslash that escapes nothing, here or later in the word, gives a path or a pattern away. So does a glob.
_UNLIKE_ESCAPE = re.compile(r"\\\\|\\__|\\\*+[.\\]\w|\\\*\*\\|(?:\\[!-~]{0,80}?)?\\(?:[^\W_]|\.\w)")
_PATH_CHARACTER = r"(?!\]\(|~~)[^\s`*<>|\"，。；：！？、]"
_GLOB = r"(?<=\\)\*+|\*(?=\.\w|\\)"
_SPACED_FOLDER = r"(?: [\w()+.-]{1,40}){1,4}(?=\\[_*$#~!&])"
_PATH = re.compile(rf"(?:{_PATH_CHARACTER}|{_GLOB}|{_SPACED_FOLDER})+")
_REGULAR_EXPRESSION = re.compile(r"\\[!-_a-~]{1,40}?(?:(?<!\\)\.[*+](?!\*)|\[\^|\(\?)[!-_a-~]*")
_MARKUP = tuple("*_`[]#|~$<>!&")
# Escaped only so as not to start a list or underline a heading.
_LIST_MARK = re.compile(r"(?:^|\n)(?:\d+\\[.)]|\\[-+=])\Z")
_DUNDER = re.compile(r"__[a-z][a-z0-9_]{0,40}?__(?![A-Za-z0-9])|__[A-Z][A-Z0-9_]{0,40}?__(?![A-Za-z0-9])")
_PRODUCT = re.compile(r"(?<=[A-Za-z0-9)\]])\*(?=[A-Za-z0-9(])|(?<=[0-9])\*\*(?=[0-9])|(?<=\b[a-z])\*\*(?=[0-9])")
_GLOB_ALONE = re.compile(r"(?<=/)\*+(?=[/.])|(?<![A-Za-z0-9*`).])(?:\*(?=\.[a-z])|\*\*/(?:[\w.-]+/)*\*+)")

# A bar inside code or a formula does not end the cell.
_CELL = re.compile(r"((?:`[^`]*`|\$[^\s$][^$]{0,200}(?<!\s)\$|\\\(.{1,200}?\\\)|\\\||[^|])*)\|?")


def install_literals(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("escape", "backslash", _backslash)
    parser.inline.ruler.before("strikethrough", "name_or_product", _name_or_product)


def _keep(state: StateInline, end: int, silent: bool) -> bool:
    """Take the source up to `end` as plain text."""
    if not silent:
        state.pending += state.src[state.pos : end]
    state.pos = end
    return True


def _backslash(state: StateInline, silent: bool) -> bool:
    source, start = state.src, state.pos
    if source[start] != "\\":
        return False
    behind = max(0, start - _LOOK_BEHIND)
    if pattern := _REGULAR_EXPRESSION.match(source, start, state.posMax):
        return _keep(state, pattern.end(), silent)
    if _ROOT.search(source, behind, start) or _UNLIKE_ESCAPE.match(source, start, state.posMax):
        return _keep(state, _end_of_path(state), silent)
    is_escape = source.startswith(_MARKUP, start + 1) or _LIST_MARK.search(source, behind, start + 2)
    return False if is_escape else _keep(state, start + 1, silent)


def _end_of_path(state: StateInline) -> int:
    match = _PATH.match(state.src, state.pos, state.posMax)
    path = match[0] if match else "\\"
    # In `**C:\temp\**` the stars close the bold, and are no glob.
    is_in_emphasis = sum(delimiter.marker == ord("*") for delimiter in state.delimiters[-40:]) % 4
    if is_in_emphasis:
        path = re.sub(r"\*+(?![*\\]|\.\w).*", "", path, count=1)
    return state.pos + len(path)


def _name_or_product(state: StateInline, silent: bool) -> bool:
    """`__init__`, `2*3*4` and `src/**/*.py`."""
    if state.src[state.pos] not in "_*":
        return False
    for pattern in (_DUNDER, _PRODUCT, _GLOB_ALONE):
        if match := pattern.match(state.src, state.pos, state.posMax):
            return _keep(state, match.end(), silent)
    return False


def install_emphasis(parser: MarkdownIt) -> None:
    """CommonMark does not close `**注意：**这是`, because it expects a space before the next word."""
    parser.inline.ruler.before("strikethrough", "east_asian_emphasis", _emphasis)


def _is_east_asian(character: str) -> bool:
    return east_asian_width(character) in ("W", "F", "H")


def _emphasis(state: StateInline, silent: bool) -> bool:
    start, known = state.pos, len(state.delimiters)
    tokenize = {"*": emphasis.tokenize, "~": strikethrough.tokenize}.get(state.src[start])
    if not (tokenize and tokenize(state, silent)):
        return False
    before = state.src[start - 1] if start else " "
    after = state.src[state.pos] if state.pos < state.posMax else " "
    if _is_east_asian(before) or _is_east_asian(after):
        for delimiter in state.delimiters[known:]:
            delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    return True


def install_blocks(parser: MarkdownIt) -> None:
    """Keep a row's extra cells, a list's own numbers and a link's definition."""
    parser.block.ruler.at("table", _whole_table, {"alt": ["paragraph", "reference"]})
    parser.block.ruler.at("reference", _shown_reference)
    parser.core.ruler.after("block", "own_numbers", _own_numbers)


def _whole_table(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    known = len(state.tokens)
    if not table(state, first, end, silent):
        return False
    rows: dict[int, list[int]] = {}
    for index, token in enumerate(state.tokens[known:], known):
        if token.type == "inline" and token.map:
            rows.setdefault(token.map[0], []).append(index)
    for line, indexes in rows.items():
        row = getLine(state, line).strip().removeprefix("|").removesuffix("|")
        if len(escapedSplit(row)) > len(indexes):
            for index, content in zip(indexes, _cells(row, len(indexes)), strict=True):
                state.tokens[index].content = content.strip()
    return True


def _cells(row: str, count: int) -> list[str]:
    """The last cell takes all that is left."""
    cells = _CELL.findall(row)[:-1] + [""] * count
    return [*cells[: count - 1], "|".join(cells[count - 1 : -count])]


def _shown_reference(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """`[1]: https://…` is often a list of sources that nothing refers to."""
    if not reference(state, first, end, silent):
        return False
    if not silent:
        state.push("paragraph_open", "p", 1)
        inline = state.push("inline", "", 0)
        # The backslash keeps the label from becoming a link to itself.
        inline.content, inline.children = "\\" + state.getLines(first, state.line, state.blkIndent, False).strip(), []
        state.push("paragraph_close", "p", -1)
    return True


def _own_numbers(state: StateCore) -> None:
    """A list that goes 1, 2, 5 keeps its numbers. One that says 1 throughout means to be counted."""
    first_numbers: dict[int, int] = {}
    for token in state.tokens:
        if token.type == "ordered_list_open":
            first_numbers[token.level + 1] = int(token.attrs.get("start", 1))
        elif token.type == "list_item_open" and token.info and int(token.info) != first_numbers[token.level]:
            token.attrs["value"] = int(token.info)
