"""The mirror's tables for money. A sync makes them from the logs, the remembered spending and the prices."""

from django.db import models

from sessions_app.dsh.fold.harvest import Purpose

from .homes import HomeRow
from .session import Session


class _TokensOfModel(models.Model):
    provider = models.TextField()
    model = models.TextField()
    input = models.BigIntegerField()
    cache_read = models.BigIntegerField()
    cache_write = models.BigIntegerField()
    output = models.BigIntegerField()

    class Meta:
        abstract = True


class ModelRequest(_TokensOfModel):
    """One of a session's own requests to a model, in the order of its log."""

    session = models.ForeignKey(Session, models.DO_NOTHING, related_name="requests", db_index=False)
    time = models.BigIntegerField()
    turn = models.IntegerField()
    purpose = models.TextField()

    class Meta:
        indexes = [
            models.Index(fields=["session", "turn"], name="requests_by_turn"),
            models.Index(fields=["time"], condition=models.Q(purpose=Purpose.FAILED.value), name="failed_requests"),
        ]

    def __str__(self) -> str:
        return f"{self.model} at {self.time}"


class PricedSession(models.Model):
    """A session as it was when its usage was last remembered and priced."""

    id = models.IntegerField(primary_key=True)  # the session's, which may be gone by now
    spender = models.TextField(db_index=True)  # DSH's id of the session
    stamp = models.TextField()
    trashed = models.BooleanField()
    root_pk = models.BigIntegerField()
    tokens = models.BigIntegerField()

    def __str__(self) -> str:
        return self.spender


class DailyUsage(_TokensOfModel):
    """`Usage` summed by day in the machine's zone, which leaves the overview a fraction of the rows to read."""

    session_pk = models.BigIntegerField(db_index=True)
    slot = models.BigIntegerField()  # the day's first with any usage
    compaction = models.BooleanField()

    def __str__(self) -> str:
        return f"{self.model} from {self.slot}"


class Charge(HomeRow):
    """What was spent under one session id on one day and model, whether or not a log of it is left."""

    spender = models.TextField()  # DSH's id of the session
    root_pk = models.BigIntegerField(null=True)  # None if it is not in the home
    currency = models.TextField()
    workspace = models.TextField()
    removed = models.BooleanField()
    day = models.TextField()  # in the machine's zone
    provider = models.TextField()
    model = models.TextField()
    # The fields of a `Cost`.
    amount = models.FloatField()
    tokens = models.BigIntegerField()
    unpriced_tokens = models.BigIntegerField()
    flat_rate_tokens = models.BigIntegerField()
    cache_misses = models.FloatField()
    cache_saving = models.FloatField()
    peak_extra = models.FloatField()

    class Meta:
        indexes = [
            models.Index(fields=["currency", "day"], name="charges_by_day"),
            models.Index(fields=["spender", "currency", "day"], name="charges_by_session"),
            models.Index(fields=["root_pk", "currency", "day"], name="charges_by_tree"),
        ]

    def __str__(self) -> str:
        return f"{self.model} on {self.day}"
