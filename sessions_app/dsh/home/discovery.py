"""The homes that a user may have without having named one: DSH's own default, and those of the desktop apps."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

import msgspec

from .layout import Home

USER_FOLDER_VARIABLE = "USERPROFILE" if sys.platform == "win32" else "HOME"


class _ChosenFolder(msgspec.Struct, rename="camel"):
    active_home: str


def _user_folder(environment: Mapping[str, str]) -> Path:
    return Path(environment.get(USER_FOLDER_VARIABLE) or Path.home())


def desktop_roots(environment: Mapping[str, str]) -> list[Path]:
    """Two apps are called DSH Desktop. One records the home that its user chose, and the other has a fixed one."""
    app_data = _app_data(environment)
    fixed = app_data / "dsh-desktop" / "harness"
    try:
        record = (app_data / "DSH Desktop" / "data-directory" / "state.json").read_text("utf-8-sig")
        chosen = Path(msgspec.json.decode(record, type=_ChosenFolder).active_home)
    except (OSError, ValueError, msgspec.DecodeError):
        return [fixed]
    return [chosen, fixed] if chosen.is_absolute() else [fixed]


def _app_data(environment: Mapping[str, str]) -> Path:
    """Electron's folder of that name."""
    user = _user_folder(environment)
    if sys.platform == "win32":
        return Path(environment.get("APPDATA") or user / "AppData" / "Roaming")
    if sys.platform == "darwin":
        return user / "Library" / "Application Support"
    return Path(environment.get("XDG_CONFIG_HOME") or user / ".config")


def find_home(environment: Mapping[str, str]) -> Home:
    """The first home. The order is fixed, so a restart finds the same one."""
    if any(environment.get(variable, "").strip() for variable in ("DSH_HOME", "DSHADMIN_SESSIONS_ROOT")):
        return Home.from_environment(environment)
    used = [root for _, root in homes_with_sessions(environment)]
    shown = [*used, *filter(os.path.isdir, desktop_roots(environment)), _user_folder(environment) / ".dsh"][0]
    return Home.from_environment({**environment, "DSH_HOME": str(shown)})


def homes_with_sessions(environment: Mapping[str, str]) -> list[tuple[str, Path]]:
    """Each with a name that would suit it."""
    usual = [("dsh", _user_folder(environment) / ".dsh"), *(("desktop", root) for root in desktop_roots(environment))]
    used: list[tuple[str, Path]] = []
    for name, root in usual:
        if _has_sessions(root) and not any(root.samefile(known) for _, known in used):
            used.append((name, root))
    return used


def _has_sessions(root: Path) -> bool:
    """Those in the trash count, or trashing the last one would put it out of reach."""
    home = Home.at(root)
    try:
        return any(home.sessions.glob("*/*/session*.jsonl*")) or any(home.trash.glob("*/sessions-*/*"))
    except OSError:
        return False


def short_name(root: Path) -> str:
    """Enough of a home's path to tell it from the others."""
    parent = "~" if str(root.parent) == os.path.expanduser("~") else root.parent.name
    return os.path.join(parent, root.name)
