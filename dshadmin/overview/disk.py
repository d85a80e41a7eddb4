"""The space that the mirror does not know of: attachments, the rest of DSH's home, and dshadmin's own data folder.

Installed plugins can be a hundred thousand files. So a request walks only the first few hundred paths itself. A longer
walk is finished in a thread, and its result is reused for a while.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice, product
from pathlib import Path
from typing import Literal

from django.conf import settings
from typing_extensions import TypedDict

from sessions_app.dsh.home.layout import Home
from sessions_app.homes import answering, homes_in_scope, within
from sessions_app.lib.fences import is_within_reach, list_folder
from sessions_app.models import Projection, Session
from sessions_app.models.session import KEEP_FOLDER
from sessions_app.sight import seeing_all
from trash_app.journal.files import is_folder
from trash_app.models import TrashEntry, TrashState
from trash_app.trash.attachments import STORES

_PATHS_IN_A_REQUEST = 500
_REUSED_SECONDS = 60
_Part = Literal["profiles", "rest", "dataFolder", "keep"]


def attachment_bytes() -> int:
    size = 0
    for home, store in product(answering(homes_in_scope()), STORES):
        with suppress(OSError):
            names = list_folder(folder := home.attachments / store)
            for shard in filter(is_within_reach, (os.path.join(folder, name) for name in names)):
                size += _shard_bytes(shard, os.stat(shard).st_mtime_ns, store == "files")
    return size


@lru_cache(maxsize=2048)
def _shard_bytes(shard: str, modified_ns: int, skip_links: bool) -> int:
    """Attachments never change, so a folder is measured again only when its listing has.

    An upload's named copy is normally a hard link to its object, and then takes no space of its own.
    """
    statuses = (os.lstat(os.path.join(folder, name)) for folder, _, names in os.walk(shard) for name in names)
    return sum(status.st_size for status in statuses if not (skip_links and status.st_nlink > 1))


class Footprint(TypedDict):
    profiles: int  # with the installed plugins
    rest: int  # of the home: caches, settings, models, orphaned records, the audit file
    dataFolder: int
    keep: int  # of the data folder


class _Walk:
    def __init__(self, home: Home, data_folder: Path, trash_stamp: str, earlier: Footprint | None) -> None:
        self.latest = earlier
        self._trash_stamp, self._started = trash_stamp, time.monotonic()
        self._sums = Footprint(profiles=0, rest=0, dataFolder=0, keep=0)
        self._thread: threading.Thread | None = None
        with within(home):
            sizes = _sizes(home, data_folder, _counted_elsewhere(home))
        if self._add(islice(sizes, _PATHS_IN_A_REQUEST)) < _PATHS_IN_A_REQUEST:
            self.latest = self._sums
        else:
            self._thread = threading.Thread(target=self._finish, args=[sizes], daemon=True)
            self._thread.start()

    def is_outdated(self, trash_stamp: str) -> bool:
        if self._thread is None:
            return True
        is_old = time.monotonic() - self._started > _REUSED_SECONDS or trash_stamp != self._trash_stamp
        return is_old and not self._thread.is_alive()

    def wait(self) -> Footprint:
        if self._thread:
            self._thread.join()
        return self._sums

    def _finish(self, sizes: Iterator[tuple[_Part, int]]) -> None:
        self._add(sizes)
        self.latest = self._sums

    def _add(self, sizes: Iterator[tuple[_Part, int]]) -> int:
        count = 0
        for part, size in sizes:
            self._sums[part] += size
            count += 1
        return count


_walks: dict[tuple[Home, Path], _Walk] = {}


def footprint() -> Footprint:
    """Of the homes in scope. Waits for the first walks, however long they take."""
    return _summed([walk.latest or walk.wait() for walk in _current_walks()])


def footprint_if_known() -> Footprint | None:
    parts = [walk.latest for walk in _current_walks()]
    return None if None in parts else _summed(list(filter(None, parts)))


def _summed(parts: list[Footprint]) -> Footprint:
    return Footprint(
        profiles=sum(part["profiles"] for part in parts),
        rest=sum(part["rest"] for part in parts),
        dataFolder=sum(part["dataFolder"] + part["keep"] for part in parts),
        keep=sum(part["keep"] for part in parts),
    )


def _current_walks() -> list[_Walk]:
    return [_current_walk(home, settings.DATA_DIR) for home in answering(homes_in_scope())]


def _current_walk(home: Home, data_folder: Path) -> _Walk:
    walk, trash_stamp = _walks.get((home, data_folder)), TrashState.of(home).stamp
    if walk is None or walk.is_outdated(trash_stamp):
        walk = _walks[home, data_folder] = _Walk(home, data_folder, trash_stamp, walk.latest if walk else None)
    return walk


@seeing_all()
def _counted_elsewhere(home: Home) -> set[str]:
    """The sessions with their cache records, the attachments and the entries of the trash."""
    records = Projection.objects.filter(session_id__in=Session.objects.values("session_id"))
    return {
        *filter(None, Session.objects.values_list("directory", flat=True)),
        *records.exclude(file=str(home.shared_projection_file)).values_list("file", flat=True),
        *(str(home.attachments / store) for store in STORES),
        *(destination for entry in TrashEntry.objects.only("pieces") for destination in entry.destinations),
    }


def _sizes(home: Home, data_folder: Path, counted: set[str]) -> Iterator[tuple[_Part, int]]:
    """One item for each path that is looked at. Any of the roots may lie inside another, or be a link."""
    roots: dict[str, _Part] = {str(root): "rest" for root in (home.root, home.sessions, home.projections, home.trash)}
    roots |= {str(home.root / "profiles"): "profiles"}
    if home.key == Home.FIRST:
        roots |= {str(data_folder): "dataFolder", str(data_folder / KEEP_FOLDER): "keep"}
    pending, linked = [root for root in roots.items() if is_within_reach(root[0])], set()
    while pending:
        folder, part = pending.pop()
        with suppress(OSError), os.scandir(folder) as listing:
            for entry in listing:
                size = 0
                if entry.path not in counted and entry.path not in roots:
                    # On Windows, the entry's own status tells nothing of hard links.
                    status = os.lstat(entry.path)
                    if is_folder(status):
                        pending.append((entry.path, part))
                    elif status.st_nlink < 2 or status.st_ino not in linked:
                        size = status.st_size
                        # Package managers share a file among profiles by hard links.
                        linked.update([status.st_ino] if status.st_nlink > 1 else [])
                yield part, size
