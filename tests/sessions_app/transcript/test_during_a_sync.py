"""What a session's pages read with several queries is read as it stood at one moment."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import connections

from dshadmin.demo.log import Log
from dshadmin.stores import mirror
from sessions_app.cost import views as cost_views
from sessions_app.interface.api import API_PATH
from sessions_app.models import TextReader
from tests.support.mirror import append, sync


@pytest.mark.parametrize(
    "address",
    [
        "/admin/session/s/message/2/",
        "/admin/session/s/timeline/",
        f"{API_PATH}session/history?sessionId=s",
        f"{API_PATH}session/export?sessionId=s&format=md",
        f"{API_PATH}session/export?sessionId=s&format=html",
    ],
)
def test_a_session_that_leaves_the_mirror_meanwhile_is_not_given_out_blank(home, pages, monkeypatch, address):
    Log("s", "/w").prompt("Which one?").reply("The axolotl.").save(home)
    sync()
    holds = TextReader._holds

    def overtaken(reader, key):
        with closing(sqlite3.connect(mirror.path())) as other, other:
            other.execute("DELETE FROM sessions_app_textblock")
        return holds(reader, key)

    monkeypatch.setattr(TextReader, "_holds", overtaken)
    assert b"The axolotl." in pages.get(address).getvalue()


def test_the_cost_tab_opens_while_a_turn_is_added(home, pages, monkeypatch):
    log = Log("s", "/w").prompt("one").reply("ok")
    path = log.save(home)
    sync()
    append(log.prompt("two").reply("ok"), path)
    sent_contexts = cost_views.sent_contexts

    def overtaken(session):
        with ThreadPoolExecutor(1) as other:
            assert other.submit(sync).result().read == 1
            other.submit(connections.close_all)
        return sent_contexts(session)

    monkeypatch.setattr(cost_views, "sent_contexts", overtaken)
    assert pages.get("/admin/session/s/cost/").status_code == 200
