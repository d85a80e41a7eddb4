import json
import shlex
import signal
import subprocess
import sys

import pytest

from dshadmin.demo.log import Log
from tests.support.clients import ROOT
from tests.support.samples import digests


def confirmation(plan):
    return shlex.split(plan.stdout.partition("--confirm ")[2])[0]


def entries(run):
    return [json.loads(line) for line in run("trash", "list").stdout.splitlines()]


def test_each_action_prints_its_plan_and_acts_only_when_confirmed(run, family, home, project):
    before = digests(home.sessions), digests(project)
    plan = run("trash", "put", "root", "--include-files")
    assert all(text in plan.stdout for text in ("grandchild", "made.txt", "did not create it", "A fork is"))
    assert (confirmation(plan), digests(home.sessions), digests(project)) == ("DELETE SESSION root", *before)
    ids = json.loads(run("trash", "put", "root", "--include-files", "--confirm", confirmation(plan)).stdout)["entryIds"]
    assert {entry["id"] for entry in entries(run)} == set(ids)
    run("trash", "restore", *ids, "--confirm", confirmation(run("trash", "restore", *ids)))
    assert (digests(home.sessions), digests(project)) == before

    files = ["trash", "put", "root", "--file", "edited.txt"]
    assert "--force takes it" in run(*files).stdout
    assert "not deletable" in run(*files, "--confirm", "DELETE FILES root", status=1).stderr
    [entry] = json.loads(run(*files, "--force", "--confirm", "DELETE FILES root").stdout)["entryIds"]
    run("trash", "purge", entry, "--confirm", confirmation(run("trash", "purge", entry)))
    assert (entries(run), (project / "edited.txt").exists()) == ([], False)


def test_a_batch_with_a_refusal_does_the_rest_and_fails(run, family):
    done = run("trash", "put", "fork", "unknown", "--confirm", "DELETE 2 SESSIONS", status=1)
    assert [result["ok"] for result in json.loads(done.stdout)["results"]] == [True, False]
    assert len(done.stderr.splitlines()) == 1


def test_the_confirmation_for_an_odd_id_is_safe_to_paste(run, home, project):
    Log("$(id)", project).prompt("x").save(home)
    assert run("trash", "put", "$(id)").stdout.endswith("--confirm 'DELETE SESSION $(id)'\n")


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_any_command_undoes_a_trash_that_was_killed_half_way(run, family, home):
    script = """
import os, signal, sys
from dshadmin.cli import main
from trash_app.journal import moves
rename = moves.rename_new
moves.rename_new = lambda a, b: os.kill(os.getpid(), signal.SIGKILL) if a.endswith("root") else rename(a, b)
main()
"""
    command = [sys.executable, "-c", script, "trash", "put", "root", "--confirm", "DELETE SESSION root"]
    assert subprocess.run(command, env=run.environment, cwd=ROOT).returncode == -signal.SIGKILL
    assert len(list(home.sessions.glob("*/*"))) == 2
    assert len(run.apart("list", "--all").stdout.splitlines()) == 4
    assert entries(run) == []
