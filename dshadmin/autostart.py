"""The file that has the system start `dshadmin serve` when its user logs in."""

import os
import plistlib
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext_noop

from sessions_app.dsh.home.layout import expand
from sessions_app.lib.atomic import replace_file, writing_to
from sessions_app.lib.refusals import Refusal

_MARK = "Written by dshadmin autostart"
_PATH_VARIABLES = ("DSHADMIN_DATA_DIR", "DSHADMIN_SESSIONS_ROOT", "DSHADMIN_TITLES_ROOT", "DSHADMIN_TRASH_DIR")
# Named one by one, since a shell's environment also holds keys.
_OTHER_VARIABLES = ("DSHADMIN_MAX_EXPORT_BYTES", "DSHADMIN_PREVIEW_MESSAGE_LIMIT", "HF_ENDPOINT", "TZ", "LANG")
# Windows gives a program these at login. Elsewhere they come from a shell's profile, which is not read then.
_PROFILE_VARIABLES = ("PATH", "XDG_DATA_HOME", "XDG_CONFIG_HOME")


@dataclass(frozen=True)
class Recipe:
    path: Path
    write: Callable[[Sequence[str], Mapping[str, str]], bytes]  # from a command and its environment
    start_now: str
    stop_now: str = ""
    link: Path | None = None  # without which the system ignores the file

    @property
    def is_on(self) -> bool:
        return self.path.exists() and (self.link is None or self.link.exists())


def recipe_for(platform: str = sys.platform) -> Recipe:
    if platform == "win32":
        app_data = Path(os.environ.get("APPDATA") or Path.home() / "AppData" / "Roaming")
        path = app_data / "Microsoft" / "Windows" / "Start Menu" / "Programs" / "Startup" / "dshadmin.cmd"
        return Recipe(path, _batch_file, f'cmd /c "{path}"')
    if platform == "darwin":
        path = Path.home() / "Library" / "LaunchAgents" / "dshadmin.plist"
        start = f"launchctl bootstrap gui/$(id -u) {shlex.quote(str(path))}"
        return Recipe(path, _launch_agent, start, "launchctl bootout gui/$(id -u)/dshadmin")
    units = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"
    return Recipe(
        units / "dshadmin.service",
        _systemd_unit,
        "systemctl --user daemon-reload && systemctl --user restart dshadmin",
        "systemctl --user stop dshadmin",
        # Making this link is all that `systemctl enable` does, and that needs a manager to talk to.
        units / "default.target.wants" / "dshadmin.service",
    )


def turn_on(recipe: Recipe, serve_options: Sequence[str] = ()) -> Path | None:
    """Returns where a file that somebody wrote by hand was put aside."""
    command, environment = [*_program(), "serve", "--no-browser", *serve_options], _environment()
    for text in (*command, *environment.values()):
        if any(character < " " or "\ud800" <= character <= "\udfff" for character in text):
            raise Refusal(gettext_noop("A start-up file cannot hold the characters in %(text)s."), text=ascii(text))
    content, aside = recipe.write(command, environment), _put_aside(recipe.path)
    replace_file(recipe.path, content)
    if recipe.link:
        with writing_to(recipe.link):
            recipe.link.parent.mkdir(exist_ok=True)
            recipe.link.unlink(missing_ok=True)
            recipe.link.symlink_to(recipe.path)
    return aside


def turn_off(recipe: Recipe) -> Path | None:
    """Returns where a file that somebody wrote by hand was put aside."""
    aside = _put_aside(recipe.path)
    for path in filter(None, (recipe.link, recipe.path)):
        with writing_to(path):
            path.unlink(missing_ok=True)
    return aside


def _put_aside(path: Path) -> Path | None:
    if not path.exists() or _MARK.encode() in (content := path.read_bytes()):
        return None
    # Not beside it: Windows opens whatever lies in that folder.
    replace_file(aside := Path(settings.DATA_DIR) / f"former-{path.name}", content)
    return aside


def _program() -> list[str]:
    """The interpreter's path is left unresolved, because a virtual environment's is a link out of it."""
    script = Path(__file__).parent.parent / "manage.py"
    is_checkout = script.is_file() and script.with_name("templates").is_dir()
    return [sys.executable, str(script)] if is_checkout else [sys.executable, "-P", "-m", "dshadmin"]


def _environment() -> dict[str, str]:
    given = {name: value.strip() for name, value in os.environ.items() if value.strip()}
    others = _OTHER_VARIABLES + (() if sys.platform == "win32" else _PROFILE_VARIABLES)
    return {
        "DSH_HOME": str(settings.DSH_HOME.root),
        **{name: str(expand(given[name])) for name in _PATH_VARIABLES if name in given},
        **{name: given[name] for name in others if name in given},
    }


def _systemd_unit(command: Sequence[str], environment: Mapping[str, str]) -> bytes:
    def quoted(text: str) -> str:
        return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%"))

    program, *arguments = map(quoted, command)
    lines = [
        f"# {_MARK}",
        "[Unit]",
        "Description=dshadmin",
        "",
        "[Service]",
        # Variables are expanded in the arguments alone.
        "ExecStart=" + " ".join([program, *(argument.replace("$", "$$") for argument in arguments)]),
        *("Environment=" + quoted(f"{name}={value}") for name, value in environment.items()),
        "Restart=on-failure",
        "RestartSec=10",
        # A DSH that was restarted from a page must outlive this service.
        "KillMode=process",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return "\n".join([*lines, ""]).encode()


def _launch_agent(command: Sequence[str], environment: Mapping[str, str]) -> bytes:
    agent = {
        "Label": "dshadmin",
        "Comment": _MARK,
        "ProgramArguments": list(command),
        "EnvironmentVariables": dict(environment),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "AbandonProcessGroup": True,
    }
    return plistlib.dumps(agent)


def _batch_file(command: Sequence[str], environment: Mapping[str, str]) -> bytes:
    """Not a service, which could not see DSH's locks: they belong to the logon session."""

    def quoted(text: str) -> str:
        if '"' in text:
            raise Refusal(gettext_noop("A start-up file cannot hold the characters in %(text)s."), text=text)
        return '"{}"'.format(text.replace("%", "%%"))

    lines = [
        "@echo off",
        f"rem {_MARK}",
        # The lines below are then read as UTF-8.
        "chcp 65001 >nul",
        "setlocal DisableDelayedExpansion",
        *("set " + quoted(f"{name}={value}") for name, value in environment.items()),
        'start "dshadmin" /min ' + " ".join(map(quoted, command)),
    ]
    return "\r\n".join([*lines, ""]).encode()
