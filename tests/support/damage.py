"""Ways to spoil a session. Each takes the session's directory and the text of its log's frames."""

import re
import shutil

from sessions_app.dsh.log.writer import frame

from .samples import _frames

LOG = "session.v4.jsonl.zstd"


def _packed(texts):
    return b"".join(map(frame, texts))


def _flipped(text):
    data = frame(text)
    return data[:-1] + bytes([data[-1] ^ 0xFF])


def _rewrite(change):
    return lambda directory, texts: (directory / LOG).write_bytes(change(texts))


def _in_header(old, new):
    return _rewrite(lambda texts: _packed([re.sub(old, new, texts[0]), *texts[1:]]))


def _hide(directory, _):
    (directory.parent.parent / ".trash").mkdir()
    directory.rename(directory.parent.parent / ".trash" / directory.name)


REPAIRED = {"torn tail": _rewrite(lambda texts: _packed(texts)[:-10])}
REFUSED = {
    "empty": _rewrite(lambda texts: b""),
    "not zstd": _rewrite(lambda texts: b"hello" * 50),
    "no header": _rewrite(lambda texts: _packed(texts[1:])),
    "bad checksum": _rewrite(lambda texts: _packed(texts[:1]) + _flipped(texts[1]) + _packed(texts[2:])),
    "zeros at the end": _rewrite(lambda texts: _packed(texts) + bytes(300)),
    "bad line": _rewrite(lambda texts: _packed([*texts[:2], b"nonsense\n", *texts[2:]])),
    "bad event": _rewrite(lambda texts: _packed(text.replace(b'"content":[', b'"content":7,"x":[') for text in texts)),
    "repeated frame": _rewrite(lambda texts: _packed([*texts[:2], *texts[1:]])),
    "saved with a BOM": _in_header(b'{"type"', b'\xef\xbb\xbf{"type"'),
    "recompressed": _rewrite(lambda texts: frame(b"".join(texts))),
}
FATAL = {
    "renamed": lambda directory, _: directory.rename(directory.with_name("old")),
    "hidden in .trash": _hide,
    "copied to another workspace": lambda directory, _: shutil.copytree(
        directory, directory.parent.parent / "--elsewhere--" / directory.name
    ),
    "stray log": lambda directory, texts: (directory.parent / "notes.jsonl").write_bytes(texts[0]),
    "unpacked beside": lambda directory, texts: (directory / "session.v4.jsonl").write_bytes(b"".join(texts)),
    "wrong version": _in_header(b'"version":4', b'"version":3'),
    "retired field": _in_header(b'"cwd":', b'"sandboxMode":"none","cwd":'),
    "edited workspace": _in_header(b'"cwd":"[^"]*', rb"\g<0>-moved"),
}


def spoil(directory, how):
    (REPAIRED | REFUSED | FATAL)[how](directory, list(_frames((directory / LOG).read_bytes())))


def lose_seed_mark(fork, garbled):
    """Take from an unsaved fork the last of its marks, and leave a garbled line or nothing in its place."""
    fork.flush()
    at = max(number for number, line in enumerate(fork.lines) if b'"inherited"' in line)
    fork.lines[at] = b"{garbled\n" if garbled else b""
    fork.frames[1:] = [frame(b"".join(fork.lines[1:]))]
    return fork
