"""Take session trees away from DSH so that they can be moved, and give them back."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from sessions_app.dsh.home.layout import Home, escape
from sessions_app.dsh.home.lock import hold_writer_locks, open_in_dsh
from sessions_app.dsh.home.reminders import has_reminders, read_reminders
from sessions_app.dsh.home.workspaces import NOWHERE, Placement, read_registry
from sessions_app.dsh.log.generations import current_generation
from sessions_app.lib.refusals import Refusal, SessionRunning, Unreadable, gettext_noop

from .client import unsupported
from .closing_note import drop_note, read_note, write_note
from .sidebar import place
from .state import DshState, dsh_state, expire_state


class MustStopFirst(SessionRunning):
    """The session is at work, and the bridge could stop it."""

    def __init__(self, session_id: str) -> None:
        super().__init__(gettext_noop("Session %(session)s is running. Stop it first."), session=session_id)


@dataclass(frozen=True)
class SessionTree:
    """A session with its subagents. A member that exists only as a projection record has no directory."""

    root_id: str
    directories: Mapping[str, Path | None]
    # Another folder holds the same id, so DSH still has the session when this one is gone.
    is_copy: bool = False


@dataclass
class Outcome:
    """`warnings` say why DSH's sidebar could not follow a move. The move itself stands."""

    restart_required: bool = False
    warnings: list[Refusal] = field(default_factory=list)

    @contextmanager
    def noting_refusals(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.warnings.append(refusal)


@dataclass
class Handover(Outcome):
    refused: dict[str, Refusal] = field(default_factory=dict)
    placements: dict[str, Placement | None] = field(default_factory=dict)
    created_locks: frozenset[Path] = frozenset()


def obstacles(home: Home, trees: Sequence[SessionTree]) -> dict[str, Refusal]:
    """Why trees cannot be taken now, by root id. Changes nothing and probes no lock."""
    return _obstacles(home, dsh_state(home, fresh=True), trees)


@contextmanager
def take_away(home: Home, trees: Sequence[SessionTree]) -> Iterator[Handover]:
    """Close and lock the trees for the caller to move, except those listed in `refused`.

    Afterwards the disk decides: DSH forgets a tree that is gone, and gets back one that is still in place.
    """
    state = dsh_state(home, fresh=True)
    handover = Handover(restart_required=state.mode == "running", refused=_obstacles(home, state, trees))
    candidates = [tree for tree in trees if tree.root_id not in handover.refused]
    session_ids = [session_id for tree in candidates for session_id in tree.directories]
    former: dict[str, Placement] = {}
    # An unreadable registry is reported afterwards, when it cannot be updated.
    with suppress(Unreadable):
        former = read_registry(home).placements(session_ids)
    opened = [tree for tree in candidates if not state.open_ids.isdisjoint(tree.directories)]
    if opened:
        write_note(home, {name: former.get(name) for tree in opened for name in tree.directories})
    disturbed = []
    try:
        with ExitStack() as locks:
            for tree in candidates:
                try:
                    if tree in opened:
                        disturbed.append(tree)
                        _release(state, tree)
                    directories = filter(None, tree.directories.values())
                    handover.created_locks |= locks.enter_context(hold_writer_locks(directories))
                except Refusal as refusal:
                    handover.refused[tree.root_id] = refusal
                else:
                    handover.placements |= {session_id: former.get(session_id) for session_id in tree.directories}
            yield handover
    finally:
        gone = {tree.root_id: tree for tree in candidates if tree.root_id not in handover.refused and _gone(home, tree)}
        if gone:
            handover.warnings += forget(home, [name for tree in gone.values() for name in tree.directories]).warnings
        if stayed := [name for tree in disturbed if tree.root_id not in gone for name in tree.directories]:
            handover.warnings += bring_back(home, {name: former.get(name) for name in stayed}).warnings
        if opened:
            drop_note(home)


def give_back_after_kill(home: Home) -> None:
    """Put back the sessions that a killed `take_away` had closed and that never left."""
    noted = read_note(home)
    if stayed := {name: place for name, place in noted.items() if any(home.sessions.glob(f"*/{escape(name)}"))}:
        bring_back(home, stayed)
    if noted:
        drop_note(home)


def forget(home: Home, session_ids: Iterable[str]) -> Outcome:
    """Clear sessions that are gone from DSH's sidebar and lists. Safe to repeat."""
    placements = dict.fromkeys(session_ids, NOWHERE)
    with _following(home, "hide", list(placements)) as (state, outcome):
        if state.mode != "running":
            place(home, state, placements)
    return outcome


def bring_back(home: Home, placements: Mapping[str, object]) -> Outcome:
    """Show sessions that are in place again, where `take_away` found them. Safe to repeat.

    One without a valid placement was trashed by dsh-session-monitor, which archives it, so it is unarchived.
    """
    with _following(home, "show", list(placements)) as (state, outcome):
        current = read_registry(home).placements(list(placements))
        wanted = {name: _valid(placements[name]) or now | {"archived": False} for name, now in current.items()}
        if state.mode != "running":
            place(home, state, wanted)
        elif any(_standing(wanted[name]) != _standing(now) for name, now in current.items()):
            raise Refusal(
                gettext_noop(
                    "DSH is running without the bridge, so the workspace, pin and archive state were not put back."
                )
            )
    return outcome


@contextmanager
def _following(home: Home, method: str, session_ids: list[str]) -> Iterator[tuple[DshState, Outcome]]:
    """Have open tabs follow a move, then let the caller update the lists. Refusals become warnings."""
    # DSH may have started or quit while the files were moving.
    state = dsh_state(home, fresh=True)
    outcome = Outcome(restart_required=state.mode == "running")
    for bridge in state.offering(method):
        with outcome.noting_refusals():
            bridge.pairing.call(method, sessionIds=session_ids)
    with outcome.noting_refusals():
        yield state, outcome
    expire_state(home)


def _obstacles(home: Home, state: DshState, trees: Sequence[SessionTree]) -> dict[str, Refusal]:
    reminders = read_reminders(home)
    return {tree.root_id: refusal for tree in trees if (refusal := _obstacle(state, reminders, tree))}


def unfinished_work(state: DshState, reminders: Mapping[str, list[str]], session_ids: Sequence[str]) -> Refusal | None:
    """What bars archiving or trashing a tree, whose root comes first in `session_ids`."""
    # Reminders come first: stopping the session would not help while it has any.
    if titles := [title for session_id in session_ids for title in reminders.get(session_id, [])]:
        return has_reminders(session_ids[0], titles)
    return None if state.running_ids.isdisjoint(session_ids) else MustStopFirst(session_ids[0])


def _obstacle(state: DshState, reminders: Mapping[str, list[str]], tree: SessionTree) -> Refusal | None:
    if refusal := unfinished_work(state, reminders, list(dict.fromkeys([tree.root_id, *tree.directories]))):
        return refusal
    for bridge in state.bridges:
        if bridge.family(tree.directories) and not {"archive", "release"} <= bridge.capabilities:
            return unsupported("release")
    return out_of_reach(state, tree)


def out_of_reach(state: DshState, tree: SessionTree) -> Refusal | None:
    """Why a DSH without the bridge has the tree open, or may have."""
    if not state.unbridged_open_ids.isdisjoint(tree.directories):
        return open_in_dsh(tree.root_id)
    if any(_may_be_open_unlocked(state, directory) for directory in tree.directories.values()):
        return SessionRunning(
            gettext_noop(
                "Session %(session)s is in the format of DSH 0.1.2 and earlier, which does not show what it has open. "
                "Quit DSH, or install the bridge in Settings, and try again."
            ),
            session=tree.root_id,
        )
    return None


def _may_be_open_unlocked(state: DshState, directory: Path | None) -> bool:
    """The releases that write format 0 take no lock, so any DSH that we cannot ask may be using such a log."""
    if not state.unbridged_pids or not directory:
        return False
    current = current_generation(path.name for path in directory.glob("session*"))
    return current is not None and current.version == 0


def _release(state: DshState, tree: SessionTree) -> None:
    for bridge in state.bridges:
        family = bridge.family(tree.directories)
        if family:
            # Archiving makes tabs leave the session and bars new turns. DSH refuses it if work has just begun.
            bridge.pairing.call("archive", sessionId=tree.root_id)
        for agent in reversed(family):
            bridge.pairing.call("release", sessionId=agent.id)


def _gone(home: Home, tree: SessionTree) -> bool:
    return not tree.is_copy and not os.path.lexists(
        tree.directories[tree.root_id] or home.projection_file(tree.root_id)
    )


def _valid(placement: object) -> Placement | None:
    """Placements come back from the audit file, which anyone may have edited."""
    try:
        valid = msgspec.convert(placement, Placement)
    except msgspec.ValidationError:
        return None
    return valid | {"pinned": valid["pinned"] and not valid["archived"]}


def _standing(placement: Placement) -> tuple[object, ...]:
    return placement["workspaceId"], placement["pinned"], placement["archived"]
