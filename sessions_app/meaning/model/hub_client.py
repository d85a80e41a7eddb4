"""The hub's own client, as a program that `hub.py` runs. A client that waits on a silent hub can only be killed.

Each line of its input asks for one file. It answers with lines of JSON: progress, and then `etag` or `error`.
"""

import json
import os
import sys
import threading
from contextlib import suppress
from typing import Any

import psutil
from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
from tqdm import tqdm


def _answer(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


class _Meter(tqdm):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"disable": False, "mininterval": 0.5, "miniters": 1})

    def display(self, *arguments: Any, **options: Any) -> bool:
        _answer(done=int(self.n), due=int(self.total or 0))
        return False

    def close(self) -> None:
        self.disable = True


def _fetch(name: str, file: str, revision: str, hub: str, folder: str) -> None:
    """A mirror must not be sent the user's own token for the hub."""
    source: dict[str, Any] = {"revision": revision, "endpoint": hub}
    try:
        # This fails at once, where the download would try again for minutes.
        stated = get_hf_file_metadata(hf_hub_url(name, file, **source), token=False, endpoint=hub, timeout=None)
        hf_hub_download(name, file, local_dir=folder, token=False, tqdm_class=_Meter, **source)
    except Exception as error:  # the client passes on those of its HTTP library, which it does not name
        cause = error.__cause__ or error
        response = getattr(error, "response", None) or getattr(cause, "response", None)
        status = response.status_code if response is not None else None
        text = f"HTTP {status}" if status else str(cause).partition("\n")[0].rstrip(".") or repr(cause)
        _answer(error=text, status=status, hung_up=type(error).__name__ == "RemoteProtocolError")
    else:
        _answer(etag=stated.etag or "")


def _end_with(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        psutil.Process(pid).wait()
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with, args=[int(sys.argv[1])], daemon=True).start()
    for line in sys.stdin:
        _fetch(**json.loads(line))
