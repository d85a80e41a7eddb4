"""The homes that this data folder shows, and which of them the running code is concerned with.

Every mirrored row belongs to one home. Queries span all homes, except inside `within`, which a sync and every action
enter. So neither can meet another home's rows, whatever it asks for.
"""

import os
import stat
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from pathlib import Path

from django.conf import settings

from .dsh.home.layout import Home
from .lib.fences import set_fences, status_of
from .lib.refusals import NotFound, Refusal, Unreadable, gettext_noop
from .lib.text import fold
from .sight import seeing_all
from .sql import execute

_PROBE_SECONDS = 1.0
_PROBE_HOLDS_SECONDS = 2.0

_scope: ContextVar[Home | None] = ContextVar("home", default=None)
# When each home was last asked whether its disk answers, and the thread that asked.
_probes: dict[Home, tuple[float, threading.Thread]] = {}


def first_home() -> Home:
    """The one that the environment names, and that the data folder belongs to."""
    home: Home = settings.DSH_HOME
    return home


def all_homes() -> list[Home]:
    """The first, and then the others as they were added."""
    first, rows = first_home(), execute("SELECT id, name, path, read_only FROM people_addedhome ORDER BY id")
    added = (_added_home(*row) for row in rows.fetchall())
    # The first home may since have moved to where another was.
    homes = [first, *(home for home in added if home.root != first.root)]
    # Whatever reads a home has had it from here.
    set_fences(home.root for home in homes if home.read_only)
    return homes


@cache
def _added_home(key: int, name: str, path: str, read_only: int) -> Home:
    return replace(Home.at(Path(path)), key=key, name=name, read_only=bool(read_only))


def homes_by_preference() -> list[Home]:
    """For a session that is in several: the first of these that has it stands for the others."""
    return sorted(all_homes(), key=lambda home: home.read_only)


def has_several_homes() -> bool:
    return len(all_homes()) > 1


def home_names() -> dict[int, str]:
    return {home.key: home.name for home in all_homes()}


def home_named(name: str | None) -> Home:
    """In any letter case. No name means the first home."""
    if not (wanted := fold(name or "").strip()):
        return first_home()
    homes = all_homes()
    if found := next((home for home in homes if fold(home.name) == wanted), None):
        return found
    message = gettext_noop("There is no home called %(name)s. Choose from: %(known)s.")
    raise NotFound(message, name=name, known=", ".join(home.name for home in homes))


def home_with(key: int) -> Home:
    if key == Home.FIRST:
        return first_home()
    if found := next((home for home in all_homes() if home.key == key), None):
        return found
    raise NotFound(gettext_noop("That home has been removed."))


def one_home(keys: Iterable[int]) -> Home:
    """The home of all that was selected. An action is whole within one home's trash, locks and audit file."""
    homes = [home_with(key) for key in sorted(set(keys))]
    if len(homes) > 1:
        message = gettext_noop(
            "The selection is in several homes (%(names)s), and this acts on one at a time. Filter by home first."
        )
        raise Refusal(message, names=", ".join(home.name for home in homes))
    return homes[0] if homes else first_home()


@contextmanager
def within(home: Home | None) -> Iterator[None]:
    """Querysets that are made in the block hold this home's rows alone. None lifts that again."""
    token = _scope.set(home)
    try:
        yield
    finally:
        _scope.reset(token)


def within_named(name: str | None) -> AbstractContextManager[None]:
    """For a filter, where no name means all homes."""
    return within(home_named(name) if name and name.strip() else None)


def scope() -> Home | None:
    return _scope.get()


def homes_in_scope() -> list[Home]:
    return [home] if (home := scope()) else all_homes()


def in_scope() -> str:
    """The condition that `within` adds, for raw SQL. The plus keeps SQLite from choosing an index by it."""
    return f"+home_key = {home.key:d}" if (home := scope()) else "TRUE"


def answering(homes: list[Home]) -> list[Home]:
    """Those whose disk can be touched without waiting. A network drive that has gone away blocks whoever asks it."""
    if not has_several_homes():
        return homes
    probes = [_probe(home) for home in homes]
    for started, thread in probes:
        thread.join(max(0, started + _PROBE_SECONDS - time.monotonic()))
    return [home for home, (_, thread) in zip(homes, probes, strict=True) if not thread.is_alive()]


def _probe(home: Home) -> tuple[float, threading.Thread]:
    probe = _probes.get(home)
    if not probe or (not probe[1].is_alive() and time.monotonic() > probe[0] + _PROBE_HOLDS_SECONDS):
        thread = threading.Thread(target=touch_disk, args=[home], daemon=True)
        thread.start()
        probe = _probes[home] = (time.monotonic(), thread)
    return probe


def touch_disk(home: Home) -> None:
    """Returns once each place that a sync reads has answered, if only to say that it is missing."""
    for path in (home.sessions, home.projections, home.workspace_file, home.monitor_file, home.audit_file):
        with suppress(OSError):
            # A pipe in a file's place would block its reader just as well.
            if stat.S_ISFIFO(status_of(path).st_mode) and not home.read_only:
                path.open("rb").close()


def too_slow(home: Home) -> Unreadable:
    message = gettext_noop(
        "The home %(name)s is slow to answer, so what is shown of it may be out of date. It is at %(path)s."
    )
    return Unreadable(message, name=home.name, path=home.root)


def require_answering(home: Home) -> None:
    if not answering([home]):
        raise too_slow(home)


@seeing_all()
def folders_of_other_homes(home: Home) -> list[str]:
    """No action in `home` may touch them, even where one of its workspaces holds them."""
    return real_folders([other for other in all_homes() if other.key != home.key])


def real_folders(homes: list[Home]) -> list[str]:
    """Each as it is configured, and with its links resolved."""
    named = [str(folder) for home in homes for folder in home.folders]
    # A link in a read-only home is not followed, so what it leads to is no part of that home.
    linked = [folder for home in answering(homes) for folder in ([home.root] if home.read_only else home.folders)]
    return named + list(map(os.path.realpath, linked))
