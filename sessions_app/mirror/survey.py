"""Scan a home and read its logs without the mirror's lock, so that a slow or large home holds up no other."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait

from sessions_app.dsh.fold.reader import Scan, scan_sessions
from sessions_app.dsh.home.layout import Home
from sessions_app.homes import touch_disk
from sessions_app.models import MirroredHome

from .lock import mirror_lock_lifted
from .rows import Batch

# A large home takes long without being slow, so it is the pace that counts.
ROUND_SECONDS = 3.0
_FEWEST_LOGS_IN_A_ROUND = 100

_QUIET_SECONDS = 1.0

_latest: dict[Home, "AdvanceScan"] = {}


class AdvanceScan:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._revision = MirroredHome.of(home).revision
        self._scan = Scan([], {})
        self._outcome: Future[Scan] = Future()
        # A thread that a disk has blocked cannot be stopped, and must not keep the process from ending.
        threading.Thread(target=self._look, daemon=True).start()

    def _look(self) -> None:
        try:
            touch_disk(self._home)
            self._outcome.set_result(scan_sessions(self._home.sessions, self._scan))
        except Exception as error:
            self._outcome.set_exception(error)

    def finish(self, on_slow: Callable[[], None]) -> None:
        found = 0
        while wait([self._outcome], ROUND_SECONDS).not_done:
            if len(self._scan.logs) < found + _FEWEST_LOGS_IN_A_ROUND:
                on_slow()
            found = len(self._scan.logs)

    def scan_if_current(self) -> Scan | None:
        """None if the home has been synced or changed meanwhile. Raises what the scan raised."""
        return self._outcome.result() if MirroredHome.of(self._home).revision == self._revision else None


def surveyed(home: Home, on_slow: Callable[[], None]) -> AdvanceScan:
    """`on_slow` is called for each round that gets almost nowhere, and raises to give up."""
    # One that was given up on is waited for first, or threads would pile up at a dead disk.
    if earlier := _latest.get(home):
        earlier.finish(on_slow)
    survey = _latest[home] = AdvanceScan(home)
    survey.finish(on_slow)
    _latest.pop(home, None)
    return survey


class Overtaken(Exception):
    """Another sync wrote to the home's rows while this one was reading."""


def read_aside(home: Home, portions: Iterator[list[Batch]]) -> Iterator[list[Batch]]:
    """Yield each portion with the lock held, for the caller to store. Whoever stores first goes on."""
    while True:
        revision = MirroredHome.of(home).revision
        with mirror_lock_lifted():
            portion = next(portions, None)
        if MirroredHome.of(home).revision != revision:
            raise Overtaken
        if portion is None:
            return
        MirroredHome.revise(home)
        yield portion


def await_quiet(home: Home) -> None:
    """Until the sync that overtook this one has ended or stalled."""
    seen = None
    while (revision := MirroredHome.of(home).revision) != seen:
        seen = revision
        time.sleep(_QUIET_SECONDS)
