"""What DSH will do with each session. A log is replayed when someone asks, and again only once it has changed."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from django.db import OperationalError
from django.db.models import Exists, OuterRef, Q, TextField, Value
from django.db.models.functions import Concat
from django.utils import timezone
from django.utils.translation import gettext

from sessions_app.catalog.lookup import any_of
from sessions_app.dsh.fold.reader import current_log
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.presets import BUILT_IN, Presets
from sessions_app.dsh.repair.diagnosis import RULES_VERSION, Circumstances, diagnose
from sessions_app.dsh.repair.flaws import WORDINGS, Flaw, Outlook
from sessions_app.dsh.repair.images import flaw_of_image, has_to_be_read
from sessions_app.homes import within
from sessions_app.models import Session
from sessions_app.sight import sees_all
from trash_app.models import LogCheck

# About what is replayed in a second, as it lies on the disk.
_BYTES_A_SECOND = 10 * 2**20
# A page makes do with the last check of a large log that DSH wrote to this recently.
_STILL_GROWING = timedelta(minutes=5)
_BEYOND_REPAIR = frozenset({Flaw.UNREADABLE, Flaw.EMPTY, Flaw.FUTURE_VERSION})
_SAVE_EVERY = 200


def cause_of(flaw: Flaw, preset: str) -> str:
    return gettext(WORDINGS[flaw].cause) % {"preset": preset}


@dataclass(frozen=True)
class Checkup:
    outlook: Outlook
    flaws: dict[Flaw, int]
    preset: str = ""

    @property
    def needs_repair(self) -> bool:
        return self.outlook not in (Outlook.OPENS, Outlook.REPAIRS)

    @property
    def can_be_repaired(self) -> bool:
        return self.needs_repair and _BEYOND_REPAIR.isdisjoint(self.flaws)

    @property
    def causes(self) -> list[str]:
        return list(dict.fromkeys(cause_of(flaw, self.preset) for flaw in self.flaws))

    @property
    def prediction(self) -> str:
        return {
            Outlook.OPENS: gettext("DSH will open it."),
            Outlook.REPAIRS: gettext("DSH will open it and drop the unfinished write."),
            Outlook.TRUNCATES: gettext("DSH will open it, but throw away everything after the damage."),
            Outlook.OPENS_ONCE: gettext("DSH will continue it once, and refuse it from then on."),
            Outlook.REFUSES: gettext("DSH will refuse to continue this session."),
            Outlook.FAILS_TO_START: gettext("DSH will not start while it is there."),
            Outlook.UNKNOWN: gettext("Whether DSH can open it is not known."),
        }[self.outlook]


@dataclass
class Checkups:
    flawed: dict[int, Checkup]  # by the session's primary key
    unchecked: int


def check_sessions(home: Home, sessions: Iterable[Session] | None = None, seconds: float | None = None) -> Checkups:
    """All sessions by default, newest first. With `seconds`, logs that would take longer are left for later."""
    if home.read_only:
        # No DSH of ours runs there, and a check would look for what each log needs.
        return Checkups({}, 0)
    with within(home):
        return _check(home, sessions, seconds)


def _check(home: Home, sessions: Iterable[Session] | None, seconds: float | None) -> Checkups:
    chosen = Session.objects.all() if sessions is None else Session.objects.filter(pk__in=[s.pk for s in sessions])
    logged = chosen.exclude(directory=None)
    columns = ("pk", "session_id", "directory", "stamp", "log_size", "updated_at", "format_version")
    orphans = logged.filter(~Exists(Session.with_trashed.filter(session_id=OuterRef("parent_session"))))
    orphan_pks = set(orphans.filter(kind=Session.SUBAGENT).values_list("pk", flat=True))
    # Most logs are unchanged and sound, and need no image or preset that could go missing. SQLite passes over those.
    current = Concat(Value(f"{RULES_VERSION}:"), OuterRef("stamp"), output_field=TextField())
    sound = LogCheck.objects.filter(directory=OuterRef("directory"), stamp=current, flaws={}, images=[], preset="")
    in_doubt = logged.filter(~Exists(sound) | Q(pk__in=any_of(orphan_pks)))
    rows = list(in_doubt.order_by("-updated_at").values_list(*columns, named=True))
    stored = LogCheck.objects.filter(directory__in=any_of(row.directory or "" for row in rows)).in_bulk()
    deadline = None if seconds is None else time.monotonic() + seconds
    found, fresh, presets = Checkups({}, 0), [], Presets(home)
    for row in rows:
        directory, stamp = row.directory or "", f"{RULES_VERSION}:{row.stamp}"
        check = stored.get(directory)
        if check is None or check.stamp != stamp:
            if not deadline or time.monotonic() + row.log_size / _BYTES_A_SECOND < deadline:
                fresh.append(check := _replay(home, row.session_id, directory, stamp))
                check.home_key = home.key
            elif check is None or timezone.now() - row.updated_at > _STILL_GROWING:
                found.unchecked += 1
                continue
        if len(fresh) == _SAVE_EVERY:
            _save(fresh)
        is_late = deadline is not None and time.monotonic() > deadline
        if is_late and any(has_to_be_read(home.attachments, claim) for claim in check.images):
            found.unchecked += 1
            continue
        lacks_preset = bool(check.preset) and not presets.has(check.preset, row.format_version or 0)
        if checkup := _as_things_stand(home, check, row.pk in orphan_pks, lacks_preset):
            found.flawed[row.pk] = checkup
    if sessions is None and fresh and sees_all():
        with suppress(OperationalError):
            LogCheck.objects.exclude(directory__in=logged.values("directory")).delete()
    _save(fresh)
    return found


def check_some_more(home: Home, seconds: float) -> Checkups:
    """Always gets further, even when all that is left is a log too large for the time."""
    stored_before = set(LogCheck.objects.values_list("directory", "stamp"))
    found = check_sessions(home, seconds=seconds)
    is_stuck = found.unchecked and stored_before >= set(LogCheck.objects.values_list("directory", "stamp"))
    return check_sessions(home) if is_stuck else found


def _replay(home: Home, session_id: str, directory: str, stamp: str) -> LogCheck:
    log = None
    with suppress(OSError):
        log = current_log(directory)
    if log is None:
        return LogCheck(directory=directory, outlook=Outlook.UNKNOWN, flaws={Flaw.UNREADABLE: 0}, images=[])
    found = diagnose(log, Circumstances(session_id, sessions=home.sessions))
    # A file that could not be opened may be readable next time, with the same stamp.
    stamp = "" if Flaw.UNREADABLE in found.flaws else stamp
    needs = {"images": found.images, "preset": "" if found.preset in BUILT_IN else found.preset}
    return LogCheck(directory=directory, stamp=stamp, outlook=found.outlook, flaws=found.flaws, **needs)


def _save(fresh: list[LogCheck]) -> None:
    # These only save time, so a full disk or a busy database must not keep the doctor from answering.
    with suppress(OperationalError):
        fields = ["stamp", "outlook", "flaws", "images", "preset"]
        LogCheck.objects.bulk_create(fresh, update_conflicts=True, unique_fields=["directory"], update_fields=fields)
    fresh.clear()


def _as_things_stand(home: Home, check: LogCheck, is_orphan: bool, lacks_preset: bool) -> Checkup | None:
    """Add what depends on more than the log."""
    outside = {Flaw.ORPHAN: 1} if is_orphan else {}
    outside |= {flaw: 0 for claim in check.images if (flaw := flaw_of_image(home.attachments, claim))}
    outside |= {Flaw.MISSING_PRESET: 0} if lacks_preset else {}
    flaws = {Flaw(flaw): line for flaw, line in check.flaws.items()} | outside
    return Checkup(Outlook.REFUSES if outside else Outlook(check.outlook), flaws, check.preset) if flaws else None
