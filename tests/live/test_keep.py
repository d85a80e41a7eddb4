"""The real DSH resumes what the keep brings back, and its own doings raise no alarm."""

import shutil

from sessions_app.models import Session
from tests.support.mirror import sync
from tests.support.resuming import resume_twice


def test_dsh_resumes_recovered_sessions(dsh, home, api):
    gone, emptied, parted, torn = (dsh.start().new_session("heron"), *map(dsh.new_session, ("stork", "crane", "rail")))
    dsh.stop()
    logs = {name: next(dsh.directory(name).glob("*.zstd")) for name in (emptied, parted, torn)}
    earlier = logs[parted].read_bytes()
    dsh.start().prompt(parted, "ibis")
    dsh.stop()
    logs[torn].write_bytes(logs[torn].read_bytes()[:-7])
    sync()

    logs[parted].write_bytes(earlier)
    dsh.start().prompt(parted, "egret")
    dsh.prompt(torn, "coot")
    dsh.stop()
    shutil.rmtree(dsh.directory(gone))
    logs[emptied].write_bytes(b"")
    home.workspace_file.unlink()
    sync()
    assert {row["sessionId"] for row in api.get("/lost")["sessions"]} == {gone, emptied, parted}

    reply = api.post("/lost/recover", confirm="RECOVER 3 SESSIONS")
    fork = next(row["forkId"] for row in reply["sessions"] if row["forkId"])
    words = ("heron", "stork", "crane", "ibis", "egret")
    outcomes = resume_twice(dsh, [gone, emptied, parted, fork]).values()
    assert [(each.refusal, [word for word in words if word in each.heard]) for each in outcomes] == [
        ("", ["heron"]),
        ("", ["stork"]),
        ("", ["crane", "egret"]),
        ("", ["crane", "ibis"]),
    ]
    sync()
    assert api.get("/lost") == {"sessions": []}


def test_dsh_converts_and_resumes_old_logs_that_were_recovered(dsh, home, stage, api):
    stage("v3-web")
    sync()
    roots = [session.session_id for session in Session.objects.filter(kind="root", turns__gt=0, archived=False)][:2]
    for folder in (home.sessions, home.workspace_file.parent, home.attachments):
        shutil.rmtree(folder, ignore_errors=True)
    api.post("/lost/recover", confirm=api.post("/lost/recover")["confirm"])
    assert {outcome.refusal for outcome in resume_twice(dsh, roots).values()} == {""}
    sync()
    assert api.get("/lost") == {"sessions": []}
