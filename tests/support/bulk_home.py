"""A large synthetic home: python -m tests.support.bulk_home DEST [--sessions 500] [--seed 1] [--turns N].

Text is cut from the Python standard library and Django's Chinese catalogues, so word frequencies are natural.
"""

import argparse
import random
import re
import sysconfig
import uuid
from pathlib import Path
from pydoc_data.topics import topics

import django

from dshadmin.demo.log import Log
from sessions_app.dsh.home.layout import Home

# Planted in the last turn of every hundredth session.
NEEDLES = {"prompt": "鼹鼠", "reply": "zorbulent", "output": "EQUAGGA_7741"}


class Text:
    def __init__(self, rng):
        self.rng = rng
        library = Path(sysconfig.get_path("stdlib"))
        self.code = "".join(path.read_text("utf-8", "replace") for path in sorted(library.glob("*.py")))
        self.english = " ".join(" ".join(topics.values()).split())
        catalogues = sorted(Path(django.__file__).parent.rglob("zh_Hans/LC_MESSAGES/*.po"))
        phrases = re.findall(r"[\u4e00-\u9fff]{2,}", "".join(path.read_text("utf-8") for path in catalogues))
        self.chinese = "，".join(rng.choices(phrases, k=100_000))

    def cut(self, source, median):
        size = min(int(median * self.rng.lognormvariate(0, 0.9)) + 8, 40_000)
        start = self.rng.randrange(len(source) - size)
        return source[start : start + size]


def add_call(log, text, thought, suffix):
    tool = "bash" if suffix else text.rng.choices(["read", "bash", "edit", "write"], [8, 7, 4, 1])[0]
    path = f"{log.cwd}/src/module_{text.rng.randrange(200)}.py"
    head = f"<path>{path}</path>\n<type>file</type>\n<content>\n"
    if tool == "read":
        rows = list(enumerate(text.cut(text.code, 2500).split("\n"), 1))
        body = "\n".join(f"{number}: {row}" for number, row in rows)
        meta = {"path": path, "offset": 1, "lines": [{"number": number, "text": row} for number, row in rows]}
        log.call(tool, {"file_path": path}, f"{head}{body}\n</content>", meta, thought)
    elif tool == "bash":
        failed = "\nAssertionError\n[exit code: 1]" if text.rng.random() < 0.15 else ""
        arguments = {"command": f"pytest -q {path}", "description": "Run the tests"}
        log.call(tool, arguments, text.cut(text.code, 600) + suffix + failed, {"cwd": log.cwd}, thought)
    elif tool == "edit":
        old, new = text.cut(text.code, 200), text.cut(text.code, 300)
        meta = {"path": path, "diffs": [{"path": path, "oldText": old, "newText": new}]}
        arguments = {"file_path": path, "old_string": old, "new_string": new}
        log.call(tool, arguments, f"The file {path} has been updated successfully.", meta, thought)
    else:
        meta = {"path": path, "operation": "create", "diffs": []}
        arguments = {"file_path": path, "content": text.cut(text.code, 1500)}
        log.call(tool, arguments, f"{head}Created file\n</content>", meta, thought)


def converse(log, text, turns, plant):
    prose, scale = (text.chinese, 1) if plant or text.rng.random() < 0.5 else (text.english, 3)
    for turn in range(turns):
        marked = plant and turn == turns - 1
        log.prompt(text.cut(prose, 40 * scale) + (f"请查看{NEEDLES['prompt']}模块" if marked else ""))
        if turn == 0:
            tools = [{"name": "bash", "description": text.english[:29_000], "parameters": {"type": "object"}}]
            config = {"provider": "deepseek-official", "model": log.model}
            log.add("request/header", {"header": {"config": config, "tools": tools}, "reason": "initial"})
            log.title(text.cut(prose, 6 * scale)[:60])
        for index in range(text.rng.randint(1, 8)):
            add_call(log, text, text.cut(prose, 80 * scale), f"\n{NEEDLES['output']}" if marked and not index else "")
        log.reply(text.cut(prose, 200 * scale) + (f"修改{NEEDLES['reply']}服务端" if marked else ""))


def write_bulk_home(home, sessions=500, seed=1, turns=None):
    """Returns the logs that hold the needles."""
    rng = random.Random(seed)
    text, planted, root = Text(rng), [], None
    for number in range(sessions):
        name, created = uuid.UUID(int=rng.getrandbits(128), version=4), 1_780_000_000_000 + rng.randrange(15 * 10**9)
        if root and number % 5 == 4:
            log = Log(str(name), root.cwd, root.time, parentSession=root.id, origin="subagent", delegationDepth=1)
        else:
            log = root = Log(f"session-{name}", f"/home/demo/projects/项目-{rng.randrange(20)}", created)
        if plant := number % 100 == 0:
            planted.append(log)
        converse(log, text, turns or int(rng.lognormvariate(1.7, 1)) + 1, plant)
        log.save(home)
    return planted


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dest", type=Path)
    parser.add_argument("--sessions", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--turns", type=int, help="turns in every session (default: varied, median 6)")
    options = parser.parse_args()
    write_bulk_home(Home.at(options.dest), options.sessions, options.seed, options.turns)
