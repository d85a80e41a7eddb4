"""Texts in, vectors out."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ctranslate2
import numpy as np
from tokenizers import Tokenizer

from sessions_app.lib.refusals import Unreadable, gettext_noop

from .shelf import TOKENIZER_FILE, Card

# A batch is padded to its longest text, so small batches of like length waste the least.
_BATCH = 8


class Encoder:
    def __init__(self, folder: Path, card: Card, threads: int = 1) -> None:
        """Each thread works on a batch of its own."""
        self.card = card
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
            self._network = ctranslate2.Encoder(str(folder), inter_threads=threads, intra_threads=1)
        except Exception as error:  # the tokenizer raises nothing narrower
            message = gettext_noop(
                "The model %(name)s cannot be loaded: %(cause)s. Turn search by meaning off and on again."
            )
            raise Unreadable(message, name=card.name, cause=error) from None
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(card.most_tokens)
        self._threads = threads

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """A row of length 1 for each text."""
        tokens = [self._tokenizer.encode(text.lower() if self.card.lowers_case else text).ids for text in texts]
        by_length = sorted(range(len(tokens)), key=lambda index: -len(tokens[index]))
        batches = [by_length[start : start + _BATCH] for start in range(0, len(tokens), _BATCH)]
        vectors = np.empty((len(texts), self.card.dimensions), np.float32)

        def run(batch: list[int]) -> None:
            states = np.asarray(self._network.forward_batch([tokens[index] for index in batch]).last_hidden_state)
            for index, state in zip(batch, states, strict=True):
                vectors[index] = state[0] if self.card.pools_first_token else state[: len(tokens[index])].mean(axis=0)

        with ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(run, batches))
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
