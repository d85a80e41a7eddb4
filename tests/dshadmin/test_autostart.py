import json
import os
import plistlib
import shutil
import subprocess
import sys

import pytest

from dshadmin import autostart

AWKWARD = "数据 100% $HOME & 'more'!"


@pytest.fixture(autouse=True)
def user_folder(home, tmp_path, monkeypatch):
    folder = tmp_path / "user"
    for name in ("HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("DSHADMIN_DATA_DIR", str(tmp_path / AWKWARD))
    monkeypatch.setenv("DEEPSEEK_API_KEY", "not-for-the-file")
    return folder


def is_on(run):
    return json.loads(run("autostart", "status", "--json").stdout)["enabled"]


def test_on_and_off_can_be_repeated_and_leave_no_file(run, user_folder):
    assert not is_on(run)
    for _ in range(2):
        run("autostart", "on", "--port", "9123")
    assert is_on(run)
    written = autostart.recipe_for().path.read_bytes()
    assert b"9123" in written
    assert b"not-for-the-file" not in written
    for _ in range(2):
        run("autostart", "off")
    assert not is_on(run)
    assert [files for _, _, files in os.walk(user_folder) if files] == []


@pytest.mark.parametrize("options", [["--port", "0"], ["--host", "0.0.0.0"], ["--allow-host", "a\nb"]])
def test_what_would_fail_at_login_is_refused_now(run, options):
    run("autostart", "on", *options, status=1)
    assert not is_on(run)


def test_a_file_that_was_written_by_hand_is_kept():
    recipe = autostart.recipe_for()
    recipe.path.parent.mkdir(parents=True)
    recipe.path.write_text("mine")
    assert autostart.turn_on(recipe).read_text() == "mine"
    assert autostart.turn_on(recipe) is None


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_reads_the_unit_as_it_is_meant(home, tmp_path):
    autostart.turn_on(recipe := autostart.recipe_for("linux"))
    environment = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}

    def verify(**variables):
        command = ["systemd-analyze", "--user", "--man=no", "verify", recipe.path]
        return subprocess.run(command, env=environment | variables, capture_output=True, text=True, check=True)

    assert "dshadmin.service" not in verify().stderr
    assert f"Environment: DSHADMIN_DATA_DIR={tmp_path / AWKWARD}\n" in verify(SYSTEMD_LOG_LEVEL="debug").stdout
    assert recipe.link.resolve() == recipe.path.resolve()


def test_the_launch_agent_starts_this_installation_on_this_home(home, tmp_path):
    autostart.turn_on(recipe := autostart.recipe_for("darwin"))
    if shutil.which("plutil"):
        subprocess.run(["plutil", "-lint", recipe.path], check=True)
    agent = plistlib.loads(recipe.path.read_bytes())
    variables = agent["EnvironmentVariables"]
    assert (variables["DSH_HOME"], variables["DSHADMIN_DATA_DIR"]) == (str(home.root), str(tmp_path / AWKWARD))
    command, environment = [*agent["ProgramArguments"], "--help"], os.environ | variables
    assert b"--no-browser" in subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True).stdout


def test_the_batch_file_keeps_its_values_whole(tmp_path):
    autostart.turn_on(recipe := autostart.recipe_for("win32"))
    lines = recipe.path.read_bytes().decode().split("\r\n")
    assert f'set "DSHADMIN_DATA_DIR={tmp_path / AWKWARD}"'.replace("%", "%%") in lines
    assert lines[-2].startswith(f'start "dshadmin" /min "{sys.executable}" ')
