"""What goes to the model: prompts and their queue, injected messages and slash commands."""

from typing import Any

from sessions_app.dsh.fold import tools
from sessions_app.dsh.fold.fields import answer_lines
from sessions_app.dsh.fold.harvest import Kind, Queued, Source
from sessions_app.dsh.home.attachments import attachments_in, uploads_named_in
from sessions_app.dsh.log import events
from sessions_app.dsh.log.events import Block, text_of

from .recorder import Recorder

# Injected messages that carry somebody's own words; all other kinds are boilerplate or copies.
_SEARCHABLE_CONTEXT = frozenset(
    {"user-question-reply", "agent-message", "team-message", "webhook", "goal", "schedule", "tool-jobs"}
    | {"coordinator", "subagent-report"}  # older names of agent-message
)
_DELEGATION_BOILERPLATE = "Your parent agent id is "
_GOAL_CONTROLS = frozenset({"", "clear", "pause", "resume", "edit"})
# Far more than a title shows, so that the mask sees a credential whole before the title is cut.
_OPENING_LENGTH = 1000


def user_message(log: Recorder, message: events.UserMessage | events.Steering | events.Body) -> None:
    if message.source.kind != "user":
        _injected(log, message.source, text_of(message.content))
        return
    _leave_queue(log, Queued(message.id, message.content))
    if _is_delegated(log, message.source):
        _delegation(log, message.content)
    else:
        _prompt(log, message.content)


def replacing_prompt(log: Recorder, message: events.UserMessage) -> None:
    """DSH's own replacements are copies, but a person's is new."""
    _leave_queue(log, Queued(message.id, message.content))
    _prompt(log, message.content, {"replaces": True})


def steering(log: Recorder, steering: events.Steering) -> None:
    user_message(log, steering.message or steering)


def _is_delegated(log: Recorder, sender: events.Sender) -> bool:
    return log.header.kind == "subagent" and not sender.rpc_id


def _injected(log: Recorder, sender: events.Sender, text: str) -> None:
    name = sender.plugin or sender.kind
    if name == "user-question-reply" and (answers := tools.answers_in(text)):
        log.add(Kind.PROMPT, Source.USER, "\n".join(answer_lines(answers)), "answer")
        return
    if sender.kind == "skill-invocation" and sender.name:
        log.harvest.calls["skill", sender.name, ""] += 1
    is_searchable = name.removeprefix("plugin:") in _SEARCHABLE_CONTEXT or sender.kind in _SEARCHABLE_CONTEXT
    log.add(Kind.CONTEXT, Source.TOOL if is_searchable else None, text, name)


def _delegation(log: Recorder, content: list[Block], detail: dict[str, Any] | None = None, time: int = 0) -> None:
    boilerplate = [block for block in content[1:] if block.text.startswith(_DELEGATION_BOILERPLATE)]
    task = text_of([block for block in content if block not in boilerplate])
    log.add(Kind.DELEGATION, Source.ASSISTANT, task, detail=detail, time=time)
    _open_with(log, task)
    if boilerplate:
        log.add(Kind.CONTEXT, None, text_of(boilerplate), "delegation", time=time)


def _prompt(log: Recorder, content: list[Block], detail: dict[str, Any] | None = None) -> None:
    position = _show_prompt(log, content, detail)
    uploads = [attachment["path"] for attachment in attachments_in(content)]
    uploads += uploads_named_in(text_of(content), log.as_it_was(log.header.cwd or ""))
    log.summary.counts.prompts += 1
    log.summary.counts.uploads += len(uploads)
    for path in uploads:
        log.touch(path, "uploaded", position)


def _show_prompt(log: Recorder, content: list[Block], detail: dict[str, Any] | None, time: int = 0) -> int:
    text = text_of(content)
    position = log.add(Kind.PROMPT, Source.USER, text, detail=detail, time=time)
    _open_with(log, text)
    if attachments := attachments_in(content):
        names = "\n".join(attachment["name"] for attachment in attachments)
        position = log.add(Kind.UPLOAD, Source.FILE, names, detail={"attachments": attachments}, time=time)
    return position


def _open_with(log: Recorder, text: str) -> None:
    if not (log.summary.title or log.summary.opening):
        log.summary.opening = text.strip()[:_OPENING_LENGTH]


def splice(log: Recorder, splice: events.Splice) -> None:
    """Follow DSH's input queues. A prompt leaves its queue when a turn claims it, a moment before it is logged."""
    summary = log.summary
    queue = summary.queues.setdefault(splice.target, [])
    span = slice(splice.start, splice.start + splice.removed_count)
    if splice.outcome != "canceled":
        summary.claimed += [queued for queued in queue[span] if queued.content]
    queue[span] = [
        Queued(message.id, message.content, summary.time, _is_delegated(log, message.source))
        if message.source.kind == "user"
        else Queued()
        for message in splice.inserted
    ]


def _leave_queue(log: Recorder, delivered: Queued) -> None:
    for queue in (log.summary.claimed, *log.summary.queues.values()):
        for index, queued in enumerate(queue):
            have_ids = queued.id and delivered.id
            if queued.id == delivered.id if have_ids else queued.content == delivered.content:
                del queue[index]
                return


def show_claimed(log: Recorder) -> None:
    """A turn that ends early has taken these prompts from the queue for good."""
    _show_undelivered(log, log.summary.claimed)
    log.summary.claimed = []


def show_queued(log: Recorder) -> None:
    waiting = [queued for queue in log.summary.queues.values() for queued in queue if queued.content]
    _show_undelivered(log, sorted(waiting, key=lambda queued: queued.time))


def _show_undelivered(log: Recorder, prompts: list[Queued]) -> None:
    for queued in prompts:
        show = _delegation if queued.is_delegated else _show_prompt
        show(log, queued.content, {"undelivered": True}, queued.time)


def slash_command(log: Recorder, command: events.SlashCommand) -> None:
    words = (command.args or "").strip()
    if command.name == "feedback":
        # DSH leaves the words out here, and logs them as an event of their own.
        if words:
            _feedback(log, words)
        log.summary.feedback_shown = bool(words)
    elif command.name == "goal" and words.lower() not in _GOAL_CONTROLS:
        log.add(Kind.COMMAND, Source.USER, f"/goal {words}")
        _open_with(log, words)
    else:
        log.add(Kind.COMMAND, Source.COMMAND, f"/{command.name} {words}".strip())


def slash_outcome(log: Recorder, outcome: events.SlashOutcome) -> None:
    log.summary.feedback_shown = False
    if outcome.text:
        failed = outcome.kind == "error"
        log.add(Kind.NOTICE, Source.ERROR if failed else Source.TOOL, outcome.text, "command", failed)


def feedback(log: Recorder, feedback: events.Feedback) -> None:
    words = feedback.item.note if feedback.item else feedback.text
    if words and not log.summary.feedback_shown:
        _feedback(log, words)


def _feedback(log: Recorder, words: str) -> None:
    log.add(Kind.COMMAND, Source.USER, f"/feedback {words}")


def goal_change(log: Recorder, change: events.GoalChange) -> None:
    if change.goal:
        _open_with(log, change.goal.objective)
