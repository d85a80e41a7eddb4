import tracemalloc

import pytest
import zstandard

from sessions_app.dsh.log.frames import whole_lines
from sessions_app.dsh.log.writer import encode, frame, rewrite_log, write_log
from sessions_app.lib.refusals import Unreadable

LINES = [b'{"type":"session"}', b'{ "type": "a" }\r', b'{"type":"b","text":"\xff"}', b'{"type":"c"}']


def test_the_header_is_alone_in_the_first_frame(tmp_path):
    write_log(path := tmp_path / "session.jsonl.zstd", LINES)
    assert zstandard.ZstdDecompressor().decompressobj().decompress(path.read_bytes()) == LINES[0] + b"\n"


@pytest.mark.parametrize("name", ["session.jsonl", "session.jsonl.zstd"])
def test_a_rewrite_keeps_untouched_lines_byte_for_byte(tmp_path, name):
    write_log(source := tmp_path / name, LINES)
    rewrite_log(source, target := tmp_path / f"new-{name}", lambda line: None if line == LINES[-1] else line)
    assert list(whole_lines(str(target))) == LINES[:-1]


def test_a_rewrite_passes_over_a_torn_end_but_refuses_to_lose_more(tmp_path):
    source, target = tmp_path / "a.zstd", tmp_path / "b.zstd"
    first, second = frame(LINES[0] + b"\n"), frame(LINES[1] + b"\n")
    source.write_bytes(first + second[:-9])
    rewrite_log(source, target, bytes)
    assert list(whole_lines(str(target))) == LINES[:1]
    source.write_bytes(first + bytes(20) + second)
    with pytest.raises(Unreadable, match="Repair it first"):
        rewrite_log(source, target, bytes)


def test_a_large_log_is_rewritten_in_bounded_memory(tmp_path):
    write_log(source := tmp_path / "a.zstd", (encode({"seq": seq, "text": "x" * 50_000}) for seq in range(1000)))
    tracemalloc.start()
    rewrite_log(source, tmp_path / "b.zstd", bytes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * 2**20


def test_text_is_spelt_as_javascript_spells_it():
    assert encode({"a": "中\u2028\ud83d"}) == '{"a":"中\u2028\\ud83d"}'.encode()
