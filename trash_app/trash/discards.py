"""Move files of DSH's own that nothing needs to the trash."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from sessions_app.dsh.home.lock import hold_writer_locks
from sessions_app.lib.refusals import Refusal

from .change import Change
from .disk.drafts import Drafts
from .disk.entries import LEFTOVERS_TRASH, entry_id
from .disk.replacement import Rewrite
from .disk.result import MoveResult

# The trash files everything under a session's id. This stands in for it where there is no session.
NO_SESSION = "leftovers"


# Says why files must stay after all.
Guard = Callable[[], Refusal | None]


class Discard(NamedTuple):
    """Paths that go or stay together. The result is filed under the first."""

    paths: Sequence[str]
    session_id: str = NO_SESSION
    guard: Guard | None = None  # asked with DSH's lock on `directory` held
    directory: str = ""  # the session's folder, if the paths are that or in it


def discard(change: Change, discards: Sequence[Discard]) -> MoveResult:
    with ExitStack() as held:
        # A session may have several older logs, and its lock can be taken only once.
        lock = cache(lambda directory: held.enter_context(hold_writer_locks([directory])))
        rewrites = [
            Rewrite(each.paths[0], LEFTOVERS_TRASH, each.session_id, "", partial(_ask, each, lock)) for each in discards
        ]
        result = change.replace(rewrites) if rewrites else MoveResult()
    result.entry_ids = [entry_id(moves[0].target) for moves in result.moved.values()]
    return result


def _ask(each: Discard, lock: Callable[[Path], object], drafts: Drafts) -> None:
    if each.directory:
        lock(Path(each.directory))
    for path in each.paths:
        drafts.trash_dsh_file(path)
    # Only now, so that a write after the guard has looked refuses the unit too.
    if each.guard and (refusal := each.guard()):
        raise refusal
