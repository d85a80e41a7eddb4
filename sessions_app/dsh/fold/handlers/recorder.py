"""The three things that an event can leave: a transcript entry, a touched file and a paid request."""

from typing import Any

from sessions_app.dsh.fold.harvest import Harvest, Kind, Purpose, Request, Source, Summary, Touch, TranscriptEntry
from sessions_app.dsh.log.events import Header
from sessions_app.dsh.log.folder_moves import FolderMove, backwards, forwards, since
from sessions_app.dsh.log.problems import Fault, record
from sessions_app.lib.message_ids import LAST_POSITION
from sessions_app.lib.tokens import Tokens

_NO_HEADER = Header(id="?")


class Recorder:
    """Carries `summary` forward, and gathers what is new in `harvest`."""

    def __init__(self, summary: Summary, calls_only: bool = False) -> None:
        """With `calls_only`, messages are not decoded, and the calls that may concern files are kept whole."""
        self.summary, self.calls_only = summary, calls_only
        self.harvest = Harvest()
        self.header = summary.header or _NO_HEADER

    def add(
        self,
        kind: Kind,
        source: Source | None,
        text: str,
        name: str = "",
        failed: bool = False,
        detail: dict[str, Any] | None = None,
        time: int = 0,
    ) -> int:
        """Returns the entry's position. It is dated by the event at hand, unless `time` is given."""
        summary = self.summary
        if summary.position == LAST_POSITION:
            record(summary.problems, Fault.TOO_MANY, detail=f"{LAST_POSITION:,}")
            return summary.position
        time = time or summary.time
        summary.position += 1
        summary.first_time = summary.first_time or time
        if time > summary.last_time:
            summary.last_time = time
        opens_turn = not summary.turn_shown and kind is not Kind.CONTEXT
        if opens_turn:
            summary.turn_shown = True
        if summary.cwd != self.header.cwd and summary.cwd and kind in (Kind.TOOL_CALL, Kind.REPLY):
            detail = (detail or {}) | {"cwd": summary.cwd}
        self.harvest.entries.append(
            TranscriptEntry(
                summary.position,
                summary.turn,
                opens_turn,
                time,
                kind,
                source,
                text,
                name,
                failed,
                detail,
                summary.place,
            )
        )
        return summary.position

    @property
    def later_moves(self) -> list[FolderMove]:
        return since(self.summary.moves, self.summary.time)

    def as_it_was(self, cwd: str) -> str:
        """A directory as the event at hand knew it, if the session has been moved since."""
        return backwards(cwd, self.later_moves)

    def as_it_is(self, path: str) -> str:
        """Where a path that the event at hand knew leads today."""
        return forwards(path, self.later_moves)

    def touch(self, path: str, role: str, position: int) -> None:
        time = self.summary.time
        touch = self.harvest.touches.setdefault((self.as_it_is(path), role), Touch(position, time, time))
        touch.last_time = time
        if role in ("created", "modified"):
            # The message that was added last is the call's result.
            touch.changes.append((position, self.summary.position, time))

    def bill(self, tokens: Tokens, purpose: Purpose, provider: str = "", model: str = "", time: int = 0) -> None:
        """Called once for each request, when it is over. It goes to the model last asked, unless one is given."""
        summary = self.summary
        if purpose is Purpose.COMPACTION:
            summary.counts.compaction_tokens += tokens
        else:
            summary.counts.tokens += tokens
        provider, model = provider or summary.provider, model or summary.model
        self.harvest.requests.append(Request(time or summary.time, summary.turn, purpose, provider, model, tokens))
