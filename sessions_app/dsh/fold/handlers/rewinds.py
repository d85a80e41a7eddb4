"""Events that replace earlier messages for the model: a compaction stands for them, and a rewind withdraws them."""

from typing import Any

from sessions_app.dsh.fold.harvest import Kind, Summary, Withdrawal
from sessions_app.dsh.log import events

from . import prompts, replies
from .recorder import Recorder

# As formats 0 to 3 name it, as a conversion renames that, and as format 4 does.
_COMPACTORS = frozenset({"compact", "plugin:compact", "compact-checkpoint"})


def replacement(log: Recorder, event: events.Event[Any]) -> None:
    summary, message = log.summary, event.data
    is_prompt = isinstance(message, events.UserMessage) and message.source.kind == "user"
    is_rewind = not _is_compaction(summary, event)
    if places := _take_places(summary, event):
        first, last = places
        summary.place = first
        if is_rewind:
            log.harvest.withdrawals.append(Withdrawal(summary.numbered_from, summary.position, first, last))
            if first < last and not is_prompt:
                log.add(Kind.NOTICE, None, "", "rewound")
    if is_prompt:
        prompts.replacing_prompt(log, message)
    elif is_rewind and isinstance(message, events.Reply):
        replies.replacing_reply(log, message)


def _is_compaction(summary: Summary, event: events.Event[Any]) -> bool:
    message = event.data
    if isinstance(message, events.UserMessage) and (message.source.plugin or message.source.kind) in _COMPACTORS:
        return True
    # A result can only be replaced by a shortened copy of itself.
    return isinstance(message, events.ToolResult) or summary.compacted_at == event.seq - 1


def _take_places(summary: Summary, event: events.Event[Any]) -> tuple[int, int] | None:
    """The first and last place that the event stands for from now on. Either end may itself be a replacement."""
    if not (ends := event.replaced_ends):
        return None
    start, end = ends
    first, last = summary.replaced.get(start, (start, start))[0], summary.replaced.get(end, (end, end))[1]
    if not first <= last < event.seq:
        return None
    summary.replaced = {seq: span for seq, span in summary.replaced.items() if not first <= span[0] <= last}
    summary.replaced[event.seq] = (first, last)
    return first, last
