"""A reply and the pieces in which it arrived. DSH compares the two when it converts an older log."""

from .flaws import Flaw
from .ledger import Json, Ledger, Row, part
from .surface import Surface
from .turns import Turns


class Streaming:
    def __init__(self, ledger: Ledger, turns: Turns, surface: Surface) -> None:
        self._ledger, self._turns, self._surface = ledger, turns, surface
        # Formats 0 and 1: the pieces since the last reply, by their old and new numbers.
        self._written: list[int] = []
        self._seqs: list[int] = []
        self._chunks: list[Json] = []
        turns.before_step_end.append(self.give_up)

    def give_up(self) -> None:
        """Pieces that no reply claims become a failed attempt."""
        self._written, self._seqs, self._chunks = [], [], []

    def take_piece(self, row: Row) -> None:
        self._turns.place(row)
        if self._chunks and self._chunks[-1]["type"] == "finish":
            self.give_up()
        seq = self._ledger.keep(row)
        self._written += range(row.seq, row.seq + row.width)
        self._seqs += range(seq, seq + row.width)
        if row.type == "assistant/chunk":
            self._chunks.append(row.data["chunk"])

    def mend_reply(self, row: Row) -> None:
        ledger = self._ledger
        if ledger.version < 2:
            self._claim_pieces(row)
            return
        ledger.note(Flaw.REFERENCE, row.remove(row.event, "sourceEventSeqs"))
        if ledger.version < 4 and row.data["stream"]:
            chunks = [chunk for entry in row.data["stream"] if (chunk := part(entry, "chunk"))]
            ledger.note(Flaw.STREAM, not _agrees(row, chunks) and row.put(row.data, "stream", []))

    def _claim_pieces(self, row: Row) -> None:
        cited = self._surface.sources_of(row)
        if cited and cited == self._written and _agrees(row, self._chunks):
            if self._seqs != self._written:
                row.put(row.event, "sourceEventSeqs", self._seqs)
        elif self._written or "sourceEventSeqs" in row.event:
            self._ledger.note(Flaw.STREAM, row.put(row.event, "sourceEventSeqs", []))
        self.give_up()


def _agrees(row: Row, chunks: list[Json]) -> bool:
    def of_type(kind: str) -> list[Json]:
        return [chunk for chunk in chunks if chunk.get("type") == kind]

    usages = [None, *(chunk.get("usage") for chunk in of_type("usage"))]
    if usages[-1] != row.data.get("usage"):
        return False
    # A reply that was cut short leaves some of its pieces out.
    ran_out = any(part(chunk, "reason").get("kind") == "max-tokens" for chunk in of_type("finish"))
    blocks = [chunk.get("block") for chunk in of_type("block-end")]
    if ran_out or row.data.get("interrupted") or not blocks:
        return True
    content = row.message["content"]
    is_complete = len(blocks) >= len(of_type("block-start"))
    return all(block in content for block in blocks) and (len(content) == len(blocks) or not is_complete)
