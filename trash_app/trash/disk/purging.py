"""Erase entries of the trash for good. Callers hold `exclusive(home)`."""

from collections.abc import Sequence

from sessions_app.dsh.home.audit import audit_line
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.sqlite_errors import is_disk_full
from trash_app.journal.intent import Unit
from trash_app.journal.moves import Move
from trash_app.journal.operation import Operation

from .entries import DiskEntry
from .records import erase_records
from .result import MoveResult
from .verbs import PURGE


def purge(home: Home, actor: str, batches: Sequence[Sequence[DiskEntry]], as_single: bool = False) -> MoveResult:
    """Erase each batch wholly or not at all. It is set aside first, so that no entry is ever listed half erased."""
    result = MoveResult()
    with Operation(home, PURGE) as operation:
        aside = {
            entry.id: [Move(piece.destination, operation.new_aside()) for piece in entry.pieces]
            for batch in batches
            for entry in batch
        }
        units = [_unit(actor, batch, aside, as_single) for batch in batches]
        failures = _run_even_when_full(operation, units)
        for unit, batch in zip(units, batches, strict=True):
            if unit.key in failures:
                result.refused |= {entry.id: failures[unit.key] for entry in batch}
            else:
                result.moved |= {entry.id: aside[entry.id] for entry in batch}
        with result.noting_refusals():
            erase_records(home, {session_id for unit in operation.done for session_id in unit.placements})
    result.warnings += operation.warnings
    return result


def _unit(actor: str, batch: Sequence[DiskEntry], aside: dict[str, list[Move]], as_single: bool) -> Unit:
    if as_single:
        line = audit_line("trash-permanent-delete", actor, **batch[0].described)
    else:
        line = audit_line("trash-permanent-delete-batch", actor, entries=[entry.described for entry in batch])
    moves = [move for entry in batch for move in aside[entry.id]]
    # The sessions of a replaced entry live on, and the cache records are now theirs.
    members = dict.fromkeys(name for entry in batch if not entry.is_replaced for name in entry.placements)
    return Unit(batch[0].id, moves, line, [move.target for move in moves], members)


def _run_even_when_full(operation: Operation, units: list[Unit]) -> dict[str, Refusal]:
    """Purging is how people make room, so it must not need any."""
    try:
        failures = operation.run(units)
    except Refusal as refusal:
        failures = {unit.key: refusal for unit in units}
    for_lack_of_room = {key for key, refusal in failures.items() if is_disk_full(refusal.__cause__)}
    if blocked := [unit for unit in units if unit.key in for_lack_of_room]:
        operation.erase_unjournalled(blocked)
    return {key: refusal for key, refusal in failures.items() if key not in for_lack_of_room}
