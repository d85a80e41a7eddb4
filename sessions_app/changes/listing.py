"""Which files a session tree changed, in which turns and by which calls. This needs no log to be read."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

import msgspec

from sessions_app.dsh.edits.steps import Step, comes_to_nothing, folders_above, is_folder_that_came_or_went, revived
from sessions_app.files.recordings import Recording
from sessions_app.lib.message_ids import LAST_POSITION
from sessions_app.lib.text import storable
from sessions_app.lib.times import from_millis
from sessions_app.mirror.family_secrets import secrets_of
from sessions_app.models import Message, Session, SessionFile
from sessions_app.recording.wording import GAPS

from .audited import Rollbacks
from .names import Names
from .recorded import status_of
from .turns import ALL_TURNS, Turns


class Call(msgspec.Struct, frozen=True):
    time: int
    turn: int  # of the session that was asked about, also for a subagent's call
    position: int
    session: Session
    created: bool
    step: Step | None = None  # if it was recorded


@dataclass
class EditedFile:
    key: str  # not masked, so never shown
    path: str
    name: str
    calls: list[Call] = field(default_factory=list)

    @property
    def steps(self) -> list[Step]:
        return [call.step for call in self.calls if call.step]

    @property
    def status(self) -> str:
        last = self.calls[-1].step
        return status_of(self.calls[0].created, last is not None and last.after is None)


class ChangeList:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.members = {member.pk: member for member in session.tree()}
        self._recording = Recording(session, list(self.members.values()), self._turn_at)

    def files(self, turns: Turns = ALL_TURNS) -> list[EditedFile]:
        """In the order of their paths, each with its calls oldest first."""
        numbers = turns.numbers
        return _worth_listing(
            self._with_calls(file, [call for call in file.calls if call.turn in numbers]) for file in self._files
        )

    @cached_property
    def by_turn(self) -> dict[int, list[EditedFile]]:
        turns: dict[int, dict[str, EditedFile]] = defaultdict(dict)
        for file in self._files:
            for call in file.calls:
                turns[call.turn].setdefault(file.key, replace(file, calls=[])).calls.append(call)
        return {turn: listed for turn, files in sorted(turns.items()) if (listed := _worth_listing(files.values()))}

    def gaps(self, turn: int) -> list[str]:
        return [str(GAPS[gap]) for number, gap in self._recording.gaps if number == turn]

    def rollback_time(self, file: EditedFile) -> datetime | None:
        """When the last of its calls was rolled back."""
        time = self._rollback_time(file, file.calls[-1])
        return None if time is None else from_millis(time)

    def is_all_rolled_back(self, file: EditedFile) -> bool:
        return all(self._rollback_time(file, call) is not None for call in file.calls)

    def _rollback_time(self, file: EditedFile, call: Call) -> int | None:
        return self._rollbacks.time_of(call.step.path if call.step else file.path, call.turn, call.time)

    def _with_calls(self, file: EditedFile, calls: list[Call]) -> EditedFile:
        file = replace(file, calls=calls)
        if len(file.steps) == len(calls) and revived(file.steps, self._is_rolled_back):
            file.calls = [call for call in calls if self._rollback_time(file, call) is None]
        return file

    def _is_rolled_back(self, step: Step) -> bool:
        return self._rollbacks.time_of(step.path, step.turn, step.time) is not None

    @cached_property
    def _rollbacks(self) -> Rollbacks:
        return Rollbacks(self.session)

    @cached_property
    def _files(self) -> list[EditedFile]:
        files: dict[str, EditedFile] = {}
        names = Names(self.session)
        for touch in SessionFile.objects.filter(session__in=self.members, role__in=("created", "modified")):
            if touch.path_key not in files:
                files[touch.path_key] = EditedFile(touch.path_key, touch.path, names.shown(touch.path))
            member = self.members[touch.session_id]
            files[touch.path_key].calls += [
                Call(time, self._turn_of(member, position, time), position, member, touch.role == "created")
                for position, _, time in touch.change_calls
            ]
        if steps := list(self._recording.keyed_steps(files)):
            secrets = secrets_of(self.session.session_id)
            for key, step in steps:
                if key not in files:
                    path = storable(secrets.mask(step.path))
                    files[key] = EditedFile(key, path, names.shown(path))
                self._add_step(files[key], step)
        for file in files.values():
            file.calls.sort(key=lambda call: (call.time, call.position))
        return [file for _, file in sorted(files.items())]

    def _add_step(self, file: EditedFile, step: Step) -> None:
        member, position = self._recording.members[step.span.session_id], self._recording.position_of(step.span)
        if step.is_by_file_tool:
            # The log has the same call, whose result is the first after its start.
            logged = (
                call
                for call in file.calls
                if not call.step and call.session is member and call.time >= step.span.started
            )
            if twin := min(logged, key=lambda call: call.time, default=None):
                file.calls.remove(twin)
                position = twin.position
        file.calls.append(Call(step.time, step.turn, position, member, step.before is None, step))

    def _turn_at(self, time: int) -> int:
        _, times, turns = self._openings
        begun = bisect_right(times, time)
        return turns[begun - 1] if begun else 0

    def _turn_of(self, member: Session, position: int, time: int) -> int:
        if member is not self.session:
            return self._turn_at(time)
        positions, _, turns = self._openings
        begun = bisect_right(positions, position)
        return turns[begun - 1] if begun else 0

    @cached_property
    def _openings(self) -> tuple[list[int], list[int], list[int]]:
        rows = list(Message.objects.of(self.session).filter(opens_turn=True).values_list("id", "time", "turn"))
        return [key & LAST_POSITION for key, _, _ in rows], [row[1] for row in rows], [row[2] for row in rows]


def _worth_listing(files: Iterable[EditedFile]) -> list[EditedFile]:
    """Not what came to nothing, nor a folder that came or went with what is in it."""
    changed = [
        file for file in files if len(file.calls) > len(file.steps) or (file.steps and not comes_to_nothing(file.steps))
    ]
    above = folders_above(file.key for file in changed if file.steps)
    return [
        file for file in changed if not (file.key in above and file.steps and is_folder_that_came_or_went(file.steps))
    ]
