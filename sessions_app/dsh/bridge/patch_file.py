"""Add the bridge to the text of `cordis.patch.yml`, or take it out, leaving every other character as it is.

A file that is empty or not a list of mappings stops DSH from starting, so each edit is parsed again and compared.
"""

import re
from contextlib import suppress
from typing import NamedTuple

import yaml

from sessions_app.lib.refusals import Unreadable, gettext_noop

PLUGIN_ID = "dshadmin-bridge"


class _Entry(NamedTuple):
    """Our plugin's module, and the list item that exists only for its sake."""

    module: str
    item: yaml.Node
    in_flow_list: bool


def listed_module(text: str) -> str | None:
    return next((entry.module for entry in _entries(_parse(text))), None)


def with_bridge(text: str, module: str) -> str:
    edited = without_bridge(text)
    root = _parse(edited)
    if root and root.flow_style and root.value:
        end = root.value[-1].end_mark.index
        entry = f', {{"insert": [{{"id": "{PLUGIN_ID}", "name": "{module}"}}]}}'
        return _checked(text, edited[:end] + entry + edited[end:], module)
    if root and root.value:
        end, indent = root.end_mark.index, " " * root.start_mark.column
    else:
        if root:
            # Block entries cannot follow `[]`, so its brackets go; comments in and around them stay.
            start, end = root.start_mark.index, root.end_mark.index
            edited = edited[:start] + (edited[start + 1 : end - 1] + edited[end:]).lstrip()
        end, indent = len(edited), ""
    lines = ["- insert:", f"    - id: {PLUGIN_ID}", f"      name: {module}"]
    return _checked(text, _add_lines(text, edited[:end], [indent + line for line in lines]) + edited[end:], module)


def without_bridge(text: str) -> str:
    entries = _entries(_parse(text))
    if not entries:
        return text
    edited = text
    for entry in reversed(entries):
        edited = _cut(edited, entry)
    if not _parse(edited):
        edited = _add_lines(text, edited, ["[]"])
    return _checked(text, edited, None)


def left_alone(cause: object) -> Unreadable:
    return Unreadable(
        gettext_noop("cordis.patch.yml was left alone: %(cause)s. Correct it and try again."), cause=cause
    )


def _parse(text: str) -> yaml.SequenceNode | None:
    """Composing builds no objects, so `!!js` tags pass through unevaluated."""
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise left_alone(" ".join(str(error).replace('in "<unicode string>", ', "at ").split())) from error
    if root is None or root.value == "":
        return None
    if not isinstance(root, yaml.SequenceNode) or not all(isinstance(item, yaml.MappingNode) for item in root.value):
        raise Unreadable(gettext_noop("cordis.patch.yml was left alone, because it is not a list of patch entries."))
    return root


def _field(node: yaml.Node, name: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return next((value for key, value in pairs if key.value == name), None)


def _entries(root: yaml.SequenceNode | None) -> list[_Entry]:
    found = []
    for patch in root.value if root else []:
        plugins = _field(patch, "insert")
        if not root or not isinstance(plugins, yaml.SequenceNode):
            continue
        for plugin in plugins.value:
            plugin_id, name = _field(plugin, "id"), _field(plugin, "name")
            if plugin_id and plugin_id.value == PLUGIN_ID:
                item, parent = (patch, root) if len(plugins.value) == 1 else (plugin, plugins)
                found.append(_Entry(str(name.value) if name else "", item, bool(parent.flow_style)))
    return found


def _end(node: yaml.Node) -> int:
    """Where a node's own text ends. A block's end mark lies beyond the comments that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return node.end_mark.index


def _cut(text: str, entry: _Entry) -> str:
    before, after = text[: entry.item.start_mark.index], text[_end(entry.item) :]
    if not entry.in_flow_list:
        return before.rstrip().removesuffix("-").rstrip(" ") + re.sub(r"\A[ \t]*\r?\n", "", after)
    if before.rstrip().endswith(","):
        return before.rstrip()[:-1] + after
    return before + re.sub(r"\A\s*,", "", after)


def _add_lines(original: str, text: str, lines: list[str]) -> str:
    newline = "\r\n" if "\r\n" in original else "\n"
    if text.lstrip("\ufeff") and not text.endswith("\n"):
        text += newline
    return text + "".join(line + newline for line in lines)


def _checked(original: str, edited: str, module: str | None) -> str:
    with suppress(Unreadable):
        if _parse(edited) and listed_module(edited) == module and _foreign(edited) == _foreign(original):
            return edited
    raise Unreadable(
        gettext_noop(
            "cordis.patch.yml was left alone, because an edit could change its other entries. "
            "Write it as a plain list that ends with a line break, and try again."
        )
    )


def _foreign(text: str) -> list[str]:
    """Every entry but ours, in a canonical form that shows each value and tag."""
    root = _parse(text)
    if not root:
        return []
    ours = [entry.item for entry in _entries(root)]
    for patch in root.value:
        if isinstance(plugins := _field(patch, "insert"), yaml.SequenceNode):
            plugins.value = [plugin for plugin in plugins.value if plugin not in ours]
    return [yaml.serialize(patch, canonical=True) for patch in root.value if patch not in ours]
