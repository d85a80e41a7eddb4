import os
import threading
from queue import Queue

from dshadmin.demo.log import Log
from sessions_app.mirror import watch
from tests.support.waiting import eventually


def test_a_watch_that_polls_sees_a_second_write_within_one_second(home, project, monkeypatch):
    log = Log("s", project).prompt("hello").save(home)
    written, sizes, errors, stop = int(log.stat().st_mtime), [], Queue(), threading.Event()
    monkeypatch.setenv("WATCHFILES_FORCE_POLLING", "1")
    monkeypatch.setattr(watch, "sync", lambda home, waits: log.stat().st_size)
    follower = threading.Thread(target=watch.follow, args=(home, stop, sizes.append, errors.put))
    follower.start()
    try:
        eventually(lambda: sizes)
        # Renamed into place, so that the poller never sees a later time.
        draft = home.root / "draft"
        draft.write_bytes(log.read_bytes() + b"more")
        os.utime(draft, (written + 0.9,) * 2)
        folder = log.parent.stat()
        draft.replace(log)
        os.utime(log.parent, ns=(folder.st_atime_ns, folder.st_mtime_ns))
        eventually(lambda: sizes[-1] == log.stat().st_size)
    finally:
        stop.set()
        follower.join()
    assert errors.empty()
