"""Download and verify a model's files. This is the only request that dshadmin sends off the machine."""

import json
import os
import queue
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies_environment

from sessions_app.lib.masking import mask
from sessions_app.lib.refusals import Unreadable, gettext_noop

from .encoder import LARGE_FILES, OPTIONAL_FILES, SETTINGS_FILES, read_recipe, sha256_of
from .shelf import DEFAULT_MODEL

OnBytes = Callable[[int, int], None]

# The default model is these files and no others, whichever mirror serves it.
DEFAULT_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
DEFAULT_DIGESTS = {
    "config.json": "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
    "1_Pooling/config.json": "4be450dde3b0273bb9787637cfbd28fe04a7ba6ab9d36ac48e92b11e350ffc23",
    "modules.json": "8f4b264b80206c830bebbdcae377e137925650a433b689343a63bdc9b3145460",
    "sentence_bert_config.json": "70f4448f31320443fe3557cacea5abf2dcc4915dda8c80646bec9f3bb0aa5a1f",
    "config_sentence_transformers.json": "b8c64b5cece00d8424b4896ea75b512b6008576088497609dfeb6bd63e6d36b8",
    "tokenizer.json": "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
    "model.safetensors": "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
}
_SHA256 = re.compile("[0-9a-f]{64}")
_SILENT_SECONDS = 30
_LOOK_SECONDS = 0.5


def download(name: str, hub: str, folder: Path, on_bytes: OnBytes) -> None:
    """`on_bytes` hears how far each file has come, also while nothing does, and may raise to call the fetch off.

    Files that an interrupted fetch finished are kept.
    """
    with _client(hub) as client:
        fetch = _Fetch(client, name, hub, folder, on_bytes)
        for file in SETTINGS_FILES:
            fetch.get(file)
        # A model that will not do is refused before most of it is fetched.
        read_recipe(name, folder)
        for file in LARGE_FILES:
            fetch.get(file)


class _Client:
    """Our end of `hub_client.py`."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process
        self.answers: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self.listener = threading.Thread(target=self._listen, daemon=True)
        self.listener.start()

    def _listen(self) -> None:
        last_words = ""
        for line in self.process.stdout or ():
            if line.startswith("{"):
                with suppress(ValueError):
                    self.answers.put(json.loads(line))
            else:
                last_words = line.strip() or last_words
        self.answers.put({"error": last_words or "the client ended"})

    def ask(self, request: dict[str, str], on_bytes: OnBytes) -> dict[str, Any] | None:
        """The last answer, or None if the hub falls silent."""
        # If the client has ended, its last words say why.
        with suppress(OSError):
            print(json.dumps(request), file=self.process.stdin, flush=True)
        progress, heard_at = (0, 0), time.monotonic()
        while time.monotonic() - heard_at < _patience():
            with suppress(queue.Empty):
                answer = self.answers.get(timeout=_LOOK_SECONDS)
                if "done" not in answer:
                    return answer
                if (answer["done"], answer["due"]) != progress:
                    progress, heard_at = (answer["done"], answer["due"]), time.monotonic()
            on_bytes(*progress)
        return None


@contextmanager
def _client(hub: str) -> Iterator[_Client]:
    command = [sys.executable, "-P", str(Path(__file__).with_name("hub_client.py")), str(os.getpid())]
    process = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=_environment(hub),
        text=True,
        errors="replace",
    )
    client = _Client(process)
    try:
        yield client
    finally:
        # Closing the input of a client that has ended fails.
        with suppress(OSError), process:
            process.kill()
            client.listener.join()


def _patience() -> int:
    """How long a hub may send nothing. The variable is the client's own, for a mirror that is slow to start."""
    asked = os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT", "").strip()
    return max(_SILENT_SECONDS, int(asked) if asked.isdecimal() else 0)


def _environment(hub: str) -> dict[str, str]:
    # Xet would bring in other hosts, and a cache outside the data folder.
    variables = os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_XET": "1"}
    has_own_proxy = urlsplit(hub).scheme in getproxies_environment()
    for variable, address in os.environ.items():
        if variable.lower() in ("all_proxy", "http_proxy", "https_proxy"):
            # GNOME writes socks://. The client fails on a kind of proxy that it lacks, even one it would not use.
            variables[variable] = re.sub("^socks://", "socks5h://", address.strip(), flags=re.IGNORECASE)
            if variable.lower() == "all_proxy" and has_own_proxy and address.strip().lower().startswith("socks4"):
                del variables[variable]
    return variables


class _Fetch:
    def __init__(self, client: _Client, name: str, hub: str, folder: Path, on_bytes: OnBytes) -> None:
        self.client, self.name, self.hub, self.folder, self.on_bytes = client, name, hub, folder, on_bytes
        self.is_pinned = name.lower() == DEFAULT_MODEL.lower()

    def get(self, file: str) -> None:
        answer = self._ask(file)
        if answer.get("hung_up"):
            answer = self._ask(file)
        if "error" not in answer:
            self._verify(file, DEFAULT_DIGESTS[file] if self.is_pinned else answer["etag"])
            return
        # A plain mirror may hang up on a file that it lacks.
        is_absent = answer.get("status") == 404 or answer.get("hung_up")
        if self.is_pinned or file not in OPTIONAL_FILES or not is_absent:
            message = gettext_noop(
                "%(file)s of the model %(name)s could not be fetched from %(hub)s: %(cause)s. "
                "Check the name and the connection, or give a hub mirror or a folder that holds the model. "
                "Word search is not affected."
            )
            raise Unreadable(message, file=file, name=self.name, hub=mask(self.hub), cause=mask(answer["error"]))

    def _ask(self, file: str) -> dict[str, Any]:
        revision = DEFAULT_REVISION if self.is_pinned else "main"
        request = {"name": self.name, "file": file, "revision": revision, "hub": self.hub, "folder": str(self.folder)}
        if (answer := self.client.ask(request, self.on_bytes)) is None:
            message = gettext_noop(
                "%(hub)s sent nothing for %(seconds)s seconds. Check the connection and any proxy, "
                "or give a hub mirror or a folder that holds the model."
            )
            raise Unreadable(message, hub=mask(self.hub), seconds=_patience())
        return answer

    def _verify(self, file: str, digest: str) -> None:
        """A hub states a SHA-256 for large files only."""
        if _SHA256.fullmatch(digest) and sha256_of(self.folder / file) != digest:
            (self.folder / file).unlink()
            message = gettext_noop(
                "%(file)s from %(hub)s is not that of the model %(name)s: its SHA-256 differs. "
                "Try again, or give another hub mirror."
            )
            raise Unreadable(message, file=file, name=self.name, hub=mask(self.hub))
