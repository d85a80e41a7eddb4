"""The agent presets that a home offers. DSH takes no prompt for a session whose preset is gone."""

import re
from contextlib import suppress
from functools import cached_property

from .layout import Home

DEFAULT = "standard"
BUILT_IN = frozenset({DEFAULT, "minimal", "ptc", "cordis"})
_PLUGINS = ("profiles/*/node_modules/*", "profiles/*/node_modules/@*/*")
_SETTINGS = ("*.y*ml", "profiles/*/*.y*ml", *(f"{each}/{name}" for each in _PLUGINS for name in ("*.y*ml", "*/*.y*ml")))
_FOLDERS = (".agent-presets/*", *(f"{each}/*presets/*" for each in _PLUGINS))
_ID = re.compile(r"""\bid["']?\s*:\s*["']?([^\r\n"',}#]+)""")


class Presets:
    """The disk is searched only when a session names a preset that is not DSH's own."""

    def __init__(self, home: Home) -> None:
        self._root = home.root

    def has(self, name: str, format_version: int) -> bool:
        """DSH 0.2 declares presets in its settings. Earlier releases, which write older formats, keep folders."""
        return name in BUILT_IN or name in self._declared or (format_version < 4 and name in self._folders)

    @cached_property
    def _declared(self) -> set[str]:
        """Any id in a file that declares presets counts, since such a file can hold code that only DSH can run."""
        names = set()
        for path in (path for pattern in _SETTINGS for path in self._root.glob(pattern)):
            with suppress(OSError):
                if not path.name.startswith(".") and "agent-preset" in (text := path.read_text("utf-8", "replace")):
                    names |= {name.strip() for name in _ID.findall(text)}
        return names

    @cached_property
    def _folders(self) -> set[str]:
        return {path.name for pattern in _FOLDERS for path in self._root.glob(pattern)}
