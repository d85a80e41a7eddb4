"""The images that the model is still sent. If the file of one is gone, every turn fails."""

import re
from pathlib import Path

from .flaws import Flaw
from .ledger import Ledger, Row, is_count, part

_IMAGE_ID = re.compile(r"sha256:([0-9a-f]{64})")
LOST_IMAGE = "[dshadmin repair: an image was here, but its file is lost.]"


def image_exists(attachments: Path, digest: str) -> bool:
    return (attachments / "objects" / digest[:2] / digest).is_file()


class Pictures:
    def __init__(self, ledger: Ledger, attachments: Path | None) -> None:
        self._ledger, self._attachments = ledger, attachments
        # By message, in order. One that was offloaded, or has no file of DSH's, is empty.
        self._digests: dict[int, list[str]] = {}

    @property
    def needed(self) -> list[str]:
        return sorted({digest for digests in self._digests.values() for digest in digests if digest})

    def mend(self, row: Row) -> list[str]:
        """Put a note in the place of each missing image, and return the others."""
        is_wrapped = row.type == "tool/result" and self._ledger.version < 4
        body = row.message["content"][0] if is_wrapped else row.message
        digests = []
        for index, block in enumerate(body["content"]):
            if block.get("type") != "image":
                continue
            named = _IMAGE_ID.fullmatch(str(part(block, "attachment").get("attachmentId")))
            digest = named[1] if named and not block.get("offloaded") else ""
            if digest and self._attachments and not image_exists(self._attachments, digest):
                self._ledger.note(Flaw.MISSING_IMAGE)
                content, note = body["content"], {"type": "text", "text": LOST_IMAGE}
                row.put(body, "content", [*content[:index], note, *content[index + 1 :]])
            else:
                digests.append(digest)
        return digests

    def record(self, seq: int, digests: list[str]) -> None:
        if digests:
            self._digests[seq] = digests

    def forget(self, span: list[int]) -> None:
        for seq in span:
            self._digests.pop(seq, None)

    def offload(self, row: Row) -> None:
        kept = []
        for target in row.data["targets"]:
            seq, indexes = self._ledger.new_seq(target.get("seq")), target.get("imageIndexes")
            digests = [] if seq is None else self._digests.get(seq, [])
            if isinstance(indexes, list) and indexes and all(self._holds(digests, index) for index in indexes):
                for index in indexes:
                    digests[index] = ""
                kept.append(target | {"seq": seq})
        self._ledger.note(Flaw.REFERENCE, len(kept) < len(row.data["targets"]))
        if kept:
            row.put(row.data, "targets", kept)
            self._ledger.keep(row)
        else:
            self._ledger.drop(row, Flaw.REFERENCE)

    @staticmethod
    def _holds(digests: list[str], index: object) -> bool:
        return is_count(index) and index < len(digests) and digests[index] != ""
