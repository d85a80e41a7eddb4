"""The bridge under plain Node, in a host unlike the real DSH that the live tests use."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from sessions_app.dsh.bridge.client import bridge_folder
from sessions_app.dsh.bridge.control import deliver, relaunch, stop_tree
from sessions_app.dsh.bridge.handover import SessionTree, obstacles
from sessions_app.dsh.bridge.install import install
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.refusals import Unsupported
from tests.support.waiting import eventually

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")

ELECTRON = "exports.app = { relaunch: () => console.log('relaunch'), quit: () => process.exit() };"


@pytest.fixture
def home(tmp_path):
    return Home.at(tmp_path)


@pytest.fixture
def host(home, request):
    install(home)
    (home.root / "node_modules" / "electron").mkdir(parents=True)
    (home.root / "node_modules" / "electron" / "index.js").write_text(ELECTRON)
    [module] = bridge_folder(home).glob("*/bridge.mjs")
    command = ["node", os.fspath(Path(__file__).with_name("desktop_host.mjs")), module.as_uri()]
    command += getattr(request, "param", [])
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        eventually(lambda: dsh_state(home, fresh=True).bridges)
        yield process


def test_electron_is_asked_to_relaunch(home, host):
    relaunch(home)
    assert host.wait(30) == 0
    assert host.stdout.read().strip() == b"relaunch"


def test_only_the_actions_whose_service_is_missing_are_unsupported(home, host):
    assert stop_tree(home, ["a"]) == []
    with pytest.raises(Unsupported):
        deliver(home, "a", "text", "inject")
    refused = obstacles(home, [SessionTree("a", {"a": None}), SessionTree("closed", {"closed": None})])
    assert {name: type(refusal) for name, refusal in refused.items()} == {"a": Unsupported}


@pytest.mark.parametrize("host", [["takes-text"]], indirect=True)
def test_text_is_signed_as_the_logs_format_allows(home, host):
    for version in "0234":
        deliver(home, version, "text", "followup")
    assert [host.stdout.readline().strip() for _ in range(4)] == [b"plugin", b"plugin", b"dshadmin", b"dshadmin"]
