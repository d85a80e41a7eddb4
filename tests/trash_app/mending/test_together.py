"""One cure after another on the same session."""

from dshadmin.demo.log import Log
from tests.support.mirror import found_in, sync

SECRET = "zq81vexkolbruntafw77"


def confirmed(api, route, **request):
    return api.post(route, **request, confirm=api.post(route, **request)["confirm"])


def restore(api, entry_ids):
    for entry_id in entry_ids:
        api.post("/trash/restore", id=entry_id, confirm=f"RESTORE {entry_id}")


def test_a_session_keeps_what_people_added_and_its_cost_through_every_cure(home, project, tmp_path, api):
    settings = f"key = {SECRET}\n\n[network]\nretries = 1\n"
    (project / "app.ini").write_bytes(settings.encode())
    log = Log("a", project).prompt("heron").read("app.ini").edit("app.ini", "retries = 1", "retries = 9").reply("done")
    log.add("plugin/unknown", {})
    log.save(home)
    sync()
    api.post("/sessions/pin", sessionId="a", pinned=True)
    api.post("/sessions/tag", sessionIds=["a"], add=["keep"])
    api.post("/exclude", workspace=str(project))

    def kept():
        session, cost = api.get("/session", sessionId="a")["session"], api.get("/stats")["cost"]
        return session["pinned"], session["tags"], found_in(api, "heron"), cost["amount"], cost["removedAmount"]

    before = kept()
    assert before[:3] == (True, ["keep"], [])
    repaired = confirmed(api, "/sessions/repair", sessionIds=["a"])["entryIds"]
    new = project.rename(tmp_path.resolve() / "moved")
    moved = confirmed(api, "/sessions/move", sessionIds=["a"], to=str(new))["entryIds"]
    redacted = confirmed(api, "/sessions/redact", text=SECRET)["entryIds"]
    assert kept() == before

    confirmed(api, "/files/rollback", sessionId="a")
    assert (new / "app.ini").read_bytes() == settings.encode()

    for [entry_id] in (repaired, moved):
        assert api.refused("POST", "/trash/restore", id=entry_id, confirm=f"RESTORE {entry_id}") == "path-occupied"
    restore(api, redacted + moved)
    assert api.get("/session", sessionId="a")["session"]["cwd"] == str(project)
    ids = [entry["id"] for entry in api.get("/trash")["entries"]]
    api.post("/trash/permanently-delete-batch", ids=ids, confirm=f"PURGE {len(ids)} ITEMS")
    assert kept() == before


def test_a_roll_back_that_a_redaction_prevents_says_so(home, project, api):
    (project / "app.ini").write_bytes(f"key = {SECRET}\nretries = 1\n".encode())
    log = Log("a", project).prompt("go").read("app.ini").edit("app.ini", "retries = 1", "retries = 9")
    log.write("made.ini", f"key = {SECRET}\n").reply("done").save(home)
    confirmed(api, "/sessions/redact", text=SECRET)

    files = api.get("/session/changes", sessionId="a")["files"]

    assert [file["reasons"] for file in files] == [["Some of its text has been redacted from the log."]] * 2
