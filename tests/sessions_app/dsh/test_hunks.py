from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.fuzzing import check_edit, check_hunks

lines = st.lists(st.integers(0, 4), max_size=12).map(bytes)


@settings(max_examples=500, derandomize=True, deadline=None)
@example(b"", b"", bytes(4), b"", bytes(7) + b"\3\0\0\0\3")
@given(lines, lines, lines, lines, lines)
def test_a_reversal_is_right_or_refused_and_never_refused_after_a_whole_read(head, old, middle, new, tail):
    check_hunks(head + old + middle + tail + b"\xff" + head + middle + new + tail)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.integers(0, 20), st.integers(1, 6), st.integers(0, 3), lines, st.binary(min_size=20, max_size=60))
def test_an_edit_to_an_unread_file_is_reversed_rightly_or_refused(start, length, flags, new, text):
    check_edit(bytes([start, length, flags]) + new + b"\xff" + text)
