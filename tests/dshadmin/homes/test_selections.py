"""A selection from several homes is one plan, and each home does its own part."""

import re
import shutil

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from dshadmin.demo.log import Log
from sessions_app.dsh.home.audit import read_audit
from sessions_app.lib.refusals import Refusal
from tests.support.leftovers import store_image
from tests.support.mirror import sync
from tests.support.samples import digests
from trash_app.trash import put


@pytest.fixture
def laptop(home, add_home, project):
    laptop = add_home("laptop")
    for name, place in (("a", home), ("b", laptop), ("c", laptop)):
        Log(name, project).prompt("kiwi").write(f"{name}.txt", name).reply("Done").save(place)
    sync()
    return laptop


def listed(api):
    return sorted((row["home"], row["sessionId"]) for row in api.get("/sessions")["sessions"])


def test_it_goes_to_each_homes_trash_and_comes_back_by_one_undo(home, laptop, api, project):
    before = [digests(folder) for folder in (home.sessions, laptop.sessions, project)]
    ids = ["b", "a", "nowhere", "c"]
    done = api.post("/sessions/delete-batch", sessionIds=ids, includeFiles=True, confirm="DELETE 4 SESSIONS")
    assert [(row["sessionId"], row["ok"]) for row in done["results"]] == [(name, name != "nowhere") for name in ids]
    audited = [[line.fields["sessionId"] for line in read_audit(each).lines] for each in (home, laptop)]
    assert (audited, listed(api), digests(project)) == ([["a"], ["b", "c"]], [], {})
    api.post("/trash/restore-batch", ids=done["entryIds"], confirm=f"RESTORE {len(done['entryIds'])} ITEMS")
    assert [digests(folder) for folder in (home.sessions, laptop.sessions, project)] == before


def test_a_wrong_count_or_a_plan_that_changed_in_one_home_stops_all(laptop, api, project):
    asked = {"sessionIds": ["a", "b"]}
    wrong = api.send("POST", "/sessions/delete-batch", **asked, confirm="DELETE 1 SESSIONS")
    plan = api.post("/sessions/delete-batch", **asked, dryRun=True)
    Log("b", project).prompt("kiwi").subagent("new", "Help").prompt("kiwi").reply("Done").save(laptop)
    changed = api.send("POST", "/sessions/delete-batch", **asked, confirm=plan["confirm"])
    assert [reply.json()["code"] for reply in (wrong, changed)] == ["confirm-mismatch"] * 2
    assert api.get("/trash")["total"] == 0


def test_what_one_home_did_is_reported_when_the_next_refuses(home, laptop, api, monkeypatch):
    def trash_trees(place, *rest, real=put.trash_trees):
        if place == laptop:
            raise Refusal("The disk is full.")
        return real(place, *rest)

    monkeypatch.setattr(put, "trash_trees", trash_trees)
    done = api.post("/sessions/delete-batch", sessionIds=["a", "b"], confirm="DELETE 2 SESSIONS")
    assert [row["error"] for row in done["results"]] == [None, "The disk is full."]
    assert done["entryIds"] == [entry["id"] for entry in api.get("/trash", home="main")["entries"]] != []


def test_an_id_means_the_same_copy_whatever_is_selected_with_it(home, laptop, api):
    shutil.copytree(home.sessions, laptop.sessions, dirs_exist_ok=True)
    sync()
    api.post("/sessions/delete-batch", sessionIds=["a", "b"], confirm="DELETE 2 SESSIONS")
    assert listed(api) == [("laptop", "a"), ("laptop", "c")]


def test_the_page_and_the_command_do_the_same(laptop, api, pages, run):
    form = {"session": ["a", "b", "c"]}
    preview = pages.post(reverse("trash-sessions"), form).text
    assert "In the homes main, laptop" in preview
    form |= dict(re.findall(r'name="(fingerprint|confirm)" value="(.*?)"', preview))
    pages.post(reverse("trash-sessions"), form)
    assert listed(api) == []
    pages.post(reverse("trash-restore-many"), {"matching": ""})
    assert len(listed(api)) == 3
    run("trash", "put", "a", "b", "--yes")
    assert listed(api) == [("laptop", "c")]


def test_each_home_repairs_its_own(home, laptop, api, project):
    for name, place in (("x", home), ("y", laptop)):
        torn = Log(name, project).prompt("kiwi").reply("Done")
        torn.seq -= 3
        torn.prompt("again").reply("Done").save(place)
    done = api.post("/sessions/repair", sessionIds=["y", "x"], confirm="REPAIR 2 SESSIONS")
    assert [(row["sessionId"], row["status"]) for row in done["sessions"]] == [("y", "done"), ("x", "done")]
    entries = api.get("/trash")["entries"]
    assert sorted((entry["home"], entry["sessionId"]) for entry in entries) == [("laptop", "y"), ("main", "x")]


def test_one_backup_holds_them_all_and_an_image_that_they_share_once(home, laptop, api, project, run, tmp_path):
    for name, place in (("x", home), ("y", laptop)):
        Log(name, project).prompt("kiwi", store_image(place)[1]).reply("Done").save(place)
    run("backup", "x", "y", "-o", target := str(tmp_path / "both.zip"))
    shutil.rmtree(laptop.sessions)
    laptop.sessions.mkdir()
    shutil.rmtree(laptop.attachments)
    api.post("/backup/import", path=target, home="laptop", confirm="IMPORT 2 SESSIONS")
    assert [row["sessionId"] for row in api.get("/sessions", home="laptop")["sessions"]] in (["x", "y"], ["y", "x"])
    assert digests(laptop.attachments) == digests(home.attachments)


@pytest.mark.parametrize("command", ["backup", "export"])
def test_no_command_writes_among_another_homes_logs_or_into_a_read_only_home(laptop, add_home, command):
    for folder in (laptop.sessions, add_home("mei", read_only=True).root):
        with pytest.raises((Refusal, CommandError), match=r"inside the sessions folder|read-only"):
            call_command(command, "a", "-o", str(folder / "a.zip"))
        assert not (folder / "a.zip").exists()
