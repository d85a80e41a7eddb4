"""The home that `serve --demo` shows: a few months of work in a few projects, with real files."""

import json
import os
import random
import shutil
import time
import uuid
from pathlib import Path

from sessions_app.dsh.home.layout import Home
from sessions_app.lib.times import from_millis, iso

from . import stories
from .log import Log

_DAY = 86_400_000


def write_demo_home(home: Home) -> None:
    rng = random.Random(7)
    now = int(time.time() * 1000)
    projects = {name: home.root.parent / "projects" / name for name in stories.STARTING_FILES}
    for name, files in stories.STARTING_FILES.items():
        old = Log("", projects[name], now - 200 * _DAY)
        for file, content in files.items():
            old.put(file, content)

    def start(project: str, days_ago: float) -> Log:
        log = Log(f"session-{uuid.UUID(int=rng.getrandbits(128))}", projects[project], now - int(days_ago * _DAY))
        log.pace, log.context_grows = rng.randint(1500, 6000), True
        log.model = rng.choice(["deepseek-flash", "deepseek-flash", "deepseek-v4-pro"])
        log.usage = {
            "inputTokens": rng.randint(400, 5000),
            "outputTokens": rng.randint(120, 900),
            "cacheReadTokens": 1024 * rng.randint(4, 30),
        }
        return log

    logs = [
        stories.question(start(project, rng.uniform(3, 110)), *question) for project, *question in stories.QUESTIONS
    ]
    archived = [log.id for log in logs[::7]]
    logs += [start("tide-tables", 41), start("weather-bot", 17)]
    logs += stories.audit(start("tide-tables", 2.2))
    logs += stories.overeager_tidying(start("weather-bot", 1.6))
    logs += stories.reading_notes(start("读书会", 1.3))
    logs += stories.flaky_upload(start("weather-bot", 0.9))
    logs += stories.daylight_saving(start("tide-tables", 0.2))
    logs += stories.shell_tidying(home, start("allotment", 1.1))
    for log in logs:
        log.save(home)
    _save_damaged(home, stories.power_failure(start("weather-bot", 9)))
    shutil.rmtree(projects[stories.RENAMED_PROJECT])
    _write_leftover(home, now)
    roots = [log for log in logs if log.id.startswith("session-")]
    _write_registry(home, projects, roots, archived, now)


def _save_damaged(home: Home, log: Log) -> None:
    """With zeros for one batch, and the last one cut short."""
    path, lost = log.save(home), log.frames[2]
    path.write_bytes(path.read_bytes()[:-12].replace(lost, bytes(len(lost))))


def _write_leftover(home: Home, now: int) -> None:
    """An upload that was broken off a month ago."""
    path = home.attachments / "tmp" / "upload"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(20_000))
    os.utime(path, ((now - 30 * _DAY) / 1000,) * 2)


def _write_registry(home: Home, projects: dict[str, Path], logs: list[Log], archived: list[str], now: int) -> None:
    workspaces = {
        str(uuid.uuid5(uuid.NAMESPACE_URL, name)): {
            "path": str(path),
            "title": name,
            "sessionIds": [log.id for log in reversed(logs) if log.cwd == str(path)],
            "createdAt": iso(from_millis(now - 120 * _DAY)),
            "updatedAt": iso(from_millis(now)),
        }
        for name, path in projects.items()
    }
    lists = {"workspaceIds": list(workspaces), "archivedSessionIds": archived, "pinnedSessionIds": [logs[-3].id]}
    registry = {
        "unit": {"name": "workspace", "version": 2},
        "global": {"initialized": True, **lists},
        "tables": {"workspaces": workspaces},
    }
    home.workspace_file.parent.mkdir(parents=True, exist_ok=True)
    home.workspace_file.write_text(json.dumps(registry, ensure_ascii=False, indent=2), "utf-8")
