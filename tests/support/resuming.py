"""Ask the real DSH whether sessions can be continued. Pass many at once: starting DSH is what costs."""

import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from .waiting import eventually


@dataclass
class Resumed:
    refusal: str = ""  # DSH's words; empty if every resume went well
    requests: list = field(default_factory=list)  # the messages of each request to the model

    @property
    def heard(self):
        """The history as the model last received it."""
        return json.dumps(self.requests[-1:], ensure_ascii=False)


def refusals_on_opening(dsh, elsewhere):
    """Why DSH does not open each session of another home, by id; empty if it does. Far quicker than resuming."""
    folder = dsh.home.root / "judge"
    folder.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("judge.mjs"), folder)
    (settings := dsh.home.root / "cordis.patch.yml").write_text("- insert: [{id: judge, name: ./judge/judge.mjs}]")
    found = sorted(elsewhere.sessions.glob("*/*"))
    cases = [(each.name, str(each), str(dsh.home.sessions / each.parent.name / each.name)) for each in found]
    dsh.start()
    try:
        (folder / "list").write_text(json.dumps(cases))
        (folder / "list").rename(folder / "cases.json")
        eventually((folder / "refusals.json").exists, 60 + len(cases))
        return json.loads((folder / "refusals.json").read_text("utf-8"))
    finally:
        dsh.stop()
        settings.unlink()
        shutil.rmtree(folder)


def resume_twice(dsh, session_ids, prompts=("first resume", "second resume")):
    """Start DSH, prompt each session and stop it, once for each prompt. Returns a `Resumed` for each id."""
    outcomes = {session_id: Resumed() for session_id in session_ids}
    for prompt in prompts:
        dsh.start()
        try:
            _prompt_all(dsh, {name: outcome for name, outcome in outcomes.items() if not outcome.refusal}, prompt)
        finally:
            dsh.stop()
    return outcomes


def _prompt_all(dsh, outcomes, prompt):
    listed, asked = dsh.listed(), len(dsh.model.requests)
    for session_id, outcome in outcomes.items():
        outcome.refusal = _send(dsh, session_id, prompt) if session_id in listed else "not listed"
    eventually(lambda: not any(item["running"] for item in dsh.listed().values()), 120)
    for session_id, outcome in outcomes.items():
        requests = [messages for name, messages in dsh.model.requests[asked:] if name == session_id]
        outcome.requests += requests
        if not outcome.refusal and not requests:
            outcome.refusal = "the turn failed before it reached the model"


def _send(dsh, session_id, prompt):
    content = [{"type": "text", "text": prompt}]
    try:
        dsh.call("session/prompt", sessionId=session_id, requestId=str(uuid4()), mode="queue", content=content)
    except AssertionError as error:
        return str(error)
    return ""
