from dshadmin.demo.log import Log
from sessions_app.dsh.home.workspaces import read_registry
from tests.support.damage import spoil
from tests.support.mirror import sync
from tests.support.registry import save_registry


def test_a_session_in_two_workspaces_is_left_in_its_own(home, project, api):
    Log("a", project).save(home)
    save_registry(home, {project: ["a"], project.parent: ["a"]})
    sync()
    findings = api.get("/doctor")["findings"]
    assert [(finding["kind"], finding["severity"]) for finding in findings] == [("doubly-grouped", "error")]
    assert api.post("/doctor/regroup")["regrouped"] == ["a"]
    assert [workspace.session_ids for workspace in read_registry(home).workspaces] == [("a",), ()]
    assert api.post("/doctor/regroup")["regrouped"] == []


def test_regrouping_does_only_what_was_previewed(home, project, api):
    for name in "ab":
        Log(name, project).save(home)
    save_registry(home, {project: ["a", "b"], project.parent: ["a"]})
    before = home.workspace_file.read_bytes()
    seen = api.post("/doctor/regroup", dryRun=True)
    assert (seen["dryRun"], seen["regrouped"], home.workspace_file.read_bytes()) == (True, ["a"], before)
    save_registry(home, {project: ["a", "b"], project.parent: ["b"]})
    assert api.refused("POST", "/doctor/regroup", fingerprint=seen["fingerprint"]) == "confirm-mismatch"
    seen = api.post("/doctor/regroup", dryRun=True)
    done = api.post("/doctor/regroup", fingerprint=seen["fingerprint"])
    assert (done["dryRun"], done["regrouped"], len(done["entryIds"])) == (False, ["b"], 1)


def test_no_all_clear_is_given_for_a_registry_that_cannot_be_read(home, project, pages):
    save_registry(home, {project: []})
    sync()
    assert "DSH lists no session that is gone" in pages.get("/admin/doctor/").text
    home.workspace_file.write_text("{")
    sync()
    assert "DSH lists no session that is gone" not in pages.get("/admin/doctor/").text


def test_the_page_says_a_repeated_cause_once(home, project, pages):
    for name in "abc":
        spoil(Log(name, project).prompt("x").reply("y").save(home).parent, "bad line")
    sync()
    page = pages.get("/admin/doctor/").text
    assert (page.count("Some lines are garbled"), page.count("/repair/?session=")) == (1, 3)
