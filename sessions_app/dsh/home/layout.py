"""Where things are in a DSH home, and how DSH spells names there."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

_UNSAFE = re.compile(r"[^A-Za-z0-9._-]+")
_ESCAPES = re.compile(r"(?:~[0-9A-F]{4})+")


@dataclass(frozen=True)
class Home:
    root: Path
    sessions: Path
    projections: Path
    trash: Path

    @classmethod
    def at(cls, root: Path) -> "Home":
        return cls.from_environment({"DSH_HOME": str(root)})

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Home":
        def folder(variable: str, default: Path) -> Path:
            value = environment.get(variable, "").strip()
            return expand(value) if value else default

        root = folder("DSH_HOME", expand("~/.dsh"))
        return cls(
            root=root,
            sessions=folder("DSHADMIN_SESSIONS_ROOT", root / "sessions"),
            projections=folder("DSHADMIN_TITLES_ROOT", root / "storages" / "session_projcache" / "sessions"),
            trash=folder("DSHADMIN_TRASH_DIR", root / "trash" / "session-manager"),
        )

    @property
    def workspace_file(self) -> Path:
        return self.root / "storages" / "workspace.json"

    @property
    def monitor_file(self) -> Path:
        """The index of the dsh-session-monitor plugin."""
        return self.root / "storages" / "session-manager-context.json"

    @property
    def archaeologist_folder(self) -> Path:
        """The search index of the dsh-session-archaeologist plugin, which has the text of every session."""
        return self.root / "session-archaeologist"

    @property
    def shared_projection_file(self) -> Path:
        """Releases up to 0.1.1 keep every projection record in this one file."""
        return self.root / "storages" / "session_projcache.json"

    @property
    def attachments(self) -> Path:
        return self.root / "attachments" / "v1"

    @property
    def audit_file(self) -> Path:
        return self.trash / "audit.jsonl"

    def projection_file(self, session_id: str) -> Path:
        return self.projections / f"{escape(session_id)}.json"


def expand(value: str) -> Path:
    """Make a path absolute as DSH does: `~` is expanded and links are left alone."""
    if value == "~" or value.startswith(("~/", "~\\")):
        value = os.path.join(Path.home(), value[2:])
    return Path(os.path.abspath(value))


def escape(name: str) -> str:
    """The folder name for a session id."""
    if name in (".", ".."):
        return "~002E" * len(name)
    return _UNSAFE.sub(lambda run: "~" + run[0].encode("utf-16-be", "surrogatepass").hex("~", 2).upper(), name)


def unescape(name: str) -> str:
    return _ESCAPES.sub(lambda run: bytes.fromhex(run[0].replace("~", "")).decode("utf-16-be", "replace"), name)


def slug(cwd: str) -> str:
    """The folder that holds the sessions started in `cwd`."""
    if not cwd:
        return "_no-cwd"
    inner = escape(re.sub(r"[/\\:]+", "-", cwd)).lstrip("-")
    return f"--{inner[:251] or 'root'}--"
