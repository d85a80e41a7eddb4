"""The one way to change a log, a workspace file or the trash.

Locks are taken in this order: the mirror's, the trash's (shared by every dshadmin on the home), DSH's writer locks,
and briefly those of the audit file and of `workspace.json`.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import groupby
from typing import Any

from django.conf import settings
from django.db import OperationalError
from django.utils.translation import gettext_noop

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.lookup import add_titles
from sessions_app.dsh.home.audit import read_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.homes import folders_of_other_homes, require_answering, within
from sessions_app.lib.refusals import NotFound, Refusal, Unreadable
from sessions_app.mirror.lock import mirror_lock, mirror_lock_if_free
from sessions_app.mirror.sync import after_release, relocate, sync, sync_for_reading, sync_touched
from sessions_app.screen import is_private
from sessions_app.sight import seeing_all

from .disk.entries import DiskEntry, find_entries
from .disk.guards import Bounds
from .disk.replacement import Rewrite, replace
from .disk.result import MoveResult
from .disk.verbs import exclusive
from .mirror import sync_with_trash
from .plans.fingerprints import is_approved
from .plans.plan import YES, Consent, Plan

# Raw statements raise the second.
_DATABASE_ERRORS = (OperationalError, sqlite3.OperationalError)


def writable(home: Home) -> Home:
    """Checked before any lock is taken, because a disk that does not answer would keep it from the other homes."""
    home.require_writable()
    require_answering(home)
    return home


def bounds_of(home: Home) -> Bounds:
    return Bounds(home, settings.DATA_DIR, folders_of_other_homes(home))


class Change:
    """What a plan is made from, and the means to carry it out."""

    def __init__(self, actor: Actor, home: Home, consent: Consent, is_alone: bool, trash_lock: ExitStack) -> None:
        self.actor = actor
        self.home = home
        self.bounds = bounds_of(home)
        self.consent = consent
        self.dry_run = not consent.is_given
        # Only a dry run can be beside a writer. Probing DSH's locks would then meet, or trip up, the writer's.
        self.is_alone = is_alone
        self.results: list[MoveResult] = []
        # Paths that change without being moved. The mirror looks at these afterwards too.
        self.touched: set[str] = set()
        self._trash_lock = trash_lock
        self._holds_trash = False

    def approves(self, plan: Plan[Any], request: object = None) -> bool:
        """The one check: whether `plan` is to be carried out now. Raises if it is not the plan that was confirmed.

        `request` is what was asked for, without the offers. Its repr is the same in any process.
        """
        _leave_out_private(plan)
        add_titles(item.refusal for item in plan.items)
        plan.homes, plan.request = [self.home], (self.home.key, request)
        return is_approved(self.actor.name, plan, self.consent)

    def carry_out(self, plan: Plan[Any]) -> None:
        """Make the rewrites of an approved plan."""
        rewrites = {item.rewrite.key: item.rewrite for item in plan.going if item.rewrite}
        plan.settle(self.replace(list(rewrites.values())))

    def replace(self, rewrites: Sequence[Rewrite]) -> MoveResult:
        return self.apply(lambda: replace(self.bounds, self.actor.name, rewrites))

    def apply(self, operation: Callable[[], MoveResult]) -> MoveResult:
        """Run one of the operations in `disk`, and have the mirror follow it."""
        self._hold_trash()
        self.results.append(result := operation())
        add_titles(result.refused.values())
        return result

    def entries_on_disk(self) -> dict[str, DiskEntry]:
        """From the audit file itself: the mirror is never trusted with a move."""
        self._hold_trash()
        return find_entries(self.home, read_audit(self.home)).entries

    def _hold_trash(self) -> None:
        """Only now, because the lock lives in the trash folder, and a refused request must not create that."""
        if self.dry_run:
            raise RuntimeError("A dry run may change nothing.")
        if not self._holds_trash:
            self._trash_lock.enter_context(exclusive(self.home))
            self._holds_trash = True


def _leave_out_private(plan: Plan[Any]) -> None:
    """A verb that looks at the disk can come upon what no query would have shown it."""
    shown = [
        item for item in plan.items if isinstance(item.refusal, NotFound) or not is_private(item.key, item.session_id)
    ]
    plan.stays = [line for line in plan.stays if not is_private(line.key)]
    if len(shown) < len(plan.items):
        plan.items = shown
        plan.settle_confirm()


@contextmanager
def changing(actor: Actor, role: Role, home: Home, consent: Consent = YES, needs_logs: bool = True) -> Iterator[Change]:
    """Check the role and sync once; afterwards, mirror what was moved. Queries in the block see this home alone.

    A dry run never waits behind a writer or a long sync: it then plans from the mirror as that stands.
    What does not plan from the logs goes ahead even when the sessions folder is gone or the disk is full.
    """
    require(actor, role)
    writable(home)
    dry_run = not consent.is_given
    with mirror_lock_if_free() if dry_run else mirror_lock() as is_alone, within(home):
        is_synced = is_alone and _sync(home, dry_run, needs_logs)
        with ExitStack() as trash_lock:
            change = Change(actor, home, consent, is_alone, trash_lock)
            yield change
        if change.results or change.touched:
            try:
                _follow(change, is_synced)
            except _DATABASE_ERRORS as error:
                message = gettext_noop("It is done, but the lists will show it only after the next sync: %(cause)s")
                if not change.results:
                    raise Refusal(message, cause=error) from error
                change.results[-1].warnings.append(Refusal(message, cause=error))
    if is_alone:
        warnings = after_release(home, waits=not dry_run)
        # Any of them may be the one that the verb shows.
        for result in change.results:
            result.warnings += warnings


@seeing_all()
def _sync(home: Home, dry_run: bool, needs_logs: bool) -> bool:
    """Returns whether it could be done."""
    try:
        (sync_for_reading if dry_run else sync)(home)
    except (Unreadable, *_DATABASE_ERRORS):
        if needs_logs:
            raise
        return False
    return True


@seeing_all()
def _follow(change: Change, was_synced: bool) -> None:
    moves = [move for result in change.results for move in result.moves]
    folders = [move for move in moves if os.path.isdir(move.target)]
    for is_trashed, run in groupby(folders, key=lambda move: move.target_is_ours):
        # In their order: a replacement may arrive where its original left.
        relocate([(move.source, move.target) for move in run], is_trashed)
    # Only a whole sync takes back, or gives again, the warning that this file is damaged.
    if was_synced and all(move.target != str(change.home.workspace_file) for move in moves):
        sync_touched(change.home, change.touched.union(path for move in moves for path in (move.source, move.target)))
    else:
        sync_with_trash(change.home)
