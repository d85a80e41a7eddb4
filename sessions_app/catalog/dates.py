"""Dates and periods as people type them."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time

from django.db.models import Q
from django.utils import timezone
from django.utils.dateparse import parse_datetime
from django.utils.translation import gettext_noop

from sessions_app.dsh.log.events import LATEST_MILLIS
from sessions_app.lib.amounts import parse_age
from sessions_app.lib.refusals import Refusal
from sessions_app.lib.text import fold
from sessions_app.lib.times import from_millis, to_millis

Typed = str | float | None
_DAY = re.compile(r"(\d{4}) ?[-/.年] ?(\d{1,2}) ?[-/.月] ?(\d{1,2})(?!\d) ?日? ?")
_EPOCH_MILLIS = re.compile(r"0|\d{11,}(\.\d+)?")
# An age needs its unit here. 2026年 is a year that was meant as a date, and is refused as too great an age.
_AGE = re.compile(r"[\d.,]+\s*[^\W\d]+")


def parse_moment(value: str | float, end_of_day: bool = False) -> datetime:
    """Read ISO 8601, a year-first date, epoch milliseconds or an age such as 30d. With no zone, it is the machine's."""
    try:
        moment = _moment(fold(str(value)).strip().upper(), end_of_day)
    except (ValueError, Refusal):
        moment = None
    if moment is None or not 1900 < moment.year < 3000:
        message = gettext_noop(
            "%(value)s is not a date. Write 2026-10-31, an ISO 8601 time, an age such as 30d, or epoch milliseconds."
        )
        raise Refusal(message, value=value)
    return moment if timezone.is_aware(moment) else timezone.make_aware(moment)


def _moment(text: str, end_of_day: bool) -> datetime | None:
    if written := _DAY.match(text):
        day, clock = date(*map(int, written.groups())), text[written.end() :].removeprefix("T")
        return (
            parse_datetime(f"{day}T{clock}") if clock else datetime.combine(day, time.max if end_of_day else time.min)
        )
    if _EPOCH_MILLIS.fullmatch(text):
        return from_millis(min(float(text), LATEST_MILLIS))
    if _AGE.fullmatch(text):
        return timezone.now() - parse_age(text)
    return None if text.isdigit() else parse_datetime(text)


@dataclass(frozen=True)
class Period:
    """Both ends count, and either may be open. It is false when both are."""

    after: datetime | None = None
    before: datetime | None = None

    @classmethod
    def parse(cls, after: Typed, before: Typed) -> "Period":
        """A date alone means the whole of that day."""
        start, end = _end(after, end_of_day=False), _end(before, end_of_day=True)
        if start and end and start > end:
            raise Refusal(gettext_noop("The period ends before it starts."))
        return cls(start, end)

    def __bool__(self) -> bool:
        return bool(self.after or self.before)

    @property
    def millis(self) -> tuple[int, int]:
        return to_millis(self.after) if self.after else 0, to_millis(self.before) if self.before else int(LATEST_MILLIS)

    @property
    def seconds(self) -> tuple[float, float]:
        first, last = self.millis
        return first / 1000, last / 1000

    @property
    def cut_days(self) -> list[str]:
        """The days, in the machine's zone, of which it holds only a part."""
        ends = ((self.after, time.min), (self.before, time.max))
        local = [(timezone.localtime(moment), edge) for moment, edge in ends if moment]
        return [str(moment.date()) for moment, edge in local if moment.time() != edge]

    def holds(self, column: str) -> Q:
        """Rows whose datetime `column` lies in the period."""
        ends = {f"{column}__gte": self.after, f"{column}__lte": self.before}
        return Q(**{lookup: moment for lookup, moment in ends.items() if moment})

    def touches_day(self, column: str) -> Q:
        """Rows whose `column` names a day, in the machine's zone, of which any part lies in the period."""
        ends = {f"{column}__gte": self.after, f"{column}__lte": self.before}
        return Q(**{lookup: str(timezone.localdate(moment)) for lookup, moment in ends.items() if moment})


def _end(typed: Typed, end_of_day: bool) -> datetime | None:
    return None if typed is None or not str(typed).strip() else parse_moment(typed, end_of_day)
