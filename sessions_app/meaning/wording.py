"""What the settings page and the command both say."""

from typing import NamedTuple

from django.utils.translation import gettext

from sessions_app.lib.figures import size, thousands
from sessions_app.lib.sentences import join_sentences

from .controls import MeaningStatus
from .model.shelf import DEFAULT_MODEL

# Only the weights take long enough to be worth a figure.
_LARGE_FILE_BYTES = 20 * 2**20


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
