import os

import pytest

from sessions_app.dsh.home import layout

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows lists every folder each time")


@pytest.fixture
def times_listed(tmp_path, monkeypatch):
    """Asks for the names in a folder twice, and says how often the system was asked."""
    (tmp_path / "log").touch()
    listed, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda folder: listed.append(folder) or listdir(folder))

    def ask_twice():
        listed.clear()
        assert layout.names_in(str(tmp_path)) == layout.names_in(str(tmp_path)) == ["log"]
        return len(listed)

    return ask_twice


def test_a_folder_that_has_just_changed_is_listed_each_time(times_listed, monkeypatch):
    monkeypatch.setattr(layout, "_SETTLED_NS", 3600 * 10**9)
    assert times_listed() == 2


def test_a_settled_folder_is_listed_once_until_that_is_forgotten(times_listed, monkeypatch):
    monkeypatch.setattr(layout, "_SETTLED_NS", -(10**9))
    assert (times_listed(), times_listed()) == (1, 0)
    layout.forget_listings()
    assert times_listed() == 1
