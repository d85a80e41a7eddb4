import io
import random
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions_app.dsh.log import frames
from sessions_app.dsh.log.frames import START, Damage, Lines, read_lines
from sessions_app.dsh.log.problems import Fault
from sessions_app.dsh.log.writer import frame
from tests.support.fuzzing import check_frames, memory_cap

LINES = [b'{"type":"x","n":%d}' % number for number in range(12)]
FRAMES = [frame(line + b"\n") for line in LINES]


def read(data, compressed=True, start=START):
    pieces = list(read_lines(io.BytesIO(data), compressed, start))
    text = [piece for piece in pieces if isinstance(piece, Lines)]
    faults = [piece.fault for piece in pieces if isinstance(piece, Damage)]
    return [line for piece in text for line in piece.lines if line], faults, text[-1].end if text else start


@given(st.lists(st.integers(0, 300), max_size=8), st.lists(st.integers(0, 600), max_size=6), st.booleans())
def test_a_growing_log_gives_each_line_once_however_it_is_framed(frame_cuts, sizes, compressed):
    text = b"".join(line + b"\n" for line in LINES)
    edges = [0, *sorted(frame_cuts), len(text)]
    data = b"".join(frame(text[a:b]) for a, b in pairwise(edges)) if compressed else text
    seen, mark = [], START
    for size in [*sorted(sizes), len(data)]:
        lines, _, mark = read(data[:size], compressed, mark)
        seen += lines
    assert seen == LINES


@given(st.integers(0, len(FRAMES) - 1), st.data())
def test_damage_to_one_frame_loses_no_other(index, data):
    damaged = bytearray(FRAMES[index])
    at = data.draw(st.integers(0, len(damaged) - 1))
    damaged[at : at + data.draw(st.integers(1, 40))] = data.draw(st.binary(max_size=8))
    lines, faults, _ = read(b"".join([*FRAMES[:index], damaged, *FRAMES[index + 1 :]]))
    assert [line for line in lines if line in LINES and line != LINES[index]] == LINES[:index] + LINES[index + 1 :]
    assert faults or lines == LINES or not damaged


@given(st.lists(st.one_of(st.binary(max_size=60), st.sampled_from(FRAMES), st.just(FRAMES[0][:7]))))
def test_any_bytes_can_be_read(pieces):
    with memory_cap():
        check_frames(b"".join(pieces))


def test_one_huge_frame_can_be_left_and_resumed_in_the_middle():
    rng = random.Random(1)
    lines = [b'{"n":"%s"}' % rng.randbytes(500).hex().encode() for _ in range(12_000)]
    data = frame(b"\n".join(lines) + b"\n")
    first = next(read_lines(io.BytesIO(data), True))
    assert 0 < len(first.lines) < len(lines)
    assert first.lines + read(data, start=first.end)[0] == lines


@pytest.mark.parametrize("ending", [b"", b"\n"])
def test_a_line_past_the_limit_is_skipped_in_bounded_memory(ending):
    endless = frame(b"x" * 2**24) * 40 + frame(ending)
    with memory_cap(4 * frames.MAX_LINE_BYTES):
        assert read(FRAMES[0] + endless + FRAMES[1])[:2] == (LINES[:2], [Fault.LONG_LINE])


def test_a_plain_log_may_have_a_bom_crlf_and_no_last_newline():
    lines, faults, _ = read(b"\xef\xbb\xbf" + b"\r\n".join(LINES), compressed=False)
    assert ([line.strip() for line in lines], faults) == (LINES, [])
