"""A workspace or a date means the same wherever it is typed."""

import time

import pytest

from dshadmin.demo.log import Log
from sessions_app.catalog.dates import Period
from sessions_app.catalog.paths import typed_path
from sessions_app.catalog.workspaces import workspace_named
from sessions_app.lib.refusals import Refusal
from tests.support.mirror import found_in, sync

DAY = 86_400_000


@pytest.fixture(autouse=True)
def sessions(home):
    now = int(time.time() * 1000)
    for name, cwd, age in [("a", "/w/shop", 2), ("b", "/w/api", 40), ("c", "/x/api", 40), ("d", r"C:\Дом\Сайт", 40)]:
        Log(name, cwd, now - age * DAY).prompt("kiwi").reply("Done.").save(home)
    sync()


def listed(api, **filters):
    return [session["sessionId"] for session in api.get("/sessions", **filters)["sessions"]]


@pytest.mark.parametrize(
    ("typed", "session", "folder"),
    [
        ("shop", "a", "/w/shop"),
        (" SHOP/ ", "a", "/w/shop"),
        ('"/w/shop/"', "a", "/w/shop"),
        (r"x\api", "c", "/x/api"),
        ("сайт", "d", r"C:\Дом\Сайт"),
        ("c:/дом/сайт", "d", r"C:\Дом\Сайт"),
    ],
)
def test_every_door_takes_the_same_names_for_a_workspace(api, typed, session, folder):
    assert listed(api, workspace=typed) == found_in(api, "kiwi", workspaces=[typed]) == [session]
    assert session not in found_in(api, "kiwi", excludeWorkspaces=[typed])
    assert workspace_named(typed) == folder
    assert api.post("/exclude", workspace=typed)["excludedWorkspaces"] == [folder]


@pytest.mark.parametrize(("typed", "code"), [("api", "bad-request"), ("nowhere", "not-found")])
def test_a_name_that_fits_two_folders_or_none_is_refused(api, typed, code):
    assert api.refused("GET", "/sessions", workspace=typed) == code
    assert api.refused("POST", "/search", query="kiwi", filters={"workspaces": [typed]}) == code
    assert api.refused("POST", "/exclude", workspace=typed) == code


def test_a_path_without_sessions_lists_nothing_but_is_refused_for_an_action(api):
    assert listed(api, workspace="/w/gone") == []
    with pytest.raises(Refusal, match="/w/gone"):
        workspace_named("/w/gone")


@pytest.mark.parametrize("age", ["30d", "4 Weeks", "３０天", "1mo"])
def test_a_date_can_be_an_age(api, age):
    assert listed(api, after=age) == found_in(api, "kiwi", after=age) == ["a"]
    assert sorted(listed(api, before=age)) == ["b", "c", "d"]
    assert api.get("/stats", after=age)["sessions"] == 1


@pytest.mark.parametrize(
    "typed", ["2026/1/5 9:30", "2026 年 1 月 5 日 09:30", "2026.01.05 9:30:00", "2026-01-05t09:30"]
)
def test_a_time_can_follow_any_spelling_of_the_day(typed):
    assert Period.parse(typed, typed) == Period.parse("2026-01-05T09:30:00", "2026-01-05 09:30")


@pytest.mark.parametrize("wrapping", ["“{}”", "'{}'", '" {} "', '{}"', "\u202a{}\u202c", "\ufeff{}\r\n"])
@pytest.mark.parametrize("path", ["C:\\My code", "/home/ada/“shop”", "/home/the Smiths'"])
def test_a_pasted_path_loses_its_wrapping_and_keeps_its_name(wrapping, path):
    assert typed_path(wrapping.format(path)) == path


@pytest.mark.parametrize(("after", "before"), [("30", ""), ("5m", ""), ("2026年", ""), ("1d", "2d")])
def test_an_unclear_period_is_refused(after, before):
    with pytest.raises(Refusal):
        Period.parse(after, before)
