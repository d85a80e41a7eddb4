"""What trash, restore, purge, redact and time do to recordings."""

import os
import zlib

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.recordings.spans import read_spans, recorded_sessions
from sessions_app.dsh.recordings.store import Gap, RecordedChange, baseline_file, session_file, store_folder
from tests.support.faults import kill_at
from tests.support.mirror import sync
from tests.support.recordings import append_rows, kept, stored_contents, write_span
from trash_app.models import TrashEntry
from trash_app.trash import recordings
from trash_app.trash.plans.plan import YES
from trash_app.trash.purges import empty_trash

SECRET = "sk-0f3a9c1e7b5d4f2a8c6e0b1d3f5a7c9e"


@pytest.fixture
def recorded(home, project):
    """Two sessions that each deleted a file of their own and one with the same content, in two workspaces."""
    for session_id, key in (("s", "0a"), ("t", "0b")):
        Log(session_id, project).prompt("hi").reply("done").save(home)
        changes = [
            RecordedChange("own", kept(home, session_id.encode())),
            RecordedChange("shared", kept(home, b"shared")),
        ]
        write_span(home, session_id, "c", changes, workspace=key)
        append_rows(baseline_file(home, f"{key}-1"), {"untouched": kept(home, key.encode())})
    sync()


def test_a_recording_outlasts_the_trash_and_goes_with_the_purge(home, recorded, run):
    whole = stored_contents(home)
    run("trash", "put", "s", "--yes")
    run("trash", "restore", TrashEntry.objects.get().pk, "--yes")
    run("trash", "put", "s", "--yes")
    assert "recording of the files that it changed is erased" in run("trash", "empty").stdout
    assert (recorded_sessions(home), stored_contents(home)) == ({"s", "t"}, whole)
    run("trash", "empty", "--yes")
    assert (recorded_sessions(home), stored_contents(home)) == ({"t"}, {b"t", b"shared", b"0b"})


def test_purging_an_earlier_version_leaves_the_recording(home, recorded, run, tmp_path):
    run("move", "s", "--to", str(tmp_path / "projects"), "--yes")
    assert "recording" not in run("trash", "empty", "--yes").stdout
    assert not TrashEntry.objects.exists() and len(read_spans(home, "s", "")) == 1


def test_the_next_sync_finishes_a_purge_that_was_killed(home, recorded, run, admin):
    run("trash", "put", "s", "--yes")
    kill_at(session_file(home, "s"), lambda: empty_trash(admin, home, None, YES))
    assert "s" in recorded_sessions(home)
    sync()
    assert (recorded_sessions(home), stored_contents(home)) == ({"t"}, {b"t", b"shared", b"0b"})


def test_recordings_expire_while_dsh_is_not_running(home, recorded):
    for path in (session_file(home, "s"), baseline_file(home, "0a-1")):
        os.utime(path, (1, 1))
    recordings._next_expiry.clear()
    sync()
    assert (recorded_sessions(home), stored_contents(home)) == ({"t"}, {b"t", b"shared", b"0b"})


@pytest.mark.skipif(os.name != "posix", reason="It makes links")
def test_nothing_is_erased_through_a_link_in_the_store(home, recorded, run, project):
    (project / "precious").touch()
    os.utime(project / "precious", (1, 1))
    for name in ("contents/00", "drafts"):
        (store_folder(home) / name).symlink_to(project)
    (store_folder(home) / "erased").symlink_to(project / "precious")
    run("trash", "put", "s", "--yes")
    run("trash", "empty", "--yes")
    assert recorded_sessions(home) == {"t"} and (project / "precious").read_bytes() == b""


def test_redact_erases_the_recorded_files_that_hold_the_secret_and_no_others(home, recorded, api):
    whole = stored_contents(home)
    wide = kept(home, f"key {SECRET}".encode("utf-16"))
    changes = [
        RecordedChange(".env", kept(home, f"KEY={SECRET}".encode()), wide),
        RecordedChange(SECRET, kept(home, b"s")),
    ]
    write_span(home, "s", "d", changes, workspace="0a")
    append_rows(baseline_file(home, "0a-1"), {"config": kept(home, f"untouched {SECRET}".encode())})
    write_span(home, "t", "d", [RecordedChange(".env", kept(home, theirs := f"theirs {SECRET}".encode()))])

    plan = api.post("sessions/redact", sessionIds=["s"], text=SECRET)
    assert [remnant["kind"] for remnant in plan["remains"]] == ["recording"] and len(stored_contents(home)) == 9
    api.post("sessions/redact", sessionIds=["s"], text=SECRET, confirm="REDACT 0 SESSIONS")
    assert stored_contents(home) == whole | {theirs}
    first, second = read_spans(home, "s", "")
    assert (first.gap, second.gap, [change.path for change in second.changes]) == (None, Gap.DAMAGED, [".env"])

    (store_folder(home) / "drafts").mkdir()
    (store_folder(home) / "drafts" / "torn").write_bytes(zlib.compress(SECRET.encode() * 9)[:-4])
    api.post("sessions/redact", text=SECRET, confirm="REDACT 0 SESSIONS")
    assert stored_contents(home) == whole and not any(store_folder(home).glob("drafts/*"))
    assert not any(SECRET.encode() in path.read_bytes() for path in home.root.rglob("*") if path.is_file())
