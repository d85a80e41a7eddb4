"""Put drafts in place: where an original stands, which goes to the trash, or where the home lacks something.

Callers hold `exclusive(home)`.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sessions_app.dsh.bridge.handover import Handover, SessionTree, bring_back, take_away
from sessions_app.dsh.home.audit import audit_line
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.lock import LOCK_NAME, hold_writer_locks
from sessions_app.lib.atomic import cannot_write, writing_to
from sessions_app.lib.refusals import Refusal
from trash_app.journal.files import fingerprint
from trash_app.journal.intent import Unit
from trash_app.journal.moves import Move
from trash_app.journal.operation import Operation

from .drafts import Drafts, Swap
from .entries import LISTED_UNDER, Part, entry_id
from .guards import Bounds
from .layout import destination_for, fresh_folder
from .result import MoveResult
from .verbs import ADD, REPLACE

_SESSION_PARTS = (Part.LOG, Part.RECORD)


@dataclass(frozen=True)
class Rewrite:
    """One all-or-nothing unit. `write` runs while DSH is kept out of `tree`, and may raise a refusal."""

    key: str
    action: str  # of the audit line
    session_id: str
    workspace: str
    write: Callable[[Drafts], None]
    tree: SessionTree | None = None


def replace(bounds: Bounds, actor: str, rewrites: Sequence[Rewrite], result: MoveResult | None = None) -> MoveResult:
    """Each rewrite happens or is refused by itself. One that asks for nothing is in neither table of the result."""
    home, result = bounds.home, result or MoveResult()
    trees = [rewrite.tree for rewrite in rewrites if rewrite.tree]
    with Operation(home, REPLACE) as operation:
        with take_away(home, trees) as handover, ExitStack() as locks:
            written: list[tuple[Rewrite, Drafts]] = []
            for rewrite in rewrites:
                try:
                    written.append((rewrite, _write(bounds, operation, handover, rewrite)))
                except Refusal as refusal:
                    result.refused[rewrite.key] = refusal
            folder, units, lock_files = fresh_folder(home), [], set(handover.created_locks)
            for rewrite, drafts in written:
                try:
                    lock_files |= locks.enter_context(hold_writer_locks(_arriving_directories(drafts)))
                    with writing_to(folder):
                        unit = _unit(actor, folder, rewrite, drafts, _placements_in(handover, rewrite))
                        drafts.require_unchanged()
                    units += [unit] if unit.moves else []
                except Refusal as refusal:
                    result.refused[rewrite.key] = refusal
            result.run(operation, units, lock_files)
        _follow_up(home, operation.done, result)
    result.warnings += handover.warnings + operation.warnings
    return result


def _placements_in(handover: Handover, rewrite: Rewrite) -> dict[str, Any]:
    return {name: handover.placements[name] for name in rewrite.tree.directories} if rewrite.tree else {}


def _write(bounds: Bounds, operation: Operation, handover: Handover, rewrite: Rewrite) -> Drafts:
    if rewrite.tree and (refusal := handover.refused.get(rewrite.tree.root_id)):
        raise refusal
    placements = _placements_in(handover, rewrite)
    drafts = Drafts(bounds, operation.new_draft, rewrite.session_id, rewrite.workspace, placements)
    try:
        rewrite.write(drafts)
        drafts.complete()
    except OSError as error:
        raise cannot_write(error.filename or bounds.home.root, error) from error
    return drafts


def _arriving_directories(drafts: Drafts) -> list[Path]:
    """DSH must not open a replacement that may yet be undone. A POSIX lock follows a folder; Windows locks a path."""
    sessions = [swap for swap in drafts.swaps if swap.part == Part.LOG]
    new_places = [swap.target for swap in sessions if swap.original and swap.target != swap.original]
    return [Path(path) for path in [*(swap.draft for swap in sessions), *new_places]]


def _unit(actor: str, folder: str, rewrite: Rewrite, drafts: Drafts, former: dict[str, Any]) -> Unit:
    # A tree's first session names its entry, so that is the root if the root is replaced.
    swaps = sorted(drafts.swaps, key=lambda swap: (swap.session_id != rewrite.session_id, swap.part != Part.LOG))
    replaced: dict[str, list[dict[str, Any]]] = {}
    leaving = []
    for swap in (swap for swap in swaps if swap.original or swap.note):
        is_session, source = swap.part in _SESSION_PARTS, swap.original or swap.target
        destination = destination_for(folder, "sessions" if is_session else "files", swap.session_id, source)
        leaving.append(Move(swap.original or swap.note, destination))
        item = {"sessionId": swap.session_id, "source": source, "destination": destination}
        extras = {"placement": former.get(swap.session_id)} if is_session else {}
        replaced.setdefault(LISTED_UNDER[swap.part], []).append(item | extras | _replacement(swap, drafts))
    line = audit_line(
        rewrite.action, actor, **drafts.details, sessionId=rewrite.session_id, cwd=rewrite.workspace, replaced=replaced
    )
    arriving = [Move(swap.draft, swap.target, target_is_ours=False) for swap in swaps if swap.draft]
    # The root arrives last, so that DSH finds the whole tree with it.
    unit = Unit(rewrite.key, leaving + arriving[::-1], line, drafts.spent_notes, drafts.modes, former_placements=former)
    if any(swap.part in _SESSION_PARTS for swap in swaps):
        unit.placements = drafts.placements
    return unit


def _replacement(swap: Swap, drafts: Drafts) -> dict[str, Any]:
    """What a restore must find in place. A session's folder is told from the sessions root, which may be moved."""
    noted = {"noted": swap.noted} if swap.note else {}
    if not swap.draft:
        return noted | {"replacement": {"sha256": f"{drafts.modes[swap.target]:04o}"}} if noted else {}
    folder = {"folder": "/".join(Path(swap.target).parts[-2:])} if swap.part == Part.LOG else {}
    return noted | {"replacement": {"sha256": content_digest(swap.draft), **folder}}


def content_digest(path: str) -> str:
    """DSH leaves its lock file in a session that was merely looked at."""
    return fingerprint(path, leave_out={os.path.join(path, LOCK_NAME)})


def _follow_up(home: Home, done: list[Unit], result: MoveResult) -> None:
    for unit in done:
        lists = unit.line["replaced"]
        tree = [item for part in _SESSION_PARTS for item in lists.get(LISTED_UNDER[part], [])]
        files = [item for part in (Part.FILE, Part.DSH_FILE) for item in lists.get(LISTED_UNDER[part], [])]
        first = sorted(tree, key=lambda item: item["sessionId"] != unit.line["sessionId"])[:1]
        result.entry_ids += [entry_id(item["destination"]) for item in first + files]
    if placements := {name: placement for unit in done for name, placement in unit.placements.items()}:
        result.add(bring_back(home, placements))


Writer = Callable[[Path], None]


def add(home: Home, writers: Mapping[Path, Writer], line: dict[str, Any], placements: dict[str, Any]) -> MoveResult:
    """Have each target's draft written, and then move them all in, in their order, or none."""
    result = MoveResult()
    with Operation(home, ADD) as operation:
        moves = []
        for target, write in writers.items():
            draft = operation.new_draft()
            with writing_to(target):
                write(draft)
            moves.append(Move(str(draft), str(target), target_is_ours=False))
        result.run(operation, [Unit("", moves, line, placements=placements)])
        if operation.done and placements:
            result.add(bring_back(home, placements))
    result.warnings += operation.warnings
    return result
