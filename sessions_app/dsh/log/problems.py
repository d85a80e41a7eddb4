"""What can be wrong with a log, in plain words."""

from collections.abc import Callable
from enum import StrEnum

import msgspec

from sessions_app.lib.refusals import gettext_noop


class Fault(StrEnum):
    UNREADABLE = "unreadable"
    EMPTY = "empty"
    BAD_FRAME = "bad-frame"
    TORN_TAIL = "torn-tail"
    LONG_LINE = "long-line"
    BAD_LINE = "bad-line"
    BAD_EVENT = "bad-event"
    NO_HEADER = "no-header"
    WRONG_ID = "wrong-id"
    WRONG_VERSION = "wrong-version"
    FUTURE_VERSION = "future-version"
    SEQUENCE = "sequence"
    TOO_MANY = "too-many-messages"


SENTENCES = {
    Fault.UNREADABLE: gettext_noop("The log could not be opened: %(detail)s."),
    Fault.EMPTY: gettext_noop("The log is empty."),
    Fault.BAD_FRAME: gettext_noop("The file is corrupt at byte %(where)s; that part was skipped."),
    Fault.TORN_TAIL: gettext_noop("The last write, at byte %(where)s, is unfinished."),
    Fault.LONG_LINE: gettext_noop("A line near byte %(where)s is longer than 64 MiB and was skipped."),
    Fault.BAD_LINE: gettext_noop("Line %(where)s is garbled and was skipped."),
    Fault.BAD_EVENT: gettext_noop("The entry on line %(where)s could not be understood and was skipped."),
    Fault.NO_HEADER: gettext_noop("The log’s first line is lost, so its workspace and parent are unknown."),
    Fault.WRONG_ID: gettext_noop("The folder is named for session %(detail)s, but the header names another."),
    Fault.WRONG_VERSION: gettext_noop("The header says format %(detail)s, which is not the one in the file name."),
    Fault.FUTURE_VERSION: gettext_noop("Format %(detail)s is newer than this reader; parts may be missing."),
    Fault.SEQUENCE: gettext_noop("Events are missing or repeated before line %(where)s."),
    Fault.TOO_MANY: gettext_noop("The log has more than %(detail)s messages; the later ones are not shown."),
}
_MORE = gettext_noop("Later cases of the same: %(count)s.")


class Problem(msgspec.Struct):
    """Every occurrence of one fault in one log, so that a wrecked log cannot grow an endless list."""

    fault: Fault
    where: int = 0
    detail: str = ""
    count: int = 1
    last: int = 0

    def sentence(self, translate: Callable[[str], str] = str) -> str:
        first = translate(SENTENCES[self.fault]) % {"where": self.where, "detail": self.detail}
        return first if self.count == 1 else f"{first} {translate(_MORE) % {'count': self.count - 1}}"


def stored_problems(stored: object) -> list[Problem]:
    """From their form in the mirror, where a sound log has None."""
    return msgspec.convert(stored, list[Problem]) if stored else []


def record(problems: list[Problem], fault: Fault, where: int = 0, detail: str = "") -> None:
    for problem in problems:
        if problem.fault == fault:
            # Damage at the end of a log is met again each time the log grows.
            if where > problem.last:
                problem.count, problem.last = problem.count + 1, where
            return
    problems.append(Problem(fault, where, detail, last=where))
