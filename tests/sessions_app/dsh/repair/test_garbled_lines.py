"""A line that is no JSON may still hold whole events, and text."""

import io
import json

import pytest

from sessions_app.dsh.log.comparison import Relation, compare
from sessions_app.dsh.log.frames import read_lines
from sessions_app.dsh.log.writer import encode, pack
from sessions_app.dsh.repair.diagnosis import Circumstances, diagnose_file, mended_lines
from sessions_app.dsh.repair.flaws import Flaw
from tests.support.every_format import VERSIONS, conversation, sent

GIVEN = Circumstances("s")
# Each is given the last reply's line and the next, and returns what stands in their place.
WAYS = {
    "lost newline": lambda reply, following: [reply + following],
    "after a torn write": lambda reply, following: [reply[:70] + reply, following],
    "before a torn write": lambda reply, following: [reply + following[:20], following],
    "after zeros": lambda reply, following: [bytes(40) + reply, following],
    "after a BOM": lambda reply, following: [b"\xef\xbb\xbf" + reply, following],
    "no number": lambda reply, following: [reply.replace(b'"outputTokens":4', b'"outputTokens":NaN'), following],
}


def garbled(rows, way):
    lines = list(map(encode, rows))
    return io.BytesIO(pack(lines[:1], True) + pack([*lines[1:-3], *way(*lines[-3:-1]), lines[-1]], True))


def repaired(file, version):
    diagnosis = diagnose_file(file, True, version, GIVEN)
    assert diagnosis.flaws and next(iter(diagnosis.flaws)) == Flaw.BAD_LINE
    lines = list(mended_lines(file, True, GIVEN, diagnosis))
    assert not diagnose_file(io.BytesIO(pack(lines[:1], True) + pack(lines[1:], True)), True, version, GIVEN).flaws
    return list(map(json.loads, lines))


@pytest.mark.parametrize("way", WAYS)
def test_a_whole_reply_in_a_garbled_line_is_still_sent(way, project):
    for version in VERSIONS:
        rows = conversation(version, "s", project)
        assert sent(repaired(garbled(rows, WAYS[way]), version)) == sent(rows), version


def test_the_text_of_a_cut_line_is_set_aside_with_its_pieces_joined(project):
    file = garbled(conversation(4, "s", project), lambda reply, following: [reply[:-9], following])
    aside = repaired(file, 4)[-1]["data"]["text"]
    assert '"text":"«last answer»"' in aside and '"texts":["«last answer»"]' in aside


def test_a_message_in_a_garbled_line_counts_in_a_comparison(project):
    rows = conversation(4, "s", project)
    files = garbled(rows, WAYS["after zeros"]), garbled(rows, lambda reply, following: [following])
    assert compare(*([read_lines(file, True)] for file in files)).relation == Relation.AHEAD
