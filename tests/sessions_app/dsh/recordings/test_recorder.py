"""The bridge's recorder under plain Node, read back by the reader. `tests/live` has it inside the real DSH."""

import os
import random
import shutil
import stat
import sys
import time

import pytest

from sessions_app.dsh.bridge.install import install
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.recordings.erasure import erase_sessions, store_size
from sessions_app.dsh.recordings.settings import settings_file, switch
from sessions_app.dsh.recordings.spans import read_spans, recorded_sessions
from sessions_app.dsh.recordings.store import LARGEST_FILE, Gap, read_content, session_file, store_folder
from tests.support.recordings import RecorderHost, limit, snapshot, stored_contents
from tests.support.waiting import eventually

pytestmark = pytest.mark.skipif(not shutil.which("node") or os.name != "posix", reason="It needs Node, on POSIX")


@pytest.fixture
def home(tmp_path):
    home = Home.at(tmp_path / "home")
    home.root.mkdir()
    install(home)
    switch(home, True)
    return home


@pytest.fixture
def start(home, project):
    hosts = []
    yield lambda: hosts.append(RecorderHost(home, project)) or hosts[-1]
    for host in hosts:
        host.kill()


@pytest.fixture
def host(start):
    return start()


@pytest.fixture
def spans(home, project):
    return lambda session_id="s": read_spans(home, session_id, str(project))


def actions(span):
    return {change.path: change.action for change in span.changes}


def earlier(home, span, path):
    return next(read_content(home, change.before.digest) for change in span.changes if change.path == path)


def write(path, text="text"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def change_something(rng, project):
    paths = sorted(project.rglob("*"))
    folders = [project, *(path for path in paths if path.is_dir() and not path.is_symlink())]
    target = rng.choice(folders) / rng.choice(["a", "B", "b", "文件", ".env", "__proto__", "two\nlines"])
    victim = rng.choice([*paths, target])
    step = rng.choice(["write", "write", "folder", "folder", "link", "remove", "move", "mode", "same size"])
    if step == "same size" and victim.is_file() and not victim.is_symlink():
        status = victim.stat()
        victim.write_bytes(rng.randbytes(status.st_size))
        os.utime(victim, ns=(status.st_atime_ns, status.st_mtime_ns))
    elif step == "mode" and victim.exists() and not victim.is_symlink():
        victim.chmod(rng.choice([0o700, 0o755, 0o750]))
    elif step == "move" and os.path.lexists(victim) and not os.path.lexists(target) and victim not in target.parents:
        victim.rename(target)
    elif step in ("write", "folder", "link", "remove"):
        if target.is_dir() and not target.is_symlink():
            shutil.rmtree(target)
        target.unlink(missing_ok=True)
        make = {"write": lambda: target.write_bytes(rng.randbytes(9)), "folder": target.mkdir, "remove": list}
        make.get(step, lambda: target.symlink_to("../nowhere"))()


@pytest.mark.parametrize("seed", range(3))
def test_each_span_is_exactly_what_its_call_changed(seed, home, project, start, spans, tmp_path):
    rng, host, scratch = random.Random(seed), start(), Home.at(tmp_path / "scratch")
    for turn in range(40):
        change_something(rng, project)
        if turn == 20:
            host.kill()
            host = start()
        # The recorder trusts the times of what has been left alone for a moment.
        time.sleep(0.06 * (turn % 5 == 0))
        before = snapshot(scratch, project)
        with host.call():
            for _ in range(rng.randrange(6)):
                change_something(rng, project)
        after, span = snapshot(scratch, project), spans()[-1]
        changed = sorted(path for path in before | after if before.get(path) != after.get(path))
        found = sorted(((change.path, change.before, change.after) for change in span.changes), key=lambda row: row[0])
        assert (found, span.gap) == ([(path, before.get(path), after.get(path)) for path in changed], None)
    assert stored_contents(home) == stored_contents(scratch)


def test_what_is_skipped_is_named_and_the_store_is_the_owners_alone(home, project, host, spans):
    for name in (".git/config", "node_modules/x/index.js", "env/pyvenv.cfg", "env/lib.py", "src/a"):
        write(project / name, name)
    os.mkfifo(project / "pipe")
    with (project / "large").open("wb") as file:
        file.truncate(LARGEST_FILE + 1)
    with host.call():
        write(project / "src/CACHEDIR.TAG", "src/a")
        write(project / ".git/index")
        os.utime(project / "large", (1, 1))
    with host.call():
        shutil.rmtree(project)
    with host.call():
        write(project / "again", "src/a")
    first, second, third = spans()
    assert actions(first) == {"src/CACHEDIR.TAG": "created", "large": "changed"}
    unkept = {change.path: change.before.why for change in second.changes if change.before.why}
    assert unkept == dict.fromkeys([".git", "node_modules", "env"], "skipped") | {"pipe": "special", "large": "large"}
    assert (earlier(home, second, "src/a"), actions(third)) == (b"src/a", {"again": "created"})
    assert stored_contents(home) == {b"src/a"}
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in store_folder(home).parent.rglob("*"))


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names")
def test_a_name_that_is_not_utf8_comes_back_as_it_was(home, project, host, spans):
    name = os.fsdecode("😀/é".encode() + b"\xff/\xfe")
    write(project / name)
    with host.call():
        (project / name).unlink()
    assert earlier(home, spans()[0], name) == b"text"


def test_only_chosen_workspaces_are_recorded_and_a_home_folder_never(home, project, start, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    host = start()
    for name in ("on", "on/off"):
        write(project / name / "file", name)
    switch(home, False)
    with host.call("nothing on"):
        pass
    assert not store_folder(home).exists()
    for folder, is_on in ((tmp_path, True), (project, False), (project / "on", True)):
        switch(home, is_on, str(folder))
    (tmp_path / "link").symlink_to(project / "on")
    homes = {"user": tmp_path / "user", "dsh": home.root}
    for session_id, cwd in {"left out": project, "会话/1": tmp_path / "link", **homes}.items():
        with host.call(session_id, cwd=cwd):
            pass
    assert recorded_sessions(home) == {"会话/1", *homes}
    assert [span.gap for name in homes for span in read_spans(home, name, "")] == [Gap.HOME_FOLDER] * 2


@pytest.mark.parametrize("is_apart", [False, True])
def test_calls_that_overlap_name_each_other_also_in_another_process(is_apart, project, host, start, spans):
    other = start() if is_apart else host
    with host.call("first") as first:
        with other.call("second") as second:
            write(project / "shared")
        write(project / "late")
    with other.call("second"):
        write(project / "alone")

    def rivals(session_id):
        changes = (change for span in spans(session_id) for change in span.changes)
        return {change.path: [rival.call_id for rival in change.rivals] for change in changes}

    assert rivals("first") == {"shared": [second], "late": [second] * is_apart}
    assert rivals("second") == {"shared": [first], "alone": []}


def test_a_file_tool_claims_its_own_file_alone(project, host, spans):
    with host.call("one", "write", file_path="new/a"), host.call("two", "edit", file_path=str(project / "b")):
        for name in ("new/a", "b", "by hand"):
            write(project / name)
    with host.call("three", "write", file_path="../outside"):
        pass
    assert [actions(span) for span in spans("one") if span.changes] == [{"new": "created", "new/a": "created"}]
    assert [(change.path, change.rivals) for change in spans("two")[0].changes] == [("b", ())]
    assert spans("three")[0].gap == Gap.OUTSIDE


def test_a_job_is_followed_until_it_ends_even_if_that_is_before_its_call_returns(project, host, spans):
    with host.call("quick", job="1"):
        host.send("settle", jobId="1")
    with host.call(tool="pwsh", job="2"):
        pass
    write(project / "built")
    assert [span.gap for span in spans()] == [Gap.RUNNING]
    host.send("settle", jobId="2")
    eventually(lambda: spans()[0].gap is None)
    assert [(span.is_job, actions(span)) for span in spans()] == [(True, {"built": "created"})]
    assert [span.is_job for span in spans("quick")] == [False]


def test_a_flood_hides_no_loss_and_what_it_left_is_not_taken_for_a_later_calls_work(home, project, host, spans):
    write(project / "old")
    limit(home, most_entries=20)
    with host.call():
        (project / "old").unlink()
        for number in range(30):
            write(project / f"flood{number}")
    with host.call():
        for number in range(25):
            (project / f"flood{number}").unlink()
    with host.call():
        (project / "flood29").unlink()
    flood, clearing, later = spans()
    assert (flood.gap, earlier(home, flood, "old")) == (Gap.FLOODED, b"text")
    assert (clearing.gap, clearing.changes) == (Gap.FLOODED, ())
    assert (later.gap, actions(later)) == (None, {"flood29": "deleted"})


def test_removing_what_there_was_no_room_to_record_shows_as_a_gap(home, project, host, spans):
    limit(home, most_entries=3)
    with host.call():
        for name in "abcd":
            write(project / "outer" / "inner" / name)
    with host.call():
        shutil.rmtree(project / "outer")
    with host.call():
        pass
    assert [span.gap for span in spans()] == [Gap.FLOODED, Gap.FLOODED, None]


def test_a_workspace_that_is_too_large_is_refused_with_nothing_copied(home, project, host, spans):
    write(project / "a", "a" * 2**20)
    write(project / "b")
    for limits in ({"most_entries": 1}, {"most_entries": 9, "quota_megabytes": 1}):
        limit(home, **limits)
        with host.call():
            pass
    assert ([span.gap for span in spans()], stored_contents(home)) == ([Gap.TOO_LARGE] * 2, set())


def test_the_quota_takes_the_oldest_recordings_and_never_the_sessions_own(home, project, host, spans):
    limit(home, quota_megabytes=1)
    rng = random.Random(0)
    for session_id in ["old", "old", *"sssssss"]:
        with host.call(session_id):
            (project / "data").write_bytes(rng.randbytes(200_000))
    assert recorded_sessions(home) == {"s"}
    assert earlier(home, spans()[0], "data") and spans()[-1].gap == Gap.FULL
    assert store_size(home) < 2**20 + 20_000
    limit(home, quota_megabytes=9)
    last = (project / "data").read_bytes()
    with host.call():
        (project / "data").unlink()
    assert earlier(home, spans()[-1], "data") == last


def test_the_next_dsh_drops_what_has_expired(home, project, start):
    first = start()
    for text in ("stale", "current"):
        with first.call("old"):
            write(project / "a", text)
    first.kill()
    for path in store_folder(home).rglob("*"):
        os.utime(path, (1, 1))
    with start().call():
        pass
    assert (recorded_sessions(home), stored_contents(home)) == ({"s"}, {b"current"})


@pytest.mark.parametrize(
    "erase", [lambda home: erase_sessions(home, ["old"]), lambda home: shutil.rmtree(store_folder(home))]
)
def test_contents_that_are_erased_under_it_are_kept_again_before_the_next_call(erase, home, project, host, spans):
    with host.call("old"):
        write(project / "a")
        time.sleep(0.06)
    erase(home)
    assert not stored_contents(home)
    with host.call():
        (project / "a").unlink()
    assert earlier(home, spans()[0], "a") == b"text"


def test_a_purge_leaves_a_call_under_way_what_it_needs(home, project, host, spans):
    for text in ("draft", "final"):
        with host.call("old"):
            write(project / "a", text)
    with host.call():
        (project / "a").unlink()
        erase_sessions(home, ["old"])
    assert stored_contents(home) == {b"final"} and earlier(home, spans()[0], "a") == b"final"


def test_a_store_that_cannot_be_written_fails_no_call_and_loses_nothing(home, project, host, spans):
    write(project / "a")
    with host.call():
        (project / "a").unlink()
        session_file(home, "s").mkdir(parents=True)
    with host.call("other"):
        pass
    session_file(home, "s").rmdir()
    with host.call():
        pass
    assert [span.gap for span in [*spans(), *spans("other")]] == [Gap.INTERRUPTED, None, None]
    assert earlier(home, spans()[0], "a") == b"text"


def test_a_damaged_baseline_or_settings_file_is_not_believed(home, project, start, spans):
    write(project / "a")
    with (first := start()).call("old"):
        pass
    first.kill()
    [baseline] = store_folder(home).glob("baselines/*")
    baseline.write_bytes(baseline.read_bytes().replace(b'"size":4', b'"size":5'))
    with (second := start()).call():
        (project / "a").unlink()
    assert spans()[0].changes[0].before.size == 4
    settings_file(home).write_text('{"version": 1, "everywhere": true')
    with second.call():
        pass
    assert len(spans()) == 1


def test_unloading_the_bridge_ends_the_calls_under_way(project, host, spans):
    key = host.begin()
    write(project / "a")
    host.send("unload")
    host.send("leave", key=key)
    assert [(span.gap, actions(span)) for span in spans()] == [(Gap.INTERRUPTED, {"a": "created"})]
