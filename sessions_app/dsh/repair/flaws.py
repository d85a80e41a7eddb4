"""What a replay can find: how each flaw is told to a person, and what its cure does."""

from enum import StrEnum
from typing import NamedTuple

from sessions_app.lib.refusals import gettext_noop


class Flaw(StrEnum):
    UNREADABLE = "unreadable"
    EMPTY = "empty"
    FUTURE_VERSION = "future-version"
    BAD_FRAME = "bad-frame"
    TORN_TAIL = "torn-tail"
    LONG_LINE = "long-line"
    BAD_LINE = "bad-line"
    RESAVED = "resaved"
    NO_HEADER = "no-header"
    BAD_HEADER = "bad-header"
    WRONG_VERSION = "wrong-version"
    FOREIGN_CWD = "foreign-cwd"
    FOREIGN_DIRECTORY = "foreign-directory"
    ORPHAN = "orphan"
    LOST_SEED_MARK = "lost-seed-mark"
    GAP = "gap"
    REPEATED = "repeated"
    TWO_WRITERS = "two-writers"
    FALSE_CRASH = "false-crash"
    UNKNOWN_EVENT = "unknown-event"
    BAD_ENVELOPE = "bad-envelope"
    BAD_FIELD = "bad-field"
    BAD_EVENT = "bad-event"
    NO_SYSTEM_HEAD = "no-system-head"
    TURNS = "turns"
    LOST_CALL = "lost-call"
    LOST_RESULT = "lost-result"
    LOST_PROMPT = "lost-prompt"
    REFERENCE = "reference"
    UNPAIRED = "unpaired"
    QUEUE = "queue"
    COMPACTION = "compaction"
    STREAM = "stream"
    MISSING_IMAGE = "missing-image"
    OLD_SUBAGENT = "old-subagent"


class Outlook(StrEnum):
    """What DSH will do with a log."""

    OPENS = "opens"
    REPAIRS = "repairs"  # it drops an unfinished last write
    TRUNCATES = "truncates"  # it takes earlier damage for that, and drops all that follows
    OPENS_ONCE = "opens-once"
    REFUSES = "refuses"
    FAILS_TO_START = "fails-to-start"  # never the result of a replay, which does not see where a log lies
    UNKNOWN = "unknown"


class Wording(NamedTuple):
    cause: str
    cure: str = ""
    caveat: str = ""  # what the cure cannot bring back, or has to make up


_FIELDS = Wording(
    gettext_noop("Some entries have details that DSH does not accept."),
    gettext_noop("Correct those details. No text changes."),
)
WORDINGS = {
    Flaw.UNREADABLE: Wording(gettext_noop("The log could not be opened.")),
    Flaw.EMPTY: Wording(gettext_noop("Nothing in the log can be read.")),
    Flaw.FUTURE_VERSION: Wording(gettext_noop("A newer DSH wrote this log, in a format that dshadmin does not know.")),
    Flaw.BAD_FRAME: Wording(
        gettext_noop("Part of the file is corrupt."),
        gettext_noop("Cut out the corrupt part, and keep what comes before and after it."),
        gettext_noop("Whatever the corrupt part held cannot be recovered."),
    ),
    Flaw.TORN_TAIL: Wording(
        gettext_noop("The last write was not finished."), gettext_noop("Remove the unfinished last write.")
    ),
    Flaw.LONG_LINE: Wording(
        gettext_noop("An entry is larger than 64 MiB."),
        gettext_noop("Remove the oversized entry."),
        gettext_noop("The oversized entry is not carried over."),
    ),
    Flaw.BAD_LINE: Wording(
        gettext_noop("Some lines are garbled."),
        gettext_noop("Remove the garbled lines."),
        gettext_noop("What the garbled lines said cannot be recovered."),
    ),
    Flaw.RESAVED: Wording(
        gettext_noop("The log is not packed as DSH packs it, as when another program has saved it."),
        gettext_noop("Save it again in DSH’s own way."),
    ),
    Flaw.NO_HEADER: Wording(
        gettext_noop("The first line, which names the session, is lost. That can stop an older DSH from starting."),
        gettext_noop("Write a new first line."),
        gettext_noop("The session’s preset and parent, if it had any, cannot be recovered."),
    ),
    Flaw.BAD_HEADER: Wording(
        gettext_noop("The first line, which names the session, has missing or unexpected details."),
        gettext_noop("Correct the first line."),
    ),
    Flaw.WRONG_VERSION: Wording(
        gettext_noop("The file’s name and its first line disagree about the format."),
        gettext_noop("Give both the format that the entries are in."),
    ),
    Flaw.FOREIGN_CWD: Wording(
        gettext_noop("Its workspace is not a full path on this system, so DSH does not list it."),
        gettext_noop("Give it the folder that you chose."),
    ),
    Flaw.FOREIGN_DIRECTORY: Wording(
        gettext_noop("It changed to a folder that is not a full path on this system."),
        gettext_noop("Remove that change of folder."),
    ),
    Flaw.ORPHAN: Wording(
        gettext_noop("It is a subagent whose parent is gone, so DSH takes no prompt for it."),
        gettext_noop("Make it a session of its own."),
    ),
    Flaw.LOST_SEED_MARK: Wording(
        gettext_noop("The entry that says where its inherited part ends is lost."),
        gettext_noop("Write it again, going by the times of the entries."),
    ),
    Flaw.GAP: Wording(
        gettext_noop("Some entries are missing."),
        gettext_noop("Close the gaps that the missing entries left."),
        gettext_noop("The missing entries cannot be recovered."),
    ),
    Flaw.REPEATED: Wording(gettext_noop("Some entries were written twice."), gettext_noop("Keep one copy of each.")),
    Flaw.TWO_WRITERS: Wording(
        gettext_noop("The numbering of entries goes backwards, as when two copies of DSH write at once."),
        gettext_noop("Keep the messages of both, in the order in which they were written."),
    ),
    Flaw.FALSE_CRASH: Wording(
        gettext_noop("DSH closed a turn as crashed while another copy of DSH was still running it."),
        gettext_noop("Remove the false ending, and keep what really happened."),
    ),
    Flaw.UNKNOWN_EVENT: Wording(
        gettext_noop("It has entries of a kind that DSH does not know, probably from a plugin."),
        gettext_noop("Have DSH pass over those entries."),
    ),
    Flaw.BAD_ENVELOPE: _FIELDS,
    Flaw.BAD_FIELD: _FIELDS,
    Flaw.BAD_EVENT: Wording(
        gettext_noop("Some entries are too incomplete to use."),
        gettext_noop("Remove the incomplete entries."),
        gettext_noop("What the incomplete entries held is not carried over."),
    ),
    Flaw.NO_SYSTEM_HEAD: Wording(
        gettext_noop("The conversation does not start with a system prompt."),
        gettext_noop("Add an empty one, which DSH fills in."),
    ),
    Flaw.TURNS: Wording(
        gettext_noop("Some turns do not start, end or follow each other as they should."),
        gettext_noop("Open, close and number the turns in order."),
    ),
    Flaw.LOST_CALL: Wording(
        gettext_noop("A tool ran, but its call is missing."),
        gettext_noop("Add the missing call."),
        gettext_noop("A call of which nothing is left is made up, under the name “lost_call”."),
    ),
    Flaw.LOST_RESULT: Wording(
        gettext_noop("A tool was called, but its result is missing."),
        gettext_noop("Add a result."),
        gettext_noop("The added result is made up: it is marked as an error, and says that the real one was lost."),
    ),
    Flaw.LOST_PROMPT: Wording(
        gettext_noop("A prompt is missing from the conversation."),
        gettext_noop("Restore the prompt from its copy in DSH’s input queue."),
    ),
    Flaw.REFERENCE: Wording(
        gettext_noop("Some entries point to others that are not there."), gettext_noop("Point them to what is left.")
    ),
    Flaw.UNPAIRED: Wording(
        gettext_noop("Some of DSH’s own records do not fit the entries around them."),
        gettext_noop("Remove those records. They hold no messages."),
    ),
    Flaw.QUEUE: Wording(
        gettext_noop("DSH’s record of waiting prompts does not add up."),
        gettext_noop("Correct that record, so that no prompt runs twice."),
    ),
    Flaw.COMPACTION: Wording(
        gettext_noop("A compaction is incomplete."), gettext_noop("Complete the compaction from what is left of it.")
    ),
    Flaw.STREAM: Wording(
        gettext_noop("A reply differs from the pieces in which it arrived."),
        gettext_noop("Keep the reply, and disregard the pieces."),
    ),
    Flaw.OLD_SUBAGENT: Wording(
        gettext_noop("An early DSH described this subagent in a way that DSH 0.2 cannot convert."),
        gettext_noop("Bring that description up to date."),
    ),
    Flaw.MISSING_IMAGE: Wording(
        gettext_noop("An image that the model still needs is gone from DSH’s attachments, so every turn fails."),
        gettext_noop("Put a note in the image’s place."),
        gettext_noop("The image cannot be recovered. If you have a backup of it, restore that instead."),
    ),
}
