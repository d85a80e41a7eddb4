"""Random sessions whose patches real `git apply` must take forwards and backwards, to the byte."""

import os
import random
import shutil
import subprocess
from collections import Counter

from dshadmin.demo.log import Log
from sessions_app.changes.diffs import Differ
from sessions_app.changes.patches import SessionPatch
from sessions_app.changes.recorded import Recorded
from sessions_app.models import Session
from tests.support.mirror import sync
from tests.support.needs import need
from tests.support.random_edits import Row, Story, play

KEY = "sk-" + "0123456789abcdef" * 2
FATES = ["untouched", "edited later", "edited between", "put back", "removed", "masked", "redacted", "unread"]


def git(folder, *arguments, given=None, top=None):
    need(shutil.which("git"), "needs git")
    dates = dict.fromkeys(["GIT_COMMITTER_DATE", "GIT_AUTHOR_DATE"], "2020-01-01T00:00:00Z")
    environment = os.environ | dates | {"GIT_CEILING_DIRECTORIES": str((top or folder).parent)}
    options = ["-c", "core.autocrlf=false", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    return subprocess.run(["git", *options, *arguments], input=given, cwd=folder, env=environment, capture_output=True)


class Trial:
    """One file, with what it held when the session first came to it, and with only the session's changes."""

    def __init__(self, seed, folder):
        self.rng, self.fate = random.Random(seed), FATES[seed % len(FATES)]
        self.story = story = Story(self.rng, folder / f"{seed}.py", by_hand=self.fate == "edited between")
        if self.fate in ("masked", "redacted"):
            story.rows.insert(self.rng.randrange(len(story.rows)), Row(f"API_KEY={KEY}"))
            story.path.write_bytes(self.content)
        self.found, self.made, self.hand_edits = None, None, []

    @property
    def content(self):
        return self.story.content(self.story.rows, self.story.crlf)

    def agent_turn(self, log, turn):
        before = self.content
        calls = self.story.agent_turn(turn)
        for call in calls:
            if call[0] != "read" or self.fate != "unread":
                play(log, *call)
        if calls:
            self.found = self.found or before
            rows = self._without_hand_edits()
            self.made = rows and self.story.content(rows, self.story.crlf)

    def hand_turn(self):
        rows = self.story.rows
        self.story.hand_turn()
        if self.found and rows is not self.story.rows:
            self.hand_edits.append((rows, self.story.rows))

    def _without_hand_edits(self):
        """None if the session built on one of them."""
        rows = self.story.rows
        for old, new in reversed(self.hand_edits):
            at = next(at for at, row in enumerate(old) if row is not new[at])
            gone, come = [row for row in old if row not in new], [row for row in new if row not in old]
            below = new[at]
            if below not in rows:
                return None
            place = rows.index(below)
            if not come and rows[max(place - 1, 0) : place] != new[max(at - 1, 0) : at]:
                return None
            rows = rows[:place] + gone + rows[place + len(come) :]
        return rows

    def meet_fate(self):
        story = self.story
        if self.fate in ("edited later", "unread"):
            story.by_hand = True
            for _ in range(6):
                story.hand_turn()
            story.rows = [Row(f"import m{n}") for n in range(self.rng.choice([0, 0, 3, 8]))] + story.rows
            story.path.write_bytes(self.content)
        elif self.fate == "put back":
            story.path.write_bytes(self.found or self.content)
        elif self.fate == "removed":
            story.path.unlink()

    def judge(self, patch, scratch):
        if patch.left_out:
            return "left out"
        text, copy = patch.text().encode(), scratch / self.story.path.name
        copy.write_bytes(self.found)
        if any(word in text for word in (KEY.encode(), b"[masked", b"[redacted]")):
            return "WRONG"
        if text and git(scratch, "apply", given=text).returncode:
            return "REJECTED"
        if self.made and copy.read_bytes() != self.made:
            return "WRONG"
        if text and (git(scratch, "apply", "-R", given=text).returncode or copy.read_bytes() != self.found):
            return "WRONG"
        return "exact" if self.made else "applies, with no one right answer"


def try_patches(seeds, home, folder, scratch, actor, in_git=False, is_damaged=False):
    """Counts the outcomes by each file's fate. One that is not exact or left out comes with its file's name."""
    trials, log = [Trial(seed, folder) for seed in seeds], Log(f"s{seeds[0]}", folder)
    for command in ("init", "add .", "commit -m start") if in_git else ():
        git(folder, *command.split())
    for turn in range(1, 4):
        log.prompt("go on")
        for trial in trials:
            trial.agent_turn(log, turn)
        log.reply("done")
        for trial in trials:
            trial.hand_turn()
    names = [trial.story.path.name.encode() for trial in trials if trial.fate == "redacted"]
    log.lines = [
        line.replace(KEY.encode(), b"[redacted]") if any(b"/" + name in line or b'"' + name in line for name in names)
        else line
        for line in log.lines
    ]  # fmt: skip
    if is_damaged:
        del log.lines[len(log.lines) // 2 : len(log.lines) // 2 + 9]
    log.save(home, "session.v4.jsonl")
    for trial in trials:
        trial.meet_fate()
    sync()
    session = Session.objects.get(session_id=log.id)
    patches, outcomes = SessionPatch(Recorded(session), Differ(actor, session)).files, Counter()
    for trial in trials:
        if patch := patches.get(str(trial.story.path)):
            outcome = trial.judge(patch, scratch)
            outcomes[trial.fate, outcome, patch.name if outcome.isupper() else patch.left_out] += 1
    return outcomes
