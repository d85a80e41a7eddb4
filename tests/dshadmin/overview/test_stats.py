import time
from collections import Counter
from datetime import datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dshadmin.demo.log import Log
from sessions_app.models import MirrorState
from tests.support.mirror import sync
from tests.support.samples import SAMPLE_NAMES

PER_REPLY = 900 + 150 + 4096


def said(session_id, cwd, moment, model="deepseek-flash"):
    log = Log(session_id, cwd, int(datetime.fromisoformat(moment).timestamp() * 1000))
    log.model = model
    return log.prompt("hello").reply("hi")


@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_totals_equal_what_dsh_was_scripted_to_spend(stage, api, name):
    expected = [session["own"] for session in stage(name)]
    sync()
    stats = api.get("/stats")
    assert stats["sessions"] == len(expected)
    for ours, theirs in (("tokens", "tokens"), ("compactionTokens", "compaction_tokens")):
        for field, key in (("input", "input"), ("cacheRead", "cache_read"), ("output", "output")):
            total = sum(own[theirs][key] for own in expected)
            assert stats[ours][field] == total
            for breakdown in ("days", "workspaces", "models"):
                assert sum(row[ours][field] for row in stats[breakdown]) == total
    assert {use["name"]: use["calls"] for use in stats["skills"]} == sum(
        (Counter(own["skills"]) for own in expected), Counter()
    )


def test_disk_tells_logs_from_older_generations_attachments_and_trash(home, project, api):
    log = Log("a", project).prompt("x").reply("y")
    current, older = log.save(home), log.save(home, "session.v3.jsonl.zstd")
    older.write_bytes(b"old")
    gone = Log("gone", project).prompt("x").save(home).stat().st_size
    upload, named = home.attachments / "file-objects/ab/abc", home.attachments / "files/ab/abc/a.txt"
    for path in (upload, named):
        path.parent.mkdir(parents=True)
    upload.write_bytes(b"12345")
    named.hardlink_to(upload)
    sync()
    api.post("/sessions/delete", sessionId="gone", confirm="DELETE SESSION gone")
    stats = api.get("/stats")
    assert stats["disk"] == {
        "logs": current.stat().st_size,
        "superseded": 3,
        "other": 0,
        "attachments": 5,
        "trash": gone,
    }
    assert (stats["bytes"], stats["sessions"]) == (sum(stats["disk"].values()), 1)


def test_days_and_periods_follow_the_machines_zone(home, project, api, settings):
    settings.TIME_ZONE = "Asia/Kathmandu"
    said("late", project, "2026-03-01T23:50+05:45").save(home)
    said("early", project, "2026-03-02T00:05+05:45").save(home)
    sync()
    assert [day["date"] for day in api.get("/stats")["days"]] == ["2026-03-01", "2026-03-02"]
    stats = api.get("/stats", after="2026/3/2", before="2026-03-02")
    assert (stats["sessions"], stats["totalTokens"]) == (1, PER_REPLY)
    assert stats["cacheHitRate"] == 4096 / (4096 + 900)
    assert [session["sessionId"] for session in stats["largestSessions"]] == ["early"]


def test_a_failing_command_counts_in_its_tools_failure_rate(home, project, api):
    Log("a", project).prompt("x").shell("true").shell("false", exit_code=1).reply("y").save(home)
    sync()
    assert api.get("/stats")["tools"] == [{"name": "bash", "calls": 2, "failures": 1, "failureRate": 0.5}]


@pytest.mark.parametrize("period", [{"after": "03/04/2026"}, {"after": "2026-02-02", "before": "2026-02-01"}])
def test_an_unclear_period_is_refused(api, period):
    assert api.refused("GET", "/stats", **period) == "bad-request"


def test_a_log_from_1970_does_not_make_an_endless_chart(home, project, pages):
    Log("ancient", project, 1).prompt("x").reply("y").save(home)
    Log("recent", project, int(time.time() * 1000)).prompt("x").reply("y").save(home)
    sync()
    chart = pages.get("/admin/").context["chart"]
    assert len(chart["bars"]) == 2
    assert chart["days_per_bar"] > 100


def test_an_empty_home_and_a_first_sync_each_say_what_is_happening(home, project, pages):
    assert "Reading your sessions" in pages.get("/admin/").text
    sync()
    assert "No sessions yet" in pages.get("/admin/").text
    Log("blank", project).save(home)
    sync()
    MirrorState.record(logs_done=1, logs_due=9)
    assert "these figures will grow" in pages.get("/admin/").text


def test_more_sessions_cost_no_more_queries(home, project, pages):
    counts = []
    for size in (1, 20):
        for number in range(size):
            Log(f"s{number}", project / str(number)).prompt("x").shell("ls").reply("y").save(home)
        sync()
        with CaptureQueriesContext(connection) as queries:
            assert pages.get("/admin/").status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]
