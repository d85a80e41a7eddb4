"""All that is due for search by meaning: a model to put in place, and text to embed. One process does it at a time."""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from filelock import FileLock, Timeout

from sessions_app.lib.message_ids import LAST_POSITION
from sessions_app.lib.refusals import FileSystemRefusal, Refusal, gettext_noop
from sessions_app.models import Embedding, MirrorState, ModelFetch

from .backlog import Portion, next_portions, passages_of, unfinished_sessions
from .model.shelf import Card, Shelf, has_libraries

if TYPE_CHECKING:
    from .model.encoder import Encoder

_MOST_THREADS = 4
_NICENESS = 10
# About a second's work: enough to keep every thread busy, and little to lose to a kill.
_MESSAGES_PER_STEP = 100
# Then the backlog is read again, so that a session that has just been written does not wait for all the old ones.
_SESSIONS_PER_ROUND = 100


def is_due() -> bool:
    card = shelf().card()
    has_backlog = card is not None and unfinished_sessions(card.stamp).exists()
    return (has_backlog or _waiting_fetches().exists()) and has_libraries()


def encoder_for(card: Card) -> "Encoder":
    """It takes a second to load, so each process keeps the last one."""
    return _loaded(shelf().model, card)


@lru_cache(maxsize=1)
def _loaded(folder: Path, card: Card) -> "Encoder":
    from .model.encoder import Encoder

    return Encoder(folder, card, min(os.cpu_count() or 1, _MOST_THREADS))


def unload_encoder() -> None:
    _loaded.cache_clear()


@contextmanager
def turn_if_free(task: str = "work") -> Iterator[bool]:
    """Yields whether it is this process's turn. The system ends the turn of one that is killed."""
    lock = FileLock(shelf().root.with_suffix(f".{task}.lock"))
    with suppress(Timeout):
        lock.acquire(blocking=False)
    try:
        yield lock.is_locked
    finally:
        lock.release()


def do_what_is_due(on_progress: Callable[[], None] = lambda: None) -> None:
    """Returns when nothing is left, also if another process does the work."""
    while is_due():
        with turn_if_free() as is_ours:
            if is_ours:
                _install_requested(on_progress)
                for _ in _steps():
                    on_progress()
                    if _waiting_fetches().exists():
                        break
        if not is_ours:
            on_progress()
            time.sleep(0.5)


def catch_up(seconds: float) -> None:
    """Embed for about this long, unless another process is at it. For a command, which has no background."""
    deadline = time.monotonic() + seconds
    with turn_if_free() as is_ours:
        for _ in _steps() if is_ours else ():
            if time.monotonic() > deadline:
                break


def _steps() -> Iterator[None]:

    if card := shelf().card():
        if Embedding.objects.exclude(stamp=card.stamp).exists():
            Embedding.objects.exclude(stamp=card.stamp).delete()
            MirrorState.record(scrub_due=True)
        yield from _embed_backlog(encoder_for(card))


def give_way() -> None:
    """Let every other program come first. Threads that start later inherit this."""
    import psutil

    with suppress(psutil.Error):
        if sys.platform == "win32":
            psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        else:
            psutil.Process().nice(_NICENESS)


class _Withdrawn(BaseException):
    """The admin has turned it off, or asked for another. The hub's client must not take this for a failure."""


def shelf() -> Shelf:
    return Shelf(settings.DATA_DIR / "meaning")


def _waiting_fetches() -> QuerySet[ModelFetch]:
    return ModelFetch.objects.filter(failure__isnull=True)


def _install_requested(on_progress: Callable[[], None]) -> None:
    """A failure is stored for whoever asked, and leaves the model in use as it was."""
    while fetch := _waiting_fetches().first():
        row = ModelFetch.objects.filter(pk=fetch.pk)
        try:
            _install(fetch, on_progress)
        except _Withdrawn:
            pass
        except OSError as error:
            message = gettext_noop("The model could not be stored: %(cause)s.")
            row.update(failure=FileSystemRefusal(message, cause=error.strerror or error).stored())
        except Refusal as refusal:
            row.update(failure=refusal.stored())
        shelf().clear_workbench()


def _install(fetch: ModelFetch, on_progress: Callable[[], None]) -> None:
    from .model.encoder import convert
    from .model.hub import download

    row = ModelFetch.objects.filter(pk=fetch.pk)

    def on_bytes(done: int, due: int) -> None:
        if not row.update(bytes_done=done, bytes_due=due):
            raise _Withdrawn
        on_progress()

    source, converted = Path(fetch.name), shelf().workbench / "converted"
    if fetch.hub:
        source = shelf().workbench / "fetched" / fetch.name
        download(fetch.name, fetch.hub, source, on_bytes)
    convert(fetch.name, source, converted)
    # Turning it off takes the same write lock, so one of the two comes wholly first.
    with transaction.atomic():
        if row.exists():
            shelf().put(converted)
            row.delete()


def _embed_backlog(encoder: "Encoder") -> Iterator[None]:
    """Yields after each step. It ends when nothing is due, or the model is no longer the one in use.

    The model runs outside every lock and transaction, so nothing waits for it.
    """
    stamp = encoder.card.stamp
    while pks := deque(unfinished_sessions(stamp).values_list("pk", flat=True)[:_SESSIONS_PER_ROUND]):
        while pks:
            step: dict[int, list[Portion]] = {}
            while pks and sum(len(portion.texts) for portion in chain(*step.values())) < _MESSAGES_PER_STEP:
                pk = pks.popleft()
                step[pk] = next_portions(pk, stamp)
            rows = _embedded(encoder, list(chain(*step.values())))
            with transaction.atomic():
                if shelf().card() != encoder.card:
                    return
                # A sync may have excluded, purged or masked the text while the model was at work on it.
                unchanged = {pk for pk, portions in step.items() if _still_due(portions, next_portions(pk, stamp))}
                Embedding.objects.bulk_create(row for row in rows if row.session_id in unchanged)
            yield


def _still_due(before: list[Portion], now: list[Portion]) -> bool:
    """A session that has only grown since still takes what was made for it."""
    return len(before) == len(now) and all(
        old.last <= new.last and list(old.texts.items()) == _up_to(new, old.last)
        for old, new in zip(before, now, strict=True)
    )


def _up_to(portion: Portion, last: int) -> list[tuple[int, str]]:
    return [(key, text) for key, text in portion.texts.items() if key & LAST_POSITION <= last]


def _embedded(encoder: "Encoder", portions: list[Portion]) -> list[Embedding]:
    from .vectors import pack, pack_total

    cut = [
        [(key, passage) for key, text in portion.texts.items() for passage in passages_of(text)] for portion in portions
    ]
    vectors = encoder.encode([passage.text for _, passage in chain(*cut)])
    rows = []
    for portion, passages in zip(portions, cut, strict=True):
        own, vectors = vectors[: len(passages)], vectors[len(passages) :]
        row = Embedding(session_id=portion.session_pk, last=portion.last, stamp=encoder.card.stamp, count=len(passages))
        row.passages = pack([key for key, _ in passages], [passage.start for _, passage in passages], own)
        row.total = pack_total(own)
        rows.append(row)
    return rows
