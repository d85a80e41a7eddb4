"""The mirror's other tables. A sync can rebuild all of them from the disk."""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import ClassVar

from django.db import models
from django.db.models.query import ModelIterable
from django.utils.translation import gettext_lazy as _

from sessions_app.dsh.fold.harvest import Kind
from sessions_app.lib.message_ids import LAST_POSITION, message_key
from sessions_app.lib.times import from_millis

from .homes import HomeRow
from .session import Session
from .texts import TextReader

_ROLES = {
    Kind.PROMPT: "user",
    Kind.UPLOAD: "user",
    Kind.COMMAND: "user",
    Kind.REPLY: "assistant",
    Kind.REASONING: "assistant",
    Kind.TOOL_CALL: "assistant",
    Kind.TOOL_RESULT: "tool",
}


class _WithOneReader(ModelIterable):
    """The messages of one query are mostly neighbours, whose texts are then unpacked once."""

    def __iter__(self) -> Iterator["Message"]:
        reader = TextReader()
        for message in super().__iter__():
            message.reader = reader
            yield message


class MessageManager(models.Manager["Message"]):
    def get_queryset(self) -> models.QuerySet["Message"]:
        messages = super().get_queryset()
        messages._iterable_class = _WithOneReader
        return messages

    def of(self, session: Session, first: int = 1, last: int = LAST_POSITION) -> models.QuerySet["Message"]:
        """A session's messages between two positions, in order."""
        low, high = (message_key(session.pk, max(0, min(position, LAST_POSITION))) for position in (first, last))
        return self.filter(id__range=(low, high)).order_by("id")


class Message(models.Model):
    """One transcript entry. `text` is stored masked, so that whatever shows or indexes it is safe by default."""

    # See message_ids. Only a column of type "integer" is SQLite's own 64-bit row key.
    id = models.IntegerField(primary_key=True)
    turn = models.IntegerField()
    opens_turn = models.BooleanField()
    time = models.BigIntegerField()
    kind = models.TextField()
    source = models.SmallIntegerField(null=True)
    name = models.TextField()
    failed = models.BooleanField()
    detail = models.JSONField(null=True)
    place = models.BigIntegerField(db_default=0)  # see TranscriptEntry
    withdrawn = models.BooleanField(db_default=False)  # by a rewind, so that the model is no longer sent it
    # Empty unless something was masked. It comes last, so that SQLite reads the rest without following its pages.
    unmasked = models.TextField()

    objects: ClassVar[MessageManager] = MessageManager()
    reader: TextReader

    class Meta:
        indexes = [models.Index(fields=["id"], condition=models.Q(opens_turn=True), name="turn_outline")]

    def __str__(self) -> str:
        return f"{self.kind} {self.position}"

    @cached_property
    def text(self) -> str:
        return self.reader.whole(self.id).decode()

    def opening(self, characters: int) -> str:
        return self.reader.opening(self.id, characters)

    @property
    def position(self) -> int:
        return self.id & LAST_POSITION

    @property
    def role(self) -> str:
        return _ROLES.get(Kind(self.kind), "system")

    @property
    def at(self) -> datetime:
        return from_millis(self.time)


class SessionFile(models.Model):
    """A file that one of the session's own successful tool calls or prompts touched, once for each role."""

    session = models.ForeignKey(Session, models.DO_NOTHING, related_name="touches")
    path = models.TextField()
    path_key = models.TextField()
    role = models.TextField()  # created, modified, read, uploaded, or command for what one may have changed
    position = models.IntegerField()
    first_time = models.BigIntegerField()
    last_time = models.BigIntegerField(db_index=True)
    calls = models.TextField(db_default="")  # a line for each write or edit, so that a sync can add to it in SQL

    class Meta:
        verbose_name = _("file")
        verbose_name_plural = _("files")
        constraints = [models.UniqueConstraint(fields=["path_key", "session", "role"], name="one_touch_per_role")]

    def __str__(self) -> str:
        return self.path

    @property
    def change_calls(self) -> list[tuple[int, ...]]:
        """For each write or edit, the positions of its call and its result, and its time."""
        return [tuple(map(int, line.split())) for line in self.calls.splitlines()]


class NamedPaths(models.Model):
    """What a session's own commands and replies name. Only the disk can tell which of it are files."""

    session = models.OneToOneField(Session, models.DO_NOTHING, primary_key=True, related_name="+")
    packed = models.BinaryField()  # dsh.mentions.gathering.Mentions

    def __str__(self) -> str:
        return f"paths named by session {self.session_id}"


class Usage(models.Model):
    """Tokens by quarter hour, and by the provider and model that were asked."""

    session = models.ForeignKey(Session, models.DO_NOTHING, related_name="usage", db_index=False)
    slot = models.BigIntegerField()  # its start, in epoch seconds
    provider = models.TextField()
    model = models.TextField()
    compaction = models.BooleanField()
    input = models.BigIntegerField()
    cache_read = models.BigIntegerField()
    cache_write = models.BigIntegerField()
    output = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["session", "slot", "provider", "model", "compaction"], name="one_usage_per_slot"
            )
        ]

    def __str__(self) -> str:
        return f"{self.model} at {self.slot}"


class ToolUse(models.Model):
    """Calls of one tool, skill or MCP tool, including those made inside `run_code`."""

    session = models.ForeignKey(Session, models.DO_NOTHING, related_name="tool_uses", db_index=False)
    kind = models.TextField()  # tool, skill or mcp
    name = models.TextField()  # for mcp, the server
    detail = models.TextField()  # for mcp, the tool
    calls = models.IntegerField()
    failures = models.IntegerField()  # errors and non-zero exits

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "kind", "name", "detail"], name="one_tally_per_tool")]
        # The overview sums these with no sort.
        indexes = [models.Index(fields=["kind", "name", "session", "calls", "failures"], name="tallies_by_tool")]

    def __str__(self) -> str:
        return self.name


class Workspace(HomeRow):
    id = models.TextField(primary_key=True)  # DSH's id, after its home's key unless that is the first
    workspace_id = models.TextField()
    path = models.TextField()
    title = models.TextField()
    position = models.IntegerField()

    class Meta:
        verbose_name = _("workspace")
        verbose_name_plural = _("workspaces")
        ordering = ["home_key", "position"]

    def __str__(self) -> str:
        return self.title or self.path


class Projection(HomeRow):
    """The parts of one projection cache record that the mirror uses."""

    file = models.TextField(db_index=True)
    stamp = models.TextField()
    session_id = models.TextField(db_index=True)
    title = models.TextField()
    cwd = models.TextField()
    created_at = models.BigIntegerField()
    children = models.JSONField(null=True)  # labels by id; None if it has none
    responses = models.JSONField()

    class Meta:
        indexes = [models.Index(fields=["home_key", "file", "stamp"], name="projection_stamps")]

    def __str__(self) -> str:
        return self.session_id


class MirrorState(models.Model):
    """The single row that describes the mirror as a whole."""

    synced_at = models.DateTimeField(null=True)
    logs_done = models.IntegerField(default=0)
    logs_due = models.IntegerField(default=0)  # 0 unless a sync is reading logs
    exclusions_mark = models.TextField(default="")  # what the index's coverage was last decided under
    priced_mark = models.BigIntegerField(null=True)  # what the charges were made from; see cost/charges.py
    # Deleted text may still be in the WAL. The sync ends by removing it.
    scrub_due = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"synced at {self.synced_at}"

    @classmethod
    def load(cls) -> "MirrorState":
        return cls.objects.first() or cls()

    @classmethod
    def record(cls, **values: object) -> None:
        if not cls.objects.update(**values):
            cls.objects.update_or_create(pk=1, defaults=values)
