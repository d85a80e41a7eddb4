import json
import re

import pytest
from django.conf import settings

from sessions_app.dsh.log.generations import current_generation
from sessions_app.dsh.log.writer import write_log
from sessions_app.dsh.secrets.logs import LogRedactor
from sessions_app.dsh.secrets.redactor import Redactor
from sessions_app.models import Session
from tests.support.mirror import sync
from tests.support.mock_model import tool_call
from tests.support.resuming import resume_twice
from tests.support.traces import content_of, events_of, traces
from trash_app.mending.redact.actions import redact
from trash_app.mending.redact.target import Wanted
from trash_app.trash.plans.plan import YES

SECRET = 'q7Zp2LmX"9vKd4\\RtB8wYc3NfH6jSaU5'


def purge(admin, home, wanted):
    plan = redact(admin, home, wanted, YES, purge=True)
    assert not plan.refused
    return plan


def resumable():
    sync()
    return list(
        Session.objects.filter(is_primary=True, blank=False, archived=False).values_list("session_id", flat=True)
    )


def test_a_session_that_is_open_in_dsh_goes_on_without_the_secret(bridged, home, admin, tmp_path):
    session_id = bridged.new_session(f"Deploy with this one {SECRET}")
    bridged.prompt(session_id, tool_call("bash", command=f"echo '{SECRET}'", description="Show it"))
    (file := tmp_path / "key.txt").write_text(f"key: {SECRET}\n")
    bridged.prompt(session_id, tool_call("read", file_path=str(file)))
    assert json.dumps(SECRET)[1:-1] in bridged.model.heard(session_id)

    plan = purge(admin, home, Wanted(SECRET))
    bridged.stop()

    assert {"prompts", "replies", "calls", "results", "titles"} <= plan.items[0].subject.places.keys()
    assert traces(SECRET, home.root, settings.DATA_DIR) == []
    [outcome] = resume_twice(bridged, [session_id]).values()
    assert outcome.refusal == ""
    assert "Deploy with this one [redacted]" in outcome.heard
    assert "echo '[redacted]'" in outcome.heard
    assert SECRET[:8] not in outcome.heard
    assert traces(SECRET, home.root) == []


@pytest.mark.parametrize("sample", ["v0-web", "v3-web"])
def test_an_older_format_resumes_without_a_secret_that_was_streamed_in_pieces(dsh, home, stage, admin, sample):
    stage(sample)
    # The recorded model cut this reply after "added the".
    secret = "added the bucket size"
    log, *_ = [
        path for path in sorted(home.sessions.rglob("*.zstd")) if b'added the"," bucket size' in content_of(path)
    ]
    session_id = events_of(log)[0]["id"]

    purge(admin, home, Wanted(secret))

    assert b"bucket size" not in content_of(log).replace(b'","', b"")
    [outcome] = resume_twice(dsh, [session_id]).values()
    assert outcome.refusal == ""
    assert "The script [redacted] where it should multiply." in outcome.heard
    assert "first resume" in outcome.heard
    assert current_generation(path.name for path in log.parent.iterdir()).version == 4


@pytest.mark.parametrize("sample", ["v0-web", "v3-web", "v4-everyday", "v4-lineage", "v4-interrupted"])
def test_no_word_of_a_log_breaks_it_when_it_is_taken_for_a_secret(dsh, home, stage, sample):
    """All at once: every key, keyword, id and word of six characters or more."""
    stage(sample)
    for log in home.sessions.rglob("*.zstd"):
        content = content_of(log)
        redactor = LogRedactor(Redactor(set(re.findall(r"[\w/.-]{6,}", content.decode()))))
        write_log(log, redactor.redact(content.split(b"\n")[:-1]))
    for record in home.projections.glob("*.json"):
        record.unlink()

    outcomes = resume_twice(dsh, resumable())

    assert {name: outcome.refusal for name, outcome in outcomes.items() if outcome.refusal} == {}
    assert all("[redacted]" in outcome.heard for outcome in outcomes.values())
