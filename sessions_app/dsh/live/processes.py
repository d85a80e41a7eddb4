"""Find the DSH processes that use a home, and the sessions they hold open."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil

from sessions_app.dsh.home import Home, unescape
from sessions_app.dsh.lock import LOCK_NAME

_PROGRAM = re.compile(r"dsh|dsh[ -]desktop|deepseek[ -]harness([ -]desktop)?|deepseek-harness-sdk-runtime-\w+-\w+")
_INTERPRETER = re.compile(r"node(js)?[\d.]*|bun|electron")
_SCRIPT = re.compile(
    r"(^|/)dsh(\.[cm]?js)?$"
    r"|/@deepseek-ai/dsh(-desktop-host)?/"
    r"|/runtime/node/runtime-bootstrap\.mjs$"
    r"|(^|/)apps/cli/(src|lib)/bin\.[jt]s$"
)
_OPTIONS_WITH_A_VALUE = {"-r", "--require", "--import", "--loader", "--experimental-loader", "-C", "--conditions"}


def is_dsh(command: Sequence[str]) -> bool:
    """Only the program, or the script that Node runs, counts: an editor may well have DSH's files as arguments."""
    words = [word.replace("\\", "/") for word in command]
    if not words:
        return False
    program = words[0].rpartition("/")[2].lower().removesuffix(".exe")
    if _PROGRAM.fullmatch(program):
        # Electron's renderer and GPU processes run the same executable.
        return not any(word.startswith("--type=") for word in words)
    if not _INTERPRETER.fullmatch(program):
        return False
    scripts = (
        word for previous, word in pairwise(words) if not word.startswith("-") and previous not in _OPTIONS_WITH_A_VALUE
    )
    return bool(_SCRIPT.search(next(scripts, "")))


def find_processes(home: Home) -> list[psutil.Process]:
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if is_dsh(_command(process)) and _uses(process, home):
                found.append(process)
    return found


def relatives(pid: int) -> set[int]:
    """A process with its parent and children: a launcher, Desktop's shell and DSH's workers are not further DSHs."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return {pid, process.ppid(), *(child.pid for child in process.children())}
    return {pid}


def open_session_ids(process: psutil.Process, home: Home) -> set[str]:
    """The sessions whose lock file the process has open. Windows has no such file."""
    if sys.platform != "win32":
        root = Path(os.path.realpath(home.sessions))
        with suppress(psutil.Error):
            paths = [Path(file.path) for file in process.open_files()]
            return {unescape(path.parent.name) for path in paths if path.name == LOCK_NAME and root in path.parents}
    return set()


def _command(process: psutil.Process) -> list[str]:
    try:
        return process.cmdline()
    except psutil.AccessDenied:
        return [process.name()]


def _uses(process: psutil.Process, home: Home) -> bool:
    """A process whose home cannot be told is taken to use this one."""
    try:
        environment = process.environ()
        user_folder = environment.get("USERPROFILE" if sys.platform == "win32" else "HOME")
        named = environment.get("DSH_HOME", "").strip() or "~/.dsh"
        if named == "~" or named.startswith(("~/", "~\\")):
            if not user_folder:
                return True
            named = os.path.join(user_folder, named[2:])
        root = named if os.path.isabs(named) else os.path.join(process.cwd(), named)
    except psutil.AccessDenied:
        return True
    with suppress(OSError):
        return os.path.samefile(root, home.root) or bool(open_session_ids(process, home))
    return os.path.realpath(root) == os.path.realpath(home.root)
