"""Find the DSH processes that use a home, and the sessions they hold open."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum, auto
from itertools import pairwise
from pathlib import Path

import psutil

from sessions_app.dsh.home.discovery import USER_FOLDER_VARIABLE, desktop_roots
from sessions_app.dsh.home.layout import Home, unescape
from sessions_app.dsh.home.lock import LOCK_NAME

_RUNTIME = re.compile(r"dsh|deepseek-harness-sdk-runtime-\w+-\w+")
_DESKTOP = re.compile(r"(dsh[ -]desktop|deepseek[ -]harness([ -]desktop)?)( helper( \(\w+\))?)?")
_INTERPRETER = re.compile(r"node(js)?[\d.]*|bun|electron")
_SCRIPT = re.compile(
    r"(^|/)dsh(\.[cm]?js)?$"
    r"|/@deepseek-ai/dsh/"
    r"|/runtime/node/runtime-bootstrap\.mjs$"
    r"|(^|/)apps/cli/(src|lib)/bin\.[jt]s$"
)
_DESKTOP_SCRIPT = re.compile(r"(^|/)harness-node-entry\.mjs$|/@deepseek-ai/dsh-desktop-host/")
_OPTIONS_WITH_A_VALUE = {"-r", "--require", "--import", "--loader", "--experimental-loader", "-C", "--conditions"}
# On Windows, psutil passes on the system's own error for a process that is just starting or ending.
_UNREADABLE = (psutil.AccessDenied, OSError)


class Launch(Enum):
    COMMAND = auto()
    DESKTOP_WINDOW = auto()  # Electron's main process, which in some apps runs DSH itself
    DESKTOP_HOST = auto()  # the process that a desktop app starts to run DSH in


def launch_of(command: Sequence[str]) -> Launch | None:
    """Only the program, or the script that Node runs, counts: an editor may well have DSH's files as arguments."""
    words = [word.replace("\\", "/") for word in command]
    if not words:
        return None
    program = words[0].rpartition("/")[2].lower().removesuffix(".exe")
    if _RUNTIME.fullmatch(program):
        return Launch.COMMAND
    is_desktop = _DESKTOP.fullmatch(program)
    if not is_desktop and not _INTERPRETER.fullmatch(program):
        return None
    scripts = (
        word for previous, word in pairwise(words) if not word.startswith("-") and previous not in _OPTIONS_WITH_A_VALUE
    )
    script = next(scripts, "")
    if _DESKTOP_SCRIPT.search(script):
        return Launch.DESKTOP_HOST
    if _SCRIPT.search(script):
        return Launch.COMMAND
    return _electron_part(words) if is_desktop else None


def _electron_part(words: list[str]) -> Launch | None:
    """Electron's renderer, GPU and network processes run the same executable as the two that matter."""
    options = dict(word.split("=", 1) for word in words if word.startswith("--") and "=" in word)
    if "--type" not in options:
        return Launch.DESKTOP_WINDOW
    runs_node = options["--type"] == "utility" and options.get("--utility-sub-type", "node").startswith("node")
    return Launch.DESKTOP_HOST if runs_node else None


def dsh_processes() -> list[tuple[psutil.Process, Launch]]:
    """Of any home."""
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if launch := launch_of(_command(process)):
                found.append((process, launch))
    return found


def find_processes(home: Home, among: list[tuple[psutil.Process, Launch]] | None = None) -> list[psutil.Process]:
    found = []
    for process, launch in dsh_processes() if among is None else among:
        with suppress(psutil.Error, OSError):
            if _uses(process, launch, home):
                found.append(process)
    return found


def relatives(pid: int) -> set[int]:
    """A process with its parent and children: a launcher, Desktop's shell and DSH's workers are not further DSHs."""
    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        return {pid, process.ppid(), *(child.pid for child in process.children())}
    return {pid}


def earliest_start(processes: Sequence[psutil.Process]) -> float | None:
    starts = []
    for process in processes:
        with suppress(psutil.Error, OSError):
            starts.append(process.create_time() * 1000)
    return min(starts, default=None)


def open_session_ids(process: psutil.Process, home: Home) -> set[str]:
    """The sessions whose lock file the process has open. Windows has no such file."""
    if sys.platform != "win32":
        root = Path(os.path.realpath(home.sessions))
        with suppress(psutil.Error, OSError):
            paths = [Path(file.path) for file in process.open_files()]
            return {unescape(path.parent.name) for path in paths if path.name == LOCK_NAME and root in path.parents}
    return set()


def _command(process: psutil.Process) -> list[str]:
    try:
        return process.cmdline()
    except _UNREADABLE:
        return [process.name()]


def _uses(process: psutil.Process, launch: Launch, home: Home) -> bool:
    """A process whose home cannot be told is taken to use this one."""
    try:
        roots = _possible_roots(process, launch)
    except _UNREADABLE:
        return True
    return not roots or any(_is_same(root, home.root) for root in roots) or bool(open_session_ids(process, home))


def _possible_roots(process: psutil.Process, launch: Launch) -> list[Path]:
    """Empty when the process's environment does not tell."""
    environment = process.environ()
    named = environment.get("DSH_HOME", "").strip()
    # An app can hand its host a home in ways that leave no trace in the environment that it started with.
    if launch is Launch.DESKTOP_HOST and not named:
        return []
    named = named or "~/.dsh"
    if named == "~" or named.startswith(("~/", "~\\")):
        if not environment.get(USER_FOLDER_VARIABLE):
            return []
        named = os.path.join(environment[USER_FOLDER_VARIABLE], named[2:])
    root = Path(named) if os.path.isabs(named) else Path(process.cwd(), named)
    return [root, *desktop_roots(environment)] if launch is Launch.DESKTOP_WINDOW else [root]


def _is_same(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)
