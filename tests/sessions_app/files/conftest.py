import os

import pytest

from dshadmin.demo.log import Log
from tests.support.mirror import sync


@pytest.fixture
def files(home, api, project):
    """Save logs, and list the first one's files by their path in the workspace."""

    def of(*logs):
        for log in logs:
            log.save(home)
        sync()
        listed = api.get("/session", sessionId=logs[0].id)["session"]["files"]
        return {file["path"].removeprefix(f"{project}{os.sep}").replace(os.sep, "/"): file for file in listed}

    return of


@pytest.fixture
def log(project):
    return Log("s", project).prompt("go")
