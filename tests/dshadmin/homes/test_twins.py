"""A session that is in two homes, and bringing one from another home."""

import json

import pytest
from django.urls import reverse

from dshadmin.demo.log import Log
from sessions_app.models import Session
from tests.support.mirror import found_in, sync

WINDOWS = "C:\\Users\\mei\\app"


@pytest.fixture
def theirs(add_home):
    return add_home("mei", read_only=True)


def listed(api, **filters):
    return [(row["home"], row["sessionId"]) for row in api.get("/sessions", **filters)["sessions"]]


def bring(api, *session_ids, **more):
    count = api.post("/sessions/bring", sessionIds=session_ids, **more)["count"]
    return api.post("/sessions/bring", sessionIds=session_ids, confirm=f"IMPORT {count} SESSIONS", **more)


def notice(pages, key):
    return " ".join(pages.get(reverse("session-copies", args=[key])).text.split())


def test_it_is_listed_found_and_paid_for_once_and_the_writable_copy_stands_for_both(theirs, add_home, api, project):
    laptop = add_home("laptop")
    log = Log("a", project).prompt("kiwi").write("a.txt", "a\n").reply("Done")
    log.save(theirs)
    sync()
    alone = api.get("/stats")
    log.save(laptop)
    sync()
    both = api.get("/stats")
    assert listed(api) == [("laptop", "a")] and listed(api, home="mei") == [("mei", "a")]
    assert found_in(api, "kiwi") == found_in(api, "kiwi", homes=["mei"]) == ["a"]
    assert both["tokens"] == alone["tokens"] and both["cost"]["amount"] == alone["cost"]["amount"] > 0
    assert [row["home"] for row in both["cost"]["homes"] if row["amount"]] == ["laptop"]
    assert len(api.get("/files", path=str(project))["sessions"]) == 1

    entry = api.post("/sessions/delete", sessionId="a", confirm="DELETE SESSION a") and api.get("/trash")["entries"][0]
    assert listed(api) == [("mei", "a")] and found_in(api, "kiwi") == ["a"]
    purge = api.post("/trash/permanently-delete", id=entry["id"], dryRun=True)
    assert "A copy in another home" in json.dumps(purge)
    api.post("/trash/restore", id=entry["id"], confirm=f"RESTORE {entry['id']}")
    assert listed(api) == [("laptop", "a")]


def test_removing_a_home_leaves_the_other_copy_listed(home, add_home, run, api, project):
    first, second = add_home("one"), add_home("two")
    for each in (first, second):
        Log("a", project).prompt("kiwi").save(each)
    sync()
    run("homes", "remove", "one")
    assert listed(api) == [("two", "a")] and Session.objects.get().url_key == "a"


def test_a_redaction_names_the_other_copy_and_search_does_not_fall_back_on_it(home, theirs, api, project):
    for each in (home, theirs):
        path = Log("a", project).prompt("kiwi wombat-wombat-77").reply("Done").save(each)
    sync()
    done = api.post("/sessions/redact", sessionIds=["a"], text="wombat-wombat-77", confirm="REDACT 1 SESSIONS")
    assert json.dumps(str(path))[1:-1] in json.dumps(done)
    assert not found_in(api, "wombat") and found_in(api, "kiwi") == ["a"]


def test_a_copy_that_is_ahead_is_searched_and_offers_the_update(home, theirs, api, pages, project):
    log = Log("a", project).prompt("kiwi").reply("Done")
    log.save(home)
    log.prompt("quokka").reply("Done too").save(theirs)
    sync()
    assert found_in(api, "kiwi") == ["a"]
    [hit] = api.post("/search", query="quokka")["hits"]
    assert "quokka" in api.post("/excerpt", selections=[{"sessionId": "a", "hitIds": [hit["id"]]}])["text"]
    assert "is ahead. Messages only there: 2." in notice(pages, "a") and "Update this one…" in notice(pages, "a")
    assert [row["fate"] for row in bring(api, "a")["sessions"]] == ["update"]
    assert "same conversation" in notice(pages, "a") and "Update" not in notice(pages, "a")
    assert [hit["home"] for hit in api.post("/search", query="quokka")["hits"]] == ["main"]


def test_a_diverged_copy_says_so_and_both_can_be_kept(home, theirs, api, pages, project):
    for each, word in ((home, "heron"), (theirs, "egret")):
        Log("a", project).prompt("kiwi").reply("Done").prompt(word).reply("Done too").save(each)
    sync()
    assert [found_in(api, word) for word in ("kiwi", "heron", "egret")] == [["a"]] * 3
    assert "has diverged" in notice(pages, "a") and "Keep both…" in notice(pages, "a")
    assert bring(api, "a")["count"] == 0
    [arrived] = bring(api, "a", keepBoth=True)["sessions"]
    assert sorted(listed(api)) == [("main", "a"), ("main", arrived["forkId"])]


def test_the_command_brings_a_torn_tree_from_windows_into_a_folder_here(home, theirs, run, api, project):
    log = Log("a", WINDOWS).prompt("kiwi").reply("Done")
    log.subagent("helper", "Look").prompt("papaya").save(theirs)
    path = log.prompt("more").reply("x" * 500).save(theirs)
    path.write_bytes(path.read_bytes()[:-9])
    Log("other", WINDOWS).prompt("mango").save(theirs)
    assert "Map it to a folder here" in run("bring", "a").stdout and not any(home.sessions.iterdir())
    run("bring", "a", "--map", f"{WINDOWS}={project}", "--yes")
    here = Session.objects.filter(home_key=home.key)
    assert sorted(here.values_list("session_id", "cwd")) == [("a", str(project)), ("helper", str(project))]
    assert sorted(listed(api)) == [("main", "a"), ("mei", "other")] and listed(api, workspace=WINDOWS)


def test_bringing_is_refused_with_the_cause(home, theirs, add_home, api, project):
    for each in (theirs, add_home("laptop")):
        Log("a", project).prompt("kiwi").save(each)
    sync()
    assert "mei, laptop" in api.send("POST", "/sessions/bring", sessionIds=["a"]).text
    assert api.refused("POST", "/sessions/bring", sessionIds=["a"], home="mei") == "read-only"
    assert api.refused("POST", "/sessions/bring", sessionIds=["none"]) == "not-found"
    assert bring(api, "a", fromHome="Mei")["count"] == 1
