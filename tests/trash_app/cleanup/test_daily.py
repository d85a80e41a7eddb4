import json
import threading
import time
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from dshadmin.accounts.actions import change_access, ensure_account
from dshadmin.demo.log import Log
from sessions_app.access import Actor, Role
from sessions_app.lib.refusals import ConfirmMismatch, Forbidden
from sessions_app.models import Session
from tests.support.clients import logged_in
from tests.support.mirror import sync
from trash_app.cleanup import daily
from trash_app.cleanup.daily import Choice, run_due, save_daily
from trash_app.cleanup.rules import CleanupRules
from trash_app.models import TrashEntry
from trash_app.trash.plans.plan import PREVIEW, YES, Consent

OLD = Choice(CleanupRules(older_than="30d"))


@pytest.fixture
def add(home, project):
    def add(*names, age=100):
        for name in names:
            Log(name, project, int((time.time() - age * 86_400) * 1000)).prompt("hello").reply("hi").save(home)

    return add


@pytest.fixture
def set_clock(monkeypatch):
    now = timezone.now
    return lambda **offset: monkeypatch.setattr(timezone, "now", lambda: now() + timedelta(**offset))


def present():
    sync()
    return sorted(Session.objects.values_list("session_id", flat=True))


def saved(run):
    return json.loads(run("cleanup", "--saved", "--json").stdout)["saved"]


def test_saving_is_previewed_and_confirmed_and_takes_nothing(add, run):
    add("old")
    preview = run("cleanup", "--older-than", "30d", "--daily", "每日").stdout
    assert "Planned\told" in preview
    assert "REPEAT 每日 DAILY" in preview
    assert saved(run) == []
    run("cleanup", "--older-than", "30d", "--daily", "每日", "--confirm", "REPEAT 每日 DAILY")
    assert [each["name"] for each in saved(run)] == ["每日"]
    run("cleanup", "--drop", "每日")
    run_due()
    assert present() == ["old"]


@pytest.mark.parametrize(
    "line", [["--daily", "x"], ["--blank", "--daily", " "], ["--older-than", "soon", "--daily", "x"], ["--drop", "x"]]
)
def test_a_mistake_saves_nothing(run, line):
    run("cleanup", *line, "--yes", status=1)
    assert saved(run) == []


def test_only_an_admin_saves_and_only_what_was_seen(home, add, admin):
    with pytest.raises(Forbidden):
        save_daily(Actor("op", Role.OPERATOR), home, "old", OLD, YES)
    plan = save_daily(admin, home, "old", OLD, PREVIEW)
    add("another")
    with pytest.raises(ConfirmMismatch):
        save_daily(admin, home, "old", OLD, Consent(plan.confirm, plan.fingerprint))


def test_it_runs_once_a_day_under_the_savers_name_and_an_undo_holds(home, add, admin, pages, run, set_clock):
    add("first")
    add("young", age=1)
    save_daily(admin, home, "old", OLD, YES)
    run_due()
    add("second")
    run_due()
    assert present() == ["second", "young"]
    assert '"ada"' in home.audit_file.read_text("utf-8")
    (entry_id,) = saved(run)[0]["runs"][0]["entryIds"]
    page = pages.get(reverse("admin:index")).text
    assert "Moved to the trash: 1" in page
    assert f'name="entry" value="{entry_id}"' in page
    pages.post(reverse("trash-restore"), {"entry": entry_id})
    set_clock(hours=25)
    run_due()
    assert present() == ["first", "young"]


def test_leftovers_and_old_trash_run_too(home, add, admin, run, set_clock):
    add("gone")
    run("trash", "put", "gone", "--yes")
    (cache := home.root / "cache" / "attachments").mkdir(parents=True)
    (cache / "small").write_bytes(b"x")
    set_clock(days=3)
    run("cleanup", "--leftovers", "--daily", "leftovers", "--yes")
    run("cleanup", "--empty-trash", "2d", "--daily", "trash", "--yes")
    run_due()
    assert [entry.source for entry in TrashEntry.objects.all()] == [str(cache)]
    run("trash", "restore", TrashEntry.objects.get().pk, "--yes")
    set_clock(days=5)
    run_due()
    assert cache.is_dir()


def test_far_more_than_the_preview_waits_for_a_person(home, add, admin, pages, run, set_clock):
    save_daily(admin, home, "old", OLD, YES)
    add(*(f"s{number}" for number in range(11)))
    run_due()
    set_clock(days=2)
    run_due()
    assert len(present()) == 11
    assert "It would take 11" in pages.get(reverse("admin:index")).text
    assert "REPEAT old DAILY" in run("cleanup", "--daily", "OLD").stdout
    pages.post(reverse("daily-save"), {"again": "1", "name": "old", "confirm": "REPEAT old DAILY"})
    run_due()
    assert present() == []


@pytest.mark.parametrize("days", [-1, 40])
def test_a_jump_of_the_clock_waits_for_a_person(home, add, admin, run, set_clock, days):
    add("one")
    save_daily(admin, home, "old", OLD, YES)
    set_clock(days=days)
    run_due()
    set_clock(days=0)
    run_due()
    assert present() == ["one"]
    assert "clock" in saved(run)[0]["waiting"]


def test_a_running_server_notices_a_shorter_leap(home, add, admin, set_clock):
    save_daily(admin, home, "old", OLD, YES)

    class TwoLooks(threading.Event):
        looks = 0

        def wait(self, timeout=None):
            self.looks += 1
            if self.looks == 2:
                self.set()
            add("one")
            set_clock(days=3)

    daily.run_daily(TwoLooks(), pytest.fail)
    assert present() == ["one"]


@pytest.mark.parametrize(
    ("role", "left"), [(Role.OPERATOR, ["secret"]), (Role.VIEWER, ["open", "secret"]), (None, ["open", "secret"])]
)
def test_a_run_has_the_savers_present_role_and_sight(home, add, admin, run, role, left):
    add("open", "secret")
    run("private", "add", "--session", "secret")
    ensure_account(admin, "boss", Role.ADMIN)
    mei = ensure_account(admin, "mei", Role.ADMIN)
    save_daily(Actor("mei", Role.ADMIN), home, "plum", OLD, YES)
    change_access(admin, mei, role)
    run_due()
    assert present() == left
    assert bool(saved(run)[0]["runs"][0]["error"]) == (role != Role.OPERATOR)
    assert "plum" not in logged_in("operator").get(reverse("admin:index")).text


def test_the_pages_save_leftovers_and_old_trash_and_drop_them(pages, run):
    for name, fields in (("a", {"leftovers": "1"}), ("b", {"age": "30d"}), ("c", {"age": ""})):
        pages.post(reverse("daily-save"), {"name": name, "confirm": f"REPEAT {name} DAILY", **fields})
    assert [each["summary"].split()[0] for each in saved(run)] == ["Moves", "Erases"]
    pages.post(reverse("daily-drop"), {"name": "a"})
    assert [each["name"] for each in saved(run)] == ["b"]
