import shutil

import pytest

from dshadmin.demo.log import Log
from sessions_app.mirror.index import coverage
from tests.support.mirror import found_in, sync


@pytest.mark.parametrize("forked", ["at the end", "after each turn"])
def test_an_idle_sync_compares_no_beginnings_of_forks_whose_source_is_gone(home, api, monkeypatch, forked):
    source, paths = Log("source", "/w"), []
    for number in range(6):
        source.prompt(f"question{number}").reply("Done.")
        if forked == "after each turn":
            paths.append(source.fork(f"fork{number}").prompt("own").save(home))
    paths = paths or [source.fork(f"fork{number}").prompt("own").save(home) for number in range(6)]
    for gone in (source.save(home), paths[0], paths[3]):
        sync()
        shutil.rmtree(gone.parent)
        sync()
        assert [len(found_in(api, f"question{number}")) for number in range(6)] == [1] * 6
        with monkeypatch.context() as patch:
            patch.setattr(coverage, "_outline", lambda *_: pytest.fail("compared again"))
            sync()


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_which_of_two_twin_forks_is_indexed_does_not_depend_on_which_was_read_first(home, api, order):
    source = Log("source", "/w").prompt("question").reply("Done.")
    for name in order:
        source.fork(name).prompt("own").save(home)
        sync()
    assert found_in(api, "question") == ["a"]
