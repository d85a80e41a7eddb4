"""Measure the masking on a labelled set: `python -m tests.support.credential_sets FILE [--counts]`.

Each line of the file is one of two kinds. Every `¦` is dropped on reading: it breaks up the made-up keys, so that
secret scanners let the file through.

- `{text, secret}` is masked alone. `secret` is null for ordinary text.
- `{via, text, secrets, keep, …}` is put in a log, as a prompt, a reply or the result of `read`, `bash`, `grep`, `edit`
  or a question, with any `question`, `arguments` and `meta`. The log's transcript and its JSON export must then hide
  every one of `secrets`, and still show all of `keep`. With no secrets, nothing may be masked.
"""

import json
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from dshadmin.demo.log import Log
from sessions_app.dsh.fold.reader import current_log, raw_events
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.log.streams import without_streaming
from sessions_app.dsh.secrets.credentials import EventMask
from sessions_app.lib.masking import Secrets, mask
from sessions_app.mirror.rows import Job, read_jobs

_TELLING_PIECE = 8


@dataclass
class Score:
    secrets: int = 0
    ordinary: int = 0
    missed: list[str] = field(default_factory=list)
    overreached: list[str] = field(default_factory=list)
    touched: list[str] = field(default_factory=list)


def is_hidden(secret, text, masked):
    """Whether masking leaves no telling piece of the secret, other than what the rest of the text holds."""
    rest = text.replace(secret, "\0")
    pieces = (secret[start : start + _TELLING_PIECE] for start in range(max(1, len(secret) - _TELLING_PIECE + 1)))
    return masked != text and not any(piece in masked and piece not in rest for piece in pieces)


def log_of(case):
    log, via, text = Log("s", "/w").prompt("go on"), case["via"], case["text"]
    if via == "prompt":
        return log.reply(case.get("question") or "ok").prompt(text).reply("ok")
    if via == "reply":
        return log.reply(text)
    tool, result = {"answer": ("ask_user_question", text), "edit": ("edit", "Updated.")}.get(via, (via, text))
    return log.call(tool, case.get("arguments") or {}, result, case.get("meta")).reply("ok")


def strings_in(value):
    if isinstance(value, dict | list):
        return "\n".join(map(strings_in, value.values() if isinstance(value, dict) else value))
    with suppress(ValueError):
        if isinstance(value, str) and value.startswith("{"):
            return strings_in(json.loads(value))
    return str(value)


def through_a_session(case):
    """All that a reader is shown of it: unmasked, and masked."""
    with TemporaryDirectory() as folder:
        path = log_of(case).save(Home.at(Path(folder)))
        [batch], _ = read_jobs([Job(1, current_log(str(path.parent)), folder)])
        secrets = Secrets(json.loads(batch.session["secrets"] or "{}"))
        events, exported = (list(without_streaming(raw_events(str(path)))) for _ in range(2))
    written = [(row[-1] or text).decode() for row, text in zip(batch.messages, batch.texts, strict=True)]
    shown = [text.decode() for text in batch.texts]
    if case["via"] == "edit":
        written, shown = [*written, case["text"]], [*shown, secrets.mask(case["text"])]
    return strings_in([written, events]), strings_in([shown, list(map(EventMask(secrets), exported))])


def measure(path):
    score = Score()
    for line in path.read_text("utf-8").replace("¦", "").splitlines():
        case = json.loads(line)
        text, masked = through_a_session(case) if "via" in case else (case["text"], mask(case["text"]))
        if secrets := case["secrets"] if "via" in case else list(filter(None, [case["secret"]])):
            score.secrets += 1
            if not all(is_hidden(secret, text, masked) for secret in secrets):
                score.missed.append(case["text"])
            if any(kept in text and kept not in masked for kept in case.get("keep", ())):
                score.overreached.append(case["text"])
        else:
            score.ordinary += 1
            if masked.count("[masked ") != text.count("[masked "):
                score.touched.append(case["text"])
    return score


if __name__ == "__main__":
    result = measure(Path(sys.argv[1]))
    for label in () if "--counts" in sys.argv else ("missed", "overreached", "touched"):
        for text in getattr(result, label):
            print(f"{label}: {mask(text)!r}")
    print(f"caught {result.secrets - len(result.missed)} of {result.secrets} texts with secrets")
    print(f"hid too much in {len(result.overreached)} of those")
    print(f"touched {len(result.touched)} of {result.ordinary} ordinary texts")
