"""Paths as logs record them, which may come from another kind of system than this one."""

import ntpath
import os
import posixpath
import re
import sys
import unicodedata
from types import ModuleType

_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\[^\\]|//[?.]/")
_DEVICE_PREFIX = re.compile(r"^//[?.]/(unc/)?")
_IGNORED_BY_WINDOWS = re.compile(r"[. ]+(?=/|$)")
# 260, less the closing NUL and the "\*.*" with which a folder is listed.
_LONGEST_ON_WINDOWS = 255


def is_windows(path: str) -> bool:
    return _WINDOWS.match(path) is not None


def is_absolute(path: str) -> bool:
    return path.startswith("/") or is_windows(path)


def is_local(path: str) -> bool:
    """Whether `path` is absolute on this system, so that it is safe to look it up on disk."""
    return is_absolute(path) and is_windows(path) == (os.name == "nt") and "\0" not in path


def is_too_long_for_windows(path: str) -> bool:
    """Unless long paths are switched on, Windows tells Python that such a path does not exist. DSH can still use it."""
    return is_windows(path) and len(path) > _LONGEST_ON_WINDOWS


def flavour(path: str) -> ModuleType:
    return ntpath if is_windows(path) else posixpath


def resolve(path: str, cwd: str) -> str:
    """Make `path` absolute by the rules of the system that recorded it. Empty if that cannot be done."""
    if is_windows(path):
        return ntpath.normpath(path)
    rules = flavour(cwd)
    joined: str = rules.normpath(rules.join(cwd, path))
    return joined if path and is_absolute(joined) else ""


def path_key(path: str) -> str:
    """One spelling, with forward slashes, for all the ways of naming the same place."""
    if is_windows(path):
        plain = _DEVICE_PREFIX.sub(lambda prefix: "//" if prefix[1] else "", path.replace("\\", "/").lower())
        return _IGNORED_BY_WINDOWS.sub("", ntpath.normpath(plain).replace("\\", "/")).rstrip("/")
    key = posixpath.normpath(path).replace("//", "/") if path else ""
    # The default macOS volume ignores both letter case and Unicode composition.
    return unicodedata.normalize("NFC", key).lower() if sys.platform == "darwin" else key


def folder_prefix(folder: str) -> str:
    """What the key of everything inside `folder` starts with."""
    return path_key(folder).rstrip("/") + "/"


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies under it, going by the names alone."""
    return bool(path and folder) and folder_prefix(path).startswith(folder_prefix(folder))


def base_name(path: str) -> str:
    name: str = flavour(path).basename(path.rstrip("/\\"))
    return name or path
