"""Attached images, from DSH's content store."""

from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings

# The type comes from the bytes and not from the log, so that no SVG or HTML is ever served.
_SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif", b"RIFF": "image/webp"}


class Image(NamedTuple):
    path: Path
    media_type: str


def attached_image(detail: dict[str, Any] | None, index: int) -> Image | None:
    try:
        path = settings.DSH_HOME.attachments / (detail or {}).get("attachments", [])[index]["path"]
        with path.open("rb") as file:
            start = file.read(4)
    except (IndexError, OSError):
        return None
    return next((Image(path, kind) for signature, kind in _SIGNATURES.items() if start.startswith(signature)), None)
