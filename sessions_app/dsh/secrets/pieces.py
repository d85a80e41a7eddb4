"""The pieces that a reply was streamed in, as text that can be read whole and written back."""

from dataclasses import dataclass, field
from typing import Any

_ARGUMENT_KEYS = ("args", "argumentsDelta")


@dataclass
class Run:
    """The pieces of one block. Each is named by its list and index, or by its chunk and key."""

    is_arguments: bool
    places: list[tuple[Any, int | str]] = field(default_factory=list)

    @property
    def whole(self) -> str:
        return "".join(holder[key] for holder, key in self.places)

    def rewrite(self, text: str) -> None:
        """Keeps the number of pieces, since the log has a time for each, and about their sizes."""
        former_length, read, written = len(self.whole), 0, 0
        for holder, key in self.places:
            read += len(holder[key])
            end = read * len(text) // former_length
            holder[key], written = text[written:end], end


def runs_in(rows: list[Any]) -> list[Run]:
    """`rows` are a reply's `stream`, or in formats 0 and 1 its lines, which keep the same fields in `data`."""
    runs: list[Run] = []
    current: dict[str, Run] = {}
    for row in rows:
        chunk = _inner(_inner(row, "data"), "chunk")
        if not isinstance(chunk, dict):
            continue
        index = str(chunk.get("index"))
        if chunk.get("type") == "block-start":
            current.pop(index, None)
        elif places := _places(chunk):
            if index not in current:
                current[index] = Run(is_arguments=any(key in chunk for key in _ARGUMENT_KEYS))
                runs.append(current[index])
            current[index].places += places
    return runs


def piece_keys(fields: dict[str, Any]) -> tuple[str, ...]:
    """Where an object keeps pieces, if it is a chunk or a row of them."""
    is_chunk = "index" in fields and ("dt" in fields or str(fields.get("type")).endswith("-delta"))
    return ("text", "texts", *_ARGUMENT_KEYS) if is_chunk else ()


def _inner(row: Any, key: str) -> Any:
    return row.get(key, row) if isinstance(row, dict) else row


def _places(chunk: dict[str, Any]) -> list[tuple[Any, int | str]]:
    pieces = chunk.get("texts") or chunk.get("args")
    if isinstance(pieces, list):
        return [(pieces, number) for number, piece in enumerate(pieces) if isinstance(piece, str)]
    return [(chunk, key) for key in ("text", "argumentsDelta") if isinstance(chunk.get(key), str)]
