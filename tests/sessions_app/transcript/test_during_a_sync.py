"""A message's row and its text are stored apart, and are read as they stood at one moment."""

import sqlite3
from contextlib import closing

import pytest

from dshadmin.demo.log import Log
from dshadmin.stores import mirror
from sessions_app.interface.api import API_PATH
from sessions_app.models import TextReader
from tests.support.mirror import sync


@pytest.mark.parametrize(
    "address",
    [
        "/admin/session/s/message/2/",
        f"{API_PATH}session/history?sessionId=s",
        f"{API_PATH}session/export?sessionId=s&format=md",
        f"{API_PATH}session/export?sessionId=s&format=html",
    ],
)
def test_a_session_that_leaves_the_mirror_meanwhile_is_not_given_out_blank(home, pages, monkeypatch, address):
    Log("s", "/w").prompt("Which one?").reply("The axolotl.").save(home)
    sync()
    whole = TextReader.whole

    def overtaken(reader, key):
        with closing(sqlite3.connect(mirror.path())) as other, other:
            other.execute("DELETE FROM sessions_app_textblock")
        return whole(reader, key)

    monkeypatch.setattr(TextReader, "whole", overtaken)
    assert b"The axolotl." in pages.get(address).getvalue()
