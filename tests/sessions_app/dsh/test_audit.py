import errno
import json
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sessions_app.dsh.home.audit import append_audit, read_audit
from sessions_app.dsh.home.layout import Home
from sessions_app.lib.refusals import FileSystemRefusal
from tests.support.fuzzing import memory_cap

PLUGIN_LINE = b'{"at":"2026-10-31T03:12:44.918Z","action":"session-stop-requested","sessionId":"s","stopped":["s"]}'


@pytest.fixture
def home(tmp_path):
    home = Home.at(tmp_path)
    home.trash.mkdir(parents=True)
    return home


def actions(home):
    return [line.action for line in read_audit(home).lines]


def test_a_line_has_the_time_the_action_and_the_actor(tmp_path):
    home = Home.at(tmp_path)
    append_audit(home, "session-stop-requested", "艾达", path="/a/\udcff\u2028")
    written = json.loads(home.audit_file.read_bytes())
    assert list(written) == ["at", "action", "actor", "path"]
    assert written["at"].endswith("Z")
    [line] = read_audit(home).lines
    assert (line.actor, line.fields) == ("艾达", {"path": "/a/\udcff\u2028"})


def test_no_file_is_an_empty_audit_and_reading_creates_nothing(tmp_path):
    assert actions(Home.at(tmp_path)) == []
    assert os.listdir(tmp_path) == []


def test_a_torn_last_line_does_not_swallow_the_next(home):
    home.audit_file.write_bytes(PLUGIN_LINE[:40])
    append_audit(home, "next", "ada")
    assert json.loads(home.audit_file.read_bytes().splitlines()[1])["action"] == "next"
    assert list(read_audit(home).problems) == [1]


def test_a_line_that_the_plugin_glued_to_a_torn_one_is_read(home):
    home.audit_file.write_bytes(PLUGIN_LINE[:40] + PLUGIN_LINE + b"\n")
    assert actions(home) == ["session-stop-requested"]
    assert list(read_audit(home).problems) == [1]


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r", b"  \n\n"])
def test_a_file_saved_by_an_editor_reads_the_same(home, ending):
    home.audit_file.write_bytes(b"\xef\xbb\xbf" + PLUGIN_LINE + ending + PLUGIN_LINE)
    audit = read_audit(home)
    assert [(line.actor, line.fields["stopped"]) for line in audit.lines] == [("", ["s"])] * 2
    assert not audit.problems


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"[" * 100_000, "not JSON"),
        (b"[]", "no action"),
        (b'{"at":"yesterday","action":"x"}', "no valid time"),
        (b'{"at":"0001-01-01T00:00:00+08:00","action":"x"}', "no valid time"),
    ],
    ids=["nested", "list", "word", "year-one"],
)
def test_an_edited_line_is_reported_with_its_cause(home, line, cause):
    home.audit_file.write_bytes(b"\n".join([PLUGIN_LINE, line, PLUGIN_LINE]))
    audit = read_audit(home)
    assert len(audit.lines) == 2
    assert cause in str(audit.problems[2])


def test_a_failed_sync_takes_the_line_back(home, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    append_audit(home, "first", "ada")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(FileSystemRefusal, match=r"audit\.jsonl: No space left"):
        append_audit(home, "second", "ada")
    assert actions(home) == ["first"]


def test_processes_that_append_together_lose_no_line(home):
    script = (
        "import sys; from sessions_app.dsh.home.audit import *\n"
        "for n in range(20): append_audit(Home.at(sys.argv[1]), sys.argv[2], 'ada', padding='x' * 20_000)"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, home.root, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert sorted(actions(home)) == sorted("abc" * 20)


@settings(derandomize=True, deadline=None, database=None)
@given(start=st.integers(0, len(PLUGIN_LINE)), length=st.integers(0, 60), noise=st.binary(max_size=30))
def test_damage_to_one_line_harms_no_other(tmp_path_factory, start, length, noise):
    home = Home.at(tmp_path_factory.getbasetemp() / "fuzzed-audit")
    home.trash.mkdir(parents=True, exist_ok=True)
    damaged = PLUGIN_LINE[:start] + noise + PLUGIN_LINE[start + length :]
    first, last = (PLUGIN_LINE.replace(b"session-stop-requested", name) for name in (b"first", b"last"))
    home.audit_file.write_bytes(b"\n".join([first, damaged, last]))
    with memory_cap():
        first_read, *_, last_read = actions(home)
    assert (first_read, last_read) == ("first", "last")
