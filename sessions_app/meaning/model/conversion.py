"""Turn a sentence-transformers model into one that CTranslate2 runs: a quarter of the size, and without PyTorch."""

import hashlib
import shutil
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np
from ctranslate2 import specs
from ctranslate2.specs.common_spec import Activation, EmbeddingsMerge
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

from sessions_app.lib.refusals import Unsupported, gettext_noop

from .shelf import CARD_FILE, TOKENIZER_FILE, Card

ARCHITECTURE_FILE = "config.json"
POOLING_FILE = "1_Pooling/config.json"
WEIGHTS_FILE = "model.safetensors"
# The large one is last, so that a model that will not do is refused before it is fetched.
SOURCE_FILES = (ARCHITECTURE_FILE, POOLING_FILE, TOKENIZER_FILE, WEIGHTS_FILE)

# The default model was trained on no more, and time grows with the length.
_MOST_TOKENS = 128
_ROWS_AT_ONCE = 8192
Settings = TypeVar("Settings")


class _Architecture(msgspec.Struct):
    model_type: Literal["bert"]
    hidden_act: Literal["gelu"]
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    max_position_embeddings: int
    vocab_size: int
    layer_norm_eps: float = 1e-12


class _Pooling(msgspec.Struct):
    pooling_mode_cls_token: bool = False


def unusable(name: str, cause: object) -> Unsupported:
    message = gettext_noop(
        "%(name)s cannot be used: %(cause)s. It must be a BERT model for sentence-transformers, with these files: "
        "%(files)s."
    )
    return Unsupported(message, name=name, cause=cause, files=", ".join(SOURCE_FILES))


def check_architecture(name: str, source: Path) -> None:
    _read(name, source / ARCHITECTURE_FILE, _Architecture)


def convert(name: str, source: Path, target: Path) -> None:
    architecture = _read(name, source / ARCHITECTURE_FILE, _Architecture)
    pooling = _read(name, source / POOLING_FILE, _Pooling)
    try:
        Tokenizer.from_file(str(source / TOKENIZER_FILE))
    except Exception as error:  # it raises nothing narrower
        raise unusable(name, f"{TOKENIZER_FILE}: {error}") from None
    try:
        spec = _filled_spec(architecture, source / WEIGHTS_FILE)
        spec.validate()
    except (OSError, SafetensorError, TypeError, ValueError) as error:
        raise unusable(name, error) from None
    spec.optimize()
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    spec.save(str(target))
    shutil.copyfile(source / TOKENIZER_FILE, target / TOKENIZER_FILE)
    with (target / "model.bin").open("rb") as weights:
        stamp = hashlib.file_digest(weights, "sha256").hexdigest()[:16]
    most_tokens = min(_MOST_TOKENS, architecture.max_position_embeddings)
    card = Card(name, stamp, architecture.hidden_size, most_tokens, pooling.pooling_mode_cls_token)
    (target / CARD_FILE).write_bytes(msgspec.json.encode(card))


def _read(name: str, path: Path, shape: type[Settings]) -> Settings:
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=shape)
    except (OSError, ValueError) as error:
        raise unusable(name, f"{path.name}: {getattr(error, 'strerror', error)}") from None


def _filled_spec(architecture: _Architecture, path: Path) -> Any:
    encoder = specs.TransformerEncoderSpec(
        architecture.num_hidden_layers,
        architecture.num_attention_heads,
        pre_norm=False,
        activation=Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    words, token_types = encoder.embeddings
    words.weight, words.weight_scale = _quantised_words(path, architecture.vocab_size)
    with safe_open(path, "numpy") as weights:

        def joined(names: list[str], part: str) -> np.ndarray:
            return np.concatenate([weights.get_tensor(f"{name}.{part}") for name in names], dtype=np.float32)

        def fill_linear(linear: Any, *names: str) -> None:
            linear.weight, linear.weight_scale = _quantised(joined([*names], "weight"))
            linear.bias = joined([*names], "bias")

        def fill_norm(norm: Any, name: str) -> None:
            norm.gamma, norm.beta = joined([name], "weight"), joined([name], "bias")

        token_types.weight = joined(["embeddings.token_type_embeddings"], "weight")
        encoder.position_encodings.encodings = joined(["embeddings.position_embeddings"], "weight")
        fill_norm(encoder.layernorm_embedding, "embeddings.LayerNorm")
        for number, layer in enumerate(encoder.layer):
            prefix, attention = f"encoder.layer.{number}", layer.self_attention
            fill_linear(attention.linear[0], *(f"{prefix}.attention.self.{x}" for x in ("query", "key", "value")))
            fill_linear(attention.linear[1], f"{prefix}.attention.output.dense")
            fill_norm(attention.layer_norm, f"{prefix}.attention.output.LayerNorm")
            fill_linear(layer.ffn.linear_0, f"{prefix}.intermediate.dense")
            fill_linear(layer.ffn.linear_1, f"{prefix}.output.dense")
            fill_norm(layer.ffn.layer_norm, f"{prefix}.output.LayerNorm")
    spec = specs.TransformerEncoderModelSpec(encoder)
    spec.config.layer_norm_epsilon = architecture.layer_norm_eps
    # It is only ever given token numbers, but insists on a name for each.
    spec.config.unk_token = "0"
    spec.register_vocabulary(list(map(str, range(architecture.vocab_size))))
    return spec


def _quantised_words(path: Path, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The table of words is most of a multilingual model. CTranslate2 would hold several whole copies of it."""
    parts = []
    for start in range(0, count, _ROWS_AT_ONCE):
        # What was read of a mapped file counts as memory until the file is closed.
        with safe_open(path, "numpy") as weights:
            table = weights.get_slice("embeddings.word_embeddings.weight")
            parts.append(_quantised(table[start : min(start + _ROWS_AT_ONCE, count)].astype(np.float32)))
    return np.concatenate([rows for rows, _ in parts]), np.concatenate([scales for _, scales in parts])


def _quantised(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A byte for each weight, and what each row was multiplied by."""
    scales = 127 / np.maximum(np.abs(rows).max(axis=1), 1e-6)
    return np.rint(rows * scales[:, None]).astype(np.int8), scales
