import json

import pytest

from dshadmin.demo.log import Log
from tests.support.mirror import found_in, snapshot, sync


@pytest.fixture(autouse=True)
def sessions(home):
    root = Log("root", "/a/b").prompt("kiwi lychee").title("lychee")
    for log in (root.subagent("child", "Help").prompt("kiwi"), root, Log("other", "/a/bc").prompt("kiwi")):
        log.save(home)
    sync()


def indexed_words():
    return {word for word, *_ in snapshot()[1]}


@pytest.mark.parametrize("target", [{"sessionId": "root"}, {"workspace": "/a/b/"}])
def test_an_exclusion_removes_the_text_and_survives_a_rebuild(api, target):
    before = snapshot()
    assert api.post("/exclude", **target)["indexedSessions"] == 1
    for step in (lambda: None, lambda: api.post("/reindex"), lambda: sync(full=True)):
        step()
        assert found_in(api, "kiwi") == ["other"] and "lychee" not in indexed_words()
    api.post("/exclude", **target, excluded=False)
    assert snapshot() == before


def test_a_deleted_index_stays_off_until_it_is_rebuilt(api, home, run):
    assert api.post("/delete-index")["enabled"] is False
    Log("later", "/w").prompt("kiwi").save(home)
    api.post("/index")
    assert (api.post("/search", query="kiwi")["indexEnabled"], indexed_words()) == (False, set())
    assert json.loads(run("index", "rebuild").stdout)["indexedSessions"] == 4
    assert len(found_in(api, "kiwi")) == 4


@pytest.mark.parametrize(
    "target", [{}, {"sessionId": "nobody"}, {"workspace": "z"}, {"sessionId": "root", "workspace": "/a"}]
)
def test_an_unclear_exclusion_is_refused(api, target):
    assert api.refused("POST", "/exclude", **target) in ("bad-request", "not-found")


def test_a_trashed_session_leaves_the_results_and_returns_on_restore(api):
    api.post("/sessions/delete", sessionId="root", confirm="DELETE SESSION root")
    assert [found_in(api, "kiwi"), found_in(api, "kiwi", projectPath="/a"), found_in(api, "lychee")] == [
        ["other"]
    ] * 2 + [[]]
    sync(full=True)
    (entry,) = (entry["id"] for entry in api.get("/trash")["entries"])
    api.post("/trash/restore", id=entry, confirm=f"RESTORE {entry}")
    assert sorted(found_in(api, "kiwi")) == ["child", "other", "root"]
