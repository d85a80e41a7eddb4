import sys

import pytest

from sessions_app.lib import atomic
from sessions_app.lib.atomic import replace_file
from trash_app.journal.rename import rename_new

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="only Windows refuses to rename an open file")


@pytest.fixture
def held(tmp_path):
    (tmp_path / "held").write_text("old")
    with (tmp_path / "held").open() as scanner:
        yield scanner


def test_a_move_waits_for_whoever_has_the_file_open(held, tmp_path, monkeypatch):
    monkeypatch.setattr(atomic.time, "sleep", lambda seconds: held.close())
    rename_new(held.name, str(tmp_path / "moved"))
    assert held.closed and (tmp_path / "moved").read_text() == "old"


def test_a_replacement_waits_too(held, tmp_path, monkeypatch):
    monkeypatch.setattr(atomic.time, "sleep", lambda seconds: held.close())
    replace_file(tmp_path / "held", b"new")
    assert held.closed and (tmp_path / "held").read_text() == "new"


def test_a_file_that_stays_open_is_refused_in_the_end(held, tmp_path, monkeypatch):
    pauses = []
    monkeypatch.setattr(atomic.time, "sleep", pauses.append)
    with pytest.raises(PermissionError):
        rename_new(held.name, str(tmp_path / "moved"))
    assert 1 < sum(pauses) < 2 and (tmp_path / "held").exists()
