"""One machine, on which a person shares, the team's account serves, and a stranger has a login too."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.home.layout import Home
from tests.support.clients import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="needs root")]

# No account needs to exist for these.
MEI, SERVER, STRANGER, TEAM = 61001, 61002, 61003, 61100


@pytest.fixture
def box():
    # Other users cannot enter pytest's own folder.
    with tempfile.TemporaryDirectory() as name:
        (box := Path(name).resolve()).chmod(0o755)
        for user in (MEI, SERVER):
            (box / str(user) / ".dsh" / "sessions").mkdir(parents=True)
            hand_over(box, user)
        yield box


def hand_over(box, user):
    subprocess.run(["chown", "-R", f"{user}:{user}", box / str(user)], check=True)
    (box / str(user)).chmod(0o700)


def act_as(box, user, *command):
    own = box / str(user)
    environment = {"HOME": str(own), "PATH": os.environ["PATH"], "PYTHONPATH": os.pathsep.join(sys.path)}
    identity = {"user": user, "group": user, "extra_groups": [] if user == STRANGER else [TEAM], "umask": 0o077}
    return subprocess.run(list(map(str, command)), env=environment, cwd=box, capture_output=True, text=True, **identity)


@pytest.fixture
def python(box):
    """Root's own may lie where others cannot go, and the system's of the same version then serves."""
    for program in (sys.executable, "/usr/bin/python{}.{}".format(*sys.version_info)):
        with suppress(OSError):
            if not act_as(box, MEI, program, ROOT / "manage.py", "--version").returncode:
                return program
    return pytest.skip("other users cannot run this installation")


def test_the_team_reads_a_share_and_nothing_else(box, python):
    def dshadmin(user, *arguments):
        done = act_as(box, user, python, ROOT / "manage.py", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def served():
        return [json.loads(line)["sessionId"] for line in dshadmin(SERVER, "list", "--json").splitlines()]

    home, out = Home.at(box / str(MEI) / ".dsh"), box / "mei"
    log = Log("work", "/projects/shop").prompt("hello").reply("hi").save(home)
    Log("diary", "/projects/diary").prompt("hello").reply("hi").save(home)
    hand_over(box, MEI)
    out.mkdir()
    os.chown(out, MEI, TEAM)

    dshadmin(MEI, "share", "add", out, "--workspace", "shop", "--confirm", "SHARE 1 SESSIONS")
    dshadmin(SERVER, "homes", "add", "mei", out, "--read-only")
    assert served() == ["work"]
    (copy,) = out.glob("sessions/*/*/*")
    assert act_as(box, SERVER, "cp", log, os.devnull).returncode
    assert act_as(box, SERVER, "touch", copy).returncode
    assert act_as(box, SERVER, "touch", copy.with_name("new")).returncode
    assert act_as(box, STRANGER, "ls", out).returncode
    assert not any(path.stat().st_mode & 0o027 for path in [out, *out.glob("[!.]*/**/*")])
    dshadmin(MEI, "share", "remove", out)
    assert served() == []
