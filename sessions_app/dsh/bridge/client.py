"""Calls to the bridge plugin inside a running DSH."""

import http.client
import json
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, Any

import msgspec
import psutil

from sessions_app.dsh.home.layout import Home
from sessions_app.lib.refusals import DshUnavailable, Refusal, Unsupported, gettext_noop

ACTION_TIMEOUT = 15.0


class Pairing(msgspec.Struct, frozen=True):
    """What a bridge writes to its owner-only file, to say where it listens."""

    pid: Annotated[int, msgspec.Meta(gt=0, lt=2**31)]
    port: Annotated[int, msgspec.Meta(gt=0, lt=2**16)]
    secret: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]+\Z")]

    def __repr__(self) -> str:
        return f"Pairing(pid={self.pid}, port={self.port})"

    def call(self, method: str, timeout: float = ACTION_TIMEOUT, **arguments: object) -> Any:
        # http.client ignores proxy settings, so the secret never leaves loopback.
        try:
            with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=timeout)) as connection:
                headers = {"Authorization": f"Bearer {self.secret}", "Content-Type": "application/json"}
                connection.request("POST", f"/{method}", json.dumps(arguments), headers)
                reply = msgspec.convert(json.load(connection.getresponse()), _Reply)
        except (OSError, ValueError, http.client.HTTPException, msgspec.ValidationError) as error:
            raise DshUnavailable(gettext_noop("DSH did not answer: %(cause)s."), cause=error) from error
        if reply.outcome == "unsupported":
            raise unsupported(method)
        if reply.outcome != "done":
            raise Refusal(gettext_noop("DSH refused: %(cause)s."), cause=reply.value)
        return reply.value


class _Reply(msgspec.Struct):
    outcome: str
    value: Any = None


def unsupported(method: str) -> Unsupported:
    return Unsupported(
        gettext_noop("The running DSH does not offer “%(method)s”. Do this in DSH itself, or quit DSH first."),
        method=method,
    )


def bridge_folder(home: Home) -> Path:
    return home.root / "dshadmin"


def read_pairings(home: Home) -> list[Pairing]:
    """The pairing files of processes that still exist; a killed DSH leaves its file behind."""
    pairings = []
    for path in sorted((bridge_folder(home) / "run").glob("*.json")):
        with suppress(OSError, msgspec.DecodeError):
            pairing = msgspec.json.decode(path.read_bytes(), type=Pairing)
            if psutil.pid_exists(pairing.pid):
                pairings.append(pairing)
    return pairings
