"""The vectors: how they are stored, what each session is about, and how a query is compared with every passage.

A row holds many passages, so that a query reads them at memory's speed. That scan is quick enough, and leaves no second
index to keep and to scrub.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from django.conf import settings
from django.db.models import QuerySet

from sessions_app.catalog.lookup import any_of
from sessions_app.lib.message_ids import KEY_MASK, POSITION_BITS
from sessions_app.models import Embedding
from sessions_app.sql import execute

from .backlog import indexed_sessions
from .model.shelf import Card

# The mean of a few sessions is their subject and no common ground, so it counts in full only when there are many.
_FEW_SESSIONS = 10
# Below this cosine, two texts have nothing to do with each other.
_LEAST_LIKENESS = 0.25
# One passage can be close by chance. The session as a whole seldom is.
_PASSAGE_WEIGHT = 0.7
_ROWS_PER_BLOCK = 64
_FIRST_PORTION = 1000
_MOST_HITS_PER_SESSION = 5
# A session's further hits must come this close to its best.
_MOST_SHORTFALL = 0.1
_SCORED = np.dtype([("key", "i8"), ("start", "i4"), ("score", "f4")])
Admit = Callable[[list[int]], set[int]]


def record_type(dimensions: int) -> np.dtype:
    """`key` is the message's in the search index, `start` the passage's place in its text.

    A vector takes one byte a dimension, and `scale` gives it the length 1 again.
    """
    return np.dtype([("key", "<i8"), ("start", "<i4"), ("scale", "<f4"), ("vector", "i1", dimensions)])


def pack(keys: list[int], starts: list[int], vectors: np.ndarray) -> bytes:
    records = np.zeros(len(keys), record_type(vectors.shape[1]))
    rounded = np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True)))
    records["key"], records["start"], records["vector"] = keys, starts, rounded
    records["scale"] = 1 / np.linalg.norm(rounded, axis=1)
    return records.tobytes()


def pack_total(vectors: np.ndarray) -> bytes:
    """Their sum, from which a session's mean is made without reading its passages."""
    return vectors.sum(axis=0).astype("<f4").tobytes()


@dataclass(frozen=True)
class Stock:
    """Which vectors may be searched now. A row never changes, so what was read for one stock holds for an equal one."""

    card: Card
    ids: tuple[int, ...]
    # Another mirror, or a rebuilt one, gives out the same ids again.
    folder: Path
    schema_version: int

    @classmethod
    def now(cls, card: Card) -> "Stock":
        rows = Embedding.objects.filter(stamp=card.stamp, session__in=indexed_sessions())
        (version,) = execute("PRAGMA mirror.schema_version").fetchone()
        return cls(card, tuple(rows.values_list("pk", flat=True)), settings.DATA_DIR, version)

    def rows(self) -> QuerySet[Embedding]:
        return Embedding.objects.filter(pk__in=any_of(self.ids), count__gt=0)


@dataclass
class Gists:
    """What each session is about: the mean of its passages, less what all sessions have in common."""

    pks: list[int]
    vectors: np.ndarray  # of length 1
    # Without taking this away, the blandest text would be the closest to every query.
    common: np.ndarray

    def distinctive(self, vector: np.ndarray) -> np.ndarray:
        return _unit(vector - self.common)

    def likeness_to(self, direction: np.ndarray) -> dict[int, float]:
        return dict(zip(self.pks, (self.vectors @ direction).tolist(), strict=True))


@lru_cache(maxsize=1)
def gists_of(stock: Stock) -> Gists:
    rows = sorted(stock.rows().values_list("session", "count", "total"))
    dimensions = stock.card.dimensions
    if not rows:
        return Gists([], np.empty((0, dimensions), np.float32), np.zeros(dimensions, np.float32))
    owners, counts, totals = zip(*rows, strict=True)
    pks, starts = np.unique(owners, return_index=True)
    sums = np.frombuffer(b"".join(totals), "<f4").reshape(len(rows), dimensions)
    means = np.add.reduceat(sums, starts) / np.add.reduceat(np.array(counts, np.float32), starts)[:, None]
    common = means.sum(axis=0) / (len(means) + _FEW_SESSIONS)
    return Gists(pks.tolist(), _unit(means - common), common)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)


@dataclass
class CloseSession:
    pk: int
    score: float
    starts: dict[int, int] = field(default_factory=dict)  # of each hit's passage, by index key, best first


class _Block(NamedTuple):
    """As many passages as the processor's cache holds."""

    records: np.ndarray
    gist_rows: np.ndarray  # where each one's session is in the gists
    shared: np.ndarray  # each one's product with what is common


@lru_cache(maxsize=1)
def _blocks_of(stock: Stock) -> list[_Block]:
    """Reading them takes twice as long as comparing them, and a query is asked again at every key that is typed."""
    gists, blocks = gists_of(stock), []
    gist_rows = {pk: row for row, pk in enumerate(gists.pks)}
    rows = stock.rows().values_list("session", "count", "passages").iterator(_ROWS_PER_BLOCK)
    while portion := list(islice(rows, _ROWS_PER_BLOCK)):
        owners, counts, packed = zip(*portion, strict=True)
        records = np.frombuffer(b"".join(packed), record_type(stock.card.dimensions))
        places = np.repeat([gist_rows[pk] for pk in owners], counts)
        blocks.append(_Block(records, places, _products(records, gists.common)))
    return blocks


def _products(records: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return (records["vector"].astype(np.float32) @ vector) * records["scale"]


def _scored(stock: Stock, query: np.ndarray) -> Iterator[np.ndarray]:
    """A passage's score adds how close it is to the query and how close its session is."""
    gists = gists_of(stock)
    common = gists.common
    overall = gists.vectors @ gists.distinctive(query)
    for records, gist_rows, shared in _blocks_of(stock):
        plain = _products(records, query)
        # The cosine of (passage - common) and (query - common), multiplied out so that no difference is built.
        lengths = np.sqrt(np.abs(1 - 2 * shared + common @ common)) * np.linalg.norm(query - common)
        own = (plain - shared - common @ (query - common)) / np.maximum(lengths, 1e-6)
        scored = np.empty(len(records), _SCORED)
        scored["key"], scored["start"] = records["key"], records["start"]
        scored["score"] = overall[gist_rows] + _PASSAGE_WEIGHT * own
        yield scored[plain >= _LEAST_LIKENESS]


class Resemblance:
    def __init__(self, card: Card, query: np.ndarray) -> None:
        passages = np.concatenate([np.empty(0, _SCORED), *_scored(Stock.now(card), query)])
        self._best_first = passages[np.argsort(-passages["score"], kind="stable")]
        self._owners = (self._best_first["key"] & KEY_MASK) >> POSITION_BITS

    def scores(self) -> dict[int, float]:
        """Each session's best, by its key, whatever the scope."""
        pks, firsts = np.unique(self._owners, return_index=True)
        return dict(zip(pks.tolist(), self._best_first["score"][firsts].tolist(), strict=True))

    def closest(self, admit: Admit, count: int) -> list[CloseSession]:
        """Best first. `admit` picks from index keys those that may be hits, and is asked of as few as will do."""
        found: dict[int, CloseSession] = {}
        done, size = 0, _FIRST_PORTION
        while len(found) < count and done < len(self._best_first):
            passages, owners = self._best_first[done : done + size], self._owners[done : done + size]
            is_admitted = np.isin(passages["key"], list(admit(passages["key"].tolist())))
            passages, owners = passages[is_admitted], owners[is_admitted]
            for (key, start, score), pk in zip(passages.tolist(), owners.tolist(), strict=True):
                session = found.setdefault(pk, CloseSession(pk, score))
                if len(session.starts) < _MOST_HITS_PER_SESSION and score >= session.score - _MOST_SHORTFALL:
                    session.starts.setdefault(key, start)
            done, size = done + size, size * 4
        return list(found.values())[:count]
