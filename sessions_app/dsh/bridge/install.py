"""Put the bridge into a DSH home, take it out, and tell how it stands."""

import hashlib
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sessions_app.dsh.home.layout import Home
from sessions_app.lib.atomic import replace_file
from sessions_app.lib.refusals import NotFound, Unreadable, gettext_noop

from .client import bridge_folder
from .patch_file import left_alone, listed_module, with_bridge, without_bridge
from .state import DshState, dsh_state

SOURCE = Path(__file__).with_name("plugin")
RELOAD_SECONDS = 10.0


@dataclass(frozen=True)
class BridgeStatus:
    installation: Literal["absent", "outdated", "current", "unreadable"]
    state: DshState
    problem: Unreadable | None = None


def patch_file(home: Home) -> Path:
    """The home's own patch file covers every profile, and DSH's settings page does not rewrite it."""
    return home.root / "cordis.patch.yml"


def bridge_status(home: Home) -> BridgeStatus:
    state = dsh_state(home)
    try:
        listed = listed_module(_read_patch(home))
    except Unreadable as problem:
        return BridgeStatus("unreadable", state, problem)
    if listed is None:
        return BridgeStatus("absent", state)
    module = _module(home)
    is_current = listed == _reference(home, module) and all(module.with_name(name).is_file() for name in _sources())
    return BridgeStatus("current" if is_current else "outdated", state)


def install(home: Home) -> bool:
    """Install or upgrade, and give a running DSH time to load it. Returns whether anything changed."""
    if not home.root.is_dir():
        raise NotFound(
            gettext_noop("There is no DSH home at %(path)s. Start DSH once, or set DSH_HOME."), path=home.root
        )
    if bridge_status(home).installation == "current":
        return False
    module = _module(home)
    # DSH loads new code only after it has seen the old entry go.
    uninstall(home)
    text = with_bridge(_read_patch(home), _reference(home, module))
    for name, source in _sources().items():
        replace_file(module.with_name(name), source)
    replace_file(patch_file(home), text.encode())
    _wait(home, lambda state: state.mode != "running")
    return True


def uninstall(home: Home) -> bool:
    was_listed = listed_module(_read_patch(home)) is not None
    if was_listed:
        replace_file(patch_file(home), without_bridge(_read_patch(home)).encode())
        _wait(home, lambda state: state.mode != "bridged")
    for installed in bridge_folder(home).glob("bridge*"):
        # Release 0.1 installed one file.
        if installed.is_dir():
            shutil.rmtree(installed, ignore_errors=True)
        else:
            installed.unlink(missing_ok=True)
    return was_listed


def _sources() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in sorted(SOURCE.glob("*.mjs"))}


def _module(home: Home) -> Path:
    """Its folder is named after the code, because DSH caches modules by name."""
    version = hashlib.sha256(b"".join(_sources().values())).hexdigest()[:12]
    return bridge_folder(home) / f"bridge-{version}" / "bridge.mjs"


def _reference(home: Home, module: Path) -> str:
    return f"./{module.relative_to(home.root).as_posix()}"


def _read_patch(home: Home) -> str:
    """With its line endings and any byte order mark, which are written back as they were."""
    try:
        return patch_file(home).read_bytes().decode()
    except FileNotFoundError:
        return ""
    except (OSError, UnicodeDecodeError) as error:
        raise left_alone(error) from error


def _wait(home: Home, settled: Callable[[DshState], bool]) -> None:
    deadline = time.monotonic() + RELOAD_SECONDS
    while not settled(dsh_state(home, fresh=True)) and time.monotonic() < deadline:
        time.sleep(0.1)
