"""Random shell commands, edits and changes by hand to a workspace, and what rolling them back must give."""

import os
import re
import shlex
import stat
from codecs import BOM_UTF8
from collections import Counter
from itertools import count
from pathlib import Path

from .random_patches import git

CLASH = {"kind": "clash"}


def picture(folder):
    """What stands at each path below a folder, apart from git's own data."""
    seen = {}
    for above, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(above, name) for name in folders + files):
            name, mode = path.relative_to(folder).as_posix(), stat.S_IMODE(path.lstat().st_mode)
            if path.is_symlink():
                seen[name] = ("link", 0, os.readlink(path))
            else:
                seen[name] = ("folder", mode, None) if path.is_dir() else ("file", mode, path.read_bytes())
    return seen


class Afternoon:
    """One folder with a repository. Each line of a text starts with a key of its own, so no diff is needed to judge."""

    def __init__(self, rng, folder):
        self.rng, self.folder, self.versions = rng, folder, count(1)
        self.turns = {}  # the picture before and after each
        for name in ["a.txt", "b.txt", "src/c.txt", "src/深 d.txt", "src/deep/e.txt", "docs/f.txt"]:
            self._make(name)
        (folder / ".gitignore").write_bytes(b"*.env\n")
        for command in ("init", "add .", "commit -m start"):
            git(folder, *command.split())
        self._make("local.env").chmod(0o600)
        (folder / "image.bin").write_bytes(b"\0" + rng.randbytes(300))
        (folder / "empty").mkdir()
        (folder / "link").symlink_to("a.txt")

    def calls(self):
        """For one turn. A command may fail, which changes nothing about what is right."""
        rng, calls = self.rng, []
        if rng.random() < 0.6 and (name := self._pick("file", ".txt")):
            path, lines = str(self.folder / name), (self.folder / name).read_text("utf-8-sig").splitlines()
            calls.append(("read", {"file_path": path}))
            if lines and rng.random() < 0.7:
                old = rng.choice(lines)
                calls.append(("edit", {"file_path": path, "old_string": old, "new_string": self._line(old[:3])}))
            else:
                calls.append(("write", {"file_path": path, "content": self._text()}))
        for _ in range(rng.randint(1, 3)):
            calls.append(("bash", {"description": "Work", "command": self._command(), "workdir": str(self.folder)}))
        return calls

    def change_by_hand(self):
        name, action = self._pick("file", ".txt"), self.rng.random()
        if action < 0.2 or not name:
            self._make(f"{self._pick('folder') or '.'}/mine{next(self.versions)}.txt")
        elif action < 0.3:
            (self.folder / name).unlink()
        else:
            key, content = self._key(), (self.folder / name).read_bytes()
            (self.folder / name).write_bytes(re.sub(f"{key} v\\d+".encode(), self._line(key).encode(), content))

    def expected(self, turns, now):
        """Each path without these turns, or CLASH if that would lose other work."""
        wanted = {name: _facts(thing) for name, thing in now.items()}
        for before, after in (self.turns[turn] for turn in reversed(turns)):
            for name in (name for name in before | after if wanted.get(name) != CLASH):
                old, new, facts = _facts(before.get(name)), _facts(after.get(name)), wanted.setdefault(name, {})
                for fact in (fact for fact in old | new if old.get(fact) != new.get(fact)):
                    if facts.pop(fact, None) not in (old.get(fact), new.get(fact)):
                        wanted[name] = CLASH
                    facts |= {fact: old[fact]} if fact in old else {}
        return {name: CLASH if facts and "kind" not in facts else facts for name, facts in wanted.items()}

    def judge(self, turns, before, after, refused):
        """Counts what became of each path. Fails unless it is exact, or untouched and refused."""
        outcomes, wanted = Counter(), self.expected(turns, before)
        for name in before | after | wanted:
            is_untouched = before.get(name) == after.get(name)
            if _facts(after.get(name)) == wanted.get(name, {}):
                outcomes["exact"] += not is_untouched
            elif self._is_held_by_contents(
                name, [before.get(name), after.get(name)], wanted.get(name, {}), {*after, *refused}
            ):
                outcomes["folder"] += 1
            else:
                assert is_untouched and name in refused, (
                    turns,
                    name,
                    before.get(name),
                    after.get(name),
                    wanted.get(name),
                )
                outcomes["refused, would lose work" if wanted[name] == CLASH else "refused"] += 1
        return outcomes

    @staticmethod
    def _is_held_by_contents(name, things, wanted, others):
        """A folder stays, comes back or stays away for the sake of what is in it."""
        is_folder = "folder" in [wanted.get("kind"), *(thing[0] for thing in things if thing)]
        return is_folder and any(other.startswith(f"{name}/") for other in others)

    def _command(self):
        number = next(self.versions)
        text, file, folder = (
            shlex.quote(self._pick(*kind) or "none") for kind in (("file", ".txt"), ("file",), ("folder",))
        )
        key = self._key()
        sed = f"sed -i -E 's/{key} v[0-9]+/{self._line(key)}/' {text}"
        return self.rng.choice(
            [
                *[sed] * 4,
                f"rm {file}",
                f"rm -rf {folder}",
                f"mv {file} moved{number}.txt" if file.endswith(".txt") else f"mv {file} moved{number}",
                f"mv {folder} folder{number}",
                f"cp {text} {folder}/copy{number}.txt",
                f"chmod {self.rng.choice([600, 755])} {file}",
                f"chmod 700 {folder}",
                f"mkdir -p out{number}/empty && printf '{self._text()}' > out{number}/made.txt",
                f": > {text}",
                f"ln -sfn {file} link",
                f"rm -rf {folder} && ln -s nowhere {folder}",
                "git checkout .",
                "git clean -fdx",
            ]
        )

    def _pick(self, kind, ending=""):
        names = sorted(
            name for name, thing in picture(self.folder).items() if thing[0] == kind and name.endswith(ending)
        )
        return self.rng.choice(names) if names else None

    def _key(self):
        return f"{self.rng.randrange(12):03}"

    def _line(self, key):
        return f"{key} v{next(self.versions):04}"

    def _text(self):
        return "".join(f"{self._line(f'{key:03}')}\n" for key in range(12))

    def _make(self, name):
        text = "\ufeff" * (self.rng.random() < 0.3) + self._text().replace("\n", self.rng.choice(["\n", "\r\n"]))
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path


def _facts(thing):
    """They tell every byte: each line is there with its key, and lines stand in the order of their keys."""
    if thing is None:
        return {}
    kind, mode, content = thing
    lines = content.splitlines(keepends=True) if kind == "file" else []
    keys = [line.removeprefix(BOM_UTF8)[:3] for line in lines]
    is_keyed = kind == "file" and all(map(bytes.isdigit, keys)) and keys == sorted(set(keys))
    return {"kind": kind, "mode": mode} | (
        dict(zip(keys, lines, strict=True)) if is_keyed else {"whole": content or ""}
    )
