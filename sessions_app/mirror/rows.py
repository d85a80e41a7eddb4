"""Turn stretches of logs into finished database rows. Runs in worker processes, so it imports no Django."""

import os
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
from msgspec.structs import asdict, astuple

from sessions_app.dsh.fold.harvest import Withdrawal, usage_by_slot
from sessions_app.dsh.fold.mentions.names import locate
from sessions_app.dsh.fold.mentions.occurrences import COMMAND_ROLE, Mentions
from sessions_app.dsh.fold.reader import STRETCH_BYTES, Cursor, LogFile, Stretch, read_stretch
from sessions_app.dsh.home.layout import Home, unescape
from sessions_app.dsh.home.paths import is_absolute, path_key
from sessions_app.dsh.log.events import Header
from sessions_app.dsh.log.folder_moves import backwards, forwards, since
from sessions_app.dsh.log.problems import Fault, Problem
from sessions_app.lib.message_ids import index_key, message_key
from sessions_app.lib.text_blocks import blocks_of
from sessions_app.lib.times import datetime_column

from .index.tokens import document_form
from .mask import StretchMask

# Raise this when a change alters what is extracted, masked or indexed. Every log is then read again.
READER_VERSION = 11

Row = tuple[Any, ...]
_encode = msgspec.json.Encoder().encode


class Checkpoint(msgspec.Struct):
    """What is stored with a session so that a later read can go on."""

    cursor: Cursor
    credentials: dict[str, int] = {}  # without those in provisional messages
    secrets: dict[str, str] = {}
    asked: dict[str, str] = {}  # the credentials that were asked for and not yet given


@dataclass
class Job:
    pk: int
    log: LogFile
    attachments: str
    progress: bytes | None = None
    # Set for a log in the trash, whose folder is no longer named for its session.
    trashed_id: str = ""
    # Values to mask from the first message on, which the log gives away only later or not at all.
    secrets: dict[str, str] = field(default_factory=dict)
    home_key: int = Home.FIRST

    @classmethod
    def of(cls, home: Home, pk: int, log: LogFile, trashed_id: str = "") -> "Job":
        return cls(pk, log, str(home.attachments), trashed_id=trashed_id, home_key=home.key)


@dataclass
class Batch:
    job: Job
    restarted: bool
    disowned: bool
    finished: bool
    seeded: bool
    session: dict[str, Any]
    retracted_after: int | None = None  # the stored messages after this position were provisional
    messages: list[Row] = field(default_factory=list)
    withdrawals: list[Withdrawal] = field(default_factory=list)
    blocks: list[tuple[int, bytes]] = field(default_factory=list)
    index: list[tuple[int, bytes]] = field(default_factory=list)
    touches: list[Row] = field(default_factory=list)
    mentions: bytes = b""
    usage: list[Row] = field(default_factory=list)
    requests: list[Row] = field(default_factory=list)
    retracted_requests: int = 0  # how many of the last stored ones were provisional
    tool_uses: list[Row] = field(default_factory=list)
    # The masked text of each message, until `make_storable` has made `blocks` and `index` of them.
    texts: list[bytes] = field(default_factory=list)

    def make_storable(self) -> None:
        """Pack the texts and spell them for the index. This is a quarter of the work, so whoever has time does it."""
        texts, self.texts = self.texts, []
        if texts:
            self.blocks = list(blocks_of(texts, self.messages[0][0]))
            self.index = [
                (index_key(row[0], row[1]), document_form(text))
                for row, text in zip(self.messages, texts, strict=True)
                if row[1] is not None
            ]


def read_jobs(jobs: list[Job]) -> tuple[list[Batch], list[Job]]:
    """Read about two stretches' worth of text. Returns its rows, and the jobs that are still to do."""
    reads, size = [], 0
    for job in jobs:
        saved = msgspec.msgpack.decode(job.progress, type=Checkpoint) if job.progress else None
        stretch = read_stretch(job.log, saved.cursor if saved else None)
        earlier = saved if saved and not stretch.restarted else Checkpoint(stretch.cursor, secrets=job.secrets)
        reads.append((job, stretch, earlier))
        size += stretch.size
        if size > 2 * STRETCH_BYTES or not stretch.is_last:
            break
    # The mask's tables are large. Taken in one go, all the texts find them in the processor's cache.
    masks = [StretchMask(stretch, earlier.secrets, earlier.credentials, earlier.asked) for _, stretch, earlier in reads]
    batches = [_batch(job, stretch, mask) for (job, stretch, _), mask in zip(reads, masks, strict=True)]
    unfinished = [replace(each.job, progress=each.session["cursor"]) for each in batches if not each.finished]
    return batches, [*unfinished, *jobs[len(batches) :]]


def _add_messages(batch: Batch, stretch: Stretch, mask: StretchMask) -> None:
    settled, mentions, base = stretch.cursor.summary, Mentions(), message_key(batch.job.pk, 0)
    starting_directory = (settled.header and settled.header.cwd) or ""
    for entry, text, unmasked in mask.entries():
        entry.detail = mask.fact(entry.detail)
        # Plain values pass through a pipe and into SQLite several times faster than enums and booleans.
        batch.messages.append(
            (
                base | entry.position,
                None if entry.source is None else int(entry.source),
                entry.turn,
                int(entry.opens_turn),
                entry.time,
                str(entry.kind),
                mask.fact(entry.name),
                int(entry.failed),
                _encode(entry.detail).decode() if entry.detail else None,
                entry.place,
                unmasked,
            )
        )
        batch.texts.append(text)
        if settled.inherited < entry.position <= settled.position:
            for spelling, (directory,) in mentions.add(entry, text, starting_directory):
                later = since(settled.moves, entry.time)
                path = forwards(locate(spelling, backwards(directory, later)), later)
                if path and not path.startswith("/dev/"):
                    place, times = (path, path_key(path)), (entry.time, entry.time)
                    batch.touches.append((batch.job.pk, *place, COMMAND_ROLE, entry.position, *times, ""))
    batch.mentions = mentions.pack() if mentions.turns else b""


def _batch(job: Job, stretch: Stretch, mask: StretchMask) -> Batch:
    harvest, header = stretch.harvest, stretch.cursor.summary.header
    seeded = bool(header and header.starts_inherited)
    batch = Batch(job, stretch.restarted, harvest.disowned, stretch.is_last, seeded, {}, stretch.retracted_after)
    _add_messages(batch, stretch, mask)
    batch.withdrawals = harvest.withdrawals
    for (recorded, role), touch in harvest.touches.items():
        path = recorded if is_absolute(recorded) else os.path.join(job.attachments, *recorded.split("/"))
        # A path with a credential in it then names no file, so nothing can be done to that file from here.
        place = (mask.fact(path), path_key(path))
        calls = "".join(f"{call} {result} {time}\n" for call, result, time in touch.changes)
        batch.touches.append((job.pk, *place, role, touch.position, touch.first_time, touch.last_time, calls))
    usage = usage_by_slot(harvest.requests, stretch.retracted_requests)
    batch.usage = [(job.pk, *key, *astuple(tokens)) for key, tokens in usage.items()]
    batch.requests = [
        (job.pk, made.time, made.turn, str(made.purpose), made.provider, made.model, *astuple(made.tokens))
        for made in harvest.requests
    ]
    batch.retracted_requests = len(stretch.retracted_requests)
    batch.tool_uses = [
        (job.pk, *mask.fact(use), harvest.calls[use], harvest.failures[use]) for use in harvest.calls + harvest.failures
    ]
    batch.session = _session_columns(job, stretch) | mask.session_columns()
    progress = Checkpoint(stretch.cursor, dict(mask.settled), mask.secrets.values, mask.asked)
    batch.session["cursor"] = msgspec.msgpack.encode(progress)
    return batch


def _session_columns(job: Job, stretch: Stretch) -> dict[str, Any]:
    log, summary = job.log, stretch.summary
    folder_id = job.trashed_id or unescape(os.path.basename(log.directory))
    header = summary.header or Header(id=folder_id, version=log.version)
    problems = stretch.problems + ([Problem(Fault.WRONG_ID, detail=folder_id)] if header.id != folder_id else [])
    created = header.created_at or summary.first_time or max(0, log.modified_ns // 10**6)
    counts = asdict(summary.counts)
    tokens, compaction_tokens = counts.pop("tokens"), counts.pop("compaction_tokens")
    return {
        "id": job.pk,
        "session_id": header.id,
        "directory": log.directory,
        "trashed": bool(job.trashed_id),
        "log_path": log.path,
        "log_size": log.size,
        "superseded_size": log.superseded_size,
        "format_version": header.version,
        "kind": header.kind,
        "parent_session": header.parent_session or "",
        "cwd": header.cwd or "",
        "cwd_key": path_key(header.cwd or ""),
        "agent_preset": header.agent_preset or "",
        "model": summary.model,
        "created_at": datetime_column(created),
        "updated_at": datetime_column(max(created, summary.last_time)),
        **counts,
        **{f"{name}_tokens": figure for name, figure in asdict(tokens).items()},
        "total_tokens": tokens.total,
        "compaction_tokens": _encode(compaction_tokens).decode() if compaction_tokens else None,
        "message_count": summary.position,
        "inherited_count": summary.inherited,
        "first_message_time": summary.first_time,
        "turn_open": summary.turn_open,
        "waiting_on": summary.waiting_on,
        "blank": not (summary.turn or summary.position or problems),
        "problems": _encode(problems).decode() if problems else None,
        "stamp": log.stamp if stretch.cursor.finished and not stretch.failed else "",
    }
