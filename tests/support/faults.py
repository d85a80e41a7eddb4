"""Fail or kill an action at each of its steps on the file system, in turn, without leaving this process.

    for trial in every_step(KILL):
        prepare()
        ending = trial.run(action)
        recover_and_check()

A kill is an exception that nothing catches, after which every further step raises it again. So no clean-up code reaches
the disk, while locks and descriptors are released as they are when a process dies.
"""

import builtins
import errno
import io
import itertools
import os
import sys
from contextlib import contextmanager
from enum import Enum

import pytest

from sessions_app.lib.refusals import Refusal
from trash_app.journal import rename

KILL, FAIL = "kill", "fail"
_CHANGING_CALLS = ["mkdir", "rmdir", "unlink", "rename", "replace", "link", "symlink", "utime", "chmod", "fsync"]
_WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_TORN_BYTES = 50
# Trying every step takes a quarter of the whole suite's time, so it is left to CI.
STRIDE = 1 if os.environ.get("TEST_EVERY_STEP") else 3


class Ending(Enum):
    DONE = "done"
    REFUSED = "refused"
    KILLED = "killed"


class _Killed(BaseException):
    pass


class Trial:
    """The fault strikes the first step for which `strikes(number, arguments)` holds."""

    def __init__(self, fault, strikes):
        self.fault, self.strikes = fault, strikes
        self.steps = 0
        self.has_struck = False

    def run(self, action):
        """`action` is refused if it raises a refusal or returns a result with any in `refused`."""
        try:
            with self._watching():
                return Ending.REFUSED if getattr(action(), "refused", None) else Ending.DONE
        except Refusal:
            return Ending.REFUSED
        except _Killed:
            return Ending.KILLED

    def _step(self, arguments, tear=lambda: None):
        if self.has_struck and self.fault == KILL:
            raise _Killed
        self.steps += 1
        if not self.has_struck and self.strikes(self.steps - 1, arguments):
            self.has_struck = True
            tear()
            raise _Killed if self.fault == KILL else OSError(errno.EIO, os.strerror(errno.EIO))

    @contextmanager
    def _watching(self):
        def watched(call, changes=lambda *arguments, **options: True):
            def take_step(*arguments, **options):
                # Our own lock files hold nothing, and a dead process's locks are released.
                is_locking = sys._getframe(1).f_globals["__name__"].startswith("filelock")
                if not is_locking and changes(*arguments, **options):
                    self._step(arguments)
                return call(*arguments, **options)

            return take_step

        def write(descriptor, content, real_write=os.write):
            self._step((descriptor,), tear=lambda: real_write(descriptor, content[:_TORN_BYTES]))
            return real_write(descriptor, content)

        def opens_for_writing(file, mode="r", *arguments, **options):
            return not isinstance(file, int) and mode.strip("rbt")

        with pytest.MonkeyPatch.context() as patch:
            for name in _CHANGING_CALLS:
                patch.setattr(os, name, watched(getattr(os, name)))
            patch.setattr(os, "open", watched(os.open, lambda path, flags, *rest, **options: flags & _WRITING_FLAGS))
            patch.setattr(os, "write", write)
            for module in (builtins, io):
                patch.setattr(module, "open", watched(module.open, opens_for_writing))
            if sys.platform != "win32":
                patch.setattr(rename, "_rename_exclusively", watched(rename._rename_exclusively))
            yield


def every_step(fault, at_least=10):
    """One trial for each step, `STRIDE` apart, and a last one that the action gets through."""
    for step in itertools.count(0, STRIDE):
        yield (trial := Trial(fault, lambda number, arguments, step=step: number == step))
        if not trial.has_struck:
            assert trial.steps >= at_least, f"only {trial.steps} steps were seen"
            return


def kill_at(path, action, occurrence=1):
    """Kill `action` just before its first (second…) step that names `path`."""
    seen = itertools.count(1)

    def strikes(number, arguments):
        return {str(path), os.fsencode(path)}.intersection(map(_spelling, arguments)) and next(seen) == occurrence

    assert Trial(KILL, strikes).run(action) == Ending.KILLED


def _spelling(argument):
    return os.fspath(argument) if isinstance(argument, os.PathLike) else argument
