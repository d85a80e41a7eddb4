"""Renaming while DSH is stopped. tests/live has the real DSH list and resume the result."""

import json
import os

import pytest
from django.urls import reverse

from dshadmin.demo.log import Log, line
from sessions_app.dsh.fold.reader import raw_events
from sessions_app.dsh.home.audit import read_audit
from sessions_app.dsh.home.lock import hold_writer_locks
from sessions_app.models import Projection, Session
from tests.support.mirror import sync
from tests.support.samples import digests


def talk(session_id="s", **header):
    return Log(session_id, "/w", **header).prompt("hi").title("Old").reply("hello")


@pytest.mark.parametrize("sample", ["v0-plain", "v0-web", "v3-web", "upgraded", "v4-lineage", "v4-interrupted"])
def test_every_format_and_encoding_gains_one_event(sample, stage, api):
    stage(sample)
    sync()
    for session in Session.objects.filter(is_primary=True):
        before = [event for _, event in raw_events(session.log_path)]
        api.post("sessions/rename", sessionId=session.session_id, title="新标题")
        *kept, added = (event for _, event in raw_events(session.log_path))
        assert (kept, added["seq"]) == (before, before[-1]["seq"] + 1)
        renamed = Session.objects.get(pk=session.pk)
        assert (renamed.title, renamed.problems, renamed.updated_at) == ("新标题", session.problems, session.updated_at)
        assert {record.title for record in Projection.objects.filter(session_id=session.session_id)} <= {"新标题"}


def test_an_early_log_that_ends_in_packed_chunks_is_numbered_on_and_its_shared_cache_follows(home, api):
    log = talk(version=0)
    log.pending.append(line({"type": "text-chunks", "seq0": log.seq, "data": {"dt": [1, 1], "texts": list("abc")}}))
    path = log.save(home, "session.jsonl")
    home.shared_projection_file.parent.mkdir()
    home.shared_projection_file.write_text(json.dumps({"tables": {"sessions": {"s": {"rows": {}}, "other": 1}}}))
    sync()
    api.post("sessions/rename", sessionId="s", title="New")
    assert json.loads(path.read_bytes().splitlines()[-1])["seq"] == log.seq + 3
    records = json.loads(home.shared_projection_file.read_bytes())["tables"]["sessions"]
    assert (records["s"]["rows"]["title"]["val"], records["other"]) == ("New", 1)


def test_the_command_shortens_a_title_as_dsh_does_says_so_and_keeps_it_out_of_the_audit(home, run):
    talk().save(home)
    done = run("rename", "s", "\x1b 长\t" + "长" * 40)
    assert done.stdout.strip() == "长 " + "长" * 25 and "shortened" in done.stderr
    assert [(row.action, row.fields) for row in read_audit(home).lines] == [("session-renamed", {"sessionId": "s"})]


@pytest.mark.parametrize("name", ["session.v4.jsonl.zstd", "session.v4.jsonl"])
@pytest.mark.parametrize("cut", [1, 9])
def test_a_torn_log_is_left_as_it_is(home, api, name, cut):
    path = talk().save(home, name)
    os.truncate(path, path.stat().st_size - cut)
    sync()
    before = digests(home.root)
    assert api.refused("POST", "sessions/rename", sessionId="s", title="New") == "upstream-error"
    assert digests(home.root) == before


def test_what_cannot_be_renamed_is_refused_and_unchanged(home, api):
    held = talk("held").save(home).parent
    talk("future", version=9).save(home, "session.v9.jsonl.zstd")
    talk("child", parentSession="held", origin="subagent").save(home)
    talk().save(home)
    sync()
    before = digests(home.root)
    with hold_writer_locks([held]):
        for session_id, code in {"held": "session-running", "future": "unsupported", "child": "bad-request"}.items():
            assert api.refused("POST", "sessions/rename", sessionId=session_id, title="New") == code
    assert api.refused("POST", "sessions/rename", sessionId="s", title=" \u200b\n") == "bad-request"
    assert digests(home.root) == before


def test_a_write_that_fails_is_taken_back_and_the_dialog_keeps_the_title(home, pages, monkeypatch):
    path = talk().save(home)
    sync()
    before = path.read_bytes()

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    dialog = pages.post(reverse("live-rename", args=["s"]), {"title": "<b>New"}).content.decode()
    assert "No space left" in dialog and 'value="&lt;b&gt;New"' in dialog
    assert path.read_bytes() == before
