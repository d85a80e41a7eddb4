"""A machine in trouble gives one clear line and a way back."""

import json
import random
import shutil
import subprocess
import sys

import pytest

from dshadmin.demo.log import Log
from tests.support.clients import ROOT
from tests.support.samples import digests


@pytest.fixture
def mounted(run):
    """Run a shell script, in which `dshadmin` is a command, with mounts of its own."""
    enter = ["unshare", "--mount", "--map-root-user", "sh", "-ec"]
    if not shutil.which("unshare") or subprocess.run([*enter, "true"], capture_output=True).returncode:
        pytest.skip("needs Linux mount namespaces")
    define = f'dshadmin() {{ "{sys.executable}" "{ROOT / "manage.py"}" "$@"; }}\n'
    return lambda script: subprocess.run([*enter, define + script], env=run.environment, capture_output=True, text=True)


def test_a_full_disk_is_named_and_the_sync_goes_on_once_there_is_room(home, mounted):
    incompressible = random.Random(0).randbytes(2**20).hex(" ", 2)
    Log("s", "/w").prompt("word").shell("cat", incompressible).save(home)
    finished = mounted("""
        mount -t tmpfs -o size=3m tmpfs "$DSHADMIN_DATA_DIR"
        if dshadmin sync; then exit 9; fi
        mount -o remount,size=64m "$DSHADMIN_DATA_DIR"
        dshadmin search word --json""")
    assert finished.stderr.startswith("dshadmin: The disk is full") and finished.stderr.count("\n") == 1
    assert json.loads(finished.stdout)["total"] == 1


@pytest.mark.slow
def test_commands_that_only_read_answer_from_the_mirror_on_a_full_disk(home, mounted):
    Log("s", "/w").prompt("kiwi").save(home)
    finished = mounted("""
        mount -t tmpfs -o size=8m tmpfs "$DSHADMIN_DATA_DIR"
        dshadmin sync > /dev/null
        cat /dev/zero > "$DSHADMIN_DATA_DIR/filler" 2> /dev/null || true
        dshadmin search kiwi --json > /dev/null
        dshadmin trash list
        dshadmin export s
        if dshadmin sync; then exit 9; fi""")
    assert finished.returncode == 0 and "kiwi" in finished.stdout, finished.stderr
    assert finished.stderr.count("The disk is full, so the latest changes") == 3


def test_a_read_only_home_can_be_read_and_a_trash_names_the_cause(home, mounted):
    Log("s", "/w").prompt("kiwi").save(home)
    before = digests(home.root)
    finished = mounted("""
        mount --bind -o ro "$DSH_HOME" "$DSH_HOME"
        dshadmin search kiwi
        dshadmin trash put s --confirm "DELETE SESSION s" """)
    assert finished.returncode == 1 and "kiwi" in finished.stdout
    assert "Read-only file system" in finished.stderr.splitlines()[-1] and "Traceback" not in finished.stderr
    assert digests(home.root) == before


@pytest.mark.parametrize("variable", ["DSHADMIN_TRASH_DIR", "DSHADMIN_DATA_DIR", "DSHADMIN_MAX_EXPORT_BYTES"])
def test_a_bad_setting_is_refused_by_name(home, run, variable):
    assert variable in run("sync", status=1, **{variable: str(home.sessions / "inside")}).stderr
    assert not list(home.sessions.iterdir())


def test_commands_speak_the_language_of_the_system(run):
    assert "没有 ID 为 x 的会话" in run("show", "x", status=1, LC_MESSAGES="zh_CN.UTF-8").stderr


def test_errors_in_a_pipe_are_utf_8_whatever_the_code_page(run):
    assert "没有 ID 为 家" in run("show", "家", status=1, LC_MESSAGES="zh_CN.UTF-8", PYTHONIOENCODING="cp1252").stderr


def test_a_reader_that_has_had_enough_is_no_failure(home, run):
    Log("s", "/w").prompt("word " * 10**5).save(home)
    with run.start("export", "s") as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)
