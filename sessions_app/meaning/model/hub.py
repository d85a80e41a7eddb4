"""Download a model's files from a hub. This is the only request that dshadmin sends off the machine."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tqdm import tqdm

from sessions_app.lib.masking import mask
from sessions_app.lib.refusals import Unreadable, gettext_noop

from .conversion import ARCHITECTURE_FILE, SOURCE_FILES, check_architecture

OnBytes = Callable[[int, int], None]


def download(name: str, hub: str, folder: Path, on_bytes: OnBytes) -> None:
    """`on_bytes` hears how far each file has come. Files that an interrupted fetch finished are kept."""
    # The client reads these as it is imported. Xet would bring in other hosts, and a cache outside the data folder.
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_XET="1")
    from huggingface_hub import hf_hub_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    meter = _meter(on_bytes)
    for file in SOURCE_FILES:
        try:
            # A mirror must not be sent the user's own token for the hub.
            hf_hub_download(name, file, local_dir=folder, endpoint=hub, token=False, tqdm_class=meter)
        except Exception as error:  # the client passes on those of its HTTP library, which it does not name
            raise _failure(name, hub, file, error) from None
        if file == ARCHITECTURE_FILE:
            check_architecture(name, folder)


def _meter(on_bytes: OnBytes) -> type[tqdm]:
    class Meter(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": False, "mininterval": 0.5})

        def display(self, *arguments: Any, **options: Any) -> bool:
            on_bytes(int(self.n), int(self.total or 0))
            return False

        def close(self) -> None:
            self.disable = True

    return Meter


def _failure(name: str, hub: str, file: str, error: BaseException) -> Unreadable:
    error = error.__cause__ or error
    response = getattr(error, "response", None)
    cause = f"HTTP {response.status_code}" if response is not None else str(error).partition("\n")[0]
    message = gettext_noop(
        "%(file)s of the model %(name)s could not be fetched from %(hub)s: %(cause)s. "
        "Check the name and the connection, or give a hub mirror or a folder that holds the model. "
        "Word search is not affected."
    )
    return Unreadable(message, file=file, name=name, hub=mask(hub), cause=mask(cause.rstrip(".") or repr(error)))
