"""Clean-ups that an admin has saved, and that a server repeats once a day."""

import sys
import threading
import time
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

import msgspec
from django.contrib.auth.models import User
from django.db import connection
from django.utils import timezone
from django.utils.translation import gettext, gettext_noop

from sessions_app.access import Actor, Role, require, role_of, shared_sight
from sessions_app.catalog.workspaces import workspace_named
from sessions_app.dsh.home.layout import Home
from sessions_app.homes import home_with, within
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.figures import size
from sessions_app.lib.refusals import ConfirmMismatch, Forbidden, NotFound, Refusal
from sessions_app.lib.text import fold
from sessions_app.models import DailyCleanup, DailyRun
from sessions_app.sight import Sight, seeing, seeing_all
from trash_app.trash.change import changing
from trash_app.trash.disk.result import MoveResult
from trash_app.trash.plans.plan import PREVIEW, Consent, Item, Line, Plan
from trash_app.trash.purges import empty_trash

from .leftovers import sweep_leftovers
from .rules import CleanupRules, clean_up

_LONGEST_NAME = 60
_DAY = timedelta(days=1)
_LOOK_SECONDS = 15
# Far more is over twice what a person saw, and over these margins, so that a rule that took nothing may take a little.
_COUNT_MARGIN, _SIZE_MARGIN = 10, 2**30
# While no server ran, a long absence and a clock that was set forward look the same.
_LONGEST_ABSENCE = timedelta(days=7)
_MOST_SET_BACK = timedelta(hours=1)
# The clock of a virtual machine leaps by a night whenever its host wakes.
_LONGEST_LEAP = timedelta(days=2)


@dataclass(frozen=True)
class Choice:
    """What a clean-up takes: old trash if that has an age, or leftovers, or else the sessions that meet the rules."""

    rules: CleanupRules = field(default_factory=CleanupRules)
    keep: tuple[str, ...] = ()
    leftovers: bool = False
    trash_age: str | None = None
    include_attachments: bool = False
    include_copies: bool = False

    @property
    def erases(self) -> bool:
        return self.trash_age is not None

    def act(self, actor: Actor, home: Home, consent: Consent, spared: Collection[str] = ()) -> Plan[Any]:
        if self.erases:
            return empty_trash(actor, home, self.trash_age, consent, self.include_attachments, self.include_copies)
        if self.leftovers:
            return sweep_leftovers(actor, home, consent, spared)
        return clean_up(actor, home, self.rules, [*self.keep, *spared], consent)

    @property
    def summary(self) -> str:
        if self.erases:
            return gettext("Erases what has been in the trash for longer than %(age)s.") % {"age": self.trash_age}
        if self.leftovers:
            return gettext("Moves leftovers to the trash.")
        labels = {
            "older_than": gettext("Idle for longer than"),
            "larger_than": gettext("Larger than"),
            "workspace": gettext("Workspace"),
            "archived": gettext("Archived"),
            "blank": gettext("Blank sessions"),
            "empty_forks": gettext("Empty forks"),
            "orphans": gettext("Orphaned subagents"),
        }
        given = {labels[name]: value for name, value in vars(self.rules).items() if value}
        rules = " · ".join(label if value is True else f"{label} {value}" for label, value in given.items())
        return gettext("Moves these sessions to the trash: %(rules)s") % {"rules": rules}


@dataclass(kw_only=True)
class Saving(Plan[Choice]):
    today: Plan[Any]  # what the first run would take

    @property
    def choice(self) -> Choice:
        return self.items[0].subject


def choice_of(saved: DailyCleanup) -> Choice:
    return msgspec.convert(saved.choice, Choice)


def find_saved(name: str) -> DailyCleanup | None:
    return next((saved for saved in DailyCleanup.objects.all() if fold(saved.name) == fold(name.strip())), None)


def require_saved(actor: Actor, name: str) -> DailyCleanup:
    require(actor, Role.ADMIN)
    if saved := find_saved(name):
        return saved
    raise NotFound(gettext_noop("No daily clean-up is called %(name)s."), name=name)


def save_daily(actor: Actor, home: Home, name: str, choice: Choice, consent: Consent) -> Saving:
    """Saving one again is how a person lets a run go ahead that waits."""
    with changing(actor, Role.ADMIN, home, consent, needs_logs=False) as change:
        name = _checked_name(name)
        former = find_saved(name)
        # A relative path or a title may mean another folder tomorrow.
        choice = replace(choice, rules=replace(choice.rules, workspace=workspace_named(choice.rules.workspace)))
        today = choice.act(actor, home, PREVIEW, _taken_before(former))
        item = Item(name, choice, name, state=sorted(each.key for each in today.going), is_due=True)
        item.changes = [choice.summary, _today(today)]
        is_same = former is not None and (former.home_key, choice_of(former)) == (home.key, choice)
        if former and not is_same:
            item.warnings.append(gettext("It replaces the daily clean-up of this name."))
        if choice.erases:
            item.warnings.append(gettext("What a run erases cannot be brought back."))
        stays = [Line(each.title, each.reason) for each in today.refused] + today.stays
        plan = Saving(Confirm.REPEAT_DAILY, [item], stays, named=name, is_final=choice.erases, today=today)
        if change.approves(plan, (name, choice)):
            now, seen_before = timezone.now(), (former.seen_count, former.seen_size) if former and is_same else (0, 0)
            DailyCleanup(
                pk=former.pk if former else None,
                name=name,
                home_key=home.key,
                choice=asdict(choice),
                saver=actor.name,
                has_account=User.objects.filter(username=actor.name).exists(),
                seen_count=max(today.count, seen_before[0]),
                seen_size=max(today.size, seen_before[1]),
                due_at=now,
                clock_at=now,
            ).save()
            plan.settle(MoveResult())
        return plan


def save_again(actor: Actor, name: str, consent: Consent) -> Saving:
    saved = require_saved(actor, name)
    return save_daily(actor, home_with(saved.home_key), saved.name, choice_of(saved), consent)


def drop_daily(actor: Actor, name: str) -> None:
    require_saved(actor, name).delete()


def _checked_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise Refusal(gettext_noop("Give the daily clean-up a name of 1 to %(most)s characters."), most=_LONGEST_NAME)
    return name


def _today(plan: Plan[Any]) -> str:
    sentence = gettext("It runs once a day while dshadmin serves, starting now. Today it takes %(count)s (%(size)s).")
    return sentence % {"count": plan.count, "size": size(plan.size)}


def _taken_before(saved: DailyCleanup | None) -> set[str]:
    """Whatever of this is in the home again, somebody has restored. Taking it every day would undo their Undo."""
    return {key for keys in saved.runs.values_list("taken", flat=True) for key in keys} if saved else set()


@seeing_all()
def run_daily(stop: threading.Event, on_error: Callable[[Exception], None]) -> None:
    """A server's thread."""
    started = _start_of_machine()
    with closing(connection):
        while not stop.is_set():
            try:
                if abs((now_started := _start_of_machine()) - started) > _LONGEST_LEAP:
                    DailyCleanup.objects.filter(held__isnull=True).update(held=_clock_jumped().stored())
                started = now_started
                run_due()
            except Exception as error:
                on_error(error)
            stop.wait(_LOOK_SECONDS)


def _start_of_machine() -> datetime:
    """By the clock as it is now, so this moves only when the clock is set. Time asleep counts as time."""
    if sys.platform == "linux":
        seconds = time.clock_gettime(time.CLOCK_BOOTTIME)
    elif sys.platform == "darwin":
        seconds = time.clock_gettime(time.CLOCK_MONOTONIC)
    else:
        seconds = time.monotonic()
    return timezone.now() - timedelta(seconds=seconds)


def _clock_jumped() -> Refusal:
    return Refusal(gettext_noop("The clock has jumped, or dshadmin did not serve for over a week. Check the date."))


@seeing_all()
def run_due() -> None:
    # The trash is emptied first, so that no run's work is erased in the same minute.
    for saved in sorted(DailyCleanup.objects.filter(held__isnull=True), key=lambda each: not choice_of(each).erases):
        now, unchanged = timezone.now(), DailyCleanup.objects.filter(pk=saved.pk, due_at=saved.due_at)
        if not -_MOST_SET_BACK <= now - saved.clock_at <= _LONGEST_ABSENCE:
            unchanged.update(held=_clock_jumped().stored())
        # The update claims the run, against a second server and against a person who has just changed it.
        elif saved.due_at <= now and unchanged.update(due_at=now + _DAY, clock_at=now):
            _run(saved, now)


def _run(saved: DailyCleanup, now: datetime) -> None:
    claimed = DailyCleanup.objects.filter(pk=saved.pk, clock_at=now)
    run, choice, spared = DailyRun(cleanup=saved, at=now, actor=saved.saver), choice_of(saved), _taken_before(saved)
    try:
        actor, home = _saver_now(saved), home_with(saved.home_key)
        with seeing(Sight.ALL if actor.is_admin else shared_sight()), within(home):
            plan = choice.act(actor, home, PREVIEW, spared)
            if excess := _excess(saved, plan):
                claimed.update(held=excess.stored())
                return
            plan = choice.act(actor, home, Consent(fingerprint=plan.fingerprint, yes=True), spared)
        run.taken, run.size, run.entry_ids = [item.key for item in plan.going], plan.size, plan.entry_ids
        run.failure = plan.failure.stored() if plan.failure else None
    except ConfirmMismatch:
        claimed.update(due_at=now)
        return
    except Refusal as refusal:
        run.failure = refusal.stored()
    if DailyCleanup.objects.filter(pk=saved.pk).exists():
        saved.runs.filter(taken=[]).delete()
        run.save()


def _saver_now(saved: DailyCleanup) -> Actor:
    if not saved.has_account:
        return Actor(saved.saver, Role.ADMIN)
    user = User.objects.filter(username=saved.saver).first()
    if not user or not (role := role_of(user)):
        raise Forbidden(gettext_noop("The account %(name)s, which saved it, is turned off."), name=saved.saver)
    return Actor(saved.saver, role)


def _excess(saved: DailyCleanup, plan: Plan[Any]) -> Refusal | None:
    most_count = saved.seen_count + max(saved.seen_count, _COUNT_MARGIN)
    most_size = saved.seen_size + max(saved.seen_size, _SIZE_MARGIN)
    if plan.count <= most_count and plan.size <= most_size:
        return None
    message = gettext_noop("It would take %(count)s (%(size)s), and its preview took %(seen)s (%(seen_size)s).")
    return Refusal(
        message, count=plan.count, size=size(plan.size), seen=saved.seen_count, seen_size=size(saved.seen_size)
    )
