"""Paths as people type them, and the rows that lie under one."""

import os

from django.db.models import Q

from sessions_app.dsh.home.layout import expand
from sessions_app.dsh.home.paths import folder_prefix, is_absolute, is_local, path_key

# Windows' file properties put direction marks round a path, and PowerShell a byte order mark before it.
_PADDING = " \t\r\n\xa0\u3000\ufeff\u200b\u200e\u202a\u202c"
_QUOTES = ("''", "“”", "‘’")


def typed_path(text: str) -> str:
    """A path as people paste it: perhaps in quotes, as Explorer copies it, or starting with `~`."""
    # A lone double quote is what Windows leaves of "C:\code\". Any other may be part of a name.
    path = text.strip(_PADDING + '"')
    if len(path) > 1 and path[0] + path[-1] in _QUOTES:
        path = path[1:-1].strip(_PADDING)
    return str(expand(path)) if path == "~" or path.startswith(("~/", "~\\")) else path


def path_from_here(text: str) -> str:
    """A path on a command line, which may be relative to the current directory."""
    path = typed_path(text)
    return path if is_absolute(path) or not path else str(expand(path))


def spellings(path: str) -> list[str]:
    """The path and, where it can be looked up without waiting for a network, the place that its links lead to."""
    is_checkable = is_local(path) and not path_key(path).startswith("//")
    return list(dict.fromkeys([path, os.path.realpath(path) if is_checkable else path]))


def under(column: str, path: str) -> Q:
    """Rows whose key is `path` or lies below it. A range, unlike LIKE, respects case and uses the index."""
    condition = Q()
    for spelling in spellings(path):
        prefix = folder_prefix(spelling)
        condition |= Q(**{column: path_key(spelling)}) | Q(
            **{f"{column}__gte": prefix, f"{column}__lt": prefix[:-1] + "0"}
        )
    return condition
