"""The recorder inside the real DSH, with its own shell."""

import os
import subprocess
from contextlib import suppress

import psutil

from sessions_app.dsh.bridge.install import install
from sessions_app.dsh.recordings.settings import switch
from sessions_app.dsh.recordings.spans import read_spans, recorded_sessions
from sessions_app.dsh.recordings.store import Gap, read_content
from tests.support.mock_model import tool_call
from tests.support.recordings import limit
from tests.support.waiting import eventually

# It answers in a person's place, once the test lets it.
APPROVER = """import { existsSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
export const apply = (ctx) => void ctx.on("approval/request", async () => {
  writeFileSync(`${process.env.HOME}/asked`, "");
  while (!existsSync(`${process.env.HOME}/approved`)) await setTimeout(20);
  return "allowed-once";
});"""


def shell(command, **more):
    return tool_call("bash", description="Work", command=command, **more)


def asked_shell(command):
    """Once it is approved it runs outside DSH's sandbox, which not every machine has."""
    return shell(command, sandbox_permissions="danger-full-access", justification="To tidy")


def changes(dsh, session_id):
    """Each span that has any, as its tool and what it did to each path."""
    spans = read_spans(dsh.home, session_id, str(dsh.project))
    return [(span.tool, {change.path: change.action for change in span.changes}) for span in spans if span.changes]


def last_span(dsh, session_id):
    return read_spans(dsh.home, session_id, str(dsh.project))[-1]


def earlier(dsh, span):
    files = (change for change in span.changes if change.before and change.before.digest)
    return {change.path: read_content(dsh.home, change.before.digest) for change in files}


def test_shell_commands_subagents_code_and_jobs_are_recorded_from_when_it_is_turned_on(dsh, run):
    dsh.permission_mode = "danger-full-access"
    dsh.start_bridged()
    (dsh.project / "src").mkdir()
    (dsh.project / "src" / ".env").write_bytes(b"\xef\xbb\xbfKEY=1\r\n")
    session_id = dsh.new_session(shell("echo one > notes; echo true > run"))
    assert not recorded_sessions(dsh.home)

    run("record", "on", "--workspace", str(dsh.project))
    dsh.prompt(session_id, shell("rm -rf src; sed -i s/one/two/ notes; chmod +x run; ln -s notes link; false"))
    span = last_span(dsh, session_id)
    did = {"src": "deleted", "src/.env": "deleted", "notes": "changed", "run": "mode", "link": "created"}
    assert (changes(dsh, session_id), span.turn, span.gap) == ([("bash", did)], 2, None)
    assert earlier(dsh, span) == {"src/.env": b"\xef\xbb\xbfKEY=1\r\n", "notes": b"one\n", "run": b"true\n"}
    assert span.call_id in dsh.model.heard(session_id)

    dsh.prompt(session_id, tool_call("write", file_path="docs/a.md", content="a"))
    assert changes(dsh, session_id)[-1] == ("write", {"docs": "created", "docs/a.md": "created"})

    dsh.prompt(session_id, shell("until [ -e ../go ]; do sleep 0.05; done; rm run", run_in_background=True))
    (dsh.scratch / "go").touch()
    eventually(lambda: changes(dsh, session_id)[-1] == ("bash", {"run": "deleted"}))
    assert last_span(dsh, session_id).is_job

    dsh.prompt(session_id, tool_call("subagent", description="Tidy", prompt=shell("rm notes")))
    [child] = eventually(lambda: recorded_sessions(dsh.home) - {session_id})
    eventually(lambda: changes(dsh, child) == [("bash", {"notes": "deleted"})])
    assert (last_span(dsh, child).turn, earlier(dsh, last_span(dsh, child))) == (1, {"notes": b"two\n"})

    code = "await tools.bash({description: 'Go', command: 'rm link'}); (await import('node:fs')).writeFileSync('z', '')"
    coder = dsh.call("session/create", cwd=str(dsh.project), agentPreset="ptc")["sessionId"]
    dsh.prompt(coder, tool_call("run_code", description="Go", code=code))
    assert changes(dsh, coder) == [("bash", {"link": "deleted"}), ("run_code", {"z": "created"})]
    assert "dshadmin-bridge" not in dsh.output.read_text()


def test_a_one_shot_run_is_recorded_and_still_exits(dsh):
    (dsh.project / "a").write_text("a")
    dsh.permission_mode = "danger-full-access"
    install(dsh.home)
    switch(dsh.home, True)
    command = [dsh.program, "--profile", "headless", shell("rm a")]
    subprocess.run(command, env=dsh.environment(), cwd=dsh.project, stdin=subprocess.DEVNULL, timeout=60, check=True)
    [session_id] = recorded_sessions(dsh.home)
    assert earlier(dsh, last_span(dsh, session_id)) == {"a": b"a"}


def test_an_approval_a_flood_the_deadline_and_a_kill_lose_nothing_and_stop_no_call(dsh):
    (dsh.home.root / "approver.mjs").write_text(APPROVER)
    (dsh.home.root / "cordis.patch.yml").write_text("- insert: [{id: approver, name: ./approver.mjs}]\n")
    for name in "abcd":
        (dsh.project / name).write_text(name)
    switch(dsh.home, True)
    dsh.start_bridged()

    asking = dsh.new_session(asked_shell("rm a"), wait=False)
    eventually((dsh.scratch / "asked").exists)
    (dsh.project / "by hand").touch()
    (dsh.scratch / "approved").touch()
    eventually(lambda: changes(dsh, asking) == [("bash", {"a": "deleted"})])

    limit(dsh.home, most_entries=50)
    session_id = dsh.new_session(asked_shell("mkdir flood; (cd flood; touch $(seq 200)); rm b"))
    span = last_span(dsh, session_id)
    assert (span.gap, earlier(dsh, span)) == (Gap.FLOODED, {"b": b"b"})

    limit(dsh.home, deadline_seconds=1e-6)
    dsh.prompt(session_id, asked_shell("rm -r flood"))
    eventually(lambda: last_span(dsh, session_id).gap == Gap.TOO_SLOW)
    assert not (dsh.project / "flood").exists()

    limit(dsh.home, deadline_seconds=10)
    dsh.prompt(session_id, asked_shell("echo new > c; touch made; rm d; sleep 60"), wait=False)
    eventually(lambda: not (dsh.project / "d").exists())
    for process in [psutil.Process(dsh.process.pid), *psutil.Process(dsh.process.pid).children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    dsh.stop()
    span = last_span(dsh, session_id)
    assert (span.gap, earlier(dsh, span)) == (Gap.INTERRUPTED, {"c": b"c", "d": b"d"})

    dsh.start_bridged().new_session(asked_shell("touch later"))
    assert changes(dsh, session_id)[-1] == ("bash", {"c": "changed", "d": "deleted", "made": "created"})
    assert sorted(os.listdir(dsh.project)) == ["by hand", "c", "later", "made"]
