import random
import shutil

import pytest

from dshadmin.demo.log import Log
from sessions_app.dsh.fold.handlers import recorder
from sessions_app.lib.text_blocks import BLOCK_BYTES
from sessions_app.models import Message, Session, TextBlock
from sessions_app.sql import execute
from tests.support.mirror import append, sync
from tests.support.stores import files_holding


def prose(seed, words):
    rng = random.Random(seed)
    return " ".join(f"word{rng.randrange(3000)}" for _ in range(words))


def mirror_bytes(settings):
    execute("PRAGMA mirror.wal_checkpoint(TRUNCATE)")
    return (settings.DATA_DIR / "mirror.sqlite3").read_bytes()


@pytest.mark.parametrize("size", [1, BLOCK_BYTES // 3, BLOCK_BYTES - 1, BLOCK_BYTES, BLOCK_BYTES + 1, 9 * BLOCK_BYTES])
def test_texts_come_back_whole_or_from_their_start_in_any_order(home, size):
    said = ["short", "x" * size, "汉字😀" * (size // 10 + 1), "y" * size, "last"]
    log = Log("s", "/w")
    for text in said:
        log.prompt(text).reply("ok")
    log.save(home)
    sync()
    prompts = Message.objects.filter(kind="prompt").order_by("id")
    assert [message.opening(4) for message in prompts] == [text[:4] for text in said]
    assert [message.text for message in prompts] == said
    assert [(message.opening(1), message.text) for message in prompts.reverse()] == [(t[0], t) for t in said[::-1]]


def test_a_log_that_is_followed_as_it_grows_fills_its_blocks(home):
    log, said = Log("s", "/w"), []
    path = log.save(home)
    for size in [10, 10, BLOCK_BYTES // 2, BLOCK_BYTES // 2, 10, 2 * BLOCK_BYTES, 10, 10]:
        said += [str(len(said)), "x" * size]
        append(log.prompt(said[-2]).reply(said[-1]), path)
        sync()
        assert [message.text for message in Message.objects.order_by("id")] == said
    assert TextBlock.objects.count() == 4


def test_a_message_that_has_just_left_does_not_get_the_text_of_another(home):
    Log("stays", "/w").prompt("hello").reply("ok").save(home)
    sync()
    path = Log("leaves", "/w").prompt("goodbye").reply("ok").save(home)
    sync()
    message = Message.objects.of(Session.objects.get(session_id="leaves")).first()
    shutil.rmtree(path.parent)
    sync()
    assert (message.opening(5), message.text) == ("", "")


@pytest.mark.usefixtures("no_keep")
def test_text_is_stored_packed_and_leaves_with_its_session(home, settings):
    said = prose(0, 100)
    path = Log("s", "/w").prompt("hello").reply(said).save(home)
    sync()
    assert files_holding(said) and said.encode() not in mirror_bytes(settings)
    shutil.rmtree(path.parent)
    sync()
    assert not files_holding(said)


@pytest.mark.usefixtures("no_keep")
def test_the_mirror_shrinks_when_sessions_leave(home, settings):
    paths = [Log(f"s{number}", "/w").prompt("hello").reply(prose(number, 30_000)).save(home) for number in range(40)]
    sync()
    full = len(mirror_bytes(settings))
    for path in paths[1:]:
        shutil.rmtree(path.parent)
    sync()
    assert len(mirror_bytes(settings)) < full / 4


def test_a_log_with_more_messages_than_keys_says_so_and_stays_in_its_own(home, monkeypatch):
    monkeypatch.setattr(recorder, "LAST_POSITION", 3)
    Log("s", "/w").prompt("one").reply("two").prompt("three").reply("four").save(home)
    sync()
    assert [message.text for message in Message.objects.order_by("id")] == ["one", "two", "three"]
    assert Session.objects.get().problem_sentences == [
        "The log has more than 3 messages; the later ones are not shown."
    ]
