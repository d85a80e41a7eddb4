import shutil
import socket

from dshadmin.demo.log import Log
from tests.support.mirror import append
from tests.support.samples import digests
from tests.support.server import call, serving
from tests.support.waiting import eventually


def test_the_server_waits_for_a_missing_home_and_then_follows_the_disk(home, run, api):
    shutil.rmtree(home.root)
    with serving(run) as server:

        def hits(word):
            return call(server.origin, api.token, "search", {"query": word})[1]["total"]

        server.process.stderr.readline()
        assert "set DSH_HOME" in server.process.stderr.readline()
        log = Log("s", "/w/项目").prompt("kiwi")
        path = log.save(home)
        eventually(lambda: hits("kiwi"))
        append(log.reply("mango"), path)
        eventually(lambda: hits("mango"))
        shutil.rmtree(path.parent)
        eventually(lambda: not hits("kiwi"))


def test_an_empty_home_says_what_to_do(run):
    with serving(run) as server:
        server.process.stderr.readline()
        assert "serve --demo" in server.process.stderr.readline()


def test_a_chinese_home_is_named_as_it_is_written_whatever_the_code_page(run, tmp_path):
    root = tmp_path.resolve() / "我的家"
    folders = {"DSH_HOME": str(root), "DSHADMIN_DATA_DIR": str(tmp_path / "数据")}
    with serving(run, PYTHONIOENCODING="cp1252", **folders) as server:
        assert f"Serving {root}." in server.process.stderr.readline()


def test_a_busy_port_says_what_to_do(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in run.apart("serve", "--no-browser", "--port", taken.getsockname()[1], status=1).stderr


def test_going_beyond_loopback_needs_one_exact_host_name(run):
    assert "--allow-host" in run.apart("serve", "--no-browser", "--host", "0.0.0.0", status=1).stderr
    assert "pattern" in run.apart("serve", "--no-browser", "--allow-host", "*", status=1).stderr


def test_the_demo_touches_neither_the_real_home_nor_its_data(home, run, tmp_path):
    Log("real", "/w").save(home)
    before = digests(tmp_path)
    with serving(run, "--demo", DSHADMIN_SESSIONS_ROOT=str(home.sessions)) as server:
        assert "dshadmin-demo-" in server.process.stderr.readline()
        assert "Sessions: 32." in server.process.stderr.readline()
    assert digests(tmp_path) == before


def test_sync_can_keep_watching(home, run):
    watcher = run.start("sync", "--watch", "--json")
    try:
        assert '"sessions": 0' in watcher.stdout.readline()
        Log("s", "/w").save(home)
        assert '"sessions": 1' in watcher.stdout.readline()
    finally:
        watcher.kill()
        watcher.communicate()


def test_with_no_command_it_lists_its_own_starting_with_serve(run):
    names = [line.split()[0] for line in run().stdout.splitlines() if line.startswith("  ")]
    assert names[0] == "serve" and "trash" in names and "sqlflush" not in names
