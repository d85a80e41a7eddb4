"""The course of a session: its turns and steps, its name, its directory and its subagents."""

from sessions_app.dsh.fold.harvest import Kind, Source
from sessions_app.dsh.log import events

from .prompts import show_claimed
from .recorder import Recorder
from .replies import settle_chunks


def turn_start(log: Recorder, _: events.TurnStart) -> None:
    settle_chunks(log)
    summary = log.summary
    summary.turn += 1
    summary.counts.turns += 1
    summary.turn_open, summary.turn_shown = True, False


def turn_end(log: Recorder, end: events.TurnEnd) -> None:
    settle_chunks(log)
    show_claimed(log)
    summary, reason = log.summary, end.reason
    if reason.error:
        log.add(Kind.NOTICE, Source.ERROR, reason.error.sentence, "error", failed=True)
    elif reason.kind not in ("completed", ""):
        log.add(Kind.NOTICE, None, "", reason.kind)
    summary.turn_open, summary.last_time = False, max(summary.last_time, summary.time)
    summary.pending.clear()
    summary.approvals.clear()


def step_end(log: Recorder, _: events.StepEnd) -> None:
    settle_chunks(log)
    log.summary.counts.steps += 1


def seed_end(log: Recorder, _: events.SeedEnd) -> None:
    """A fork or a resume: either way, whatever was streaming before it has stopped, and so has any shell."""
    settle_chunks(log)
    log.summary.shell_directories.clear()


def title(log: Recorder, title: events.Title) -> None:
    log.summary.title, log.summary.title_is_own = title.title, True
    log.summary.opening = "" if title.title else log.summary.opening


def directory_change(log: Recorder, change: events.DirectoryChange) -> None:
    log.summary.cwd = change.cwd


def descriptor(log: Recorder, descriptor: events.Descriptor) -> None:
    log.summary.label = descriptor.label or ""


def child_started(log: Recorder, child: events.ChildStarted) -> None:
    log.add(Kind.SUBAGENT, None, child.label or "", detail={"child": child.child_id})
