"""What a repair promises in every format. tests/live/test_repair.py gives the same logs to the real DSH."""

import json
import random
from pathlib import Path

import pytest

from sessions_app.dsh.repair.flaws import CHANGING_HISTORY, Flaw
from sessions_app.dsh.repair.ledger import LOSS_MARK
from tests.support.every_format import (
    MISHAPS,
    VERSIONS,
    conversation,
    mended,
    rarities,
    said_in,
    sent,
    with_mishap,
    with_one_field_spoilt,
)

HERE = Path.cwd()
every_format = pytest.mark.parametrize("version", VERSIONS)


def data_of(rows, kind):
    return [row["data"] for row in rows if row["type"] == kind]


def calls_with_outputs(rows):
    outputs = {each["message"]["source"]["callId"]: said_in(each) for each in data_of(rows, "tool/result")}
    return [(each["name"], *said_in(each), *outputs[each["callId"]]) for each in data_of(rows, "tool/call")]


@every_format
def test_a_sound_log_is_left_as_it_is(version):
    assert mended(rarities(version, "s", HERE))[0].flaws == {}
    rows = conversation(version, "s", HERE)
    diagnosis, after = mended(rows)
    assert (diagnosis.flaws, after) == ({}, rows)


@every_format
def test_no_repair_drops_text_or_changes_what_is_sent_unannounced(version):
    sound, rng, repairs = conversation(version, "s", HERE), random.Random(version), 0
    for _ in range(80):
        rows, how = with_one_field_spoilt(sound, rng)
        diagnosis, after = mended(rows)
        if diagnosis.flaws:
            repairs += 1
            assert mended(after)[0].flaws == {}, how
            assert said_in(rows) <= said_in(after), how
            if CHANGING_HISTORY.isdisjoint(diagnosis.flaws) and sent(after) != sent(sound):
                # Then it was the damage that changed a message, and the log meant it to be sent so.
                assert sent(after) == sent(rows), how
    assert repairs > 20


@every_format
@pytest.mark.parametrize("name", MISHAPS)
def test_a_mishap_is_a_flaw_where_dsh_refuses_it_and_its_cure_keeps_all_text(name, version):
    rows = with_mishap(name, version, "s", HERE)
    diagnosis, after = mended(rows)
    assert bool(diagnosis.flaws) == (version in MISHAPS[name][1])
    assert said_in(rows) <= said_in(after)
    assert mended(after)[0].flaws == {}


@every_format
@pytest.mark.parametrize("name", ["empty-call-ids", "one-id-for-two-calls"])
def test_calls_that_cannot_be_told_apart_each_keep_their_own_result(name, version):
    diagnosis, after = mended(with_mishap(name, version, "s", HERE))
    assert Flaw.BAD_CONTENT not in diagnosis.flaws
    assert calls_with_outputs(after) == [("bash", "«ls»", "«output 0»"), ("shell", "«pwd»", "«output 1»")]


@every_format
@pytest.mark.parametrize("name", ["name-lost-from-reply", "arguments-as-object", "reply-without-content"])
def test_a_call_is_restored_from_another_copy(name, version):
    diagnosis, after = mended(with_mishap(name, version, "s", HERE))
    assert calls_with_outputs(after) == [("bash", "«ls»", "«output 0»")]
    assert Flaw.LOST_CALL not in diagnosis.flaws


@every_format
@pytest.mark.parametrize(
    ("name", "added"), [("rewound-by-empty-reply", []), ("rewound-by-new-reply", ["«better answer»"])]
)
def test_what_a_plugin_withdrew_stays_withdrawn(name, added, version):
    diagnosis, after = mended(with_mishap(name, version, "s", HERE))
    assert [word for _, words in sent(after) for word in words] == ["«question»", *added, "«answer»"]
    assert CHANGING_HISTORY.isdisjoint(diagnosis.flaws)


@every_format
def test_a_loss_stays_marked_through_later_repairs_and_nothing_else_is_marked(version):
    rows = conversation(version, "s", HERE)
    rows[1]["extra"] = "x"
    assert LOSS_MARK not in json.dumps(mended(rows)[1])
    _, once = mended([row for row in rows if row["type"] != "todo/write"])
    once[1]["extra"] = "x"
    assert json.dumps(mended(once)[1]).count(LOSS_MARK) == 1
