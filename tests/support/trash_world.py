"""A small home and workspace for testing moves without the database, on one volume or two."""

import os
import shutil
import stat
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from sessions_app.dsh.bridge.handover import SessionTree
from sessions_app.dsh.home.audit import own_folder, read_audit
from sessions_app.dsh.home.layout import Home, escape, slug
from trash_app.trash.disk.entries import find_entries, find_unaccounted
from trash_app.trash.disk.guards import Bounds
from trash_app.trash.disk.removal import Cargo, purge, trash_paths, trash_trees
from trash_app.trash.disk.replacement import Rewrite, replace
from trash_app.trash.disk.restoration import restore
from trash_app.trash.disk.verbs import exclusive

LOG = "session.v4.jsonl.zstd"


def picture(root):
    """Content, mode and time of everything at and under `root`, by path."""
    seen = {}
    for path in [root, *root.rglob("*")] if root.is_dir() and not root.is_symlink() else [root]:
        if path.is_symlink():
            seen[str(path)] = ("link", os.readlink(path))
        elif path.is_dir():
            seen[str(path)] = ("folder", stat.S_IMODE(path.stat().st_mode))
        elif path.is_file():
            seen[str(path)] = ("file", path.read_bytes(), stat.S_IMODE(path.stat().st_mode), path.stat().st_mtime_ns)
    return seen


@contextmanager
def other_volume(beside):
    # Under Wine it has a drive letter.
    memory = Path("/dev/shm").absolute()
    if not memory.is_dir() or volume_of(memory) == volume_of(beside):
        pytest.skip("/dev/shm is not a second volume here")
    with tempfile.TemporaryDirectory(dir=memory, prefix="dshadmin-test-") as folder:
        yield Path(folder)


def volume_of(path):
    return Path(path).drive or os.stat(path).st_dev


class World:
    def __init__(self, base, trash=None):
        self.base = base
        settings = {"DSH_HOME": str(base / "home"), "DSHADMIN_TRASH_DIR": str(trash or base / "trash")}
        self.home = Home.from_environment(settings)
        self.workspace = base / "项目 one"
        for folder in (self.home.sessions, self.home.projections, self.workspace):
            folder.mkdir(parents=True)

    @property
    def bounds(self):
        return Bounds(self.home, self.base / "data")

    def write(self, name, text=None):
        path = self.workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text or f"content of {name}", "utf-8")
        return path

    def directory(self, session_id):
        return self.home.sessions / slug(str(self.workspace)) / escape(session_id)

    def add_session(self, session_id, record=True):
        self.directory(session_id).parent.mkdir(mode=0o700, exist_ok=True)
        self.directory(session_id).mkdir(mode=0o700)
        (self.directory(session_id) / LOG).write_text(f"log of {session_id}")
        if record:
            self.home.projection_file(session_id).write_text(f"record of {session_id}")

    def tree(self, *members):
        return SessionTree(
            members[0], {name: self.directory(name) if self.directory(name).exists() else None for name in members}
        )

    def cargo(self, *members, files=(), directory=None):
        tree = SessionTree(members[0], {members[0]: directory}) if directory else self.tree(*members)
        return Cargo(tree, str(self.workspace), {str(path): members[0] for path in files})

    def relog(self, *members, cwd=None):
        """What a verb would write to give these sessions new logs."""

        def write(drafts):
            for name in members:
                (drafts.session(name, self.directory(name), cwd) / LOG).write_text(f"new log of {name}")

        return write

    def replace(self, write, *members):
        tree = self.tree(*members) if members else None
        rewrite = Rewrite("key", "rewritten", members[0] if members else "s", str(self.workspace), write, tree)
        with exclusive(self.home):
            return replace(self.bounds, "ada", [rewrite])

    def trash(self, *cargoes):
        with exclusive(self.home):
            return trash_trees(self.home, "ada", cargoes)

    def trash_paths(self, *paths):
        with exclusive(self.home):
            return trash_paths(self.home, "ada", "s", str(self.workspace), [str(path) for path in paths])

    def restore(self, *entries, known_workspace=""):
        with exclusive(self.home):
            return restore(self.bounds, "ada", entries or self.entries(), lambda entry: known_workspace)

    def purge(self, *entries):
        with exclusive(self.home):
            return purge(self.home, "ada", [entries or self.entries()])

    def recover(self):
        with exclusive(self.home) as problems:
            return problems

    def contents(self):
        return find_entries(self.home, read_audit(self.home))

    def entries(self):
        return list(self.contents().entries.values())

    def in_place(self):
        """Everything outside the trash."""
        return {path: seen for path, seen in picture(self.base).items() if not path.startswith(str(self.home.trash))}

    def in_entries(self):
        """Everything in a listed entry, as (original path, what it is)."""
        return [
            (piece.source + path.removeprefix(piece.destination), seen)
            for entry in self.entries()
            for piece in entry.pieces
            for path, seen in picture(Path(piece.destination)).items()
        ]

    def strays(self):
        unfinished = [str(path) for path in own_folder(self.home).glob("*") if path.suffix != ".lock"]
        scratch = [path for path in self.in_place() if ".dshadmin-" in path]
        return unfinished + scratch + find_unaccounted(self.home, self.contents())

    def erase(self):
        shutil.rmtree(self.home.trash, ignore_errors=True)
        shutil.rmtree(self.base)
