import errno
import hashlib
import json
import os
import shutil

import pytest
from django.utils import timezone

from dshadmin.demo.log import Log
from sessions_app.catalog.copies import copies_of
from sessions_app.dsh.home.layout import unescape
from sessions_app.dsh.log import writer
from sessions_app.models import Note, Session, Share
from tests.support.faults import KILL, every_step
from tests.support.leftovers import PNG, put_record, store_image
from tests.support.mirror import sync
from tests.support.registry import save_registry
from tests.support.traces import traces
from trash_app.copier import Copier
from trash_app.share.folder import update_share

KEY = "sk-4f9c2b7e1d8a4c6f9e0b3a5d7c1e2f48"
BARE = "zq81mv0wk3xr7hb2nd5tc9fy4js6pl"


@pytest.fixture
def out(tmp_path):
    return tmp_path.resolve() / "team" / "ada"


@pytest.fixture
def share(run, out, project):
    return lambda *which: run("share", "add", out, *(which or ["--workspace", project]), "--yes")


@pytest.fixture
def say(home, project):
    def say(name, text="hello", *attachments, cwd=project):
        (log := Log(name, cwd).prompt(text, *attachments).reply("ok")).save(home)
        return log

    return say


@pytest.fixture
def written(monkeypatch):
    """Every line that is written to a log from here on, in a draft or not."""
    lines, pack = [], writer.pack
    monkeypatch.setattr(writer, "pack", lambda batch, compressed: lines.extend(batch) or pack(batch, compressed))
    return lines


def shared(out):
    return sorted(unescape(path.parent.name) for path in out.glob("sessions/*/*/session*"))


def is_nowhere(word, out):
    return not traces(word, out) and not any(word in str(path.relative_to(out)) for path in out.rglob("*"))


def upload(home, content):
    digest = hashlib.sha256(content).hexdigest()
    for path in (f"file-objects/{digest[:2]}/{digest}", f"files/{digest[:2]}/{digest}/narwhals.txt"):
        (home.attachments / path).parent.mkdir(parents=True, exist_ok=True)
        (home.attachments / path).write_bytes(content)
    return {"type": "file", "attachment": {"attachmentId": f"sha256:{digest}", "name": "a.txt"}}


def test_a_preview_writes_nothing_and_the_confirm_string_counts_what_goes(say, run, out, project):
    say("one"), say("two")
    run("private", "add", "--session", "two")
    plan = json.loads(run("share", "add", out, "--workspace", "app", "--json").stdout)
    assert {row["sessionId"]: row["status"] for row in plan["sessions"]} == {"one": "planned", "two": "refused"}
    assert not out.parent.exists()
    run("share", "add", out, "--workspace", "app", "--confirm", "SHARE 1 SESSIONS")
    assert shared(out) == ["one"]


def test_nothing_that_is_withheld_is_ever_written(home, project, say, run, share, out, written):
    image, private_image = (store_image(home, PNG + word)[1] for word in (b"plumcake", b"narwhals"))
    uploads = [upload(home, text) for text in (b"pearwood", f"KEY={KEY}x".encode("utf-16"))]
    say("open", f"use {KEY} for kiwifruit", image, *uploads)
    say("narwhals-private", "narwhals", private_image).fork("fork").prompt("more").reply("ok").save(home)
    say("narwhals-excluded", "narwhals").fork("second-fork").prompt("more").reply("ok").save(home)
    say("narwhals-elsewhere", f"password={BARE}", cwd=project.parent / "narwhals")
    say("bare", f"try {BARE}")
    (parent := say("parent")).subagent("narwhals-child", "narwhals").prompt("narwhals").save(home)
    parent.save(home)
    put_record(home, "narwhals-private")
    everything = {project: ["open", "narwhals-private"], project.parent / "narwhals": ["narwhals-elsewhere"]}
    save_registry(home, everything, archived=["narwhals-excluded", "bare"])
    for name in ("narwhals-private", "narwhals-child"):
        run("private", "add", "--session", name)
    run("index", "exclude", "--session", "narwhals-excluded")
    Note.objects.create(session_id="open", text="narwhals", author="ada", updated_at=timezone.now())
    written.clear()
    share()
    assert shared(out) == ["bare", "open"]
    for word in ("narwhals", KEY, BARE):
        assert is_nowhere(word, out)
        assert not any(word.encode() in line for line in written)
    assert all(traces(word, out) for word in ("kiwifruit", "plumcake", "pearwood"))
    assert len([path for path in out.glob("attachments/**/*") if path.is_file()]) == 2


def test_it_follows_turns_marks_and_the_trash(home, say, run, share, out):
    log = say("one", "hello", store_image(home, PNG + b"plumcake")[1])
    share()
    assert [copy.place.code for copy in copies_of(home, ["one"]) if not copy.is_erasable] == ["share"]
    log.prompt("kiwifruit").reply("ok").save(home)
    say("narwhals")
    run("sync")
    assert traces("kiwifruit", out)
    run("private", "add", "--session", "narwhals")
    assert is_nowhere("narwhals", out)
    run("trash", "put", "one", "--yes")
    assert shared(out) == []
    assert is_nowhere("plumcake", out)
    run("private", "remove", "--session", "narwhals")
    assert shared(out) == ["narwhals"]
    run("share", "remove", out)
    say("later")
    run("sync")
    assert is_nowhere("narwhals", out)
    assert os.listdir(out / "sessions") == []


def test_a_credential_that_is_found_later_is_taken_out_and_stays_out(home, project, say, run, share, out):
    log = say("one", f"try {BARE}", upload(home, BARE.encode()))
    share()
    assert len(traces(BARE, out)) == 2
    say("teller", f"password={BARE}", cwd=project.parent)
    run("sync")
    assert (shared(out), traces(BARE, out)) == (["one"], [])
    run("trash", "put", "teller", "--yes")
    run("trash", "empty", "--yes")
    log.prompt("kiwifruit").reply("ok").save(home)
    run("sync")
    assert traces("kiwifruit", out)
    assert not traces(BARE, out)


def test_a_redaction_reaches_it(say, api, share, out):
    say("one", "the word is narwhals-tusk")
    share()
    api.post("/sessions/redact", text="narwhals-tusk", confirm="REDACT 1 SESSIONS")
    assert (shared(out), traces("narwhals-tusk", out)) == (["one"], [])


def test_a_log_that_cannot_be_made_safe_is_left_out_and_named(home, say, run, share, out, written):
    log = say("named", f"use {KEY}")
    say("sound")
    share()
    log.add("plugin/thing", {"name": KEY})
    log.save(home)
    written.clear()
    run("sync")
    assert shared(out) == ["sound"]
    assert not any(KEY.encode() in line for line in written)
    (listed,) = json.loads(run("share", "list", "--json").stdout)["shares"]
    assert [each["sessionId"] for each in listed["leftOut"]] == ["named"]


def test_on_a_full_disk_things_still_leave(say, run, share, out, monkeypatch):
    say("narwhals"), say("one", f"try {BARE}")
    share()

    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr(Copier, "_append", full)
    say("teller", f"password={BARE}")
    shutil.rmtree(Session.objects.get(session_id="narwhals").directory)
    assert "out of date" in run("sync").stderr
    assert shared(out) == []
    monkeypatch.undo()
    run("sync")
    assert shared(out) == ["one", "teller"]


def test_an_unplugged_share_is_reported_and_not_made_again(say, run, share, out):
    say("one")
    share()
    shutil.move(out, away := out.with_name("away"))
    assert "out of date" in run("private", "add", "--session", "one").stderr
    assert not out.exists()
    shutil.move(away, out)
    run("sync")
    assert shared(out) == []


def test_a_folder_that_is_in_use_is_refused(home, project, say, run, settings):
    say("one")
    (project / "file").touch()
    for folder in (project, project / "file", home.root / "shared", home.root.parent, settings.DATA_DIR / "s", " "):
        run("share", "add", folder, "--all", "--yes", status=1)
    assert json.loads(run("share", "list", "--json").stdout) == {"shares": []}


def test_what_real_dsh_wrote_opens_as_a_read_only_home(stage, run, share, out):
    stage("v4-everyday")
    share("--all")
    run("homes", "add", "team", out, "--read-only")
    assert not sync().warnings

    def facts(**where):
        rows = Session.objects.filter(**where).exclude(directory=None)
        return sorted(
            rows.values_list("session_id", "turns", "message_count", "total_tokens", "workspace_id", "problems")
        )

    assert facts(home_key__gt=0) == facts(home_key=0) != []


def test_a_share_can_be_set_up_before_there_is_a_session(say, run, out):
    run("share", "add", out, "--all", "--confirm", "SHARE 0 SESSIONS")
    say("first")
    run("sync")
    assert shared(out) == ["first"]


def test_a_kill_at_any_step_leaks_nothing_and_the_next_update_is_whole(home, say, share, out):
    say("one", f"use {KEY}", store_image(home, PNG + b"plumcake")[1])
    share()

    def update(folders):
        Share.objects.update(folders=folders)
        update_share(Share.objects.get(), home)

    for trial in every_step(KILL):
        update([])
        assert shared(out) == []
        assert is_nowhere("plumcake", out)
        trial.run(lambda: update(None))
        assert is_nowhere(KEY, out)
        update(None)
        assert shared(out) == ["one"]
        assert traces("plumcake", out / "attachments")
