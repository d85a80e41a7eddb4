"""The images that the model is still sent. If the file of one is gone, or is not as the log says, every turn fails."""

import hashlib
import io
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import imagesize  # type: ignore[import-untyped]

from sessions_app.dsh.home.attachments import image_type
from sessions_app.dsh.log.vocabulary import PROMPT, RESULT

from .fields import body_of
from .flaws import Flaw
from .ledger import Ledger, Row
from .messages import text_block
from .shapes import Json, is_count, part

_IMAGE_ID = re.compile(r"sha256:([0-9a-f]{64})")
_DETAILS = ("mediaType", "bytes", "width", "height")
LOST_IMAGE = "[dshadmin repair: an image was here, but its file is lost.]"
_examined: dict[Path, tuple[tuple[int, int], Json | None]] = {}


def _claim(attachment: Json) -> str:
    """What a log says of an image, in a form that can be stored: its digest, then its details."""
    named = _IMAGE_ID.fullmatch(str(attachment.get("attachmentId")))
    return " ".join([named[1] if named else "none", *(repr(attachment.get(key))[:20] for key in _DETAILS)])


def _true_attachment(attachments: Path, claim: str) -> Json | None:
    """What the log should say. None if the file is gone, or is no longer the image."""
    path = _file_of(attachments, claim)
    try:
        status = path.stat()
        stamp = status.st_size, status.st_mtime_ns
        if path not in _examined or _examined[path][0] != stamp:
            _examined[path] = stamp, _examine(path)
    except OSError:
        return None
    return _examined[path][1]


def _file_of(attachments: Path, claim: str) -> Path:
    digest = claim.partition(" ")[0]
    return attachments / "objects" / digest[:2] / digest


def has_to_be_read(attachments: Path, claim: str) -> bool:
    """A file is read whole, once, to tell whether it is still the image."""
    path = _file_of(attachments, claim)
    return path not in _examined and os.path.exists(path)


def _examine(path: Path) -> Json | None:
    data = path.read_bytes()
    width, height = imagesize.get(io.BytesIO(data))
    media_type = image_type(data)
    if hashlib.sha256(data).hexdigest() != path.name or not media_type or width < 1:
        return None
    details = dict(zip(_DETAILS, (media_type, len(data), width, height), strict=True))
    return details | {"attachmentId": f"sha256:{path.name}"}


def flaw_of_image(attachments: Path, claim: str) -> Flaw | None:
    attachment = _true_attachment(attachments, claim)
    if attachment is None:
        return Flaw.MISSING_IMAGE
    return None if _claim(attachment) == claim else Flaw.WRONG_IMAGE


class _Image(NamedTuple):
    claim: str  # empty once it is offloaded, or is a note
    place: int | None  # among the images of the mended message


class Images:
    def __init__(self, ledger: Ledger, attachments: Path | None, to_check: Collection[str]) -> None:
        """Only an earlier replay can tell which images are still sent at the end, and so are `to_check`."""
        self._ledger, self._attachments, self._to_check = ledger, attachments, frozenset(to_check)
        self._by_message: dict[int, list[_Image]] = {}

    @property
    def needed(self) -> list[str]:
        return sorted({image.claim for images in self._by_message.values() for image in images if image.claim})

    def take(self, row: Row) -> None:
        """Called just before a message is kept."""
        if row.type not in (PROMPT, RESULT):
            return
        content, images = body_of(row, self._ledger.version)["content"], list[_Image]()
        for block in (block for block in content if block["type"] == "image"):
            claim = "" if block.get("offloaded") else _claim(part(block, "attachment"))
            if claim in self._to_check and not self._mend(row, block, claim):
                images.append(_Image("", None))
            else:
                images.append(_Image(claim, sum(image.place is not None for image in images)))
        if images:
            self._by_message[self._ledger.next_seq] = images

    def _mend(self, row: Row, block: Json, claim: str) -> bool:
        """Returns whether it is still an image."""
        if not self._attachments or not (flaw := flaw_of_image(self._attachments, claim)):
            return True
        self._ledger.note(flaw)
        if attachment := _true_attachment(self._attachments, claim):
            row.put(block, "attachment", block["attachment"] | attachment)
        else:
            row.remove(block, *block)
            block |= text_block(LOST_IMAGE)
        return attachment is not None

    def forget(self, span: list[int]) -> None:
        for seq in span:
            self._by_message.pop(seq, None)

    def offload(self, row: Row) -> None:
        """DSH's note that some images are no longer sent."""
        targets: dict[int, list[int]] = {}
        for target in row.data["targets"]:
            seq, written = self._ledger.new_seq(target.get("seq")), target.get("imageIndexes")
            images = self._by_message.get(-1 if seq is None else seq, [])
            named = sorted(set(filter(is_count, written))) if isinstance(written, list) else []
            held = [index for index in named if index < len(images) and images[index].claim]
            self._ledger.note(Flaw.REFERENCE, not held or held != written or seq in targets)
            for index in held:
                images[index] = images[index]._replace(claim="")
                targets.setdefault(seq or 0, []).append(images[index].place or 0)
        if targets:
            row.put(row.data, "targets", [{"seq": seq, "imageIndexes": sorted(each)} for seq, each in targets.items()])
            self._ledger.keep(row)
        else:
            self._ledger.drop(row, Flaw.REFERENCE)
