"""How the daily clean-ups stand, for pages and for `cleanup --saved`."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext

from sessions_app.catalog.lookup import any_of
from sessions_app.homes import home_names
from sessions_app.lib.figures import size
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.times import iso
from sessions_app.models import DailyCleanup, DailyRun
from trash_app.models import TrashEntry

from .daily import choice_of

_SHOWN_FOR = timedelta(days=7)


@dataclass
class RunReport:
    run: DailyRun
    erases: bool
    entry_ids: list[str]  # those that are still in the trash

    @property
    def failure(self) -> str:
        return _sentence(self.run.failure)

    @property
    def outcome(self) -> str:
        if not self.run.taken:
            return "" if self.failure else gettext("There was nothing to take.")
        erased, moved = gettext("Erased: %(count)s (%(size)s)."), gettext("Moved to the trash: %(count)s (%(size)s).")
        return (erased if self.erases else moved) % {"count": len(self.run.taken), "size": size(self.run.size)}


@dataclass
class DailyReport:
    saved: DailyCleanup
    home: str
    summary: str
    held: str
    runs: list[RunReport]  # the last, and those of the past week; newest first


def daily_reports() -> list[DailyReport]:
    return [_report(saved) for saved in DailyCleanup.objects.order_by("name")]


def _report(saved: DailyCleanup) -> DailyReport:
    choice, runs = choice_of(saved), saved.runs.order_by("-pk")
    shown = list(runs.filter(at__gt=timezone.now() - _SHOWN_FOR)) or list(runs[:1])
    reports = [RunReport(run, choice.erases, _in_trash(run.entry_ids)) for run in shown]
    return DailyReport(saved, home_names().get(saved.home_key, ""), choice.summary, _sentence(saved.held), reports)


def _in_trash(entry_ids: list[str]) -> list[str]:
    return list(TrashEntry.objects.filter(pk__in=any_of(entry_ids)).values_list("pk", flat=True)) if entry_ids else []


def _sentence(stored: list[Any] | None) -> str:
    return Refusal.from_stored(stored).sentence(gettext) if stored else ""


def daily_reply(report: DailyReport) -> dict[str, object]:
    runs = [
        {
            "at": iso(each.run.at),
            "actor": each.run.actor,
            "count": len(each.run.taken),
            "bytes": each.run.size,
            "entryIds": each.entry_ids,
            "error": each.failure or None,
        }
        for each in report.runs
    ]
    return {
        "name": report.saved.name,
        "home": report.home,
        "summary": report.summary,
        "savedBy": report.saved.saver,
        "nextRunAt": None if report.held else iso(report.saved.due_at),
        "waiting": report.held or None,
        "runs": runs,
    }
