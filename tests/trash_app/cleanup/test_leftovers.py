"""What counts as a leftover, what doubt protects, and what a purge does about attachments."""

import os
import shutil
import time
from dataclasses import replace

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.bridge.state import DshState
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.home.lock import LOCK_NAME, hold_writer_locks
from sessions_app.dsh.log.writer import append_line, encode
from sessions_app.lib.refusals import NotDeletable
from sessions_app.models import Exclusion, MirroredHome, MirrorState, Session
from sessions_app.sight import Sight, seeing
from tests.support.faults import FAIL, KILL, every_step
from tests.support.leftovers import put, put_older, put_record, store_image, store_upload
from tests.support.mirror import sync
from tests.support.needs import need_links
from tests.support.registry import save_registry
from tests.support.samples import digests
from trash_app.cleanup import leftovers
from trash_app.models import TrashEntry
from trash_app.trash.attachments import Naming
from trash_app.trash.change import Change
from trash_app.trash.known import known_ids
from trash_app.trash.plans.plan import YES
from trash_app.trash.purges import purge_entries
from trash_app.trash.put import trash_sessions
from trash_app.trash.restores import restore_entries

pytestmark = pytest.mark.usefixtures("stopped_dsh")


@pytest.fixture(autouse=True)
def no_dsh(monkeypatch):
    monkeypatch.setattr(leftovers, "dsh_state", lambda home, fresh: DshState())
    monkeypatch.setattr("trash_app.trash.known.dsh_state", lambda home, fresh: DshState())
    monkeypatch.setattr("trash_app.trash.trees.dsh_state", lambda home: DshState())


@pytest.fixture
def current(home, project):
    return Log("s", project).prompt("heron").reply("noted").save(home)


def statuses(api):
    return {row["paths"][0]: row["reason"] or "planned" for row in api.post("/cleanup/leftovers")["leftovers"]}


def sweep(api):
    return api.post("/cleanup/leftovers", confirm=api.post("/cleanup/leftovers")["confirm"])


def trash(api, session_id):
    api.post("/sessions/delete", sessionId=session_id, confirm=f"DELETE SESSION {session_id}")
    return TrashEntry.objects.get(session_id=session_id, kind="session").pk


def files_of_dsh(home):
    found = digests(home.root)
    return {name: digest for name, digest in found.items() if "trash" not in str(name) and LOCK_NAME not in str(name)}


def put_emptied(folder, name=LOCK_NAME, days_old=3):
    file = put(folder / name, b"", days_old)
    os.utime(folder, (file.stat().st_mtime,) * 2)
    return file


def plant(home, current):
    return [
        put_older(current),
        put_older(current, "session.jsonl.zstd"),
        store_image(home)[0],
        *store_upload(home, b"a,b", "预算.csv"),
        put_record(home, "gone"),
        put(home.root / "cache/attachments/request-images/ab/abc"),
        put(home.attachments / "tmp/unfinished"),
        put(current.with_name("session.migration.1f.jsonl.zstd.tmp"), current.read_bytes()),
        put(home.root / "storages/.1f.tmp"),
        put_emptied(current.parent.with_name("emptied")),
    ]


def test_every_kind_is_previewed_moved_and_restored(home, api, current):
    planted = plant(home, current)
    before = files_of_dsh(home)
    plan = api.post("/cleanup/leftovers")
    assert (plan["confirm"], plan["bytes"]) == ("DELETE 10 LEFTOVERS", sum(p.stat().st_size for p in planted) - 3)
    assert api.refused("POST", "/cleanup/leftovers", confirm="DELETE 6 LEFTOVERS") == "confirm-mismatch"
    assert files_of_dsh(home) == before and not home.trash.exists()

    done = sweep(api)
    assert [path for path in planted if path.exists()] == [] and current.exists()
    assert (Session.objects.get().superseded_size, statuses(api)) == (0, {})
    assert sum(entry["size"] for entry in api.get("/trash")["entries"]) == plan["bytes"]

    api.post("/trash/restore-batch", ids=done["entryIds"], confirm="RESTORE 10 ITEMS")
    assert files_of_dsh(home) == before and all(path.exists() for path in planted)


def test_the_logs_that_the_real_dsh_converted_are_contained(stage, api):
    stage("upgraded")
    rows = api.post("/cleanup/leftovers")["leftovers"]
    assert [(row["kind"], row["reason"]) for row in rows] == [("older-log", None)] * 4


@pytest.mark.parametrize("doubt", ["appended", "other text", "other session", "torn", "later", "unsound", "locked"])
def test_doubt_keeps_an_older_log(home, api, current, doubt):
    changes = {"other text": (b"heron", b"egret"), "other session": (b'"id":"s"', b'"id":"t"')}
    older = put_older(current, change=lambda line: line.replace(*changes.get(doubt, (b"", b""))))
    written = older.stat().st_mtime
    if doubt == "appended":
        append_line(older, encode({"type": "turn/start", "seq": 99, "time": 5, "data": {"turn": 2}}))
    elif doubt == "torn":
        older.write_bytes(older.read_bytes()[:-9])
    elif doubt == "unsound":
        append_line(current, b"not json")
    os.utime(older, (time.time() + 60 if doubt == "later" else written,) * 2)
    with hold_writer_locks([current.parent] if doubt == "locked" else []):
        assert statuses(api)[str(older)] != "planned"
        sweep(api)
    assert older.exists()


def test_an_older_log_that_is_written_after_the_plan_stays(home, api, current, monkeypatch):
    older, find = put_older(current), leftovers._older_logs

    def find_then_write(change, dsh):
        yield from find(change, dsh)
        append_line(older, encode({"type": "turn/start", "seq": 99, "time": 5, "data": {"turn": 2}}))

    monkeypatch.setattr(leftovers, "_older_logs", find_then_write)
    assert api.post("/cleanup/leftovers", confirm="DELETE 1 LEFTOVERS")["count"] == 0
    assert older.exists()


def test_an_attachment_stays_if_anything_names_it_or_it_is_new(home, project, api, current):
    blocks = {where: store_image(home, where.encode()) for where in ("log", "older", "trash", "trashed older", "path")}
    Log("a", project).prompt("see", blocks["log"][1]).prompt(f"open {blocks['path'][0]}").save(home)
    Log("s", project).prompt("see", blocks["older"][1]).save(home, "session.v3.jsonl.zstd")
    Log("b", project).prompt("see", blocks["trash"][1]).save(home)
    trash(api, "b")
    stray = Log("c", project).prompt("see", blocks["trashed older"][1]).save(home)
    put(home.trash / "then/files-c/session.v3.jsonl.zstd-0123456789ab", stray.read_bytes())
    stray.unlink()
    new, spare = store_image(home, b"new", days_old=0)[0], store_image(home, b"spare")[0]
    found = {path: reason for path, reason in statuses(api).items() if "attachments" in path}
    assert found == {str(new): "It is less than a day old, and DSH may be about to use it.", str(spare): "planned"}


def test_no_attachment_goes_while_a_log_is_unreadable(home, api, current):
    image, _ = store_image(home)
    current.write_bytes(current.read_bytes()[:-9])
    assert "“heron” (s) cannot be read in full" in statuses(api)[str(image)]
    sweep(api)
    assert image.exists()


def test_a_record_stays_if_it_is_a_subagents_only_trace_or_its_session_is_in_the_trash(home, project, api):
    parent = Log("parent", project).prompt("go")
    parent.subagent("named-by-log", "help")
    parent.reply("done").save(home)
    Log("trashed", project).prompt("go").save(home)
    trash(api, "trashed")
    for session_id, children in {"logless": ["child"], "child": [], "named-by-log": [], "trashed": []}.items():
        put_record(home, session_id, children)
    orphan = put_record(home, "orphan")
    assert [path for path, reason in statuses(api).items() if reason == "planned"] == [str(orphan)]
    finding = next(finding for finding in api.get("/doctor")["findings"] if finding["sessionId"] == "orphan")
    assert finding["actions"][0]["url"] == "/admin/cleanup/leftovers/"


@pytest.mark.parametrize("change", ["named", "unreadable"])
def test_an_attachment_in_the_trash_is_checked_again_before_a_purge(home, project, api, pages, current, change):
    image, block = store_image(home)
    put_record(home, "gone")
    sweep(api)
    entry = TrashEntry.objects.get(source=str(image)).pk
    if change == "named":
        Log("later", project).prompt("see", block).save(home)
    else:
        current.write_bytes(current.read_bytes()[:-9])
    assert list(api.post("/trash/preview-purge", ids=[entry])["refused"]) == [entry]
    assert 'name="confirm"' not in pages.post(f"/admin/trash/purge/?entry={entry}").text
    assert api.refused("POST", "/trash/permanently-delete", id=entry, confirm=f"PURGE {entry}")
    assert api.post("/trash/empty", confirm="PURGE 1 ITEMS")["count"] == 1
    api.post("/trash/restore", id=entry, confirm=f"RESTORE {entry}")
    assert image.exists() and not TrashEntry.objects.exists()


def test_an_attachment_that_dsh_has_stored_again_can_be_purged(home, project, api, current):
    store_image(home)
    (entry,) = sweep(api)["entryIds"]
    image, block = store_image(home)
    Log("later", project).prompt("see", block).save(home)
    assert api.post("/trash/permanently-delete", id=entry, confirm=f"PURGE {entry}")["purged"] == [entry]
    assert image.exists()


@pytest.mark.parametrize("route", ["/trash/permanently-delete-batch", "/trash/empty"])
@pytest.mark.parametrize("is_asked", [False, True])
def test_a_purge_names_the_attachments_it_leaves_and_takes_them_if_asked(home, project, api, route, is_asked):
    (own, own_block), (shared, shared_block) = store_image(home, b"own"), store_image(home, b"shared")
    Log("a", project).prompt("see", own_block, shared_block).save(home)
    Log("b", project).prompt("see", shared_block).save(home)
    entry = trash(api, "a")
    for preview in (api.post("/trash/preview-purge", ids=[entry]), api.post("/trash/empty")):
        assert [attachment["paths"] for attachment in preview["attachments"]] == [[str(own)]]
    ids = {"ids": [entry]} if "batch" in route else {}
    reply = api.post(route, **ids, confirm="PURGE 1 ITEMS", includeAttachments=is_asked)
    assert reply["purgedAttachments"] == [str(own)] * is_asked
    assert (own.exists(), shared.exists(), TrashEntry.objects.count()) == (not is_asked, True, 0)


def test_the_purge_command_offers_attachments(home, project, api, run):
    image, block = store_image(home)
    Log("a", project).prompt("see", block).save(home)
    entry = trash(api, "a")
    assert f"Stays\t{image}" in run("trash", "purge", entry).stdout
    run("trash", "purge", entry, "--include-attachments", "--confirm", f"PURGE {entry}")
    assert not image.exists()


def test_the_page_and_the_command_do_the_same(home, pages, run, current):
    older = put_older(current)
    page = pages.get("/admin/cleanup/leftovers/")
    record, step = put_record(home, "gone"), page.context["plan"]
    pages.post("/admin/cleanup/leftovers/", {"confirm": "DELETE 2 LEFTOVERS", "fingerprint": step.fingerprint})
    assert older.exists() and "DELETE 1 LEFTOVERS" in page.text
    assert '--confirm "DELETE 2 LEFTOVERS"' in run("cleanup", "--leftovers").stdout
    run("cleanup", "--leftovers", "--confirm", "DELETE 2 LEFTOVERS")
    assert not older.exists() and not record.exists()


@pytest.mark.parametrize("fault", [KILL, FAIL])
def test_a_fault_at_any_step_of_a_sweep_loses_nothing(home, admin, current, fault):
    put_older(current)
    store_upload(home, b"a,b", "a.csv")
    before = files_of_dsh(home)
    sync()
    for trial in every_step(fault):
        trial.run(lambda: leftovers.sweep_leftovers(admin, home, YES).result)
        sync()
        if ids := list(TrashEntry.objects.values_list("pk", flat=True)):
            restore_entries(admin, home, ids, YES).result.or_raise()
        assert files_of_dsh(home) == before, trial.steps


@pytest.mark.slow
def test_a_kill_at_any_step_of_a_purge_leaves_no_log_without_its_image(home, project, admin, stopped_dsh):
    for trial in every_step(KILL):
        image, block = store_image(home)
        Log("a", project).prompt("see", block).save(home)
        trash_sessions(admin, home, ["a"], YES)
        entry = TrashEntry.objects.get().pk
        trial.run(lambda: purge_entries(admin, home, [entry], YES, include_attachments=True))  # noqa: B023
        sync()
        assert image.exists() or not TrashEntry.objects.filter(kind="session").exists(), trial.steps
        if ids := list(TrashEntry.objects.values_list("pk", flat=True)):
            purge_entries(admin, home, ids, YES)
    assert not image.exists()


def test_an_upload_is_one_entry_under_its_own_name_and_size(home, api, current):
    store_upload(home, b"a,b", "预算.csv")
    done = sweep(api)
    rows = [(entry["id"], entry["name"], entry["kind"], entry["size"]) for entry in api.get("/trash")["entries"]]
    assert rows == [(*done["entryIds"], "预算.csv", "file", 3)]


def test_a_folder_without_a_log_or_an_unfinished_write_stays_in_doubt(home, project, api, current):
    spoilt = Log("spoilt", project).prompt("go").save(home)
    append_line(spoilt, b"not json")
    folders = [
        put_emptied(current.parent.with_name("new"), days_old=0).parent,
        put_emptied(current.parent.with_name("renamed"), "session.v4.jsonl.zstd.bak").parent,
        put_emptied(current.parent.with_name("open")).parent,
    ]
    drafts = [put(current.with_name("a.tmp"), days_old=0), put(spoilt.with_name("b.tmp"))]
    with hold_writer_locks(folders[-1:]):
        found = statuses(api)
    assert found.keys() == set(map(str, folders + drafts)) and "planned" not in found.values()


def test_a_torn_unfinished_write_holds_no_attachment_back(home, api, current):
    torn = put(current.with_name(f"{current.name}.1f.tmp"), current.read_bytes()[:-20])
    image, _ = store_image(home, b"nobody names this")
    entry_ids = sweep(api)["entryIds"]
    assert not torn.exists() and not image.exists()
    for entry in sorted(api.get("/trash")["entries"], key=lambda entry: entry["source"] != str(image)):
        api.post("/trash/permanently-delete", id=entry["id"], confirm=f"PURGE {entry['id']}")
    assert len(entry_ids) == 2 and not api.get("/trash")["entries"]


def test_another_plugins_data_for_a_gone_session_is_named_and_left(home, project, api):
    alive, gone, subagent = (
        f"{prefix}4be1a7c0-1111-4222-8333-00000000000{n}" for n, prefix in enumerate(["session-"] * 2 + [""])
    )
    Log(alive, project).prompt("go").save(home)
    named = [put(home.root / "rewind" / name / "before.json").parent for name in (gone, subagent)]
    named.append(put(home.root / "storages" / "notes" / f"{gone}.json"))
    put(home.root / "rewind" / alive / "before.json")
    put(home.root / "downloads" / subagent / "part")
    assert statuses(api).keys() == set(map(str, named))
    assert {finding["path"] for finding in api.get("/doctor")["findings"]} == set(map(str, named))
    assert sweep(api)["count"] == 0 and all(path.exists() for path in named)


def give_profile(home, root):
    put(
        home.root / "profiles/office/cordis.patch.yml",
        f"\ufeff- id: session-persistence-jsonl\r\n  config:\r\n    root: {root}\r\n".encode(),
    )


@pytest.mark.parametrize("place", ["in the home", "outside", "named by no profile"])
def test_what_another_profiles_sessions_need_is_no_leftover(home, project, api, current, tmp_path, place):
    root = {"in the home": home.root / "a/b/c", "outside": tmp_path / "办公"}.get(place, home.root / "sessions-office")
    if place != "named by no profile":
        give_profile(home, f"'{root}'" if place == "outside" else """!!js dshHomePath('a', "b/c")""")
    Log("office", project).prompt("see", store_image(home)[1]).save(replace(home, sessions=root))
    put_record(home, "office")
    save_registry(home, {project: ["office"]})
    spare, _ = store_image(home, b"spare")
    assert statuses(api) == {str(spare): "planned"}
    assert api.post("/doctor/remove-ghosts")["removed"] == []


@pytest.mark.parametrize("root", ["!!js process.env.LOGS", "relative/logs", "~/an unplugged disk/logs", "[unclosed"])
def test_nothing_shared_goes_while_another_profiles_sessions_cannot_be_found(home, api, current, root):
    give_profile(home, root)
    image, _ = store_image(home)
    put_record(home, "perhaps-theirs")
    [(path, reason)] = statuses(api).items()
    assert path == str(image) and "office" in reason


@pytest.mark.parametrize("is_replaced", [False, True])
def test_leftovers_follow_a_home_that_moves_without_its_trash(
    home, project, api, current, settings, tmp_path, is_replaced
):
    outside = {"DSHADMIN_TRASH_DIR": str(tmp_path / "bin")}
    settings.DSH_HOME = Home.from_environment({"DSH_HOME": str(home.root), **outside})
    planted = [path.relative_to(home.root) for path in plant(home, current)]
    _, block = store_image(home)
    ids = sweep(api)["entryIds"]
    moved = settings.DSH_HOME = Home.from_environment(
        {"DSH_HOME": str(home.root.rename(tmp_path / "moved")), **outside}
    )
    if is_replaced:
        # As DSH does when it is started without DSH_HOME.
        home.sessions.mkdir(parents=True)
    Log("later", project).prompt("see", block).save(moved)
    sync()
    image = TrashEntry.objects.get(source__contains=f"{os.sep}objects").pk
    assert api.refused("POST", "/trash/permanently-delete", id=image, confirm=f"PURGE {image}") == "not-deletable"
    api.post("/trash/restore-batch", ids=ids, confirm=f"RESTORE {len(ids)} ITEMS")
    assert [path for path in planted if not (moved.root / path).exists()] == []


def test_an_attachment_is_not_purged_from_another_home_that_shares_the_trash(home, api, current, settings, tmp_path):
    store_image(home)
    other = Home.at(shutil.copytree(home.root, tmp_path / "other"))
    (entry,) = sweep(api)["entryIds"]
    settings.DSH_HOME = replace(other, trash=home.trash)
    assert api.refused("POST", "/trash/permanently-delete", id=entry, confirm=f"PURGE {entry}") == "not-deletable"


def test_an_attachment_is_not_purged_from_the_empty_home_in_a_moved_ones_place(home, api, current, settings, tmp_path):
    settings.DSH_HOME = replace(home, trash=tmp_path / "bin")
    store_image(home)
    (entry,) = sweep(api)["entryIds"]
    home.root.rename(tmp_path / "moved")
    home.sessions.mkdir(parents=True)
    assert api.refused("POST", "/trash/permanently-delete", id=entry, confirm=f"PURGE {entry}") == "not-deletable"


def test_what_a_running_dsh_may_be_writing_stays(home, project, api, current, monkeypatch):
    unlocked = put_older(Log("t", project).prompt("egret").save(home), "session.jsonl.zstd")
    paths = [put_older(current), unlocked, put_record(home, "gone")]
    os.utime(paths[2])
    assert [statuses(api)[str(path)] for path in paths] == ["planned"] * 3
    running = DshState(unbridged_pids=frozenset({1}), unbridged_open_ids=frozenset({"s"}))
    monkeypatch.setattr(leftovers, "dsh_state", lambda home, fresh: running)
    sweep(api)
    assert [path.exists() for path in paths] == [True] * 3


@pytest.mark.parametrize("lost", [True, False])
def test_an_older_log_that_becomes_the_only_one_after_the_plan_stays(home, api, current, monkeypatch, lost):
    older, find = put_older(current), leftovers._older_logs

    def find_then_lose(change, dsh):
        yield from find(change, dsh)
        current.unlink() if lost else current.write_bytes(b"")

    monkeypatch.setattr(leftovers, "_older_logs", find_then_lose)
    monkeypatch.setattr(leftovers, "_is_sound", lambda session_id, log: True)
    assert api.post("/cleanup/leftovers", confirm="DELETE 1 LEFTOVERS")["count"] == 0
    assert older.exists()


@pytest.mark.parametrize("is_first_sync", [False, True])
def test_no_id_counts_as_unknown_while_logs_are_unread(home, current, is_first_sync):
    sync()
    assert known_ids(home) == {"s"}
    MirroredHome.record(home, synced_at=None) if is_first_sync else MirrorState.record(logs_due=1)
    assert known_ids(home) is None


def test_no_record_is_swept_while_a_folder_of_sessions_cannot_be_listed(home, api, current, bound_by_modes):
    record = put_record(home, "s")
    current.parents[1].chmod(0)
    try:
        sweep(api)
    finally:
        current.parents[1].chmod(0o700)
    assert record.exists()


def test_a_purge_takes_no_attachment_while_a_log_that_may_name_it_is_unreadable(home, project, api, current, admin):
    image, block = store_image(home)
    Log("shown", project).prompt("look", block).save(home)
    current.write_bytes(current.read_bytes() + b"not a frame" * 9)
    purge_entries(admin, home, [trash(api, "shown")], YES, include_attachments=True)
    assert image.exists() and not TrashEntry.objects.exists()


def test_an_attachment_that_is_named_after_the_plan_is_not_purged(home, project, api, admin, monkeypatch):
    _, block = store_image(home)
    swept, approves = sweep(api)["entryIds"], Change.approves

    def name_it_then_approve(*arguments):
        Log("late", project).prompt("look", block).save(home)
        return approves(*arguments)

    monkeypatch.setattr(Change, "approves", name_it_then_approve)
    with pytest.raises(NotDeletable, match="now names"):
        purge_entries(admin, home, swept, YES)
    assert os.path.exists(TrashEntry.objects.get().destination)


def test_an_older_log_stays_while_dsh_would_refuse_the_current_one(home, project, api):
    log = Log("s", project).prompt("heron").reply("noted")
    older = put_older(log.save(home))
    log.add("plugin/unknown", {})
    log.save(home)
    assert "not sound" in statuses(api)[str(older)]


def test_a_cache_that_is_a_link_stays(home, project, api):
    need_links()
    (home.root / "cache").mkdir()
    (home.root / "cache" / "attachments").symlink_to(put(project / "images" / "a").parent, target_is_directory=True)
    assert statuses(api) == {}


def test_a_log_that_holds_attachments_back_is_named_by_its_title_unless_that_is_private(home, project, api, admin):
    append_line(Log("spoilt", project).prompt("go").title("Quokka ledger").save(home), b"not json")
    store_image(home, b"nobody names this")
    sync()
    assert "The log of “Quokka ledger” (spoilt) cannot" in str(Naming(home).doubt)
    trash_sessions(admin, home, ["spoilt"], YES)
    assert "“Quokka ledger” (spoilt), in the trash," in str(Naming(home).doubt)
    Exclusion.of_both_kinds.create(kind=Exclusion.SESSION, value="spoilt", private=True)
    sync()
    with seeing(Sight.SHARED):
        assert str(Naming(home).doubt).startswith("A log cannot be read")
