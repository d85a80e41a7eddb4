"""Which of its three states DSH is in: running with the bridge, running without it, or stopped."""

import time
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import msgspec
import psutil

from sessions_app.dsh.home.layout import Home
from sessions_app.lib.refusals import DshUnavailable, Refusal, gettext_noop

from .client import Pairing, read_pairings
from .processes import dsh_processes, earliest_start, find_processes, open_session_ids, relatives

CACHE_SECONDS = 2.0
# A page would rather say "running" than wait; an action gives a busy DSH longer.
PAGE_TIMEOUT = 0.4
FRESH_TIMEOUT = 3.0


class Agent(msgspec.Struct, frozen=True):
    """A session that DSH has open. `parent` is set for subagents only."""

    id: str
    running: bool
    jobs: int = 0
    parent: str | None = None

    @property
    def busy(self) -> bool:
        return self.running or self.jobs > 0


class Bridge(msgspec.Struct, frozen=True):
    """One DSH process, as its bridge describes it."""

    pairing: Pairing
    module: str
    capabilities: frozenset[str]
    agents: tuple[Agent, ...]
    url: Annotated[str, msgspec.Meta(pattern="^https?://")] | None = None

    def holds(self, session_id: str) -> bool:
        return any(agent.id == session_id for agent in self.agents)

    def family(self, session_ids: Iterable[str]) -> list[Agent]:
        """The open sessions among these, and their open subagents at any depth. Parents come first."""
        found: dict[str, Agent] = {}
        wanted = set(session_ids)
        while fresh := [a for a in self.agents if a.id not in found and (a.id in wanted or a.parent in wanted)]:
            found |= {agent.id: agent for agent in fresh}
            wanted |= found.keys()
        return list(found.values())


@dataclass(frozen=True)
class DshState:
    bridges: tuple[Bridge, ...] = ()
    unbridged_pids: frozenset[int] = frozenset()
    unbridged_open_ids: frozenset[str] = frozenset()
    unbridged_since: float | None = None  # when the oldest of those processes started, in epoch milliseconds

    @property
    def mode(self) -> Literal["bridged", "running", "stopped"]:
        if self.bridges:
            return "bridged"
        return "running" if self.unbridged_pids else "stopped"

    @cached_property
    def open_ids(self) -> frozenset[str]:
        return self.unbridged_open_ids.union(agent.id for bridge in self.bridges for agent in bridge.agents)

    @cached_property
    def running_ids(self) -> frozenset[str]:
        """Sessions with a turn or a background job under way, their own or a subagent's."""
        return frozenset(
            agent.id
            for bridge in self.bridges
            for agent in bridge.agents
            if any(member.busy for member in bridge.family([agent.id]))
        )

    @property
    def url(self) -> str | None:
        return next((bridge.url for bridge in self.bridges if bridge.url), None)

    def offering(self, method: str) -> list[Bridge]:
        return [bridge for bridge in self.bridges if method in bridge.capabilities]


_cache: dict[Home, tuple[float, DshState]] = {}


def dsh_state(home: Home, fresh: bool = False) -> DshState:
    """Never touches a writer lock, since a probe can make DSH fail to open that session."""
    return dsh_states([home], fresh)[home]


def dsh_states(homes: Sequence[Home], fresh: bool = False) -> dict[Home, DshState]:
    """The machine's processes are gone through once for all of them, and their bridges are asked side by side."""
    now = time.monotonic()
    states = {home: known[1] for home in homes if not fresh and (known := _cache.get(home)) and now < known[0]}
    if stale := [home for home in homes if home not in states]:
        timeout = FRESH_TIMEOUT if fresh else PAGE_TIMEOUT
        with ThreadPoolExecutor() as pool:
            asked = {
                home: {each.pid: pool.submit(_ask, each, timeout) for each in _pairings(home, fresh)} for home in stale
            }
            launched = dsh_processes()
        for home in stale:
            states[home] = _state(home, asked[home], find_processes(home, launched))
            _cache[home] = (time.monotonic() + CACHE_SECONDS, states[home])
    return states


def combined(states: Collection[DshState]) -> DshState:
    return DshState(
        tuple(bridge for state in states for bridge in state.bridges),
        frozenset(pid for state in states for pid in state.unbridged_pids),
        frozenset(name for state in states for name in state.unbridged_open_ids),
        min((state.unbridged_since for state in states if state.unbridged_since), default=None),
    )


def expire_state(home: Home) -> None:
    """After an action, so that the next page shows its result."""
    _cache.pop(home, None)


def needs_bridge() -> DshUnavailable:
    return DshUnavailable(
        gettext_noop(
            "DSH is running, but no bridge answers. Install the bridge in Settings, or quit DSH, and try again."
        )
    )


def _pairings(home: Home, fresh: bool) -> list[Pairing]:
    """A page goes on without the bridge of a home that it may not read. An action hears why."""
    try:
        return list(read_pairings(home))
    except OSError:
        if fresh:
            raise
        return []


def _state(home: Home, asked: dict[int, Future[Bridge]], processes: list[psutil.Process]) -> DshState:
    bridges, hung = [], set()
    for pid, answer in asked.items():
        try:
            bridges.append(answer.result())
        except (Refusal, TypeError, msgspec.ValidationError) as error:
            # Any other failure means a stale file, whose pid or port now belongs to another program.
            if isinstance(error.__cause__, TimeoutError):
                hung.add(pid)
    bridged = {pid for bridge in bridges for pid in relatives(bridge.pairing.pid)}
    others = [process for process in processes if process.pid not in bridged]
    return DshState(
        bridges=tuple(bridges),
        unbridged_pids=frozenset(hung.union(process.pid for process in others)),
        unbridged_open_ids=frozenset(name for process in others for name in open_session_ids(process, home)),
        unbridged_since=earliest_start(others),
    )


def _ask(pairing: Pairing, timeout: float) -> Bridge:
    return msgspec.convert({**pairing.call("state", timeout), "pairing": pairing}, Bridge)
