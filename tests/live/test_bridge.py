import http.client
import shutil
import stat
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from sessions_app.dsh.bridge import install as installer
from sessions_app.dsh.bridge.client import bridge_folder, read_pairings
from sessions_app.dsh.bridge.control import deliver, relaunch
from sessions_app.dsh.bridge.handover import SessionTree, take_away
from sessions_app.dsh.bridge.install import bridge_status, install, patch_file, uninstall
from sessions_app.dsh.bridge.sidebar import place
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.workspaces import NOWHERE
from sessions_app.lib.refusals import DshUnavailable, Unsupported
from tests.support.real_dsh import RealDsh
from tests.support.waiting import eventually

USERS_PATCH = "# mine\r\n- id: bash-sandbox\r\n  config:\r\n    timeoutMs: !!js 30 * 1000\r\n"


def test_install_upgrade_and_uninstall_reach_a_running_dsh_and_it_boots_after_each(dsh, tmp_path, monkeypatch):
    patch_file(dsh.home).write_bytes(USERS_PATCH.encode())
    session_id = dsh.start().new_session()

    assert install(dsh.home) and not install(dsh.home)
    [first] = dsh_state(dsh.home, fresh=True).bridges
    assert first.holds(session_id)

    newer = shutil.copytree(installer.SOURCE, tmp_path / "newer")
    (newer / "tree.mjs").write_bytes((newer / "tree.mjs").read_bytes() + b"// newer\n")
    monkeypatch.setattr(installer, "SOURCE", newer)
    assert bridge_status(dsh.home).installation == "outdated"
    assert install(dsh.home)
    [second] = dsh_state(dsh.home, fresh=True).bridges
    assert second.module != first.module and second.holds(session_id)

    dsh.stop()
    assert read_pairings(dsh.home) == []
    dsh.start_bridged()

    assert uninstall(dsh.home) and not uninstall(dsh.home)
    assert dsh_state(dsh.home, fresh=True).mode == "running"
    assert patch_file(dsh.home).read_bytes() == USERS_PATCH.encode()
    dsh.stop()
    assert session_id in dsh.start().listed()


def test_dsh_boots_when_the_bridge_was_the_only_entry(bridged):
    uninstall(bridged.home)
    bridged.stop()
    assert bridged.start().listed() == {}


def test_the_bridge_serves_only_the_holder_of_its_owner_only_secret(bridged):
    [pairing] = read_pairings(bridged.home)
    paired = {"Authorization": f"Bearer {pairing.secret}"}

    def status(headers):
        with closing(http.client.HTTPConnection("127.0.0.1", pairing.port)) as connection:
            connection.request("POST", "/state", "{}", headers)
            return connection.getresponse().status

    assert status(paired) == 200
    assert status({}) == status({"Authorization": "Bearer " + "0" * 64}) == 403
    assert status(paired | {"Origin": "http://127.0.0.1"}) == 403
    if sys.platform != "win32":
        assert stat.S_IMODE((bridge_folder(bridged.home) / "run" / f"{pairing.pid}.json").stat().st_mode) == 0o600


def test_a_hung_dsh_counts_as_running_and_a_killed_one_as_stopped(bridged):
    session_id = bridged.new_session()
    process = psutil.Process(bridged.process.pid)
    process.suspend()
    state = dsh_state(bridged.home, fresh=True)
    assert state.mode == "running"
    with pytest.raises(DshUnavailable):
        place(bridged.home, state, {session_id: NOWHERE})

    process.kill()
    bridged.process.wait()
    stale = bridge_folder(bridged.home) / "run" / f"{process.pid}.json"
    assert stale.exists() and dsh_state(bridged.home, fresh=True).mode == "stopped"
    bridged.start_bridged()
    assert not stale.exists()


def test_with_two_processes_on_one_home_each_call_goes_to_the_one_that_has_the_session(bridged, tmp_path):
    first = bridged.new_session()
    other = RealDsh(bridged.program, bridged.home, bridged.scratch, bridged.model, bridged.unpacked)
    try:
        second = other.start_bridged().new_session()
        assert dsh_state(bridged.home, fresh=True).open_ids == {first, second}
        for session_id in (first, second):
            assert deliver(bridged.home, session_id, f"for {session_id}", "steer") == "steer"
            eventually(lambda name=session_id: f"for {name}" in bridged.model.heard(name))
        eventually(lambda: not dsh_state(bridged.home, fresh=True).running_ids)

        with take_away(bridged.home, [SessionTree(second, {second: other.directory(second)})]) as handover:
            other.directory(second).rename(tmp_path / "away")
        assert (handover.refused, handover.warnings) == ({}, [])
        assert dsh_state(bridged.home, fresh=True).open_ids == {first}
    finally:
        other.stop()


def test_a_missing_capability_is_unsupported_for_that_action_only(bridged):
    with pytest.raises(Unsupported, match="Quit it and start it again"):
        relaunch(bridged.home)
    [pairing] = read_pairings(bridged.home)
    with pytest.raises(Unsupported):
        pairing.call("relaunch")
    assert dsh_state(bridged.home, fresh=True).mode == "bridged"


def test_a_one_shot_run_still_exits_and_leaves_no_pairing(dsh):
    install(dsh.home)
    run = subprocess.run(
        [dsh.program, "--profile", "headless", "hello"],
        env=dsh.environment(),
        cwd=dsh.project,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=60,
    )
    assert (run.returncode, run.stdout.strip()) == (0, b"Mock reply")
    assert b"dshadmin" not in run.stderr
    assert list((bridge_folder(dsh.home) / "run").iterdir()) == []
