"""Turn search by meaning on and off, and say how far it has come, on the settings page and in a terminal."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.db import transaction
from django.utils.translation import gettext, gettext_noop
from typing_extensions import TypedDict

from sessions_app.access import Actor, Role, require
from sessions_app.catalog.paths import typed_path
from sessions_app.dsh.home.layout import expand
from sessions_app.lib.figures import size, thousands
from sessions_app.lib.masking import mask
from sessions_app.lib.refusals import NotFound, Refusal
from sessions_app.lib.text import is_storable, join_sentences
from sessions_app.mirror.all_homes import sync_all
from sessions_app.models import Embedding, MirrorState, ModelFetch

from . import background, work
from .backlog import indexed_sessions, unfinished_sessions
from .model.shelf import DEFAULT_MODEL, default_hub, has_libraries, require_libraries
from .work import shelf

_HUB_NAME = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)
# Only the weights take long enough to be worth a figure.
_LARGE_FILE_BYTES = 20 * 2**20
_SECONDS_BETWEEN_LINES = 10


class FetchStatus(TypedDict):
    model: str
    hub: str | None
    bytesDone: int
    bytesDue: int
    error: str | None


class MeaningStatus(TypedDict):
    state: Literal["off", "fetching", "embedding", "ready"]
    installed: bool
    model: str | None
    sessions: int
    embeddedSessions: int
    fetch: FetchStatus | None


def meaning_status() -> MeaningStatus:
    # A fetch's row goes only after its model has come.
    fetch, card = ModelFetch.objects.first(), shelf().card()
    sessions = indexed_sessions().count()
    unfinished = unfinished_sessions(card.stamp).count() if card else sessions
    is_fetching = fetch is not None and not fetch.failure
    return {
        "state": "fetching" if is_fetching else "off" if not card else "embedding" if unfinished else "ready",
        "installed": has_libraries(),
        "model": card.name if card else None,
        "sessions": sessions,
        "embeddedSessions": max(sessions - unfinished, 0),
        "fetch": _fetch_status(fetch) if fetch else None,
    }


def _fetch_status(fetch: ModelFetch) -> FetchStatus:
    return {
        "model": fetch.name,
        "hub": mask(fetch.hub) or None,
        "bytesDone": fetch.bytes_done,
        "bytesDue": fetch.bytes_due,
        "error": Refusal.from_stored(fetch.failure).sentence(gettext) if fetch.failure else None,
    }


def turn_on(actor: Actor, model: str = "", hub: str = "") -> MeaningStatus:
    """Only asks for it: `work` does the rest. With no `model`, the one in use stays, or the default is fetched."""
    require(actor, Role.ADMIN)
    require_libraries()
    card, name = shelf().card(), typed_path(model)
    wanted = None if card and not name else _fetch_of(name or DEFAULT_MODEL, hub)
    is_in_use = wanted and card and wanted.hub and wanted.name == card.name
    with transaction.atomic():
        ModelFetch.objects.all().delete()
        if wanted and not is_in_use:
            wanted.save()
    background.wake()
    return meaning_status()


def _fetch_of(name: str, hub: str) -> ModelFetch:
    if is_storable(name) and os.path.isdir(folder := expand(name)):
        return ModelFetch(name=str(folder))
    if not _HUB_NAME.fullmatch(name):
        message = gettext_noop("%(name)s is neither a folder nor the name of a model on the hub, such as %(example)s.")
        raise NotFound(message, name=name[:200], example=DEFAULT_MODEL)
    address = (hub.strip() or default_hub()).rstrip("/")
    address = address if "://" in address else f"https://{address}"
    try:
        URLValidator(["http", "https"])(address)
    except ValidationError:
        raise Refusal(gettext_noop("%(hub)s is not the web address of a hub."), hub=mask(address)[:200]) from None
    return ModelFetch(name=name, hub=address)


def turn_off(actor: Actor) -> MeaningStatus:
    """Deletes the model and every vector."""
    require(actor, Role.ADMIN)
    with transaction.atomic():
        ModelFetch.objects.all().delete()
        shelf().remove_model()
        Embedding.objects.all().delete()
        MirrorState.record(scrub_due=True)
    with work.turn_if_free() as is_idle:
        if is_idle:
            shelf().clear_workbench()
    work.unload_encoder()
    sync_all()
    return meaning_status()


class Progress(NamedTuple):
    label: str
    done: int = 0
    due: int | None = None


def fetch_notice(model: str, hub: str) -> str:
    values = {"model": model, "hub": hub}
    if model == DEFAULT_MODEL:
        what = gettext("The model %(model)s is fetched from %(hub)s: a download of 460 MB, of which 125 MB are kept.")
    else:
        what = gettext("The model %(model)s is fetched from %(hub)s.")
    return join_sentences([what % values, gettext("It runs on this machine, and no text of yours is sent anywhere.")])


def progress_of(status: MeaningStatus) -> Progress | None:
    if status["state"] == "embedding":
        done, due = status["embeddedSessions"], status["sessions"]
        label = gettext("Embedded %(done)s of %(due)s sessions") % {"done": thousands(done), "due": thousands(due)}
        return Progress(label, done, due)
    if not (fetch := status["fetch"]) or fetch["error"]:
        return None
    done, due = fetch["bytesDone"], fetch["bytesDue"]
    if due >= _LARGE_FILE_BYTES and done < due:
        return Progress(gettext("Fetched %(done)s of %(due)s") % {"done": size(done), "due": size(due)}, done, due)
    return Progress(gettext("Preparing the model…"))


def embed_everything(actor: Actor, model: str, hub: str, tell: Callable[[str], None]) -> None:
    fetch = turn_on(actor, model, hub)["fetch"]
    if fetch and fetch["hub"]:
        tell(fetch_notice(fetch["model"], fetch["hub"]))
    work.give_way()
    with _bar() if sys.stderr.isatty() else _lines(tell) as show:

        def on_progress() -> None:
            if progress := progress_of(meaning_status()):
                show(progress)

        try:
            work.do_what_is_due(on_progress)
        except KeyboardInterrupt:
            # Otherwise the next server would take up a fetch that was called off.
            ModelFetch.objects.all().delete()
            raise
    if failure := ModelFetch.objects.values_list("failure", flat=True).first():
        raise Refusal.from_stored(failure)
    if not meaning_status()["model"]:
        raise Refusal(gettext_noop("Search by meaning was turned off meanwhile."))


@contextmanager
def _bar() -> Iterator[Callable[[Progress], None]]:
    import rich.console
    import rich.progress

    with rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda now: bar.update(task, description=now.label, completed=now.done, total=now.due)


@contextmanager
def _lines(tell: Callable[[str], None]) -> Iterator[Callable[[Progress], None]]:
    next_line = 0.0

    def show(now: Progress) -> None:
        nonlocal next_line
        if time.monotonic() >= next_line:
            tell(now.label)
            next_line = time.monotonic() + _SECONDS_BETWEEN_LINES

    yield show
