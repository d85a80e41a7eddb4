"""What ties the mirror's rows to their homes. See `sessions_app/homes.py`."""

from typing import TypeVar
from uuid import uuid4

from django.db import models
from django.utils.translation import gettext_lazy as _

from sessions_app.dsh.home.layout import Home
from sessions_app.homes import home_with, scope
from sessions_app.lib.refusals import Refusal

Row = TypeVar("Row", bound="HomeRow")


class HomeManager(models.Manager[Row]):
    def get_queryset(self) -> models.QuerySet[Row]:
        rows = super().get_queryset()
        return rows.filter(home_key=home.key) if (home := scope()) else rows


class HomeRow(models.Model):
    """It is no foreign key, because the homes that people add are in the other database."""

    home_key = models.IntegerField(_("Home"), default=Home.FIRST, db_default=Home.FIRST)

    objects = HomeManager()

    class Meta:
        abstract = True

    @property
    def home(self) -> Home:
        return home_with(self.home_key)


class MirroredHome(HomeRow):
    """How far the mirror has got with one home."""

    home_key = models.IntegerField(primary_key=True)
    synced_at = models.DateTimeField(null=True)
    # Changes with every write for this home, which tells a sync that worked without the lock that it is outdated.
    revision = models.TextField(default="")
    warnings = models.JSONField(default=list)  # the template and values of each refusal that the last sync met
    roots = models.JSONField(default=dict)  # the home's folders, as the paths in the mirror spell them

    def __str__(self) -> str:
        return f"home {self.home_key}"

    @classmethod
    def of(cls, home: Home) -> "MirroredHome":
        return cls._base_manager.filter(pk=home.key).first() or cls(pk=home.key)

    @classmethod
    def record(cls, home: Home, **values: object) -> None:
        if not cls._base_manager.filter(pk=home.key).update(**values):
            cls._base_manager.update_or_create(pk=home.key, defaults=values)

    @classmethod
    def revise(cls, home: Home, **values: object) -> None:
        cls.record(home, revision=uuid4().hex, **values)

    @property
    def refusals(self) -> list[Refusal]:
        return list(map(Refusal.from_stored, self.warnings))
