"""Purging and restoring a session of which the trash holds more than one entry."""

import json

import pytest
from django.urls import reverse

from dshadmin.demo.log import Log
from sessions_app.models import Session
from tests.support.leftovers import put_older
from tests.support.mirror import sync
from trash_app.models import TrashEntry


def trash(api, session_id, **options):
    return api.post("/sessions/delete", sessionId=session_id, confirm=f"DELETE SESSION {session_id}", **options)[
        "entryIds"
    ]


def restore(api, entry, **options):
    return api.post("/trash/restore", id=entry, confirm=f"RESTORE {entry}", **options)


def purge(api, entry, **options):
    return api.post("/trash/permanently-delete", id=entry, confirm=f"PURGE {entry}", **options)


def in_trash():
    return set(TrashEntry.objects.values_list("pk", flat=True))


def in_home():
    return set(Session.objects.values_list("session_id", flat=True))


@pytest.fixture
def versions(family, home, api, tmp_path):
    """The entries of the tree as it was before a move, and of an older log that was swept."""
    moved = api.post("/sessions/move", sessionIds=["root"], to=str(tmp_path), confirm="MOVE 1 SESSIONS")
    put_older(next(home.sessions.glob("*/root/*.zstd")))
    return moved["entryIds"] + api.post("/cleanup/leftovers", confirm="DELETE 1 LEFTOVERS")["entryIds"]


@pytest.mark.parametrize("asked", [False, True])
def test_a_purge_names_the_other_copies_and_takes_them_if_asked(api, versions, asked):
    reply = purge(api, *trash(api, "root"), includeCopies=asked)
    copies = {(copy["entryId"], copy["place"], copy["erased"]) for copy in reply["copies"]}
    assert copies == {(versions[0], "earlier-version", asked), (versions[1], "swept-log", asked)}
    assert in_trash() == (set() if asked else set(versions))
    assert {line["id"] for line in reply["stays"]} == {"fork", None, *in_trash()}


def test_the_page_takes_them_unless_the_box_is_unticked(api, pages, versions):
    [entry] = trash(api, "root")
    page = pages.post(reverse("trash-purge"), {"entry": entry})
    [offer] = page.context["plan"].taken
    assert {line.key for line in offer.lines} == set(versions)
    again = pages.post(reverse("trash-purge"), {"entry": entry, "fingerprint": page.context["plan"].fingerprint})
    assert again.context["plan"].taken == []


def test_the_command_names_them_and_takes_them_if_asked(api, run, versions):
    [entry] = trash(api, "root")
    assert run("trash", "purge", entry).stdout.count("--include-copies takes it") == 2
    assert len(json.loads(run("trash", "purge", entry, "--include-copies", "--yes").stdout)["purged"]) == 3


def test_versions_that_a_living_session_may_need_are_named_but_never_taken(api, versions):
    reply = purge(api, *trash(api, "child"), includeCopies=True)
    assert (in_trash(), [line["id"] for line in reply["stays"]]) == (set(versions), [versions[0], None])
    reply = purge(api, versions[0], includeCopies=True)
    assert (in_trash(), {copy["place"] for copy in reply["copies"]}) == ({versions[1]}, {"folder", "swept-log"})


def test_subagents_come_back_with_whichever_version_of_their_parent_is_restored(family, home, api):
    everyone, [log] = in_home(), home.sessions.glob("*/root/*.zstd")
    log.write_bytes(damaged := log.read_bytes() + bytes(64))
    [earlier] = api.post("/sessions/repair", sessionIds=["root"], confirm="REPAIR 1 SESSIONS")["entryIds"]
    api.post("/sessions/rename", sessionId="root", title="Used since")
    assert api.refused("POST", "/trash/restore", id=earlier, confirm=f"RESTORE {earlier}") == "path-occupied"
    [later] = trash(api, "root")
    restore(api, earlier)
    assert (in_home(), log.read_bytes(), TrashEntry.objects.get().members) == (everyone, damaged, ["root"])
    trash(api, "root")
    restore(api, later)
    sync(full=True)
    assert (in_home(), str(Session.objects.get(session_id="root"))) == (everyone, "Used since")


def test_a_subagent_that_was_trashed_by_itself_stays_there(family, api):
    trash(api, "child")
    restore(api, *trash(api, "root"))
    assert in_home() == {"root", "fork"}


@pytest.mark.parametrize("asked", [False, True])
def test_a_restore_names_the_sessions_files_and_takes_them_if_asked(family, api, project, asked):
    entry, *files = trash(api, "root", includeFiles=True)
    (project / "out" / "by-child.txt").write_text("written since")
    reply = restore(api, entry, includeFiles=asked)
    assert ((project / "out" / "made.txt").exists(), len(reply["trashedFiles"])) == (asked, 0 if asked else 1)
    assert {line["id"] for line in reply["stays"]} == in_trash() <= set(files)
    assert (project / "out" / "by-child.txt").read_text() == "written since"


def test_the_trash_is_grouped_by_the_action_that_filled_it(family, api, pages):
    for _ in range(3):
        rolled = api.post(
            "/files/rollback", sessionId="root", confirm=api.post("/files/rollback", sessionId="root")["confirm"]
        )
        ids = rolled["entryIds"]
        api.post("/trash/restore-batch", ids=ids, confirm=f"RESTORE {len(ids)} ITEMS")
    trashed = trash(api, "root", includeFiles=True)
    groups = pages.get(reverse("admin:trash_app_trashentry_changelist")).context["groups"]
    assert [group["first"].action for group in groups] == ["session-tree-trash", *["trash-restore"] * 3]
    assert {entry.pk for entry, _ in groups[0]["rows"]} == set(trashed)


def test_a_preview_says_that_the_replacement_goes_only_while_that_is_there(home, project, api, run, tmp_path):
    Log("moved", project).prompt("x").reply("y").save(home)
    [entry] = api.post("/sessions/move", sessionIds=["moved"], to=str(tmp_path), confirm="MOVE 1 SESSIONS")["entryIds"]
    assert "moves what replaced it" in run("trash", "restore", entry).stdout
    run("trash", "put", "moved", "--yes")
    assert "moves what replaced it" not in run("trash", "restore", entry).stdout


def test_a_scripts_preview_says_that_a_subagents_version_brings_back_its_parent(home, project, api):
    parent = Log("parent", project).prompt("go")
    parent.subagent("helper", "Help").prompt("use zq81vexkolbruntafw77").reply("done").save(home)
    parent.reply("done").save(home)
    versions = api.post("/sessions/redact", text="zq81vexkolbruntafw77", confirm="REDACT 1 SESSIONS")["entryIds"]
    api.post("/sessions/delete", sessionId="parent", confirm="DELETE SESSION parent")
    [result] = api.post("/trash/restore-batch", ids=versions, dryRun=True)["results"]
    assert "1 more session of its tree comes back with it, from another entry." in result["changes"]
