import copy
import io
import random
import tracemalloc
from pathlib import Path

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.log.comparison import Relation, compare
from sessions_app.dsh.log.frames import read_lines
from sessions_app.dsh.log.generations import generations
from sessions_app.dsh.log.writer import intact_lines, rewrite_log, write_log
from sessions_app.dsh.repair.diagnosis import Circumstances, diagnose_file, mended_lines
from sessions_app.dsh.repair.images import LOST_IMAGE
from sessions_app.dsh.secrets.logs import LogRedactor
from sessions_app.dsh.secrets.redactor import Redactor
from tests.support.altered_logs import REFUSED, altered
from tests.support.random_damage import WAYS, damaged
from tests.support.samples import SAMPLE_NAMES

SECRET = "hunter2-Zq81x!"


def talk(cwd="/work"):
    return Log("s", cwd).prompt(f"log in with {SECRET}").shell(f"login '{SECRET}'", f"ok {SECRET}").reply("done")


def source(log):
    data = log if isinstance(log, bytes) else b"".join(log.frames)
    return [read_lines(io.BytesIO(data), True)]


def relation(first, second):
    return compare(source(first), source(second)).relation


def repaired(data):
    given = Circumstances("s")
    diagnosis = diagnose_file(io.BytesIO(data), True, 4, given)
    return [read_lines(io.BytesIO(b"\n".join([*mended_lines(io.BytesIO(data), True, given, diagnosis), b""])), False)]


def redact(log, target, *values):
    write_log(target, LogRedactor(Redactor(values)).redact(intact_lines(log)))
    return target


def test_the_four_relations():
    longer, other = talk().prompt("more").reply("yes"), talk().prompt("less").reply("no")
    assert [relation(talk(), talk()), relation(longer, talk()), relation(talk(), longer), relation(longer, other)] == [
        *Relation
    ]
    first, _ = compare(source(longer), source(talk()))
    assert (first.own_messages, first.parts_at) == (2, talk().time + 700)


def test_the_same_words_at_another_time_are_another_turn():
    once = talk().prompt("go on").reply("ok")
    assert relation(copy.deepcopy(once).prompt("go on").reply("ok"), once) == Relation.AHEAD


@pytest.mark.parametrize("nothing", [b"", b"not a log", bytes(4096)])
def test_an_emptied_log_is_behind_and_damaged(nothing):
    comparison = compare(source(nothing), source(talk()))
    assert (comparison.relation, comparison.first.is_damaged, comparison.second.is_damaged) == ("behind", True, False)


def test_a_folder_counts_the_turns_that_an_older_dsh_added_to_its_own_generation(home):
    folder = talk().save(home).parent
    talk().prompt("in the old release").reply("ok").save(home, "session.v3.jsonl.zstd")
    assert compare(folder, source(talk())).relation == Relation.AHEAD


def test_what_dsh_converted_and_resumed_is_ahead_and_holds_all_of_the_original(stage, home):
    stage("upgraded")
    converted = [path for path in home.sessions.glob("*/*/session.v4*") if len(list(path.parent.glob("*.zstd"))) == 2]
    assert len(converted) == 4
    for current in converted:
        older = current.with_name(generations(path.name for path in current.parent.iterdir())[0].name)
        comparison = compare(older, current)
        assert (comparison.relation, comparison.first_is_redundant) == ("behind", True)
        lines = list(intact_lines(current))
        resumed = max(index for index, line in enumerate(lines) if b'"session/end-seed"' in line[:30])
        write_log(only_converted := home.root / current.name, lines[:resumed])
        assert compare(older, only_converted).relation == Relation.SAME


@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_redacting_what_dsh_wrote_makes_no_new_conversation(stage, home, name):
    stage(name)
    found = set()
    for log in home.sessions.glob("*/*/session*.jsonl*"):
        comparison = compare(redact(log, home.root / log.name, "total", "projects"), log)
        assert (comparison.relation, comparison.second.redacted) == ("same", set())
        found |= comparison.first.redacted
    assert "projects" in found


def test_our_own_verbs_make_no_new_conversation(home, project, tmp_path, api):
    log = talk(project).save(home)
    rewrite_log(log, original := tmp_path / log.name, lambda line: line)
    log.write_bytes(log.read_bytes() + bytes(64))
    api.post("/sessions/repair", sessionIds=["s"], confirm="REPAIR 1 SESSIONS")
    api.post("/sessions/rename", sessionId="s", title="Renamed")
    api.post("/sessions/redact", text=SECRET, confirm="REDACT 1 SESSIONS")
    api.post("/sessions/move", sessionIds=["s"], to=str(tmp_path), confirm="MOVE 1 SESSIONS")
    now = Path(api.get("/session", sessionId="s")["session"]["logPath"])
    comparison = compare(now, original)
    assert (now != log, comparison.relation, comparison.first.redacted) == (True, "same", {SECRET})
    assert (comparison.first.last_rename[1], comparison.first_is_redundant) == ("Renamed", False)
    assert SECRET not in repr(comparison)


def test_two_redactions_of_one_log_are_the_same_but_a_changed_word_is_not(home, tmp_path):
    log = talk().save(home)
    one, other = redact(log, tmp_path / "a.jsonl", SECRET), redact(log, tmp_path / "b.jsonl", "log in")
    assert compare(one, other).relation == Relation.SAME
    rewrite_log(log, edited := tmp_path / "c.jsonl", lambda line: line.replace(b"log in with", b"sign up with"))
    assert compare(one, edited).relation == Relation.DIVERGED


@pytest.mark.parametrize("how", REFUSED)
def test_each_cure_keeps_the_conversation(project, how):
    data = altered("s", project, how)
    assert compare(source(data), repaired(data)).relation == Relation.SAME


@pytest.mark.parametrize("way", sorted(WAYS.keys() - {"spoil_field", "second_writer"}))
def test_damage_and_its_repair_never_add_to_a_conversation(project, way):
    log = talk(project).prompt("more").shell("ls").shell("pwd").reply("yes")
    for seed in range(15):
        data = damaged(list(map(_text_of, log.frames)), way, random.Random(seed))
        assert relation(data, log) in ("same", "behind")
        assert compare(repaired(data), source(log)).relation in ("same", "behind"), seed


def _text_of(frame):
    return b"".join(line + b"\n" for piece in read_lines(io.BytesIO(frame), True) for line in piece.lines)


def test_memory_does_not_grow_with_the_text(home):
    log = Log("s", "/work")
    for number in range(200):
        log.prompt(f"{number} " * 25_000).reply("ok")
    path = log.save(home)
    tracemalloc.start()
    try:
        assert [compare(path, path).relation, compare(path, source(b"")).relation] == ["same", "ahead"]
        assert tracemalloc.get_traced_memory()[1] < sum(map(len, log.lines)) / 8
    finally:
        tracemalloc.stop()


def test_two_attachments_differ_but_the_note_for_a_lost_one_stands_for_either():
    blocks = [{"type": "image", "attachment": {"attachmentId": f"sha256:{digit * 64}"}} for digit in "12"]
    blocks.append({"type": "text", "text": LOST_IMAGE})
    one, other, lost = (Log("s", "/work").prompt("look", block).reply("seen") for block in blocks)
    assert relation(one, other) == Relation.DIVERGED
    assert relation(one, lost) == relation(lost, other) == Relation.SAME
