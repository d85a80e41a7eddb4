"""Where recording is on, and its limits. They are a file in the home, because the bridge reads them at every call."""

import os
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from sessions_app.dsh.home.layout import Home, overlapped_folder
from sessions_app.dsh.home.paths import is_within, path_key
from sessions_app.lib.atomic import replace_file

from .store import read_plain

Limit = Annotated[int, msgspec.Meta(gt=0, lt=2**31)]


class Settings(msgspec.Struct, frozen=True, rename="camel"):
    """The bridge has no defaults of its own, so every field is required here too."""

    version: Literal[1]
    everywhere: bool
    workspaces: dict[str, bool]  # folders that are recorded, or left out, with all that lies under them
    quota_megabytes: Limit
    expiry_days: Limit
    deadline_seconds: Annotated[float, msgspec.Meta(gt=0, le=3600)]
    most_entries: Limit

    @property
    def is_on_anywhere(self) -> bool:
        return self.everywhere or any(self.workspaces.values())

    def covers(self, workspace: str) -> bool:
        """The setting for the nearest enclosing folder counts."""
        real = os.path.realpath(workspace) if self.workspaces else workspace
        enclosing = [folder for folder in self.workspaces if is_within(real, folder)]
        return self.workspaces[max(enclosing, key=len)] if enclosing else self.everywhere


DEFAULTS = Settings(1, False, {}, quota_megabytes=2048, expiry_days=30, deadline_seconds=10, most_entries=50_000)


def settings_file(home: Home) -> Path:
    return home.recordings.with_name("recording.json")


def read_settings(home: Home) -> Settings:
    """Like the bridge, this takes a damaged file for "off"."""
    text = None if home.read_only else read_plain(os.path.realpath(settings_file(home)))
    try:
        return msgspec.json.decode((text or b"").decode("utf-8-sig"), type=Settings)
    except (msgspec.DecodeError, UnicodeError):
        return DEFAULTS


def write_settings(home: Home, settings: Settings) -> None:
    replace_file(settings_file(home), msgspec.json.format(msgspec.json.encode(settings)) + b"\n")


def switched(settings: Settings, is_on: bool, folder: str = "") -> Settings:
    """For one folder, or else for all. Turning all on does not bring in a folder that was left out."""
    if not folder:
        left_out = {path: False for path, is_chosen in settings.workspaces.items() if not is_chosen}
        return replace(settings, everywhere=is_on, workspaces=left_out)
    real = os.path.realpath(folder)
    others = {path: is_chosen for path, is_chosen in settings.workspaces.items() if path_key(path) != path_key(real)}
    without = replace(settings, workspaces=others)
    return without if is_on and without.covers(real) else replace(settings, workspaces=others | {real: is_on})


def switch(home: Home, is_on: bool, folder: str = "") -> None:
    write_settings(home, switched(read_settings(home), is_on, folder))


def is_home_folder(home: Home, folder: str) -> bool:
    """The bridge refuses these: it would copy all that a person has, or its own store."""
    real, ours = os.path.realpath(folder), map(os.path.realpath, [settings_file(home).parent, home.recordings])
    return is_within(os.path.realpath(Path.home()), real) or bool(overlapped_folder(real, ours))
