"""What was previewed is what is done, whichever way it is confirmed."""

import json
import os
import re
import time
from pathlib import Path

import pytest
from django.template.loader import render_to_string
from django.urls import reverse

from dshadmin.demo.log import Log
from sessions_app.dsh.home.lock import hold_writer_locks
from sessions_app.lib.confirmations import Confirm
from sessions_app.lib.refusals import Refusal
from sessions_app.models import Session
from tests.support.commands import run_here
from tests.support.mirror import sync
from trash_app.trash.plans.plan import YES, Item, Line, Plan
from trash_app.trash.put import trash_sessions

CONFIRM = "MOVE 1 SESSIONS"


@pytest.fixture
def new(home, project):
    Log("seen", project).prompt("one").title("The seen one").reply("done").save(home)
    sync()
    (folder := project.with_name("new")).mkdir()
    return folder


@pytest.fixture
def swap(home, project, admin):
    """Another session takes the place of the one that was previewed, so that the count stays."""

    def swap():
        trash_sessions(admin, home, ["seen"], YES)
        Log("unseen", project).prompt("two").reply("done").save(home)

    return swap


@pytest.fixture
def asked(project, new):
    return {"from": str(project), "to": str(new)}


def moved(new):
    sync()
    return list(Session.objects.filter(cwd=str(new)).values_list("session_id", flat=True))


def test_a_confirmation_is_held_against_the_fingerprint_that_it_brings(api, asked, new, swap):
    fingerprint = api.as_role("operator").post("/sessions/move", **asked)["fingerprint"]
    swap()
    assert (
        api.refused("POST", "/sessions/move", **asked, confirm=CONFIRM, fingerprint=fingerprint) == "confirm-mismatch"
    )
    assert moved(new) == []
    api.post("/sessions/move", **asked, confirm=CONFIRM, fingerprint=api.post("/sessions/move", **asked)["fingerprint"])
    assert moved(new) == ["unseen"]


def test_without_one_it_is_held_against_the_accounts_last_preview(api, asked, new, swap):
    api.post("/sessions/move", **asked)
    swap()
    for _attempt in range(2):
        assert api.refused("POST", "/sessions/move", **asked, confirm=CONFIRM) == "confirm-mismatch"
    assert moved(new) == []
    api.as_role("operator").post("/sessions/move", **asked, confirm=CONFIRM)
    assert moved(new) == ["unseen"]


def test_a_preview_is_forgotten_after_an_hour(api, asked, new, swap, settings):
    api.post("/sessions/move", **asked)
    swap()
    [note] = (settings.DATA_DIR / "previews").iterdir()
    os.utime(note, (time.time() - 3601,) * 2)
    api.post("/sessions/move", **asked, confirm=CONFIRM)
    assert moved(new) == ["unseen"]


def test_a_fingerprint_does_not_depend_on_the_language(api, asked):
    english = api.post("/sessions/move", **asked)
    api.client.defaults["HTTP_ACCEPT_LANGUAGE"] = "zh-Hans"
    chinese = api.post("/sessions/move", **asked)
    assert english["fingerprint"] == chinese["fingerprint"]


def test_a_page_shows_the_changed_plan_instead_of_acting(pages, project, new, swap):
    fields = {"old": project, "new": new}
    page = pages.post(reverse("move-plan"), fields).text
    assert page.index("What changes") < page.index("What stays") < page.index("Move 1 session")
    swap()
    page = pages.post(
        reverse("move-plan"), fields | dict(re.findall(r'"hidden" name="(\w+)" value="(.*?)"', page))
    ).text
    assert "changed since the preview" in page and "two" in page
    assert moved(new) == []


def test_a_command_is_held_against_its_last_preview_unless_told_yes(run, project, new, swap):
    line = ["move", "--from", project, "--to", new]
    fingerprint = json.loads(run(*line, "--json").stdout)["fingerprint"]
    swap()
    assert "changed since the preview" in run(*line, "--confirm", CONFIRM, status=1).stderr
    assert "changed since the preview" in run(*line, "--yes", "--fingerprint", fingerprint, status=1).stderr
    assert moved(new) == []
    run(*line, "--yes")
    assert moved(new) == ["unseen"]


@pytest.mark.parametrize(("typed", "expected"), [("y\n", ["seen"]), ("YES\r\n", ["seen"]), ("\n", []), ("", [])])
def test_on_a_terminal_a_command_asks(new, typed, expected):
    finished = run_here(["move", "seen", "--to", new], is_terminal=True, keyboard=lambda: typed)
    assert (finished.returncode, moved(new)) == (0, expected)
    assert finished.stdout.index("Stays") < finished.stdout.index("Go ahead?")


def test_what_changes_while_a_person_thinks_is_not_done(project, new, swap):
    finished = run_here(["move", "--from", project, "--to", new], is_terminal=True, keyboard=lambda: swap() or "y\n")
    assert (finished.returncode, moved(new)) == (1, [])


def test_an_offer_counts_only_if_it_is_taken(api, home, project):
    log = Log("s", project).prompt("go").write("seen.txt", "x")
    log.save(home)
    asked = {"sessionId": "s", "confirm": "DELETE SESSION s"}
    asked["fingerprint"] = api.get("/session/inspect", sessionId="s")["fingerprint"]
    log.write("unseen.txt", "x").reply("done").save(home)
    assert api.refused("POST", "/sessions/delete", **asked, includeFiles=True) == "confirm-mismatch"
    assert len(api.post("/sessions/delete", **asked)["keptFiles"]) == 2


def test_a_session_that_was_open_at_the_preview_can_be_trashed_once_it_is_closed(api, new):
    with hold_writer_locks([Path(Session.objects.get().directory)]):
        refusal = api.get("/session/inspect", sessionId="seen")["refusal"]
    assert "“The seen one” (seen) is open in DSH" in refusal["error"]
    assert api.post("/sessions/delete", sessionId="seen", confirm="DELETE SESSION seen")["moved"]


def test_the_plugins_routes_preview_only_when_asked(api, new):
    assert api.refused("POST", "/sessions/delete-batch", sessionIds=["seen"]) == "confirm-mismatch"
    plan = api.post("/sessions/delete-batch", sessionIds=["seen"], confirm="DELETE 1 SESSIONS", dryRun=True)
    assert (plan["dryRun"], plan["confirm"], Session.objects.count()) == (True, "DELETE 1 SESSIONS", 1)


def test_a_preview_says_that_a_session_is_open_and_that_its_files_stay(home, project, family, api):
    with hold_writer_locks([Path(Session.objects.get(session_id="child").directory)]):
        [row] = api.post("/sessions/move", sessionIds=["root"], to=str(project.parent))["sessions"]
        assert row["code"] == "session-running"
        request = {"sessionId": "root", "paths": [str(project / "out" / "made.txt")], "dryRun": True}
        assert api.refused("POST", "/files/delete", **request) == "session-running"


def test_a_long_list_of_what_stays_is_cut_short_and_keeps_what_is_rare():
    items = [Item(f"same {number}", None, changes=["Already here"]) for number in range(3000)]
    items += [Item("parted", None, changes=["Diverged"]), Item("busy", None, refusal=Refusal("It is open"))]
    plan = Plan(Confirm.IMPORT_SESSIONS, items, [Line("", "A remark")])
    page = render_to_string("trash/plan.html", {"plan": plan})
    assert page.count("<li ") == 101
    places = [page.index(text) for text in ("A remark", "It is open", "Diverged", "Already here", "And 2903 more.")]
    assert places == sorted(places)


def test_a_session_takes_along_only_the_files_that_it_made(project, family, api):
    api.post("/sessions/delete", sessionId="root", includeFiles=True, confirm="DELETE SESSION root")
    assert sorted(path.name for path in project.rglob("*.txt")) == ["edited.txt", "read.txt"]
