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
    BAD_CONTENT = "bad-content"
    BAD_EVENT = "bad-event"
    NO_SYSTEM_HEAD = "no-system-head"
    TURNS = "turns"
    CALL_NAME = "call-name"
    LOST_CALL = "lost-call"
    LOST_RESULT = "lost-result"
    LOST_PROMPT = "lost-prompt"
    REFERENCE = "reference"
    REWOUND = "rewound"
    OTHER_HISTORY = "other-history"
    UNPLACED = "unplaced"
    UNPAIRED = "unpaired"
    QUEUE = "queue"
    COMPACTION = "compaction"
    STREAM = "stream"
    MISSING_IMAGE = "missing-image"
    WRONG_IMAGE = "wrong-image"
    MISSING_PRESET = "missing-preset"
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


# After the cure of any other flaw, the model is sent the very messages that the log meant it to be sent.
CHANGING_HISTORY = frozenset(
    {Flaw.BAD_FRAME, Flaw.LONG_LINE, Flaw.BAD_LINE, Flaw.GAP, Flaw.TWO_WRITERS, Flaw.FALSE_CRASH, Flaw.BAD_CONTENT}
    | {Flaw.BAD_EVENT, Flaw.CALL_NAME, Flaw.LOST_CALL, Flaw.LOST_RESULT, Flaw.LOST_PROMPT, Flaw.OTHER_HISTORY}
    | {Flaw.UNPLACED, Flaw.MISSING_IMAGE, Flaw.MISSING_PRESET}
)


class Wording(NamedTuple):
    cause: str
    cure: str = ""
    caveat: str = ""  # what the cure cannot bring back, or has to make up


_FIELDS = Wording(
    gettext_noop("Some entries have details that DSH does not accept."),
    gettext_noop("Correct those details. Any text in them is set aside in the log, where DSH passes over it."),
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
        gettext_noop("Keep the whole entries in them, and set the rest aside in the log."),
        gettext_noop("An entry that is no longer whole does not return to the conversation."),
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
        gettext_noop("The missing entries cannot be recovered. Any messages that they withdrew come back."),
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
        gettext_noop("Set those entries aside in the log, where DSH passes over them."),
    ),
    Flaw.NO_SYSTEM_HEAD: Wording(
        gettext_noop("The conversation does not start with a system prompt."),
        gettext_noop("Add an empty one, which DSH fills in."),
    ),
    Flaw.TURNS: Wording(
        gettext_noop("Some turns do not start, end or follow each other as they should."),
        gettext_noop("Open, close and number the turns in order."),
    ),
    Flaw.BAD_CONTENT: Wording(
        gettext_noop("Parts of some messages are incomplete, or of a kind that DSH cannot send."),
        gettext_noop("Restore them from another copy in the log, or else keep what can be read of them as text."),
    ),
    Flaw.CALL_NAME: Wording(
        gettext_noop("Some tool calls have no name, or no id of their own."),
        gettext_noop("Give each what it lacks, and keep its arguments and its result."),
    ),
    Flaw.REWOUND: Wording(
        gettext_noop("A plugin withdrew messages in a way that DSH does not accept."),
        gettext_noop("Withdraw them in DSH’s own way, so that they stay withdrawn."),
    ),
    Flaw.OTHER_HISTORY: Wording(
        gettext_noop("An entry that withdraws, shortens or summarises messages cannot be applied as it stands."),
        gettext_noop("Apply it to the messages that it still names."),
        gettext_noop("Withdrawn or summarised messages may be sent to the model again, or others be left out."),
    ),
    Flaw.UNPLACED: Wording(
        gettext_noop("A message does not say whether it follows the earlier ones or replaces some of them."),
        gettext_noop("Add it after the earlier ones."),
        gettext_noop("The model will be sent that message, and also any that it was meant to replace."),
    ),
    Flaw.WRONG_IMAGE: Wording(
        gettext_noop("The log gives an image another size or type than its file has, so every turn fails."),
        gettext_noop("Correct what the log says, and keep the image."),
    ),
    Flaw.MISSING_PRESET: Wording(
        gettext_noop("Its preset “%(preset)s” is not installed in this home, and DSH takes no prompt without it."),
        gettext_noop("Switch it to one of DSH’s own: ptc for code, and standard for any other."),
        gettext_noop("The agent gets other tools and instructions. To keep its own, install its preset instead."),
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
        gettext_noop("Set those records aside in the log. They hold no messages."),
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
        gettext_noop("An image that the model still needs is gone or damaged, so every turn fails."),
        gettext_noop("Put a note in the image’s place."),
        gettext_noop("The image cannot be recovered. If you have a backup of it, restore that instead."),
    ),
}
