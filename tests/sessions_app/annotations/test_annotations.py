import pytest

from dshadmin.demo.log import Log
from tests.support.mirror import sync


@pytest.fixture(autouse=True)
def sessions(home, project):
    for name in "ab":
        Log(name, project).prompt("find the needle").reply("y").save(home)
    sync()


def tagged(api, name):
    return sorted(session["sessionId"] for session in api.get("/sessions", tag=name)["sessions"])


def test_tags_are_added_and_removed_in_bulk_and_filter_the_list_and_the_search(api):
    api.post("/sessions/tag", sessionIds=["a", "b"], add=["bug", "发布"])
    reply = api.post("/sessions/tag", sessionIds=["b"], remove=["bug"])
    assert reply == {"tags": {"b": ["发布"]}}
    assert api.get("/tags")["tags"] == [{"name": "bug", "sessions": 1}, {"name": "发布", "sessions": 2}]
    assert tagged(api, "bug") == ["a"]
    hits = api.post("/search", query="needle", filters={"tags": ["bug"]})["hits"]
    assert {hit["sessionId"] for hit in hits} == {"a"}


@pytest.mark.parametrize("typed", ["Café", " CAFÉ ", "#café", "Ｃａｆé", "Cafe\u0301", "café，CAFÉ,"])
def test_another_spelling_is_the_same_tag(api, typed):
    api.post("/sessions/tag", sessionIds=["a"], add=["Café"])
    assert api.post("/sessions/tag", sessionIds=["b"], add=[typed]) == {"tags": {"b": ["Café"]}}


@pytest.mark.parametrize("add", [[], [" , "], ["x" * 51], ["a\x1b[2J"]])
def test_a_tag_must_be_short_plain_text(api, add):
    assert api.refused("POST", "/sessions/tag", sessionIds=["a"], add=add) == "bad-request"


def test_one_unknown_id_tags_nothing(api):
    assert api.refused("POST", "/sessions/tag", sessionIds=["a", "nobody"], add=["x"]) == "not-found"
    assert api.get("/tags")["tags"] == []


def test_tags_and_notes_survive_a_rebuild_the_trash_and_a_restore(api):
    api.post("/sessions/tag", sessionIds=["a"], add=["keep"])
    api.post("/sessions/note", sessionId="a", text="one\r\ntwo ")
    api.post("/sessions/delete", sessionId="a", confirm="DELETE SESSION a")
    sync(full=True)
    assert api.get("/tags")["tags"] == []
    [entry] = api.get("/trash")["entries"]
    api.post("/trash/restore", id=entry["id"], confirm=f"RESTORE {entry['id']}")
    assert tagged(api, "keep") == ["a"]
    assert api.get("/session/note", sessionId="a")["note"]["text"] == "one\ntwo"


def test_a_note_is_not_replaced_by_someone_who_edited_an_older_one(api):
    note = api.as_role("operator").post("/sessions/note", sessionId="a", text="theirs", basedOn="")["note"]
    assert note["author"] == "test-operator"
    assert api.refused("POST", "/sessions/note", sessionId="a", text="mine", basedOn="") == "bad-request"
    assert api.post("/sessions/note", sessionId="a", text="", basedOn=note["updatedAt"]) == {"note": None}


def test_a_viewer_reads_notes_masked_and_changes_nothing(api):
    api.post("/sessions/note", sessionId="a", text="key: sk-" + "a1" * 16)
    viewer = api.as_role("viewer")
    assert viewer.get("/session/note", sessionId="a")["note"]["text"] == "key: [masked api-key]"
    assert viewer.refused("POST", "/sessions/note", sessionId="a", text="x") == "forbidden"
    assert viewer.refused("POST", "/sessions/tag", sessionIds=["a"], add=["x"]) == "forbidden"
