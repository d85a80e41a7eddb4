"""Move leftovers to the trash. It is a dry run without `confirm`, and makes its plan afresh with it."""

from dataclasses import dataclass
from functools import cache

from sessions_app.access import Actor, Role, require_confirmation
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.confirmations import Confirm
from trash_app.cleanup.fingerprints import fingerprint_of, require_unchanged
from trash_app.trash.attachments import Naming
from trash_app.trash.changing import Change, changing
from trash_app.trash.discarding import Discard, discard
from trash_app.trash.disk.result import MoveResult

from . import older_logs, records, stores
from .kinds import Leftover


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
        sweep = Sweep(_find(change))
        if confirm is None:
            return sweep
        require_unchanged(fingerprint, sweep.fingerprint)
        require_confirmation(confirm, sweep.confirmation)
        sweep.result = discard(change, list(map(_discard, sweep.going)))
    for leftover in sweep.going:
        leftover.refusal = sweep.result.refused.get(leftover.paths[0])
    return sweep


def _find(change: Change) -> list[Leftover]:
    home, dsh = change.home, dsh_state(change.home, fresh=True)
    # This reads every log, so it waits until something depends on it.
    naming = cache(lambda: Naming(home))
    return [
        *older_logs.find(change, dsh),
        *stores.find_attachments(home, naming),
        *records.find(home, dsh, naming),
        *stores.find_caches(home, dsh),
    ]


def _discard(leftover: Leftover) -> Discard:
    if not leftover.session:
        return Discard(leftover.paths)
    return Discard(leftover.paths, leftover.session.session_id, leftover.guard, leftover.session.directory or "")
