import itertools
import os
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from tests.support.needs import can_make_links
from tests.support.trash_world import World, picture

NAMES = st.sampled_from(["a", "a/b", "a/b/c", "a/d", "报告"])
SESSIONS = st.sampled_from(["one", "two", "odd/id #3"])


def files_in(pairs):
    return Counter((path, seen) for path, seen in pairs if seen[0] != "folder" and not path.endswith(".json"))


class Actions(RuleBasedStateMachine):
    """The model is a bag of files. Only creating adds to it, and only purging takes from it."""

    def __init__(self, base, trash_folder):
        super().__init__()
        self.world = World(Path(tempfile.mkdtemp(dir=base)), trash_folder)
        self.expected = Counter()
        self.serial = itertools.count()

    def teardown(self):
        self.world.erase()

    @rule(name=NAMES, link=st.booleans())
    def create(self, name, link):
        path = self.world.workspace / name
        if not os.path.lexists(path) and all(above.is_dir() or not os.path.lexists(above) for above in path.parents):
            self.world.write(name, f"text {next(self.serial)}")
            if link and can_make_links():
                path.unlink()
                path.symlink_to(f"dangling {next(self.serial)}")
            self.expected += files_in(picture(path).items())

    @rule(name=SESSIONS)
    def start_session(self, name):
        if not self.world.directory(name).exists():
            self.world.add_session(name)
            self.expected += files_in(picture(self.world.directory(name)).items())

    @rule(names=st.lists(NAMES, min_size=1, max_size=2, unique=True))
    def trash_files(self, names):
        before = self.world.in_place()
        report = self.world.trash_paths(*(self.world.workspace / name for name in names))
        assert (self.world.in_place() == before) == bool(report.refused)

    @rule(names=st.lists(SESSIONS, min_size=1, unique=True))
    def trash_tree(self, names):
        if names := [name for name in names if self.world.directory(name).exists()]:
            assert not self.world.trash(self.world.cargo(*names)).refused

    def some_entries(self, data):
        entries = self.world.entries()
        return [entries[n] for n in sorted(data.draw(st.sets(st.integers(0, len(entries) - 1), min_size=1)))]

    @precondition(lambda self: self.world.entries())
    @rule(data=st.data())
    def restore(self, data):
        chosen = self.some_entries(data)
        report = self.world.restore(*chosen)
        assert {refusal.code for refusal in report.refused.values()} <= {"path-occupied"}
        assert {entry.id for entry in chosen} & self.world.contents().entries.keys() == report.refused.keys()

    @precondition(lambda self: self.world.entries())
    @rule(data=st.data())
    def purge(self, data):
        chosen = self.some_entries(data)
        for piece in (piece for entry in chosen for piece in entry.pieces):
            inside = picture(Path(piece.destination)).items()
            self.expected -= files_in((piece.source + path[len(piece.destination) :], seen) for path, seen in inside)
        assert not self.world.purge(*chosen).refused

    @invariant()
    def every_file_is_at_its_origin_or_in_a_listed_entry(self):
        assert files_in([*self.world.in_place().items(), *self.world.in_entries()]) == self.expected
        assert self.world.strays() == []


def test_no_order_of_actions_loses_or_duplicates_a_file(tmp_path, trash_folder):
    seeded = settings(derandomize=True, database=None, deadline=None, max_examples=25, stateful_step_count=25)
    run_state_machine_as_test(lambda: Actions(tmp_path, trash_folder), settings=seeded)
