"""What comes from the model, and what it cost: replies, requests that failed, and compactions."""

from sessions_app.dsh.fold.harvest import Kind, Purpose, Source
from sessions_app.dsh.log import events, streams
from sessions_app.dsh.log.events import Block, text_of
from sessions_app.lib.tokens import Tokens

from .recorder import Recorder


def request_header(log: Recorder, request: events.RequestHeader) -> None:
    _ask(log, request.header.config)


def _ask(log: Recorder, route: events.Route) -> None:
    log.summary.provider = route.provider or log.summary.provider
    log.summary.model = route.model or log.summary.model


def reply(log: Recorder, reply: events.Reply) -> None:
    summary = log.summary
    summary.counts.replies += 1
    _ask(log, reply.provenance or reply.message.source)
    # The chunks repeat the reply, so they are decoded only if it leaves its usage out.
    usage = reply.usage or streams.of_field(reply.stream).usage or streams.of_lines(summary.chunks).usage
    summary.chunks, summary.chunks_finished = [], False
    log.bill(_tokens(usage), Purpose.REPLY)
    _show(log, reply.content, "interrupted" * reply.interrupted)


def replacing_reply(log: Recorder, reply: events.Reply) -> None:
    """A plugin wrote it, so no request was paid for."""
    _show(log, reply.content, "replaces")


def attempt(log: Recorder, attempt: events.Attempt) -> None:
    _broken_off(log, streams.of_field(attempt.stream))


def chunk(log: Recorder, line: bytes) -> None:
    """Formats 0 and 1 log a reply piece by piece, and then whole if it gets that far."""
    if log.summary.chunks_finished and streams.starts_content(line):
        settle_chunks(log)
    log.summary.chunks.append(line)
    log.summary.chunks_finished |= streams.finishes(line)


def settle_chunks(log: Recorder) -> None:
    """The request is over, so chunks that no whole reply has followed are all that there is of it."""
    if log.summary.chunks:
        _broken_off(log, streams.of_lines(log.summary.chunks))
        log.summary.chunks, log.summary.chunks_finished = [], False


def _broken_off(log: Recorder, stream: streams.Stream) -> None:
    log.bill(_tokens(stream.usage), Purpose.FAILED, time=stream.time)
    _show(log, stream.blocks, "interrupted", time=stream.time)


def _show(log: Recorder, content: list[Block], caveat: str, time: int = 0) -> None:
    for block in content:
        if block.text:
            is_reasoning = block.type == "reasoning"
            kind, source = (Kind.REASONING, Source.REASONING) if is_reasoning else (Kind.REPLY, Source.ASSISTANT)
            log.add(kind, source, block.text, detail={caveat: True} if caveat else None, time=time)


def retry(log: Recorder, retry: events.Retry) -> None:
    settle_chunks(log)
    log.add(Kind.NOTICE, Source.ERROR, retry.failure.sentence, "retry", failed=True)


def compaction(log: Recorder, compaction: events.Compaction) -> None:
    settle_chunks(log)
    log.summary.counts.compactions += 1
    log.bill(_tokens(compaction.usage), Purpose.COMPACTION, compaction.provider, compaction.model)
    log.add(Kind.COMPACTION, Source.ASSISTANT, text_of(compaction.summary))
    log.summary.compacted_at = log.summary.place


def pruning(log: Recorder, _: events.Shape) -> None:
    log.summary.compacted_at = log.summary.place


def _tokens(usage: events.LoggedUsage | None) -> Tokens:
    return usage.tokens if usage else Tokens()
