"""A reply and the pieces in which it arrived. DSH compares the two when it converts an older log."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sessions_app.dsh.log.vocabulary import ARGUMENT_CHUNKS, CHUNK

from . import messages
from .fields import sources_of
from .flaws import Flaw
from .ledger import Ledger, Row
from .shapes import UNUSABLE, Json, fits, is_name, part
from .turns import Turns

# The type of block that a piece adds to, and the key of its text.
_DELTAS = {
    "text-delta": ("text", "text"),
    "text-chunks": ("text", "texts"),
    "reasoning-delta": ("reasoning", "text"),
    "reasoning-chunks": ("reasoning", "texts"),
    "tool-call-delta": ("tool-call", "argumentsDelta"),
    ARGUMENT_CHUNKS: ("tool-call", "args"),
}
_SPOKEN = ("text", "reasoning")
_WHOLE_BLOCK = messages.block(0)


class _Delta(NamedTuple):
    row: Row
    type: str
    fields: Json


@dataclass
class _StreamedBlock:
    """One block of a reply, as its pieces tell it."""

    type: object
    index: object
    deltas: list[_Delta] = field(default_factory=list)
    end: _Delta | None = None

    @property
    def content(self) -> Json:
        if self.end:
            return part(self.end.fields, "block")
        texts = [piece.fields.get(_DELTAS[piece.type][1]) for piece in self.deltas]
        text = "".join("".join(map(str, each)) if isinstance(each, list) else str(each) for each in texts)
        if self.type != "tool-call":
            return {"type": self.type, "text": text}
        names = ["", *(piece.fields["name"] for piece in self.deltas if piece.fields.get("name"))]
        call_id = self.deltas[-1].fields.get("id") if self.deltas else f"call-{self.index}"
        return {"type": "tool-call", "id": call_id, "name": names[-1], "arguments": text}


class _Stream:
    """What DSH makes of a reply's pieces."""

    def __init__(self, pieces: list[_Delta], is_interrupted: bool) -> None:
        blocks: dict[str, _StreamedBlock] = {}
        self.usage: _Delta | None = None
        finish: Json = {}
        for piece in pieces:
            fields, index = piece.fields, piece.fields.get("index")
            if piece.type == "usage":
                self.usage = piece
            elif piece.type == "finish":
                finish = fields
            elif piece.type == "block-start":
                blocks.setdefault(repr(index), _StreamedBlock(fields.get("blockType"), index))
            elif piece.type == "block-end":
                block = blocks.setdefault(repr(index), _StreamedBlock(None, index))
                block.end = block.end or piece
            elif piece.type in _DELTAS:
                blocks.setdefault(repr(index), _StreamedBlock(_DELTAS[piece.type][0], index)).deltas.append(piece)
        # A reply that was cut short leaves some of its blocks out.
        ran_out = part(finish, "reason").get("kind") == "max-tokens"
        is_kept = [not ran_out or block.content.get("type") != "tool-call" for block in blocks.values()]
        self.blocks = [block for block, kept in zip(blocks.values(), is_kept, strict=True) if kept]
        if is_interrupted:
            spoken = [block for block in self.blocks if block.content.get("type") in _SPOKEN]
            self.blocks = [block for block in spoken if str(block.content.get("text")).strip()]
        self.replay_state = _replay_state(finish.get("replayState", UNUSABLE), is_kept)


def _replay_state(state: object, is_kept: list[bool]) -> object:
    """What the provider wants back, such as signatures. It may have an entry for each block."""
    if "blocks" not in part(state):
        return state
    entries = part(state)["blocks"]
    if not isinstance(entries, list) or len(entries) != len(is_kept):
        return UNUSABLE
    kept = [entry for entry, stays in zip(entries, is_kept, strict=True) if stays]
    return state if all(is_kept) else {"response": part(state).get("response"), "blocks": kept}


def _text_of(block: Json) -> object:
    return block.get("arguments" if block.get("type") == "tool-call" else "text")


class Replies:
    def __init__(self, ledger: Ledger, turns: Turns) -> None:
        self._ledger, self._turns = ledger, turns
        # Formats 0 and 1: the pieces since the last reply, and their old and new numbers.
        self._pieces: list[_Delta] = []
        self._written: list[int] = []
        self._seqs: list[int] = []
        self._aligned: list[tuple[_StreamedBlock, Json]] = []  # of the last reply
        turns.before_step_end.append(self.give_up)

    @property
    def is_arriving(self) -> bool:
        return bool(self._pieces)

    def give_up(self) -> None:
        """Pieces that no reply claims become a failed attempt."""
        self._pieces, self._written, self._seqs = [], [], []

    def take_piece(self, row: Row) -> None:
        self._turns.place(row)
        if self._pieces and self._pieces[-1].type == "finish":
            self.give_up()
        seq = self._ledger.keep(row)
        self._written += range(row.seq, row.seq + row.width)
        self._seqs += range(seq, seq + row.width)
        fields = row.data["chunk"] if row.type == CHUNK else row.data
        self._pieces.append(_Delta(row, fields["type"] if row.type == CHUNK else row.type, fields))

    def restore(self, row: Row) -> None:
        """Before a reply is mended by itself: take from its pieces what it has lost."""
        data = part(row.event, "data")
        content = part(data, "message").get("content")
        if not data or (isinstance(content, list) and all(map(self._is_taken, content))):
            return
        streamed = [block.content for block in self._stream(row).blocks]
        if not content and streamed:
            content = streamed
        elif isinstance(content, list) and len(content) == len(streamed):
            content = [
                dict(copy) if not self._is_taken(own) and self._may_stand_for(copy, part(own)) else own
                for own, copy in zip(content, streamed, strict=True)
            ]
        else:
            return
        self._ledger.note(Flaw.BAD_CONTENT, row.put(data, "message", part(data, "message") | {"content": content}))

    def _is_taken(self, block: object) -> bool:
        return fits(messages.block(self._ledger.version), block)

    @staticmethod
    def _may_stand_for(copy: Json, own: Json) -> bool:
        """Never where the reply has other words, as after a redaction by hand."""
        is_whole = fits(_WHOLE_BLOCK, copy) and messages.UNKNOWN not in (copy.get("id"), copy.get("name"))
        return is_whole and (not is_name(_text_of(own)) or _text_of(own) == _text_of(copy))

    def reconcile(self, row: Row) -> None:
        """Called once the reply's content is final."""
        ledger, self._aligned = self._ledger, []
        if ledger.version < 2:
            self._claim_pieces(row)
            return
        ledger.note(Flaw.REFERENCE, row.remove(row.event, "sourceEventSeqs"))
        if ledger.version < 4 and row.data["stream"]:
            ledger.note(Flaw.STREAM, not self._agrees(row) and row.put(row.data, "stream", []))

    def revise(self, block: Json) -> None:
        """A call in the last reply has turned out to have another name or other arguments."""
        for streamed, aligned in self._aligned:
            if aligned is block:
                self._align(streamed, block)

    def _claim_pieces(self, row: Row) -> None:
        if self._written and row.event.get("sourceEventSeqs") != [] and self._agrees(row):
            cited = sources_of(self._ledger, row)
            self._ledger.note(Flaw.REFERENCE, cited != self._written)
            if cited != self._seqs:
                row.put(row.event, "sourceEventSeqs", self._seqs)
        elif self._written or "sourceEventSeqs" in row.event:
            self._ledger.note(Flaw.STREAM, row.put(row.event, "sourceEventSeqs", []))
        self.give_up()

    def _stream(self, row: Row) -> _Stream:
        pieces = self._pieces
        if self._ledger.version >= 2:
            entries = row.data["stream"] if isinstance(row.data.get("stream"), list) else []
            held = [part(entry, "chunk") or part(entry) for entry in entries]
            pieces = [_Delta(row, str(fields.get("type")), fields) for fields in held]
        return _Stream(pieces, row.data.get("interrupted") is True)

    def _agrees(self, row: Row) -> bool:
        """Pieces that differ from the reply in no text are brought into line with it."""
        stream, content = self._stream(row), row.message["content"]
        is_alike = len(stream.blocks) == len(content)
        for streamed, block in zip(stream.blocks, content, strict=False):
            self._aligned.append((streamed, block))
            if streamed.content != block:
                is_alike &= _text_of(streamed.content) == _text_of(block) and self._align(streamed, block)
        is_alike &= self._agrees_on_usage(row, stream.usage)
        return is_alike and row.message["source"].get("replayState", UNUSABLE) == stream.replay_state

    def _align(self, streamed: _StreamedBlock, block: Json) -> bool:
        self._ledger.note(Flaw.BAD_FIELD)
        if streamed.end:
            streamed.end.row.put(streamed.end.fields, "block", dict(block))
            self._ledger.keep_texts_of(streamed.end.row)
        if block["type"] == "tool-call" and is_name(block["name"]):
            for piece in streamed.deltas:
                if _DELTAS[piece.type][0] == "tool-call":
                    piece.row.put(piece.fields, "id", block["id"])
                    piece.row.put(piece.fields, "name", block["name"])
        return streamed.content == block

    def _agrees_on_usage(self, row: Row, piece: _Delta | None) -> bool:
        if piece is None or "usage" not in piece.fields:
            return "usage" not in row.data
        if row.data.get("usage", UNUSABLE) != piece.fields["usage"]:
            self._ledger.note(Flaw.BAD_FIELD)
            usage = row.data.get("usage") or messages.usage(self._ledger.version)(piece.fields["usage"])
            if usage is UNUSABLE:
                return False
            row.put(row.data, "usage", usage)
            piece.row.put(piece.fields, "usage", usage)
            self._ledger.keep_texts_of(piece.row)
        return True
