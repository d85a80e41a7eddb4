"""What people add, keyed by DSH's session id so that it outlives a rebuild, a trash and a restore."""

from typing import ClassVar

from django.db import models
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from sessions_app.dsh.home.paths import path_key
from sessions_app.lib.money import Currency


class AddedHome(models.Model):
    """A home beside the first. Code works with the `Home` that `sessions_app.homes` makes of it."""

    name = models.TextField(unique=True)
    path = models.TextField(unique=True)
    read_only = models.BooleanField(default=False)

    class Meta:
        verbose_name_plural = _("added homes")

    def __str__(self) -> str:
        return self.name


class Favourite(models.Model):
    """A choice made here. It overrides a pin in DSH or in the dsh-session-monitor plugin, either way."""

    session_id = models.TextField(unique=True)
    pinned = models.BooleanField()

    class Meta:
        db_table = "sessions_app_favourite"

    def __str__(self) -> str:
        return self.session_id


class Tag(models.Model):
    session_id = models.TextField()
    name = models.TextField(db_index=True)

    class Meta:
        db_table = "sessions_app_tag"
        constraints = [models.UniqueConstraint(fields=["session_id", "name"], name="one_tag_per_session")]

    def __str__(self) -> str:
        return self.name


class Note(models.Model):
    session_id = models.TextField(unique=True)
    text = models.TextField()
    author = models.TextField()
    updated_at = models.DateTimeField()

    class Meta:
        db_table = "sessions_app_note"

    def __str__(self) -> str:
        return self.session_id


class HiddenPath(models.Model):
    """A missing file that is left out of a session's list. `hidden=False` overrides the plugin's own list."""

    session_id = models.TextField()
    path = models.TextField()
    hidden = models.BooleanField()

    class Meta:
        db_table = "sessions_app_hiddenpath"
        constraints = [models.UniqueConstraint(fields=["session_id", "path"], name="one_choice_per_path")]

    def __str__(self) -> str:
        return self.path


class ExclusionManager(models.Manager["Exclusion"]):
    def __init__(self, private: bool) -> None:
        super().__init__()
        self.private = private

    def get_queryset(self) -> models.QuerySet["Exclusion"]:
        return super().get_queryset().filter(private=self.private)

    def naming(self, kind: str, value: str) -> list["Exclusion"]:
        """A folder can be spelt in several ways."""
        same = path_key if kind == Exclusion.WORKSPACE else str
        return [rule for rule in self.filter(kind=kind) if same(rule.value) == same(value)]


class Exclusion(models.Model):
    """A session tree, or every session under a folder, that is kept out of the search index.

    A private mark is one that keeps them from all but admins instead. It can also name a home: `FIRST_HOME`, or
    another by its path, so that the mark holds again if the home is removed and added back.
    """

    SESSION, WORKSPACE, HOME = "session", "workspace", "home"
    FIRST_HOME = "first"

    kind = models.TextField()
    value = models.TextField()
    private = models.BooleanField(default=False, db_default=False)

    of_both_kinds: ClassVar[models.Manager["Exclusion"]] = models.Manager()
    objects: ClassVar[ExclusionManager] = ExclusionManager(private=False)
    private_marks: ClassVar[ExclusionManager] = ExclusionManager(private=True)

    class Meta:
        db_table = "sessions_app_exclusion"
        constraints = [models.UniqueConstraint(fields=["kind", "value", "private"], name="one_rule_per_value")]

    def __str__(self) -> str:
        return self.value


class Withheld(models.Model):
    """A session that holds text which an exclusion covers. It is kept here because the source may be purged."""

    WHOLE = 2**31 - 1

    exclusion = models.ForeignKey(Exclusion, models.CASCADE, db_index=False)
    session_id = models.TextField()
    # What it inherited up to this turn is covered. Unlike a message's position, a turn's number is DSH's own.
    last_turn = models.IntegerField()

    class Meta:
        verbose_name_plural = _("sessions that exclusions cover")
        constraints = [models.UniqueConstraint(fields=["exclusion", "session_id"], name="one_reach_per_session")]

    def __str__(self) -> str:
        return self.session_id


class MaskedValue(models.Model):
    """Enough to find a credential again in a text that holds it, and not to read it. See `mirror/remembered.py`."""

    LOG, NOTE, AUDIT = "log", "note", "audit"

    session_id = models.TextField()
    holder = models.TextField()  # the session's log, its note, or its lines in the audit file
    kind = models.TextField()
    first_byte = models.IntegerField()
    length = models.IntegerField()
    digest = models.TextField()

    class Meta:
        verbose_name_plural = _("records of what is masked")
        constraints = [models.UniqueConstraint(fields=["holder", "session_id", "digest"], name="one_row_per_value")]

    def __str__(self) -> str:
        return self.session_id


class Spending(models.Model):
    """The tokens that a session has used. It is kept when the session is gone, so it holds no title and no text."""

    session_id = models.TextField(unique=True)
    home_key = models.IntegerField(default=0, db_default=0)  # where its log was last seen
    workspace = models.TextField()
    usage = models.TextField()  # JSON; see cost/history.py
    # What a fork's log holds up to this time, in epoch milliseconds, its source paid for. Release 0.2.0 did not say.
    inherited_until = models.BigIntegerField(null=True)

    class Meta:
        verbose_name_plural = _("records of spending")

    def __str__(self) -> str:
        return self.session_id


class Price(models.Model):
    """An admin's own price for a model, per million tokens. It holds until a later one of theirs starts."""

    provider = models.TextField()  # empty for any
    model = models.TextField()
    currency = models.TextField()
    starts_at = models.DateTimeField(null=True)  # None for all of the past
    over_tokens = models.IntegerField(default=0, db_default=0)  # it is for requests that send more than this
    input = models.FloatField()
    cache_read = models.FloatField(null=True)  # None where it costs what other input does
    cache_write = models.FloatField(null=True)
    output = models.FloatField()
    half_off_peak = models.BooleanField()  # by DeepSeek's hours

    class Meta:
        verbose_name_plural = _("prices")

    def __str__(self) -> str:
        return self.model


class FlatRate(models.Model):
    """A provider that is paid by subscription or not at all, so that its tokens have no cost of their own."""

    provider = models.TextField(unique=True)
    starts_at = models.DateTimeField(null=True)  # None for all of the past
    ends_at = models.DateTimeField(null=True)  # its last moment; None while it lasts

    class Meta:
        verbose_name_plural = _("flat rates")

    def __str__(self) -> str:
        return self.provider


class DailyCleanup(models.Model):
    """A clean-up that a server repeats. See `trash_app/cleanup/daily.py`."""

    name = models.TextField(unique=True)
    home_key = models.IntegerField()
    choice = models.JSONField()  # what it takes
    saver = models.TextField()
    has_account = models.BooleanField()  # or else it was saved by a command
    # The most that a person has seen it take.
    seen_count = models.IntegerField()
    seen_size = models.BigIntegerField()
    due_at = models.DateTimeField()
    clock_at = models.DateTimeField()  # the time when it was last saved or run
    held = models.JSONField(null=True)  # why it waits for a person, as a stored refusal

    class Meta:
        verbose_name_plural = _("daily clean-ups")

    def __str__(self) -> str:
        return self.name


class DailyRun(models.Model):
    cleanup = models.ForeignKey(DailyCleanup, models.CASCADE, related_name="runs")
    at = models.DateTimeField()
    actor = models.TextField()
    size = models.BigIntegerField(default=0)
    taken = models.JSONField(default=list)  # the keys of its plan's items
    entry_ids = models.JSONField(default=list)
    failure = models.JSONField(null=True)  # a stored refusal

    class Meta:
        verbose_name_plural = _("runs of daily clean-ups")

    def __str__(self) -> str:
        return str(self.at)


class Share(models.Model):
    """A folder that is kept equal to some workspaces of a home, for a team to read."""

    path = models.TextField(unique=True)
    home_key = models.IntegerField()
    folders = models.JSONField(null=True)  # None for all

    class Meta:
        verbose_name_plural = _("shares")

    def __str__(self) -> str:
        return self.path


class Preferences(models.Model):
    """The single row of settings that an admin chooses."""

    index_enabled = models.BooleanField(default=True)
    currency = models.TextField(default="")  # empty until it is chosen
    # The tables that could not be read whole from a damaged database, until an admin has seen that.
    lost_tables = models.JSONField(default=list)
    # The kind and name of each exclusion that was taken over from the dsh-session-archaeologist plugin.
    adopted_exclusions = models.JSONField(default=list)

    def __str__(self) -> str:
        return "preferences"

    @classmethod
    def load(cls) -> "Preferences":
        return cls.objects.first() or cls()

    @classmethod
    def shown_currency(cls) -> Currency:
        """It follows the reader's language until it is chosen."""
        if chosen := cls.load().currency:
            return Currency(chosen)
        return Currency.CNY if (get_language() or "").startswith("zh") else Currency.USD

    @classmethod
    def record(cls, **values: object) -> None:
        cls.objects.update_or_create(pk=1, defaults=values)
