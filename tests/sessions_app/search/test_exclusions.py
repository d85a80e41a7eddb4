"""What an excluded session said reaches neither search nor the agent, through any fork, whatever becomes of it."""

import json

import pytest
from django.conf import settings
from django.db import connection

from dshadmin.demo.log import Log
from dshadmin.stores.prepare import prepare
from sessions_app.models import Session
from sessions_app.search import mcp_server
from tests.support.mirror import found_in, sync
from tests.support.stores import files_holding

SECRET = "zebrawood"


@pytest.fixture
def family(home, project):
    """`hr` is to be excluded. Its forks have since moved to another workspace."""
    source = Log("hr", "/secret").prompt(f"Write to {SECRET}").title(f"About {SECRET}")
    source.shell(f"cat {SECRET}.txt").reply(f"Dear {SECRET}")
    helper = source.subagent("helper", "Help").prompt(f"Look up {SECRET}")
    source.cwd = str(project)
    fork = source.fork("fork").prompt("kiwi one").write("a.txt", "1").reply("mango")
    grandchild = fork.fork("grandchild").prompt("kiwi two").write("a.txt", "2").reply("Done.")
    renamed = source.fork("renamed").title("Kiwi plans").prompt("three")
    numbered = source.fork("numbered").title(f"About {SECRET} (1)").prompt("kiwi four")
    source.cwd = "/secret"
    for log in (source, helper, fork, grandchild, renamed, numbered):
        log.save(home)
    sync()


def everything_shown(api, pages, project):
    """All that the API, the search page and the agent's tools will say of the sessions that are left."""
    found = api.post("/search", query="kiwi")
    hit_ids = [hit["id"] for hit in found["hits"]]
    shown = [found, api.post("/search", query=SECRET), mcp_server.search("kiwi"), mcp_server.excerpt(hit_ids, 5)]
    shown += [mcp_server.file_history(str(project)), pages.get("/admin/search/", {"q": "kiwi"}).text]
    for session in Session.objects.all():
        shown.append(api.post("/search", query=SECRET, filters={"sessions": [session.session_id]}))
        shown.append(api.send("POST", "/timeline", sessionId=session.session_id).json())
        for position in range(session.message_count + 1):
            selection = {"sessionId": session.session_id, "hitIds": [str(position)]}
            shown.append(api.send("POST", "/excerpt", selections=[selection], contextRadius=10).json())
    return json.dumps(shown)


def trash(api, session_id):
    api.post("/sessions/delete", sessionId=session_id, confirm=f"DELETE SESSION {session_id}")


def purge_all(api):
    for entry in api.get("/trash")["entries"]:
        api.post("/trash/permanently-delete", id=entry["id"], confirm=f"PURGE {entry['id']}")


def rebuild_mirror():
    connection.close()
    for file in settings.DATA_DIR.glob("mirror.sqlite3*"):
        file.unlink()
    prepare()
    sync()


@pytest.mark.parametrize("target", [{"sessionId": "hr"}, {"workspace": "secret"}])
def test_excluded_text_stays_hidden_until_it_is_included_again(family, api, pages, project, target):
    assert SECRET in everything_shown(api, pages, project)
    api.post("/exclude", **target)
    for step in (
        sync,
        lambda: trash(api, "hr"),
        rebuild_mirror,
        lambda: trash(api, "fork"),
        lambda: purge_all(api),
        rebuild_mirror,
        lambda: api.post("/reindex"),
    ):
        step()
        shown = everything_shown(api, pages, project)
        assert SECRET not in shown and "kiwi two" in shown and "Kiwi plans" in shown
        # What the fork in between said itself was never excluded.
        assert len(found_in(api, "mango")) == 1
    api.post("/exclude", **target, excluded=False)
    assert found_in(api, SECRET)


def test_a_fork_is_recognised_although_the_one_between_was_purged_first(family, api, pages, project):
    trash(api, "fork")
    purge_all(api)
    api.post("/exclude", sessionId="hr")
    trash(api, "hr")
    assert SECRET not in everything_shown(api, pages, project)
    assert found_in(api, "mango") == ["grandchild"]


def test_excluding_a_fork_leaves_its_source_searchable(family, api):
    api.post("/exclude", sessionId="fork")
    assert "hr" in found_in(api, SECRET) and found_in(api, "mango") == []
    assert "mango" not in mcp_server.excerpt([hit["id"] for hit in mcp_server.search("kiwi two")["hits"]], 5)


@pytest.mark.parametrize(
    ("excluded", "included"),
    [
        ({"workspace": "/secret"}, {"sessionId": "hr"}),
        ({"sessionId": "hr"}, {"sessionId": "helper"}),
        ({"workspace": "/"}, {"workspace": "/secret"}),
    ],
)
def test_including_what_a_wider_exclusion_covers_is_refused_by_name(family, api, excluded, included):
    api.post("/exclude", **excluded)
    refusal = api.send("POST", "/exclude", **included, excluded=False)
    assert refusal.status_code == 400 and f" {next(iter(excluded.values()))} " in refusal.json()["error"]


@pytest.mark.usefixtures("no_keep")
def test_the_old_words_of_a_log_that_is_read_again_leave_the_database_files(home):
    Log("other", "/w").prompt("kiwi").save(home)
    Log("s", "/w").prompt(f"{SECRET} " * 5).title(SECRET).reply("Done.").save(home)
    sync()
    assert files_holding(SECRET[1:])
    Log("s", "/w").prompt("redacted").reply("Done.").save(home)
    sync()
    assert not files_holding(SECRET[1:])


@pytest.mark.parametrize("folder", ["", "deeper"])
def test_a_log_without_a_header_is_excluded_by_the_folder_that_it_lies_in(home, project, tmp_path, api, folder):
    Log("sound", project).prompt("hello").reply("hi").save(home)
    for name, cwd in {"inside": project / folder, "outside": tmp_path / "other"}.items():
        log = Log(name, cwd).prompt("heron").reply("noted")
        del log.frames[0]
        log.save(home)
    sync()

    api.post("/exclude", workspace=str(project))

    assert found_in(api, "heron") == ["outside"]
