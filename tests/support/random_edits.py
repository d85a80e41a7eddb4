"""Random edits by an agent and by hand to files with repeated lines, and what rolling them back must give.

Every line has an identity, so the right answer comes from neither hunks nor diffs.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from sessions_app.dsh.edits.file_changes import comparable

_COMMON = ["", "", "}", "    return total", "    total += step", "else:", "# 步骤"]


@dataclass(eq=False)
class Row:
    text: str


class Story:
    """One file. `agent_turn` returns the tool calls that the agent is to make, having made them in memory."""

    def __init__(self, rng, path, by_hand):
        self.rng, self.path, self.by_hand = rng, path, by_hand
        self.crlf, self.ended = rng.random() < 0.4, rng.random() < 0.85
        self.reads_in_part = rng.random() < 0.3
        self.words = count(1)
        self.rows = [*self._new_rows(rng.randint(6, 40)), self._unique("last")]
        self.twin_blocks = rng.randint(0, 2)
        for _ in range(self.twin_blocks):
            start, at = rng.randrange(len(self.rows)), rng.randrange(len(self.rows))
            self.rows[at:at] = [Row(row.text) for row in self.rows[start : start + 8]]
        self.before = {}  # each turn's rows, line endings, and the number of edits by hand until then
        self.hand_edits, self.must_read = [], True
        path.write_bytes(self.content(self.rows, self.crlf))

    def content(self, rows, crlf):
        newline = "\r\n" if crlf else "\n"
        return (newline.join(row.text for row in rows) + newline * self.ended).encode()

    def agent_turn(self, turn):
        self.before[turn] = (list(self.rows), self.crlf, len(self.hand_edits))
        calls = []
        for _ in range(self.rng.choice([0, 1, 1, 2])):
            total = len(self.rows)
            at, name, arguments = self.rng.choice([self._edit, self._edit, self._replace_all, self._overwrite])()
            if self.must_read or self.rng.random() < 0.2:
                window = {"offset": min(total, max(1, at - 5)), "limit": 15} if self.reads_in_part else {}
                calls.append(("read", {"file_path": self.path.name, **window}))
            calls.append((name, {"file_path": self.path.name, **arguments}))
            self.must_read = False
        return calls

    def hand_turn(self):
        assert self.path.read_bytes() == self.content(self.rows, self.crlf)
        if self.by_hand and self.rng.random() < 0.4:
            at = self.rng.randrange(len(self.rows) - 1)
            above, row, new = self.rows[at - 1] if at else None, self.rows[at], self._unique("by hand")
            kinds = ["insert", "replace"] + ["delete"] * ("by hand" not in row.text)
            edit = (self.rng.choice(kinds), row, above, new)
            self.hand_edits.append(edit)
            self.rows = _by_hand(self.rows, *edit)
            self.path.write_bytes(self.content(self.rows, self.crlf))
            self.must_read = True

    def expected(self, turn):
        """As it was before the turn, with the later edits by hand. None if one of those builds on the agent's."""
        rows, crlf, done = self.before[turn]
        for edit in self.hand_edits[done:]:
            rows = rows and _by_hand(rows, *edit)
        return rows and self.content(rows, crlf)

    def judge(self, turn, file):
        """What a plan made of this file. Fails if it is wrong."""
        expected = self.expected(turn)
        if file.refusal:
            is_needless = expected == self.path.read_bytes()
            return "nothing to do" if is_needless else "refused" if expected else "refused, overlapping"
        if file.restored == expected:
            return "right"
        assert expected, f"{self.path.name}, turn {turn}: an edit by hand is lost"
        assert comparable(file.restored.decode()) == comparable(expected.decode()), f"{self.path.name}, turn {turn}"
        assert any("old line endings" in warning for warning in file.caveats)
        return "right but for the line endings, as the preview said"

    def _unique(self, word):
        return Row(f"{word} {next(self.words)} = step")

    def _new_rows(self, number):
        rng = self.rng
        return [Row(rng.choice(_COMMON)) if rng.random() < 0.5 else self._unique("value") for _ in range(number)]

    def _splice(self):
        """The last line stays, so that the file never ends with an empty one."""
        start = self.rng.randrange(len(self.rows))
        end = min(len(self.rows) - 1, start + self.rng.randint(0, 3))
        new = self._new_rows(self.rng.randint(start == end or len(self.rows) < 8, 3))
        # Nothing could tell a line that was written again from one that was left alone.
        replaced = {row.text for row in self.rows[start:end]}
        return start, end, [self._unique("value") if row.text in replaced else row for row in new]

    def _edit(self):
        start, end, new = self._splice()
        rows, text = self.rows, _joined(self.rows) + "\n"
        first, last = start, end + 1
        while text.find(old := _joined(rows[first:last])) != text.rfind(old):
            first, last = max(0, first - 1), last + 1
        self.rows = rows[:start] + new + rows[end:]
        return start, "edit", {"old_string": old, "new_string": _joined(rows[first:start] + new + rows[end:last])}

    def _replace_all(self):
        old, new = self.rng.sample(["total", "step", "value", "sum"], 2)
        places = [at for at, row in enumerate(self.rows) if old in row.text]
        if not places:
            return self._edit()
        self.rows = [Row(row.text.replace(old, new)) if old in row.text else row for row in self.rows]
        return places[0], "edit", {"old_string": old, "new_string": new, "replace_all": True}

    def _overwrite(self):
        before = _joined(self.rows)
        while _joined(self.rows) == before or self.rng.random() < 0.5:
            start, end, new = self._splice()
            self.rows = self.rows[:start] + new + self.rows[end:]
        # A model is never shown a carriage return, so it mostly writes none.
        self.crlf = self.crlf and self.rng.random() < 0.5
        return start, "write", {"content": self.content(self.rows, self.crlf).decode()}


def _joined(rows):
    return "\n".join(row.text for row in rows)


def _by_hand(rows, kind, row, above, new):
    if kind == "insert" and above is None:
        return [new, *rows]
    if row not in rows:
        return rows if kind == "delete" else None
    at = rows.index(row)
    if kind == "insert":
        return [*rows[:at], new, *rows[at:]] if rows[at - 1] is above else None
    return rows[:at] + [new] * (kind == "replace") + rows[at + 1 :]


def judge_every_turn(stories, plans):
    """Counts the outcomes of plans, each given with the turn that it goes back to."""
    outcomes, by_name = Counter(), {story.path.name: story for story in stories}
    for turn, plan in plans:
        for file in (item.subject.verdict for item in plan.items):
            outcomes[by_name[Path(file.path).name].judge(turn, file)] += 1
    return outcomes


def share_refused(outcomes):
    wanted = outcomes.total() - outcomes["nothing to do"]
    return (outcomes["refused"] + outcomes["refused, overlapping"]) / wanted


def play(log, name, arguments):
    """Make a call in a generated log."""
    file = arguments["file_path"]
    if name == "read":
        log.read(file, offset=arguments.get("offset", 1), limit=arguments.get("limit", 2000))
    elif name == "write":
        log.write(file, arguments["content"])
    else:
        log.edit(file, arguments["old_string"], arguments["new_string"], everywhere="replace_all" in arguments)
