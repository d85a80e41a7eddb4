"""Run the real DSH on a scratch home, and drive it through its own web API."""

import json
import os
import re
import subprocess
import urllib.request
from pathlib import Path
from uuid import uuid4

from sessions_app.dsh.bridge.install import install
from sessions_app.dsh.bridge.state import dsh_state
from sessions_app.dsh.home.layout import escape

from .waiting import eventually

REPAIR = Path(__file__).with_name("repair_dsh_wheel.cjs")


class RealDsh:
    def __init__(self, program, home, scratch, model, unpacked):
        self.program, self.home, self.scratch, self.model = program, home, scratch, model
        self.unpacked = unpacked
        self.project = scratch / "项目 one"
        self.project.mkdir(parents=True, exist_ok=True)
        self.process = None
        # The shell runs under this one only where DSH finds a sandbox, such as bubblewrap.
        self.permission_mode = "workspace-write"

    def environment(self):
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.scratch),
            "TMPDIR": str(self.scratch),
            # The program unpacks 84 MB of libraries, by default once for every HOME.
            "PKG_NATIVE_CACHE_PATH": str(self.unpacked),
            "DSH_HOME": str(self.home.root),
            "DSH_TELEMETRY_DISABLED": "1",
            "DSH_PERMISSION_MODE": self.permission_mode,
            "DEEPSEEK_BASE_URL": self.model.url,
            "DEEPSEEK_API_KEY": "mock",
            "NODE_OPTIONS": f"--require {json.dumps(str(REPAIR))}",
        }

    def start(self):
        command = [self.program, "--profile", "web", "--no-open", "--host", "127.0.0.1", "--port", "0"]
        self.output = self.scratch / f"dsh-{uuid4().hex}.txt"
        with self.output.open("wb") as output:
            self.process = subprocess.Popen(
                command,
                env=self.environment(),
                cwd=self.project,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self.login_url = eventually(self._announced_url, 60)
        self.url = self.login_url.partition("/?")[0]
        self.browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        self.browser.open(self.login_url).close()
        return self

    def start_bridged(self):
        install(self.home)
        self.start()
        eventually(
            lambda: any(
                bridge.pairing.pid == self.process.pid
                for bridge in dsh_state(self.home, fresh=True).offering("registry")
            )
        )
        return self

    def _announced_url(self):
        text = self.output.read_text(encoding="utf-8")
        assert self.process.poll() is None, f"DSH did not start:\n{text}"
        return (match := re.search(r"dsh web: (http\S+)\s", text)) and match[1]

    def stop(self):
        if self.process:
            self.process.terminate()
            try:
                self.process.wait(10)
            finally:
                self.process.kill()
            self.process = None

    def call(self, method, **request):
        return self.invoke(method, **{"_request" if method == "session/list" else "request": request})

    def invoke(self, method, **arguments):
        body = {"type": "client-request", "rpcId": "1", "method": method, "payload": {"args": arguments}}
        message = urllib.request.Request(
            f"{self.url}/api/{method}", json.dumps(body).encode(), {"Content-Type": "application/json"}
        )
        with self.browser.open(message, timeout=30) as response:
            result = json.load(response)["result"]
        assert result["ok"], result["error"]
        return result["value"]

    def listed(self):
        return {item["sessionId"]: item for item in self.call("session/list")["items"]}

    def workspace(self):
        """The project's workspace as DSH has it in memory; made on first use."""
        return self.call("workspace/create", path=str(self.project))["workspace"]

    def archived(self):
        """DSH has no call that only lists these, but answers a change that does nothing with the list."""
        return self.call("workspace/unarchiveSession", sessionId="nobody")["archivedSessionIds"]

    def pinned(self):
        return self.call("workspace/unpinSession", sessionId="nobody")["pinnedSessionIds"]

    def new_session(self, text="hello", wait=True):
        session_id = self.call("session/create", workspaceId=self.workspace()["workspaceId"])["sessionId"]
        self.prompt(session_id, text, wait)
        return session_id

    def prompt(self, session_id, text, wait=True):
        asked = len(self.model.requests)
        content = [{"type": "text", "text": text}]
        self.call("session/prompt", sessionId=session_id, requestId=str(uuid4()), mode="queue", content=content)
        eventually(lambda: any(name == session_id for name, _ in self.model.requests[asked:]))
        if wait:
            eventually(lambda: not self.listed()[session_id]["running"])

    def directory(self, session_id):
        [directory] = self.home.sessions.glob(f"*/{escape(session_id)}")
        return directory
