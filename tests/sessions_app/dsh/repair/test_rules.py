"""One case for each rule. tests/live/test_repair.py gives the same cases to the real DSH."""

import io
import json
import random
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dshadmin.demo.log import Log
from sessions_app.dsh.fold.reader import current_log
from sessions_app.dsh.log.frames import whole_lines
from sessions_app.dsh.log.generations import generations
from sessions_app.dsh.log.writer import encode, frame, pack
from sessions_app.dsh.repair.diagnosis import Circumstances, diagnose, diagnose_file, mended_lines, write_mended
from sessions_app.dsh.repair.flaws import CHANGING_HISTORY, WORDINGS, Flaw, Outlook
from tests.support.altered_logs import ACCEPTED, REFUSED, altered, conversation
from tests.support.fuzzing_logs import check_altered_log, check_replay, check_writer
from tests.support.random_damage import WAYS, damaged
from tests.support.samples import SAMPLE_NAMES, _frames

GIVEN = Circumstances("s")


def replayed(data, compressed=True, version=4):
    diagnosis = diagnose_file(io.BytesIO(data), compressed, version, GIVEN)
    return diagnosis, list(mended_lines(io.BytesIO(data), compressed, GIVEN, diagnosis))


def test_every_flaw_has_its_words():
    assert WORDINGS.keys() == set(Flaw)


@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_what_dsh_wrote_is_sound_and_would_be_copied_as_it_is(stage, home, name):
    stage(name)
    for path in home.sessions.glob("*/*/session*.jsonl*"):
        diagnosis, lines = replayed(path.read_bytes(), path.suffix == ".zstd", generations([path.name])[0].version)
        if name == "v0-plain" and b'"origin":"subagent"' in lines[0]:
            assert list(diagnosis.flaws) == [Flaw.OLD_SUBAGENT]
        else:
            assert (diagnosis.flaws, lines) == ({}, list(whole_lines(str(path))))


@pytest.mark.parametrize("how", ACCEPTED)
def test_what_dsh_puts_up_with_is_no_flaw(project, how):
    assert replayed(altered("s", project, how))[0].flaws == {}


@pytest.mark.parametrize("how", REFUSED)
def test_a_broken_rule_is_named_and_its_cure_keeps_the_conversation(project, how):
    diagnosis, lines = replayed(data := altered("s", project, how))
    assert next(iter(diagnosis.flaws)) == REFUSED[how][0]
    assert diagnosis.outlook in (Outlook.REFUSES, Outlook.OPENS_ONCE)
    said = b"".join(line for line in lines if b'"surfaceOp"' in line)
    assert all(word in said for word in (b"first question", b"second question", b"second answer"))
    check_replay(data)


def test_lines_that_need_no_change_stay_byte_for_byte(project):
    data = altered("s", project, "message with no content")
    before = b"".join(_frames(data)).split(b"\n")[:-1]
    assert sum(old != new for old, new in zip(before, replayed(data)[1], strict=True)) == 1


def test_the_result_that_was_made_up_says_so_and_a_real_one_displaces_a_false_crash(project):
    assert b"dshadmin repair: the result of this call was lost" in b"".join(
        replayed(altered("s", project, "lost result"))[1]
    )
    assert replayed(altered("s", project, "false crash"))[1] == [encode(event) for event in conversation("s", project)]


def test_both_branches_of_two_writers_are_kept_as_turns_of_their_own(project):
    events = map(json.loads, replayed(altered("s", project, "two writers"))[1])
    steps = [
        (e["data"]["turn"], e["data"]["message"]["content"][0].get("text"))
        for e in events
        if e["type"] == "assistant/message"
    ]
    assert steps[-2:] == [(2, "second answer"), (3, "other answer")]


def test_a_prompt_that_only_the_queue_still_has_comes_back(project):
    events = [event for event in conversation("s", project) if event["type"] != "user/message"]
    diagnosis, lines = replayed(b"".join(pack([encode(event)], True) for event in events))
    assert Flaw.LOST_PROMPT in diagnosis.flaws
    assert sum(b'"user/message"' in line for line in lines) == 2


def test_in_a_plain_log_dsh_takes_damage_in_the_last_turn_for_its_end(project):
    lines = [encode(event) for event in conversation("s", project)]
    assert replayed(pack([*lines[:-4], b"{", *lines[-3:-1]], False), False)[0].outlook == Outlook.TRUNCATES
    assert replayed(pack([*lines[:-4], b"{", *lines[-3:]], False), False)[0].outlook == Outlook.REFUSES


@pytest.mark.parametrize(("repeated", "outlook"), [("step/end", Outlook.TRUNCATES), ("turn/end", Outlook.REFUSES)])
def test_dsh_refuses_an_older_log_that_repeats_the_end_of_a_turn(stage, home, repeated, outlook):
    stage("v3-web")
    data = min(home.sessions.glob("*/*/*.zstd")).read_bytes()
    *_, line = (line for line in b"".join(_frames(data)).splitlines() if json.loads(line)["type"] == repeated)
    diagnosis, _ = replayed(data + frame(line + b"\n"), True, 3)
    assert (list(diagnosis.flaws), diagnosis.outlook) == ([Flaw.REPEATED], outlook)


def test_a_large_log_is_repaired_in_bounded_memory(home, project, tmp_path):
    log = Log("s", project).prompt("go")
    log.pending.append(b"garbled\n")
    for _ in range(600):
        log.shell("cat", "x" * 100_000)
    found = current_log(str(log.save(home).parent))
    tracemalloc.start()
    write_mended(found, GIVEN, diagnose(found, GIVEN), target := tmp_path / "session.v4.jsonl.zstd")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * 2**20
    assert sum(map(len, whole_lines(str(target)))) > 60_000_000


@pytest.mark.parametrize("name", ["v4-lineage", "v4-interrupted", "v3-web", "v0-web"])
def test_any_damage_to_a_real_log_is_repaired_in_one_go(stage, home, name):
    stage(name)
    rng = random.Random(name)
    logs = [(path, list(_frames(path.read_bytes()))) for path in sorted(home.sessions.glob("*/*/*.zstd"))]
    for way in [*WAYS] * 4:
        path, texts = rng.choice([log for log in logs if len(log[1]) > 4])
        check_replay(damaged(texts, way, rng), [generations([path.name])[0].version])


VALUES = st.recursive(st.none() | st.booleans() | st.integers(-1, 2**60) | st.text(max_size=3), st.lists, max_leaves=3)


@settings(max_examples=100)
@given(st.data())
def test_no_value_anywhere_in_an_event_trips_the_replay(data):
    events = conversation("s", Path.cwd())
    for _ in range(3):
        owner = data.draw(st.sampled_from(events))
        while isinstance(owner[key := data.draw(st.sampled_from(sorted(owner)))], dict) and owner[key]:
            owner = owner[key]
        owner[key] = data.draw(VALUES)
    check_replay(pack(map(encode, events), compressed=False))


@settings(max_examples=40)
@given(st.binary(max_size=300))
def test_any_bytes_are_judged_and_written_back(data):
    check_replay(data)
    check_altered_log(data)
    check_writer(data)


def test_placing_a_message_by_guess_warns_of_what_the_model_is_sent(project):
    [flaw] = replayed(altered("s", project, "no surface operation"))[0].flaws
    assert flaw in CHANGING_HISTORY and "model will be sent" in WORDINGS[flaw][-1]
