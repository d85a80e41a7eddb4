import json
import re
import time

import pytest
from django.urls import reverse

from dshadmin.demo.log import Log
from sessions_app.access import local_actor
from sessions_app.annotations.marks import change_tags
from tests.support.mirror import found_in, sync

LIST = "/admin/sessions_app/session/"


@pytest.fixture
def listed(home, pages):
    now = int(time.time() * 1000)
    Log("old", "/w/shop", 1_700_000_000_000).prompt("a").title("Cart total").reply("b").save(home)
    Log("new", "/w/报告", now).prompt("a").title("季度 Report").shell("ls").reply("b").save(home)
    Log("blank", "/w/shop", now - 60_000).save(home)
    Log("broken", "/w/shop", now - 120_000, version=9).save(home)
    sync()
    return lambda **query: re.findall(r'data-session="([^"]+)"', pages.get(LIST, query).text)


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ({}, ["new", "blank", "broken", "old"]),
        ({"q": "ＣＡＲＴ total"}, ["old"]),
        ({"q": "报告"}, ["new"]),
        ({"q": "--w-shop--/old"}, ["old"]),
        ({"q": "--w-shop--\\old\\"}, ["old"]),
        ({"q": "\\w\\报告"}, ["new"]),
        ({"q": "%"}, []),
        ({"q": "json"}, []),
        ({"q": "session"}, []),
        ({"q": "dsh"}, []),
        ({"workspace": "/w/报告/"}, ["new"]),
        ({"days": "-30"}, ["old"]),
        ({"before": "2024/1/1"}, ["old"]),
        ({"blank": "1"}, ["blank"]),
        ({"damaged": "True"}, ["broken"]),
        ({"tool": "bash"}, ["new"]),
        ({"o": "-5", "blank": "0", "damaged": "0"}, ["new", "old"]),
        ({"o": "0", "blank": "0", "damaged": "0"}, ["old", "new"]),
    ],
)
def test_the_list_filters_and_sorts(listed, query, ids):
    assert listed(**query) == ids


def test_a_pasted_log_path_or_folder_name_finds_its_session(listed, home):
    log = Log("session-1 (é)", "/w/My Big Plans").prompt("a").save(home)
    sync()
    for pasted in (f'"{log}"', str(log.parent).replace("/", "\\"), log.parent.name, log.parent.parent.name):
        assert listed(q=pasted) == ["session-1 (é)"]
    assert listed(q="session") == []


def test_words_and_tags_match_in_any_case_and_script(listed, home, api):
    Log("world", "/w/ΕΡΓΟ").prompt("a").title("ПРИВЕТ İstanbul Straße").save(home)
    sync()
    change_tags(local_actor(), ["world"], ["Срочно"])
    for query in ({"q": "привет"}, {"q": "έργο"}, {"q": "istanbul STRASSE"}, {"tag": "сРОЧНО"}):
        assert listed(**query) == ["world"]
    assert found_in(api, "a", tags=["срочно"]) == ["world"]


@pytest.mark.parametrize(("order", "ids"), [("0", "abcd"), ("-0", "dcba"), ("1", "cdab")])
def test_the_list_and_its_export_are_sorted_by_the_text_that_is_shown(home, pages, order, ids):
    for name, cwd, title in [("b", "/a/Zoo", "Berry"), ("d", "/b/Mill", "Zest"), ("a", "/c/yard", "apple")]:
        Log(name, cwd).prompt("a").title(title).save(home)
    Log("c", "/d/farm").prompt("a").title("éclair").save(home)
    sync()
    assert re.findall(r'data-session="([^"]+)"', pages.get(LIST, {"o": order}).text) == list(ids)
    exported = pages.get(reverse("export-list", args=["json"]), {"o": order}).json()["sessions"]
    assert [session["sessionId"] for session in exported] == list(ids)


def test_an_ambiguous_date_is_refused_by_name(listed, pages):
    response = pages.get(LIST, {"after": "01/02/2024"})
    assert response.status_code == 400 and "01/02/2024 is not a date" in response.text


def test_the_api_pages_the_same_list(listed, api):
    page = api.get("/sessions", limit=2, offset=1)
    assert ([session["sessionId"] for session in page["sessions"]], page["total"]) == (["blank", "broken"], 4)


def test_groups_follow_the_order_of_dsh_with_ungrouped_last(stage, api, pages):
    stage("v4-everyday")
    sync()
    workspaces = api.get("/workspaces")["workspaces"]
    groups = re.findall(r'<strong>(.+?)</strong>\s+<span class="badge">(\d+)', pages.get(LIST, {"view": "groups"}).text)
    assert groups == [*((w["title"], str(len(w["sessionIds"]))) for w in workspaces), ("Ungrouped", "1")]
    assert api.get("/sessions", workspace=workspaces[0]["id"])["total"] == len(workspaces[0]["sessionIds"])


@pytest.mark.parametrize(
    ("name", "value", "ids"),
    [
        ("days", "-30", ["old"]),
        ("tool", "bash", ["new"]),
        ("skill", "none", []),
        ("mcp", "none", []),
        ("provider", "none", []),
        ("model", "deepseek-flash", ["new", "old"]),
        ("sort", "Created", ["new", "blank", "broken", "old"]),
        ("uploads", None, []),
        ("subagents", None, []),
    ],
)
def test_the_page_the_api_and_the_command_take_the_same_filters(listed, api, run, name, value, ids):
    query = {name: value or "true"}
    printed = run("list", f"--{name}={value}" if value else f"--{name}").stdout.splitlines()
    assert listed(**query) == ids
    assert [session["sessionId"] for session in api.get("/sessions", **query)["sessions"]] == ids
    assert [json.loads(line)["sessionId"] for line in printed] == ids
