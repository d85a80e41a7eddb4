"""Vectors are made of what the index holds, and go when their text does."""

import pytest

from dshadmin.demo.log import Log
from dshadmin.stores import mirror
from sessions_app.meaning import work
from sessions_app.meaning.controls import meaning_status
from sessions_app.meaning.work import shelf
from sessions_app.models import Embedding
from tests.support.embedding import write_model
from tests.support.mirror import append, sync

SECRET = "sk-" + "4f9a1c7e" * 4


@pytest.fixture
def heard(tiny_model, monkeypatch):
    """Every text that the model is given."""
    from sessions_app.meaning.model.encoder import Encoder

    texts, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, batch: texts.extend(batch) or encode(self, batch))
    return texts


def stored(session_id):
    rows = Embedding.objects.filter(session__session_id=session_id, count__gt=0)
    return [bytes(blob) for row in rows.values_list("total", "passages") for blob in row]


def traces(blobs, settings):
    """The files of the data folder that hold one of them."""
    files = [path for path in settings.DATA_DIR.rglob("*") if path.is_file()]
    return [path.name for path in files if any(blob[16:80] in path.read_bytes() for blob in blobs)]


def test_what_was_said_is_embedded_masked_and_newest_first(home, project, heard, embedded):
    assert heard == ["My cat sleeps", "Hello", "Hi.", "Help", "The disk is full.", *heard[-2:]]
    heard.clear()
    log = Log("keys", project).prompt(f"My key is {SECRET}").shell("ls", "a tool's output", thought="a thought")
    log.reply("Noted.").save(home)
    sync()
    work.do_what_is_due()
    assert heard[0].startswith("My key is [masked") and heard[1:] == ["Noted."]


def test_only_what_a_session_gains_is_embedded(home, project, heard, embedded):
    log = Log("long", project)
    for number in range(60):
        log.prompt(f"Question {number}").reply("Yes.")
    path = log.save(home)
    heard.clear()
    sync()
    work.do_what_is_due()
    assert len(heard) == 120
    heard.clear()
    append(log.prompt("More").title("Rain").reply("No."), path)
    sync()
    work.do_what_is_due()
    assert heard == ["Rain", "More", "No."]


@pytest.mark.parametrize("removal", ["exclude", "purge", "redact", "delete the index", "turn off", "rewrite"])
def test_no_trace_of_a_vector_outlives_its_text(home, project, embedded, api, settings, removal):
    blobs = stored("billing")
    assert traces(blobs, settings)
    if removal == "exclude":
        api.post("exclude", sessionId="billing")
    elif removal == "purge":
        api.post("sessions/delete", sessionId="billing", confirm="DELETE SESSION billing")
        [entry] = api.get("trash")["entries"]
        api.post("trash/permanently-delete", id=entry["id"], confirm=f"PURGE {entry['id']}")
    elif removal == "redact":
        wanted = {"text": "customers charged", "purge": True}
        api.post("sessions/redact", confirm=api.post("sessions/redact", **wanted)["confirm"], **wanted)
    elif removal == "delete the index":
        api.post("delete-index")
    elif removal == "turn off":
        api.post("index/meaning", enabled=False)
    else:
        Log("billing", project).prompt("Rain").reply("Yes.").save(home)
        sync()
    assert not traces(blobs, settings)
    work.do_what_is_due()
    assert not traces(blobs, settings)


def test_text_is_embedded_anew_once_a_later_message_shows_that_it_holds_a_credential(home, project, heard, embedded):
    log = Log("keys", project).prompt("Try zq81Lx0pR7vTm4kd for the rain").reply("Yes.")
    path = log.save(home)
    sync()
    work.do_what_is_due()
    heard.clear()
    append(log.prompt("export DB_PASSWORD=zq81Lx0pR7vTm4kd").reply("Done."), path)
    sync()
    assert not stored("keys")
    work.do_what_is_due()
    assert heard[0].startswith("Try [masked") and "zq81" not in str(heard)


def test_a_fork_of_an_excluded_session_is_embedded_without_what_it_inherited(home, heard, embedded, api):
    embedded["billing"].fork("fork").prompt("Rain?").reply("Drizzle.").save(home)
    api.post("sessions/delete", sessionId="billing", confirm="DELETE SESSION billing")
    heard.clear()
    work.do_what_is_due()
    assert "Why are customers charged twice?" in heard
    [entry] = api.get("trash")["entries"]
    api.post("trash/restore", id=entry["id"], confirm=f"RESTORE {entry['id']}")

    api.post("exclude", sessionId="billing")
    assert not stored("fork") and not stored("billing")
    heard.clear()
    work.do_what_is_due()
    assert heard == ["Rain?", "Drizzle."]


def test_text_that_is_excluded_while_the_model_works_on_it_is_not_stored(logs, tiny_model, api, monkeypatch):
    from sessions_app.meaning.model.encoder import Encoder

    encode = Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda *given: api.post("exclude", sessionId="billing") and encode(*given))
    api.post("index/meaning", enabled=True, model=str(tiny_model))
    work.do_what_is_due()
    assert stored("storage") and not stored("billing")


def test_a_rebuilt_mirror_is_embedded_again(embedded):
    before = stored("billing")
    mirror.erase()
    sync()
    assert meaning_status()["state"] == "embedding"
    work.do_what_is_due()
    assert meaning_status()["state"] == "ready" and stored("billing")[0] == before[0]


def test_another_model_replaces_every_vector(embedded, api, tmp_path):
    api.post("index/meaning", enabled=True, model=str(write_model(tmp_path / "other", seed=2)))
    work.do_what_is_due()
    assert set(Embedding.objects.values_list("stamp", flat=True)) == {shelf().card().stamp}
    assert meaning_status()["embeddedSessions"] == 3 and shelf().card().name.endswith("other")
