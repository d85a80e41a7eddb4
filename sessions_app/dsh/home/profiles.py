"""Where a home's other sessions are. A profile can keep its logs in a folder of its own, while attachments, cache
records and `workspace.json` serve all profiles.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from sessions_app.lib.refusals import Refusal, Unreadable, gettext_noop

from .layout import Home, expand, unescape

_STORAGE_PLUGIN = "session-persistence"
_QUOTED = r"""(?:'([^'\\]*)'|"([^"\\]*)")"""
_IN_HOME = re.compile(rf"dshHomePath\((?:\s*{_QUOTED}\s*,?)*\s*\)")
_A_LOG = "--*--/*/session*.jsonl*", "_no-cwd/*/session*.jsonl*"


@dataclass
class OtherSessions:
    roots: list[Path] = field(default_factory=list)
    # Why there may be more.
    doubt: Refusal | None = None

    def ids(self) -> set[str]:
        return {unescape(directory.name) for root in self.roots for directory in root.glob("*/*/")}


def other_sessions(home: Home) -> OtherSessions:
    """Those that a profile's settings name, and whatever else in the home is laid out as DSH keeps logs."""
    found, named = OtherSessions(), []
    for settings in [*home.root.glob("cordis*.y*ml"), *home.root.glob("profiles/*/cordis*.y*ml")]:
        try:
            for root in _roots_in(home, settings):
                named.append(root)
                # One inside the home has merely never been used.
                if not root.is_relative_to(home.root) and not os.path.isdir(root):
                    message = gettext_noop("%(settings)s keeps sessions in %(path)s, which is not there now.")
                    found.doubt = Unreadable(message, settings=settings, path=root)
        except (OSError, ValueError, RecursionError, yaml.YAMLError):
            message = gettext_noop("%(settings)s may keep sessions in a place that dshadmin cannot work out.")
            found.doubt = Unreadable(message, settings=settings)
    folders = [*home.root.glob("*/"), *home.root.glob("profiles/*/*/")]
    seen = {os.path.realpath(home.sessions)}
    for root in [*named, *filter(_holds_logs, folders)]:
        if os.path.isdir(root) and (real := os.path.realpath(root)) not in seen:
            seen.add(real)
            found.roots.append(root)
    return found


def _holds_logs(folder: Path) -> bool:
    try:
        return any(any(folder.glob(pattern)) for pattern in _A_LOG)
    except OSError:
        return False


def _roots_in(home: Home, settings: Path) -> Iterator[Path]:
    """Raises ValueError for a place that only running the settings would tell."""
    text = settings.read_text("utf-8-sig")
    # Composing builds no objects, so `!!js` stays text.
    pending = [yaml.compose(text, yaml.SafeLoader)] if _STORAGE_PLUGIN in text else []
    visited = set()
    while pending:
        if (node := pending.pop()) in visited:
            continue
        visited.add(node)
        fields = _fields(node)
        pending += node.value if isinstance(node, yaml.SequenceNode) else fields.values()
        plugin = " ".join(str(fields[name].value) for name in ("id", "name") if name in fields)
        if _STORAGE_PLUGIN not in plugin or "config" not in fields:
            continue
        if f"{_STORAGE_PLUGIN}-sqlite" in plugin or not isinstance(fields["config"], yaml.MappingNode):
            raise ValueError(plugin)
        if root := _fields(fields["config"]).get("root"):
            yield _place(home, root)


def _fields(node: yaml.Node | None) -> dict[str, yaml.Node]:
    return {str(key.value): value for key, value in node.value} if isinstance(node, yaml.MappingNode) else {}


def _place(home: Home, node: yaml.Node) -> Path:
    value = str(node.value).strip()
    if node.tag.endswith(":js"):
        if _IN_HOME.fullmatch(value):
            return expand(os.path.join(home.root, *map("".join, re.findall(_QUOTED, value))))
    elif value.startswith("~") or os.path.isabs(value):
        return expand(value)
    raise ValueError(value)
