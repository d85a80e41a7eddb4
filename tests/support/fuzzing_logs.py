"""What must hold for any bytes that are replayed or written as a log. See `fuzzing` for the rest."""

import copy
import io
import json
import os
import tempfile
from pathlib import Path

import zstandard

from sessions_app.dsh.log.writer import append_line, encode, pack, rewrite_log, write_log
from sessions_app.dsh.repair.diagnosis import Circumstances, diagnose_file, mended_lines
from sessions_app.dsh.repair.flaws import Flaw

from .altered_logs import conversation


def check_replay(data, versions=(0, 3, 4), keeping=()):
    """Whatever can be repaired is sound after one repair, has the texts in `keeping`, and needs no second."""
    compressed, given = data.startswith(zstandard.FRAME_HEADER), Circumstances("s", os.getcwd())
    for version in versions:
        found = diagnose_file(io.BytesIO(data), compressed, version, given)
        if found.flaws.keys() & {Flaw.EMPTY, Flaw.FUTURE_VERSION}:
            continue
        lines = list(mended_lines(io.BytesIO(data), compressed, given, found))
        mended = io.BytesIO(pack(lines, compressed=False))
        assert all(text in mended.getvalue() for text in keeping)
        again = diagnose_file(mended, False, found.version, given)
        assert again.flaws == {}, (version, found.flaws)
        assert list(mended_lines(mended, False, given, again)) == lines


_SOUND = json.dumps(conversation("s", Path.cwd()))
_SAID = [b"first question", b"first answer", b"second question", b"second answer"]
_VALUES = [None, True, 0, 1, 2, 7, -1, "", "x", [], [0], [1, 1], {}, "user/message", "tool/result", "turn/end"]


def check_altered_log(data):
    """Random bytes mostly garble a line. Here each three instead drop, copy, move or alter an event of a sound log."""
    header, *events = json.loads(_SOUND)
    for action, which, how in zip(data[0:36:3], data[1::3], data[2::3], strict=False):
        event = events[at := which % len(events)]
        if action % 5 == 0:
            del events[at]
        elif action % 5 in (1, 2):
            events.insert(how % len(events), copy.deepcopy(event) if action % 5 == 1 else events.pop(at))
        elif fields := list(_fields(event)):
            owner, key = fields[how % len(fields)]
            owner.pop(key) if action % 5 == 3 else owner.update({key: copy.copy(_VALUES[action // 5 % len(_VALUES)])})
    said = [event for event in json.loads(_SOUND) if event["type"] in ("user/message", "assistant/message")]
    whole = b"".join(encode(event) for event in events if event in said)
    keeping = [text for text in _SAID if text in whole]
    if len(data) % 2:
        events = [event | {"seq": seq} for seq, event in enumerate(events)]
    check_replay(pack(map(encode, [header, *events]), compressed=False), versions=[4], keeping=keeping)


def _fields(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(value, dict):
            yield value, key
        if isinstance(inner, dict | list):
            yield from _fields(inner)


def check_writer(data):
    """Any lines and any text come back as they were written, and DSH finds the header alone in the first frame."""
    text = data[: len(data) // 2 * 2].decode("utf-16-le", "surrogatepass")
    with tempfile.TemporaryDirectory() as folder:
        write_log(packed := Path(folder, "a.zstd"), [b"{}", *data.split(b"\n")])
        append_line(packed, encode(text))
        assert zstandard.ZstdDecompressor().decompressobj().decompress(packed.read_bytes()) == b"{}\n"
        rewrite_log(packed, plain := Path(folder, "a.jsonl"), bytes)
        written, _, appended = plain.read_bytes().removesuffix(b"\n").rpartition(b"\n")
        assert (written, json.loads(appended.decode())) == (b"{}\n" + data, text)
