"""Move leftovers to the trash. It is a dry run without `confirm`, and makes its plan afresh with it."""

from dataclasses import dataclass

from sessions_app.access import Actor, Role, require_confirmation
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.confirmations import Confirm
from trash_app.trash.changing import changing
from trash_app.trash.discarding import NO_SESSION, Discard, discard
from trash_app.trash.disk.result import MoveResult

from .fingerprints import fingerprint_of, require_unchanged
from .leftovers import Leftover, find_leftovers


@dataclass
class Sweep:
    leftovers: list[Leftover]
    result: MoveResult | None = None  # None for a dry run

    @property
    def going(self) -> list[Leftover]:
        return [leftover for leftover in self.leftovers if not leftover.refusal]

    @property
    def size(self) -> int:
        return sum(leftover.size for leftover in self.going)

    @property
    def confirmation(self) -> str:
        return Confirm.DELETE_LEFTOVERS.of(len(self.going))

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(path for leftover in self.going for path in leftover.paths)


def sweep_leftovers(actor: Actor, home: Home, confirm: str | None = None, fingerprint: str | None = None) -> Sweep:
    with changing(actor, Role.OPERATOR, home, dry_run=confirm is None) as change:
        sweep = Sweep(find_leftovers(change))
        if confirm is None:
            return sweep
        require_unchanged(fingerprint, sweep.fingerprint)
        require_confirmation(confirm, sweep.confirmation)
        sweep.result = discard(change, list(map(_discard, sweep.going)))
    for leftover in sweep.going:
        leftover.refusal = sweep.result.refused.get(leftover.paths[0])
    return sweep


def _discard(leftover: Leftover) -> Discard:
    session_id = leftover.session.session_id if leftover.session else NO_SESSION
    return Discard(leftover.paths, session_id, leftover.guard, leftover.directory)
