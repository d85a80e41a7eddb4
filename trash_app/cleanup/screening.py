"""A full plan for each of thousands of sessions is slow. A preview makes one only where the trash might refuse."""

import os
from functools import cache

from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.lock import may_be_locked
from sessions_app.dsh.home.reminders import read_reminders
from trash_app.journal.files import is_link
from trash_app.trash.changing import Change

from .rules import Candidate, Member


def in_doubt(change: Change, candidates: list[Candidate]) -> list[Candidate]:
    """At least those that `plan_sessions` would refuse or find open."""
    dsh = dsh_state(change.home, fresh=True)
    in_use = dsh.open_ids | read_reminders(change.home).keys()
    is_linked_workspace = cache(_may_be_link)

    def is_doubtful(member: Member) -> bool:
        if member.session_id in in_use or member.shares_id or (dsh.unbridged_pids and not member.format_version):
            return True
        if not (directory := member.directory):
            return False
        is_linked = _may_be_link(directory) or is_linked_workspace(directory.rpartition(os.sep)[0])
        return is_linked or (change.is_alone and may_be_locked(directory))

    return [candidate for candidate in candidates if any(map(is_doubtful, candidate.members))]


def _may_be_link(path: str) -> bool:
    try:
        return is_link(os.lstat(path))
    except OSError:
        return True
