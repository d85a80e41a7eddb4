"""Keep a tool call's arguments and a result's parts in one text, and get them back with their structure.

One text serves three readers. The index sees words and not JSON escapes, the mask sees each name beside its value,
and a page can load only the beginning, which holds the short fields. So no second copy is stored.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

import msgspec

FIELD_SEPARATOR = "\x1e"
_SEPARATOR_SYMBOL = "\u241e"
# The built-in tools' arguments are too common to be worth finding, so their names go in the message's detail.
# They are stored in this order, with those that may be long at the end.
_BUILT_IN = (
    *("file_path", "path", "name", "pattern", "workdir", "description", "command", "prompt", "plan", "code"),
    *("old_string", "new_string", "old_str", "new_str", "content", "file_text", "input"),
)
_DEEPEST = 16
_SECRET_KEY = re.compile(r"(?:password|passwd|pwd|passphrase|secret|token|key)$", re.IGNORECASE)
_LITERAL = re.compile(r"true|false|null|\[\]|\{\}|-?\d+(?:\.\d+)?(?:e[+-]?\d+)?")
# What would be taken for the end of a name, or for a place in a list.
_RESERVED_IN_NAME = re.compile(r"[%.\x1e]|:(?= )|^[0-9](?=[0-9]*\Z)")
_OLD_LABEL, _NEW_LABEL = "---\n", "+++\n"

Detail = Mapping[str, Any] | None


class HunkText(NamedTuple):
    """Whole lines before and after an overwrite, with three lines of context and no line numbers."""

    old: str
    new: str


class GivenAnswer(NamedTuple):
    selected: list[str]  # the labels of the chosen options
    custom: str  # what the person typed


class ResultParts(NamedTuple):
    body: str
    path: str = ""
    hunks: tuple[HunkText, ...] = ()
    answers: dict[str, GivenAnswer] | None = None  # by the question's id; a skipped question has none


def arguments_of(text: str, detail: Detail) -> dict[str, Any]:
    """A stored call's arguments as the model gave them. The beginning of its text gives the leading ones."""
    names = (detail or {}).get("keys", [])
    values = text.split(FIELD_SEPARATOR)[1:]
    others: dict[str, Any] = {}
    for field in values[len(names) :]:
        label, complete, value = field.partition(": ")
        if complete:
            _place(others, label.split("."), _leaf_value(value))
    return dict(zip(names, values, strict=False)) | {unquote(name): _rebuilt(item) for name, item in others.items()}


def result_of(text: str, detail: Detail) -> ResultParts:
    """A stored result's parts. Only those of file tools and questions have more than a body."""
    if detail and "answers" in detail:
        return ResultParts(text.replace(FIELD_SEPARATOR, "\n"), answers=_answers_of(text, detail["answers"]))
    if not (detail and "parts" in detail):
        return ResultParts(text)
    path, _, rest = text.partition(FIELD_SEPARATOR)
    body, *sides = rest.split(FIELD_SEPARATOR)
    pairs = zip(sides[::2], sides[1::2], strict=False)
    return ResultParts(
        body, path, tuple(HunkText(old[len(_OLD_LABEL) :], new[len(_NEW_LABEL) :]) for old, new in pairs)
    )


def _answers_of(text: str, kinds: list[str]) -> dict[str, GivenAnswer]:
    answers: dict[str, GivenAnswer] = {}
    for field, kind in zip(text.split(FIELD_SEPARATOR), kinds, strict=False):
        label, _, value = field.partition(": ")
        selected, custom = answers.get(unquote(label), ([], ""))
        words = _unquoted(value)
        answers[unquote(label)] = (
            GivenAnswer(selected, words) if kind == "custom" else GivenAnswer([*selected, words], custom)
        )
    return answers


def text_argument(arguments: Mapping[str, Any], *names: str) -> str:
    """The first of these arguments that is text. A model may give any type under any name."""
    for name in names:
        if isinstance(value := arguments.get(name), str):
            return value
    return ""


def pack_call(tool: str, arguments: dict[str, Any]) -> tuple[str, list[str]]:
    """A call as text, and the names of the fields that the text does not name."""
    names = [name for name in _BUILT_IN if name in arguments and isinstance(arguments[name], str)]
    values = [tool, *[arguments[name] for name in names]]
    if len(names) < len(arguments):
        values += leaves({name: value for name, value in arguments.items() if name not in names})
    return _joined(values), names


def pack_result(parts: ResultParts) -> str:
    sides = [side for old, new in parts.hunks for side in (_OLD_LABEL + old, _NEW_LABEL + new)]
    return _joined([parts.path, parts.body, *sides])


def pack_answers(answers: dict[str, GivenAnswer]) -> tuple[str, list[str]]:
    """Answers as text, and whether each field of it was selected or is custom."""
    kinds = [
        kind for each in answers.values() for kind in ["selected"] * len(each.selected) + ["custom"] * bool(each.custom)
    ]
    return _joined(answer_lines(answers)), kinds


def answer_lines(answers: dict[str, GivenAnswer]) -> list[str]:
    """The question's id goes before each, since it may be all that marks the answer as a password."""
    return [
        _text_leaf(_escaped(question), words)
        for question, (selected, custom) in answers.items()
        for words in ([*selected, custom] if custom else selected)
    ]


def _joined(values: list[str]) -> str:
    return FIELD_SEPARATOR.join([value.replace(FIELD_SEPARATOR, _SEPARATOR_SYMBOL) for value in values])


def leaves(value: dict[str, Any] | list[Any], prefix: str = "", depth: int = 0) -> Iterator[str]:
    """Each plain value behind the path to it, such as `todos.0.content: Write the tests`."""
    items = ((_escaped(name), item) for name, item in value.items()) if isinstance(value, dict) else enumerate(value)
    for name, item in items:
        label = f"{prefix}{name}"
        if isinstance(item, str):
            yield _text_leaf(label, item)
        elif isinstance(item, dict | list) and item and depth < _DEEPEST:
            yield from leaves(item, f"{label}.", depth + 1)
        else:
            yield f"{label}: {msgspec.json.encode(item).decode()}"


def _text_leaf(label: str, text: str) -> str:
    is_ambiguous = text.startswith('"') or _LITERAL.fullmatch(text)
    return f'{label}: "{text}"' if is_ambiguous else labelled(label, text)


def labelled(key: str, value: str) -> str:
    """A value behind its key. Where the key hints at a secret, quotes tell the mask that this is no variable."""
    return f'{key}: "{value}"' if _SECRET_KEY.search(key) else f"{key}: {value}"


def _escaped(name: str) -> str:
    return _RESERVED_IN_NAME.sub(lambda reserved: f"%{ord(reserved[0]):02X}", name)


def _unquoted(text: str) -> str:
    return text[1:].removesuffix('"') if text.startswith('"') else text


def _leaf_value(text: str) -> Any:
    try:
        return msgspec.json.decode(text) if _LITERAL.fullmatch(text) else _unquoted(text)
    except msgspec.DecodeError:  # a cut has left something that only looks like a number
        return text


def _place(tree: dict[str, Any], path: list[str], value: Any) -> None:
    for name in path[:-1]:
        # Masking can make two names the same.
        if not isinstance(tree.get(name), dict):
            tree[name] = {}
        tree = tree[name]
    tree[path[-1]] = value


def _rebuilt(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if "0" in node:
        return [_rebuilt(item) for item in node.values()]
    return {unquote(name): _rebuilt(item) for name, item in node.items()}
