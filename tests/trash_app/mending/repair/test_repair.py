import json
import shutil

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.home.audit import read_audit
from sessions_app.dsh.home.lock import LOCK_NAME, hold_writer_locks
from sessions_app.dsh.home.workspaces import read_registry
from sessions_app.dsh.log.frames import whole_lines
from sessions_app.models import Session
from tests.support.clients import logged_in
from tests.support.damage import FATAL, REFUSED, lose_seed_mark, spoil
from tests.support.every_format import Events, conversation, plant, stored_image, text
from tests.support.faults import FAIL, KILL, every_step
from tests.support.mirror import found_in, sync
from tests.support.registry import save_registry
from tests.support.samples import digests
from trash_app.mending.repair import checkups, treatment
from trash_app.mending.repair.actions import repair
from trash_app.trash.change import Change
from trash_app.trash.plans.plan import YES

ONE = "REPAIR 1 SESSIONS"


@pytest.fixture
def directory(home, project):
    Log("neighbour", project).prompt("hello").reply("hi").save(home)
    return Log("a", project).prompt("heron").reply("y").prompt("egret").reply("w").save(home).parent


def logs(home):
    return {name: digest for name, digest in digests(home.sessions).items() if not name.endswith(LOCK_NAME)}


def errors(api):
    sync()
    return [finding for finding in api.get("/doctor")["findings"] if finding["severity"] == "error"]


CURABLE = [how for how in REFUSED | FATAL if how not in ("empty", "not zstd", "copied to another workspace")]


@pytest.mark.parametrize("how", CURABLE)
def test_a_repair_is_previewed_cures_and_can_be_undone(home, directory, api, how):
    spoil(directory, how)
    assert any("/repair/" in action["url"] for action in errors(api)[0]["actions"])
    before = logs(home)

    plan = api.post("/sessions/repair", all=True)
    assert (plan["dryRun"], plan["confirm"], logs(home)) == (True, ONE, before)
    assert plan["sessions"][0]["changes"]
    done = api.post("/sessions/repair", all=True, confirm=ONE)

    assert ([each["status"] for each in done["sessions"]], errors(api)) == (["done"], [])
    [entry] = done["entryIds"]
    api.post("/trash/restore", id=entry, confirm=f"RESTORE {entry}")
    assert logs(home) == before


def test_each_session_gets_its_own_result(home, project, directory, api):
    spoil(directory, "bad line")
    spoil(Log("torn", project).prompt("x").reply("y").save(home).parent, "torn tail")
    spoil(Log("empty", project).save(home).parent, "empty")
    Log("future", project, version=9).prompt("x").save(home, "session.v9.jsonl.zstd")
    Log("relabelled", project, version=9).prompt("x").save(home)
    ids = ["a", "neighbour", "torn", "empty", "future", "relabelled", "nobody"]
    before = logs(home)

    assert api.refused("POST", "/sessions/repair", sessionIds=ids, confirm="REPAIR 7 SESSIONS") == "confirm-mismatch"
    reply = api.post("/sessions/repair", sessionIds=ids, confirm=ONE)

    assert [each["code"] or each["status"] for each in reply["sessions"]] == [
        *("done", "unchanged", "unchanged", "upstream-error", "unsupported", "unsupported", "not-found")
    ]
    assert sum(digest != before[name] for name, digest in logs(home).items()) == 1
    assert [line.action for line in read_audit(home).lines] == ["session-repaired"]


def test_a_session_that_dsh_has_open_is_left_alone(home, directory, api):
    spoil(directory, "bad line")
    with hold_writer_locks([directory]):
        [result] = api.post("/sessions/repair", sessionIds=["a"], confirm=ONE)["sessions"]
    assert result["code"] == "session-running"


def test_a_lost_workspace_comes_from_the_cache_or_is_asked_for(home, project, api, run):
    for name in ("cached", "unknown"):
        (folder := project / name).mkdir()
        spoil(Log(name, folder).prompt("x").reply("y").save(home).parent, "no header")
    home.projections.mkdir(parents=True)
    rows = {"title": {"ver": 1, "seq": 99, "val": "Kept"}, "turnOutline": {}}
    record = {"identity": {"cwd": str(project / "cached"), "createdAt": 5}, "rows": rows}
    home.projection_file("cached").write_text(json.dumps({"version": 7, "record": record}))

    api.post("/sessions/repair", sessionIds=["cached"], confirm=ONE)
    assert "Say which folder" in run("repair", "unknown", status=1).stderr
    assert "no folder at" in run("repair", "unknown", "--cwd", project / "typo", status=1).stderr
    assert f'--confirm "{ONE}"' in run("repair", "unknown", "--cwd", f'"{project}"').stdout
    assert "trash restore" in run("repair", "unknown", "--cwd", project, "--confirm", ONE).stdout

    assert dict(Session.objects.values_list("session_id", "cwd")) == {
        "cached": str(project / "cached"),
        "unknown": str(project),
    }
    assert list(json.loads(home.projection_file("cached").read_text())["record"]["rows"]) == ["title"]
    assert errors(api) == []


def test_stars_and_the_place_in_the_sidebar_stay(home, project, directory, api):
    save_registry(home, {project: ["neighbour", "a"]}, archived=["a"])
    spoil(directory, "bad checksum")
    sync()
    api.post("/sessions/pin", sessionId="a", pinned=True)
    api.post("/sessions/repair", sessionIds=["a"], confirm=ONE)
    session = api.get("/session", sessionId="a")["session"]
    assert (session["pinned"], session["archived"], session["problems"]) == (True, True, [])
    assert read_registry(home).workspaces[0].session_ids == ("neighbour", "a")


def test_a_subagent_is_an_orphan_only_when_its_parent_is_not_even_in_the_trash(home, project, api):
    Log("parent", project).save(home)
    sync()
    api.post("/sessions/delete", sessionId="parent", confirm="DELETE SESSION parent")
    for name, parent in (("waiting", "parent"), ("orphan", "gone")):
        Log(name, project, parentSession=parent, origin="subagent", delegationDepth=1).prompt("x").save(home)
    assert [each["sessionId"] for each in api.post("/sessions/repair", all=True, confirm=ONE)["sessions"]] == ["orphan"]
    assert api.get("/session", sessionId="orphan")["session"]["kind"] == "root"


def repaired_text(api, path):
    assert api.post("/sessions/repair", sessionIds=["a"], confirm=ONE)["count"] == 1
    assert api.get("/doctor")["findings"] == []
    return b"".join(whole_lines(str(path))).decode()


@pytest.mark.parametrize("left", [None, b"", b"another picture"])
def test_an_image_is_missed_as_soon_as_it_goes_or_is_damaged(home, project, api, left):
    image, block = stored_image(home)
    path = Log("a", project).prompt("look", block).reply("seen").save(home)
    assert errors(api) == []
    image.unlink() if left is None else image.write_bytes(left)
    assert [finding["kind"] for finding in errors(api)] == ["missing-image"]
    assert "an image was here" in repaired_text(api, path)


@pytest.mark.parametrize("claim", [{"width": 900}, {"bytes": 1}, {"mediaType": "image/jpeg"}])
def test_an_image_that_the_log_misdescribes_is_kept(home, project, api, claim):
    _, block = stored_image(home)
    path = Log("a", project).prompt("look", block | {"attachment": block["attachment"] | claim}).reply("x").save(home)
    assert "another size or type" in errors(api)[0]["message"]
    assert json.dumps(block, separators=(",", ":")) in repaired_text(api, path)


def test_a_lost_image_that_is_no_longer_sent_needs_no_repair(home, project, api):
    image, block = stored_image(home)
    log = Events(4, "a", project)
    log.prompt("look")
    shown = log.add("user/message", log.message([block], {"kind": "user"}), surfaceOp="append")
    log.add("user/message", log.message([text("gist")], {"kind": "note"}), **log.replacing(shown))
    plant(home, log.rows)
    image.unlink()
    assert api.post("/sessions/repair", sessionIds=["a"])["count"] == 0


DECLARED = "- insert:\r\n  - name: '@deepseek-ai/dsh-agent-preset'\r\n    config:\r\n      id: 'reviewer' # ours\r\n"


@pytest.mark.parametrize(
    ("version", "preset", "installed", "is_missing"),
    [
        (4, "reviewer", "profiles/web/cordis.patch.yml", False),
        (4, "reviewer", "profiles/web/node_modules/@acme/presets/cordis.patch.yml", False),
        (3, "reviewer", ".agent-presets/reviewer/agent.cordis.yml", False),
        (4, "reviewer", ".agent-presets/reviewer/agent.cordis.yml", True),
        (4, "review", "cordis.patch.yml", True),
        (0, "code", "cordis.patch.yml", False),
        (3, "code", "cordis.patch.yml", True),
    ],
)
def test_a_preset_is_missed_only_if_the_home_lacks_it(home, project, api, version, preset, installed, is_missing):
    plant(home, Events(version, "a", project, agentPreset=preset).rows)
    (home.root / installed).parent.mkdir(parents=True, exist_ok=True)
    (home.root / installed).write_bytes(DECLARED.encode())
    sync()
    messages = [each["message"] for each in api.get("/doctor")["findings"] if each["kind"] == "missing-preset"]
    assert [f"“{preset}”" in message for message in messages] == [True] * is_missing


def test_a_missing_preset_is_replaced_only_for_a_session_chosen_by_name(home, project, api):
    path = Log("a", project, agentPreset="reviewer").prompt("x").reply("y").save(home)
    plan = api.post("/sessions/repair", all=True)
    assert (plan["count"], [line["id"] for line in plan["stays"]]) == (0, ["a"])
    assert repaired_text(api, path).endswith('{"agentPreset":"standard"}}')


def test_a_folder_typed_for_several_sessions_does_not_override_a_known_one(home, project, directory, api, tmp_path):
    spoil(directory, "no header")
    spoil(Log("lost", project / "gone").prompt("x").reply("y").save(home).parent, "no header")
    (typed := tmp_path.resolve() / "typed").mkdir()
    api.post("/sessions/repair", all=True, cwd=str(typed), confirm="REPAIR 2 SESSIONS")
    folders = dict(Session.objects.values_list("session_id", "cwd"))
    assert (folders["a"], folders["lost"]) == (str(project), str(typed))


def test_the_plan_says_when_the_model_will_be_sent_something_else(home, project, api):
    harmless, lossy = conversation(0, "harmless", project), conversation(0, "lossy", project)
    harmless[1]["data"]["origin"] = "default"
    del lossy[-3]
    plant(home, harmless)
    plant(home, lossy)
    sessions = api.post("/sessions/repair", sessionIds=["harmless", "lossy"])["sessions"]
    assert ["what the model is sent" in "".join(each["warnings"]) for each in sessions] == [False, True]


def test_damage_that_comes_after_the_preview_is_not_repaired_unseen(home, directory, api):
    spoil(directory, "repeated frame")
    api.post("/sessions/repair", sessionIds=["a"])
    spoil(directory, "bad checksum")
    before = logs(home)
    assert api.refused("POST", "/sessions/repair", sessionIds=["a"], confirm=ONE) == "confirm-mismatch"
    assert logs(home) == before


def test_a_cure_that_falls_short_is_refused_and_changes_nothing(home, directory, api, monkeypatch):
    spoil(directory, "bad line")
    before = logs(home)
    monkeypatch.setattr(treatment, "write_mended", lambda log, given, found, target: shutil.copy(log.path, target))
    [result] = api.post("/sessions/repair", sessionIds=["a"], confirm=ONE)["sessions"]
    assert (result["code"], logs(home)) == ("unsupported", before)


@pytest.mark.usefixtures("no_keep")
def test_a_log_is_replayed_once_and_never_by_a_sync(home, project, directory, api, monkeypatch):
    replayed, diagnose = [], checkups.diagnose
    monkeypatch.setattr(
        checkups, "diagnose", lambda log, given: replayed.append(given.session_id) or diagnose(log, given)
    )
    sync()
    assert replayed == []
    errors(api)
    spoil(directory, "bad line")
    assert len(errors(api)) == len(errors(api)) == 1
    assert sorted(replayed) == ["a", "a", "neighbour"]


def test_pages_do_not_wait_for_a_large_log(home, directory, pages, monkeypatch):
    monkeypatch.setattr(checkups, "_BYTES_A_SECOND", 1)
    spoil(directory, "bad line")
    sync()
    assert "/repair/outlook/a/" in pages.get("/admin/session/a/").text
    page = pages.get("/admin/doctor/").text
    assert "Still to do: 2" in page and "No log is damaged" not in page
    assert "DSH will refuse" in pages.get(pages.get("/admin/doctor/more/")["HX-Redirect"]).text
    assert "Repair…" in pages.get("/admin/repair/outlook/a/").text
    seen_by_viewer = logged_in("viewer").get("/admin/session/a/").text
    assert "DSH will refuse" in seen_by_viewer and "Repair…" not in seen_by_viewer
    doctor = logged_in("viewer").get("/admin/doctor/").text
    assert "An operator can put this right." in doctor and "Repair…" not in doctor


@pytest.mark.parametrize("fault", [KILL, FAIL])
@pytest.mark.parametrize("how", ["bad line", "renamed"])
def test_a_repair_that_is_cut_short_is_whole_and_audited_or_absent(
    home, directory, admin, stopped_dsh, tmp_path, fault, how
):
    spoil(directory, how)
    pristine, before = shutil.copytree(home.root, tmp_path / "pristine"), logs(home)
    repair(admin, home, ["a"], "", YES)
    after, outcomes = logs(home), set()
    for trial in every_step(fault):
        shutil.rmtree(home.root)
        shutil.copytree(pristine, home.root)
        trial.run(lambda: repair(admin, home, ["a"], "", YES))
        sync()
        actions = [line.action for line in read_audit(home).lines]
        assert (logs(home), actions) in [(after, ["session-repaired"]), (before, [])]
        assert {*before.values()} <= {*digests(home.root).values()}
        outcomes.add(bool(actions))
    assert outcomes == {True, False}


@pytest.mark.parametrize("garbled", [False, True])
@pytest.mark.parametrize("is_fork_of_fork", [False, True])
def test_a_fork_that_lost_its_seed_mark_gains_no_turns(home, project, api, is_fork_of_fork, garbled):
    first = Log("first", project).prompt("plover").reply("x")
    source = (first.fork("source") if is_fork_of_fork else Log("source", project)).prompt("heron").reply("y")
    source.save(home)
    lose_seed_mark(source.fork("fork").prompt("egret").reply("z"), garbled).save(home)
    sync()
    api.post("/exclude", sessionId="source")

    def figures():
        own_turns = Session.objects.get(session_id="fork").turns
        return own_turns, found_in(api, "heron"), found_in(api, "egret"), api.get("/stats")["cost"]["amount"]

    before = figures()
    assert before[:3] == (1, [], ["fork"])
    assert api.post("/sessions/repair", sessionIds=["fork"], confirm=ONE)["count"] == 1
    assert (figures(), errors(api)) == (before, [])


def test_a_subagent_without_a_log_stays_with_its_repaired_parent(home, directory, api):
    home.projections.mkdir(parents=True)
    catalog = {"val": {"head": {"values": [{"childId": "cached", "label": "Remote"}]}}}
    for session_id, rows in {"a": {"subagentCatalog": catalog}, "cached": {}}.items():
        home.projection_file(session_id).write_text(json.dumps({"record": {"identity": {}, "rows": rows}}))
    spoil(directory, "bad line")

    api.post("/sessions/repair", sessionIds=["a"], confirm=ONE)

    assert Session.objects.get(session_id="a").child_count == 1


@pytest.mark.parametrize("version", [0, 4])
def test_what_a_repair_sets_aside_can_still_be_redacted(home, project, api, version):
    secret, log = 'hunter"2-pelican\\marsh', Events(version, "a", project)
    log.prompt(secret)
    log.add("command/done", {"commandId": "never run", "kind": "success", "text": secret})
    log.add("step/end", log.at, note=f"also {secret}")
    path = plant(home, log.rows)
    sync()
    assert repaired_text(api, path).count("pelican") == 4

    plan = api.post("/sessions/redact", sessionIds=["a"], text=secret)
    api.post("/sessions/redact", sessionIds=["a"], text=secret, confirm=plan["confirm"])

    assert not any(b"pelican" in line for line in whole_lines(str(path)))


def test_repair_all_gives_one_folder_to_one_project_only(home, project, api):
    for name, folder in {"one": "app", "two": "App", "other": "shop", "longer": "webapp"}.items():
        spoil(Log(name, project.parent / "old" / name / folder).prompt("x").reply("y").save(home).parent, "no header")
    plan = api.post("/sessions/repair", all=True, cwd=str(project))
    statuses = {each["sessionId"]: each["status"] for each in plan["sessions"]}
    assert statuses == {"one": "planned", "two": "planned", "other": "refused", "longer": "refused"}
    assert api.post("/sessions/repair", sessionIds=list(statuses), cwd=str(project))["count"] == 4


def test_a_session_that_is_there_twice_is_not_repaired(home, directory, api):
    spoil(directory, "bad line")
    shutil.copytree(directory, home.sessions / "--elsewhere--" / "a")
    before = logs(home)
    reply = api.post("/sessions/repair", sessionIds=[str(directory)], confirm=ONE)
    assert ([each["code"] for each in reply["sessions"]], logs(home)) == (["path-occupied"], before)


@pytest.mark.parametrize("is_healed", [False, True])
def test_a_log_whose_flaws_change_after_the_plan_is_left(home, directory, admin, monkeypatch, is_healed):
    [log], approves = directory.glob("*.zstd"), Change.approves
    sound = log.read_bytes()
    spoil(directory, "bad line")
    meanwhile = sound if is_healed else log.read_bytes() + b"not a frame" * 9

    def write_then_approve(*arguments):
        log.write_bytes(meanwhile)
        return approves(*arguments)

    monkeypatch.setattr(Change, "approves", write_then_approve)
    [item] = repair(admin, home, ["a"], "", YES).items
    assert ("changed meanwhile" in item.reason, log.read_bytes()) == (True, meanwhile)
