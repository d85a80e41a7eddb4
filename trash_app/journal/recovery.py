"""After a kill, finish or undo what each journal describes.

Recovery never takes anything from its place in the home or a workspace, where it may be in use again. So a unit that
has put something there is finished, and any other is undone.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from sessions_app.dsh.home.audit import read_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.refusals import PathOccupied, Refusal, gettext_noop

from .files import exists
from .intent import NotUnderstood, Unit, Verb, follow_home, pending_journals, read_intent, scratch_tokens, sweep
from .moves import Move, advance, has_arrived, retreat
from .operation import close, commit, make_parents, unfinished


def has_unfinished(home: Home) -> bool:
    return bool(pending_journals(home) or scratch_tokens(home))


def recover(home: Home, verbs: Collection[Verb]) -> list[Refusal]:
    """Settle every operation that was cut short. Returns what still stands in the way; that is tried again later."""
    problems: list[Refusal] = []
    for journal in pending_journals(home):
        try:
            _recover(home, journal, verbs)
        except NotUnderstood as refusal:
            problems.append(refusal)
        except (OSError, Refusal) as error:
            problems.append(unfinished(error))
    for token in scratch_tokens(home):
        try:
            sweep(home, token)
        except (OSError, Refusal) as error:
            problems.append(unfinished(error))
    return problems


def _recover(home: Home, journal: Path, verbs: Collection[Verb]) -> None:
    intent = read_intent(journal)
    if not (verb := next((verb for verb in verbs if verb.name == intent.verb), None)):
        raise NotUnderstood(journal, intent.verb)
    follow_home(intent, home)
    if intent.trash != os.path.realpath(home.trash):
        # This home is a copy, and the paths in the journal belong to the original.
        raise Refusal(gettext_noop("%(path)s was written for another trash folder."), path=journal)
    written = {str(line.fields["operation"]) for line in read_audit(home).lines if "operation" in line.fields}
    finished = [unit for unit in intent.units if unit.token not in written and _settle(home, verb, unit)]
    commit(home, intent, finished)
    written |= {unit.token for unit in finished}
    for unit in intent.units:
        verb.follow_up(home, unit, unit.token in written)
    close(home, journal, intent, [unit for unit in intent.units if unit.token in written])


def _settle(home: Home, verb: Verb, unit: Unit) -> bool:
    """Whether the unit's line is due."""
    leaving = [move for move in unit.moves if move.target_is_ours]
    arriving = [move for move in unit.moves if not move.target_is_ours]
    # Until all have left, what stands at an arriving move's target is still the original.
    have_all_left = all(map(has_arrived, leaving))
    if have_all_left and (not arriving or any(map(has_arrived, arriving))):
        _finish(home, arriving)
        return verb.records_partial or all(map(has_arrived, arriving))
    for move in reversed(unit.moves if have_all_left else leaving):
        with suppress(PathOccupied):
            retreat(move)
    # What could not go back stays in the trash, and needs its line to be listed there.
    return verb.records_partial and any(map(has_arrived, leaving))


def _finish(home: Home, moves: list[Move]) -> None:
    for move in moves:
        if not has_arrived(move):
            retreat(move)
            if not exists(move.target):
                make_parents(home, move)
                advance(move)
