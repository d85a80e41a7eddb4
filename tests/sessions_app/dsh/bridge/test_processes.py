import errno
from types import SimpleNamespace

import psutil
import pytest

from sessions_app.dsh.bridge.processes import find_processes, launch_of
from sessions_app.dsh.home.discovery import USER_FOLDER_VARIABLE, desktop_roots
from sessions_app.dsh.home.layout import Home


@pytest.mark.parametrize(
    "command",
    [
        ["/venv/runtime/deepseek-harness-sdk-runtime-linux-x64", "--profile", "sdk"],
        [r"C:\venv\runtime\deepseek-harness-sdk-runtime-win-x64.exe"],
        [r"C:\venv\Scripts\DSH.EXE", "web"],
        ["node", "/usr/local/bin/dsh", "web"],
        ["node", "/home/me/.npm/_npx/1f/node_modules/.bin/dsh"],
        [r"C:\Program Files\nodejs\node.exe", r"C:\npm\node_modules\@deepseek-ai\dsh\lib\bin.js"],
        ["node", "--import", "tsx/esm", "apps/cli/src/bin.ts", "web"],
        ["node", "/venv/deepseek_harness_runtime/runtime/node/runtime-bootstrap.mjs"],
        ["/app/node", "--inspect=127.0.0.1:1", "/p/node_modules/@deepseek-ai/dsh-desktop-host/lib/index.js", "/p"],
        ["/Applications/DeepSeek Harness.app/Contents/MacOS/DeepSeek Harness"],
        [r"C:\Apps\DSH Desktop.exe"],
        [r"C:\app\node.exe", "--expose-internals", r"C:\app\harness-node-entry.mjs", r"C:\app\dsh\lib\bin.js", "web"],
        [r"C:\Apps\DSH Desktop.exe", "--expose-internals", r"C:\app\harness-node-entry.mjs"],
        ["/Contents/MacOS/DSH Desktop Helper", "--type=utility", "--utility-sub-type=node.mojom.NodeService"],
        ["/Contents/MacOS/DSH Desktop Helper (Plugin)", "--type=utility"],
    ],
)
def test_every_way_to_launch_dsh_is_recognised(command):
    assert launch_of(command)


@pytest.mark.parametrize(
    "command",
    [
        [],
        ["/venv/bin/python", "/venv/bin/dshadmin", "serve"],
        [r"C:\venv\Scripts\dshadmin.exe"],
        ["vim", "/usr/local/bin/dsh"],
        ["code", "/home/me/deepseek-harness"],
        ["node", "/editor/tsserver.js", "/p/node_modules/@deepseek-ai/dsh/lib/bin.js"],
        ["node", "/p/node_modules/@deepseek-ai/dsh-lint/bin.js"],
        ["/venv/runtime/deepseek-harness-sdk-runtime-linux-x64-rg", "word"],
        [r"C:\Apps\DSH Desktop.exe", "--type=renderer"],
        ["/Contents/MacOS/DSH Desktop Helper", "--type=utility", "--utility-sub-type=network.mojom.NetworkService"],
        ["/Contents/MacOS/Code Helper", "--type=utility", "--utility-sub-type=node.mojom.NodeService"],
        ["vim", "harness-node-entry.mjs"],
    ],
)
def test_other_programs_are_not_mistaken_for_it(command):
    assert not launch_of(command)


HOST = ["node", "--expose-internals", "/app/harness-node-entry.mjs", "/app/dsh/lib/bin.js"]


@pytest.mark.parametrize(
    ("command", "named", "used"),
    [
        (["dsh"], False, {"default"}),
        (HOST, True, {"other"}),
        (HOST, False, {"default", "desktop", "other"}),
        (["DSH Desktop"], False, {"default", "desktop"}),
    ],
)
def test_a_process_counts_for_every_home_that_it_may_be_using(command, named, used, tmp_path, monkeypatch):
    environment = {USER_FOLDER_VARIABLE: str(tmp_path)}
    roots = {"default": tmp_path / ".dsh", "desktop": desktop_roots(environment)[0], "other": tmp_path / "other"}
    if named:
        environment["DSH_HOME"] = str(roots["other"])
    # A real process of this kind would pass for a running DSH in every test that runs beside this one.
    process = SimpleNamespace(cmdline=lambda: command, environ=lambda: environment, open_files=list)
    monkeypatch.setattr(psutil, "pids", lambda: [1])
    monkeypatch.setattr(psutil, "Process", lambda pid: process)
    assert {name for name, root in roots.items() if find_processes(Home.at(root))} == used


@pytest.mark.parametrize(("name", "counts"), [("dsh.exe", True), ("notepad.exe", False)])
def test_a_process_that_cannot_be_read_is_judged_by_its_name(name, counts, tmp_path, monkeypatch):
    def unreadable():
        raise OSError(errno.EINVAL, "Invalid parameter")

    process = SimpleNamespace(name=lambda: name, cmdline=unreadable, environ=unreadable)
    monkeypatch.setattr(psutil, "pids", lambda: [1])
    monkeypatch.setattr(psutil, "Process", lambda pid: process)
    assert bool(find_processes(Home.at(tmp_path))) == counts
