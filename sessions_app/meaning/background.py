"""Beside a server, a process of its own does what is due. It comes when there is work, and leaves with its memory."""

import logging
import threading
import time

from django.db import connection

from sessions_app.mirror.signals import sessions_synced
from sessions_app.sight import seeing_all

from . import work, worker

logger = logging.getLogger(__name__)

# Work can also fall due through another process, which cannot wake this one.
_LOOK_SECONDS = 30
# A first crash is made good at once. After each further one, the pause is twice as long.
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 600

_may_be_due = threading.Event()
_is_kept_up = threading.Event()


def keep_up() -> None:
    """Call once, in a command that keeps running."""
    _is_kept_up.set()
    sessions_synced.connect(wake)
    threading.Thread(target=_supervise, daemon=True).start()


def is_kept_up() -> bool:
    return _is_kept_up.is_set()


def wake(**signal: object) -> None:
    _may_be_due.set()


def _supervise() -> None:
    pause = _FIRST_PAUSE_SECONDS
    while True:
        _may_be_due.wait(_LOOK_SECONDS)
        _may_be_due.clear()
        time.sleep(pause)
        if _run_if_due():
            pause = _FIRST_PAUSE_SECONDS
        else:
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
            wake()


@seeing_all()
def _run_if_due() -> bool:
    """Returns whether all went well."""
    try:
        if not work.is_due():
            return True
        # A server and any number of MCP servers may share the data folder, and one loaded model is enough.
        with work.turn_if_free("background") as is_ours:
            return _run_worker() if is_ours else True
    except Exception as error:
        logger.warning("Embedding could not start, and will be tried again: %s", error)
        return False
    finally:
        connection.close()


def _run_worker() -> bool:
    import multiprocessing

    # Forking a server that has threads is unsafe, and Windows cannot.
    process = multiprocessing.get_context("spawn").Process(target=worker.main, daemon=True)
    process.start()
    process.join()
    return process.exitcode == 0
