"""The folder that holds the model in use. Search by meaning is on for as long as there is one."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import msgspec

from sessions_app.lib.atomic import rename_patiently
from sessions_app.lib.refusals import Unsupported, gettext_noop

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CARD_FILE = "card.json"
TOKENIZER_FILE = "tokenizer.json"
_LIBRARIES = ("ctranslate2", "huggingface_hub", "numpy", "safetensors", "tokenizers")


class Card(msgspec.Struct, frozen=True):
    """What is known of a converted model."""

    name: str
    # Only vectors that were made under the same stamp can be compared.
    stamp: str
    dimensions: int
    most_tokens: int
    pools_first_token: bool
    lowers_case: bool = False


@dataclass(frozen=True)
class Shelf:
    root: Path

    @property
    def model(self) -> Path:
        return self.root / "model"

    @property
    def workbench(self) -> Path:
        """Downloads and a half-converted model."""
        return self.root / "unfinished"

    def card(self) -> Card | None:
        try:
            return msgspec.json.decode((self.model / CARD_FILE).read_bytes(), type=Card)
        except (OSError, ValueError):
            return None

    def put(self, converted: Path) -> None:
        self.remove_model()
        rename_patiently(os.rename, str(converted), str(self.model))

    def remove_model(self) -> None:
        # The card goes first, so that a kill cannot leave part of a model that counts as whole.
        (self.model / CARD_FILE).unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            shutil.rmtree(self.model)

    def clear_workbench(self) -> None:
        shutil.rmtree(self.workbench, ignore_errors=True)


def default_hub() -> str:
    """The hub's own client takes a mirror from the same variable."""
    return os.environ.get("HF_ENDPOINT", "").strip() or "https://huggingface.co"


def has_libraries() -> bool:
    return all(map(find_spec, _LIBRARIES))


def require_libraries() -> None:
    if not has_libraries():
        raise Unsupported(
            gettext_noop('Search by meaning needs an extra. In the checkout, run: pip install ".[meaning]"')
        )
