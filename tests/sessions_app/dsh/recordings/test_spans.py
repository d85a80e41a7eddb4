import os
import random
import zlib
from dataclasses import replace

import pytest

from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.recordings.spans import read_spans, recorded_sessions
from sessions_app.dsh.recordings.store import (
    Gap,
    OpenCall,
    RecordedChange,
    RecordingEntry,
    Span,
    baseline_file,
    content_file,
    digest_of,
    read_content,
    session_file,
    store_folder,
)
from tests.support.recordings import append_rows, kept, snapshot, write_span

# A line as the first version of the format has it. What users have stored must stay readable.
STORED = (
    b'\n56bf59a4 {"sessionId":"s","callId":"c","rootCallId":"c","tool":"bash","turn":2,"started":5,"ended":6,"part":0,'
    b'"workspace":"0f","isLast":true,"changes":[{"path":"a","before":{"kind":"folder","mode":493},'
    b'"after":{"kind":"link","target":"b"},"rivals":[{"sessionId":"t","callId":"d","isJob":true}]}]}\n'
)


@pytest.fixture
def home(tmp_path):
    return Home.at(tmp_path / "home")


def test_the_first_format_is_read(home):
    session_file(home, "s").parent.mkdir(parents=True)
    (home.root / "dshadmin/recordings/v1/sessions/s.rows").write_bytes(STORED)
    [span] = read_spans(home, "s", "")
    [change] = span.changes
    assert (span.turn, span.gap, change.before, change.after.target) == (2, None, RecordingEntry("folder", 0o755), "b")
    assert (change.rivals[0].session_id, change.rivals[0].is_job) == ("t", True)
    elsewhere = replace(home, read_only=True)
    assert (read_spans(elsewhere, "s", ""), recorded_sessions(elsewhere)) == ([], set())


@pytest.mark.parametrize(
    "path", ["../a", "a/../../b", "/etc/passwd", "", "a//b", ".git/config", "a/.GIT/x", "a\0", "\ud800"]
)
def test_a_path_that_could_lead_elsewhere_is_dropped_and_the_gap_shows(path, home):
    write_span(
        home,
        "s",
        "c",
        [RecordedChange(path, RecordingEntry("folder")), RecordedChange("fine", RecordingEntry("folder"))],
    )
    [span] = read_spans(home, "s", "")
    assert ([change.path for change in span.changes], span.gap) == (["fine"], Gap.DAMAGED)


def test_damage_gives_what_was_written_or_a_gap_or_nothing(home):
    written = [
        write_span(home, "s", call, [RecordedChange(f"{call}{part}", kept(home, b"x"))], part=part, is_last=part == 2)
        for call in "abc"
        for part in range(3)
    ]
    append_rows(session_file(home, "s"), [], {"sessionId": 5}, None, {"changes": "x"})
    whole, rng = session_file(home, "s").read_bytes(), random.Random(0)
    for _ in range(300):
        start = rng.randrange(len(whole))
        damaged = whole[:start] + rng.randbytes(rng.randrange(3)) + whole[start + rng.choice([1, 400, 9999]) :]
        session_file(home, "s").write_bytes(damaged)
        spans = read_spans(home, "s", "")
        assert all(span in written or span.gap == Gap.DAMAGED for span in spans)
        for call in "abc":
            gaps = [span.gap for span in spans if span.call_id == call]
            assert len(gaps) in (0, 3) or Gap.DAMAGED in gaps


def test_a_content_is_exact_or_missing(home):
    digest = kept(home, b"text").digest
    assert (read_content(home, digest), read_content(home, kept(home, b"").digest)) == (b"text", b"")
    for damaged in (b"", b"junk", zlib.compress(b"other"), zlib.compress(b"text")[:3]):
        content_file(home, digest).write_bytes(damaged)
        assert read_content(home, digest) is None
    assert read_content(home, "../../recording.json") is read_content(home, digest_of(b"never")) is None


@pytest.mark.skipif(os.name != "posix", reason="It makes links and pipes")
def test_an_interrupted_call_is_compared_with_the_sessions_own_workspace_alone(home, project, tmp_path):
    for name in ("same", "gone", "folder/a"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(name)
    append_rows(baseline_file(home, "0f"), snapshot(home, project) | {"../outside": kept(home, b"x")})
    span = Span(session_id="s", call_id="c", started=1, ended=1)
    append_rows(store_folder(home) / "open" / "c.rows", OpenCall(span, os.getpid(), "0f", root="/"))
    (project / "gone").unlink()
    (project / "folder").rename(tmp_path / "away")
    (project / "folder").symlink_to(tmp_path / "away")
    session_file(home, "s").parent.mkdir()
    os.mkfifo(session_file(home, "s"))

    [found] = read_spans(home, "s", str(project))
    actions = {change.path: change.action for change in found.changes}
    assert (found.gap, actions) == (Gap.INTERRUPTED, {"folder": "changed", "folder/a": "deleted", "gone": "deleted"})
