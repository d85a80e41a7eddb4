"""Add what the home lacks, overwriting nothing. Callers hold `exclusive(home)`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sessions_app.dsh.bridge.handover import bring_back
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.atomic import writing_to
from trash_app.journal.intent import Unit
from trash_app.journal.moves import Move
from trash_app.journal.operation import Operation

from .result import MoveResult
from .verbs import ADD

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
