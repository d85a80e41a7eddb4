import random
import shutil

import pytest

from dshadmin.demo.log import Log
from sessions_app.lib.packing import pack, unpack, unpack_start
from sessions_app.sql import execute
from tests.support.mirror import sync


def prose(seed, words):
    rng = random.Random(seed)
    return " ".join(f"word{rng.randrange(3000)}" for _ in range(words))


def mirror_bytes(settings):
    execute("PRAGMA mirror.wal_checkpoint(TRUNCATE)")
    return (settings.DATA_DIR / "mirror.sqlite3").read_bytes()


@pytest.mark.parametrize("text", ["", "short", "(" * 199, "汉字😀" * 100_000], ids=len)
def test_packed_text_comes_back_whole_or_from_its_start(text):
    stored = pack(text.encode())
    assert unpack(stored).decode() == text
    assert unpack_start(stored, 4) == text[:4]


def test_a_long_message_is_stored_packed_and_leaves_with_its_session(home, settings):
    said = prose(0, 100)
    path = Log("s", "/w").prompt("hello").reply(said).save(home)
    sync()
    assert pack(said.encode()) in mirror_bytes(settings) and said.encode() not in mirror_bytes(settings)
    shutil.rmtree(path.parent)
    sync()
    assert pack(said.encode()) not in mirror_bytes(settings)


def test_the_mirror_shrinks_when_sessions_leave(home, settings):
    paths = [Log(f"s{number}", "/w").prompt("hello").reply(prose(number, 30_000)).save(home) for number in range(40)]
    sync()
    full = len(mirror_bytes(settings))
    for path in paths[1:]:
        shutil.rmtree(path.parent)
    sync()
    assert len(mirror_bytes(settings)) < full / 4
