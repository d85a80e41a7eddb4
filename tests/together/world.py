"""A home with its workspaces, and what is known to be true of them, seen by other means than the product's.

Each turn holds a word that no other has, so the words in a log say whose turns it holds.
"""

import hashlib
import itertools
import json
import random
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import zstandard
from django.conf import settings

from dshadmin.demo.log import Log
from sessions_app.dsh.home.layout import Home

WORD = re.compile(rb"quokka\d+x")
START = 1_790_000_000_000  # an afternoon on which the price does not change
TOKENS_A_REQUEST = 100_000
PRICE_A_REQUEST = 0.015
# These say where things are, and hold nothing of a conversation.
_BOOKKEEPING = ("session.lock", "workspace.json", "audit.jsonl", "dshadmin-")


@dataclass(frozen=True)
class File:
    content: bytes
    text: bytes  # unpacked

    @property
    def digest(self):
        return hashlib.sha256(self.content).hexdigest()

    @property
    def words(self):
        return {word.decode() for word in WORD.findall(self.text)}

    @property
    def header(self):
        return json.loads(self.text.partition(b"\n")[0])


@lru_cache(maxsize=4096)
def _file(content):
    if not content.startswith(zstandard.FRAME_HEADER):
        return File(content, content)
    return File(content, zstandard.ZstdDecompressor().stream_reader(content, read_across_frames=True).read())


class World:
    def __init__(self, seed, root, api, run):
        self.random, self.root, self.api, self.run = random.Random(seed), root, api, run
        self.operator = api.as_role("operator")
        self.workspaces = [root / "projects" / name for name in ("shop", "报表", "blog")]
        for workspace in self.workspaces:
            workspace.mkdir(parents=True)
        self.numbers = itertools.count(1)
        self.history = []  # the steps so far, for the report of a failure
        self.authors = {}  # the session that said each word
        self.parents = {}  # of each subagent
        self.secrets = []
        self.requests = 0
        self.recorded = set()  # sessions that have a recording
        self.undos = []  # the entries of each action
        self.backups = []
        self.lost = {}  # the words of each session that was deleted from outside
        self.excluded_folders = set()
        self.excluded = set()  # sessions whose text must not be found
        self.ever_excluded = set()  # and those whose text need not be
        self.private = set()  # sessions that only admins may see
        self.shared = set()  # the workspaces of the share
        # A second home, whose sessions work in the same folders.
        self.neighbour = Home.at(root / "neighbour")
        self.neighbour.sessions.mkdir(parents=True)
        run("homes", "add", "neighbour", self.neighbour.root)
        self.colleague = Home.at(root / "colleague")
        self.colleague.sessions.mkdir(parents=True)
        run("homes", "add", "colleague", self.colleague.root, "--read-only")
        self.theirs = {}  # the log of each session there
        self.may_exclude_more = False  # the product has had reason to exclude a folder by itself

    @property
    def home(self):
        return settings.DSH_HOME

    def note(self, *facts):
        self.history[-1] += " " + " ".join(map(str, facts))

    def pick(self, choices):
        return self.random.choice(sorted(choices)) if choices else None

    def some(self, choices, most=2):
        return self.random.sample(sorted(choices), min(len(choices), self.random.randint(1, most)))

    def chance(self, share):
        return self.random.random() < share

    def files(self, *folders):
        """Every file of a conversation or a workspace, wherever it is."""
        folders = folders or (self.home.root, self.neighbour.root, self.colleague.root, self.root / "projects")
        paths = (path for folder in folders for path in folder.rglob("*"))
        return {
            path: _file(path.read_bytes())
            for path in paths
            if path.is_file() and not path.name.startswith(_BOOKKEEPING) and not path.name.endswith(".lock")
            # Recordings have rules of their own.
            if not path.is_relative_to(self.home.recordings)
        }

    def logs(self):
        """The current log of each session in the home, by id."""
        found = self.files(self.home.sessions).items()
        return {file.header["id"]: (path, file) for path, file in found if path.name == "session.v4.jsonl.zstd"}

    def neighbours(self):
        return {path.parent.name for path in self.neighbour.sessions.glob("*/*/session.v4.jsonl.zstd")}

    def primaries(self):
        return [name for name in self.logs() if name not in self.parents]

    def with_subagents(self, names):
        return {*names, *(child for child, parent in self.parents.items() if parent in names)}

    def start(self, workspace=None):
        number = next(self.numbers)
        return _priced(Log(f"s{number}", workspace or self.pick(self.workspaces), START + number * 60_000))

    def start_next_door(self, parent):
        """With a `parent`, it claims to be the subagent of a session in the first home."""
        number = next(self.numbers)
        log = Log(parent or f"n{number}", self.pick(self.workspaces), START + number * 60_000)
        log = _priced(log.subagent(f"n{number}", "Help") if parent else log)
        log.prompt(f"Next door, wombat{number}").reply("Done").save(self.neighbour)
        self.requests += 1

    def work_far_away(self, name):
        """In the read-only home: a further turn of that session, or a new one."""
        number = next(self.numbers)
        log = self.theirs.get(name) or _priced(Log(f"m{number}", "/far/away", START + number * 60_000))
        self.theirs[log.id] = log
        log.prompt(f"Far away, numbat{number}").reply("Done").save(self.colleague)
        self.requests += 1

    def resume(self, name):
        """As DSH would, from whatever the log has become."""
        path, file = self.logs()[name]
        lines = file.text.splitlines(keepends=True)
        events = [json.loads(line) for line in lines[1:] if line.startswith(b'{"type"')]
        log = _priced(Log(name, file.header["cwd"]))
        log.lines, log.frames = lines, [path.read_bytes()]
        log.seq, log.time = events[-1]["seq"] + 1, START + next(self.numbers) * 60_000
        log.turn = sum(event["type"] == "turn/start" for event in events)
        return log

    def word(self, log):
        self.authors[word := f"quokka{next(self.numbers)}x"] = log.id
        return word

    def save(self, log):
        """Append, as DSH does: the file stays the same file."""
        self.requests += sum(b'"type":"assistant/message"' in line for line in _own_lines(log))
        if log.id not in (logs := self.logs()):
            return log.save(self.home)
        log.flush()
        with Path(logs[log.id][0]).open("ab") as file:
            file.write(b"".join(log.frames[1:]))
        return logs[log.id][0]


def _priced(log):
    log.usage, log.pace = {"inputTokens": TOKENS_A_REQUEST, "outputTokens": 0}, 100
    return log


def _own_lines(log):
    """Those that this step added. A fork's inherited ones were paid for by its source."""
    log.flush()
    added = b"".join(_file(frame).text for frame in log.frames[1:])
    return added.rpartition(b'"inherited":true')[2].splitlines()
