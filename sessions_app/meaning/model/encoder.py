"""Texts in, vectors out, from a sentence-transformers model.

The model is first turned into one that CTranslate2 runs: a quarter of the size, and without PyTorch.
"""

import hashlib
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import ctranslate2
import msgspec
import numpy as np
from ctranslate2 import specs
from ctranslate2.specs.common_spec import Activation, EmbeddingsMerge
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

from sessions_app.lib.refusals import Unreadable, Unsupported, gettext_noop

from .shelf import CARD_FILE, TOKENIZER_FILE, Card

# A batch is padded to its longest text, so small batches of like length waste the least.
_BATCH = 8
ARCHITECTURE_FILE = "config.json"
POOLING_FILE = "1_Pooling/config.json"
WEIGHTS_FILE = "model.safetensors"
_MODULES_FILE = "modules.json"
_INPUT_FILE = "sentence_bert_config.json"
_PROMPTS_FILE = "config_sentence_transformers.json"
OPTIONAL_FILES = (_MODULES_FILE, _INPUT_FILE, _PROMPTS_FILE)
SETTINGS_FILES = (ARCHITECTURE_FILE, POOLING_FILE, *OPTIONAL_FILES)
LARGE_FILES = (TOKENIZER_FILE, WEIGHTS_FILE)
# The default model was trained on no more, and time grows with the length.
_MOST_TOKENS = 128
_ROWS_AT_ONCE = 8192
# Each gives a vector the direction of the mean, and only the direction is kept.
_MEANS = frozenset({"mean", "mean_tokens", "mean_sqrt_len_tokens"})
_FIRST_TOKEN = frozenset({"cls", "cls_token"})
Settings = TypeVar("Settings")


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


class _Architecture(msgspec.Struct):
    model_type: Literal["bert"]
    hidden_act: Literal["gelu"]
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    max_position_embeddings: int
    vocab_size: int
    layer_norm_eps: float = 1e-12
    position_embedding_type: Literal["absolute"] = "absolute"


class _Module(msgspec.Struct):
    type: str
    path: str = ""


class _Input(msgspec.Struct):
    max_seq_length: Annotated[int, msgspec.Meta(gt=0)] | None = None
    do_lower_case: bool = False


class _Prompts(msgspec.Struct):
    prompts: dict[str, str | None] = {}
    default_prompt_name: str | None = None


class Recipe(NamedTuple):
    """How a model's own files say that a text becomes a vector."""

    architecture: _Architecture
    most_tokens: int
    lowers_case: bool
    pools_first_token: bool


def unusable(name: str, cause: object) -> Unsupported:
    message = gettext_noop(
        "%(name)s cannot be used: %(cause)s. It must be a BERT model for sentence-transformers, with these files: "
        "%(files)s."
    )
    return Unsupported(
        message, name=name, cause=cause, files=", ".join([ARCHITECTURE_FILE, POOLING_FILE, *LARGE_FILES])
    )


def read_recipe(name: str, source: Path) -> Recipe:
    """A model that asks for a step which the encoder lacks is refused: its vectors would be wrong without a sign."""
    architecture = _read(name, source / ARCHITECTURE_FILE, _Architecture)
    _check_modules(name, _read(name, source / _MODULES_FILE, list[_Module], if_absent=[]))
    prompts = _read(name, source / _PROMPTS_FILE, _Prompts, if_absent=_Prompts())
    if prompts.prompts.get(prompts.default_prompt_name or ""):
        raise Unsupported(gettext_noop("%(name)s cannot be used: it needs a prefix before each text."), name=name)
    text = _read(name, source / _INPUT_FILE, _Input, if_absent=_Input())
    most_tokens = min(_MOST_TOKENS, architecture.max_position_embeddings, text.max_seq_length or _MOST_TOKENS)
    return Recipe(architecture, most_tokens, text.do_lower_case, _pools_first_token(name, source))


def _check_modules(name: str, modules: list[_Module]) -> None:
    known = {"Transformer": "", "Pooling": str(Path(POOLING_FILE).parent)}
    for module in modules:
        kind = module.type.rpartition(".")[2]
        if kind != "Normalize" and known.get(kind) != module.path:
            message = gettext_noop("%(name)s cannot be used: dshadmin cannot run its step %(step)s.")
            raise Unsupported(message, name=name, step=module.path or kind)


def _pools_first_token(name: str, source: Path) -> bool:
    """Recent files name the mode, or several to be joined. Older ones have a flag for each."""
    settings = _read(name, source / POOLING_FILE, dict[str, Any])
    if named := settings.get("pooling_mode"):
        modes = [str(mode).lower() for mode in (named if isinstance(named, list) else [named])]
    else:
        modes = [key.removeprefix("pooling_mode_") for key, on in settings.items() if "pooling_mode_" in key and on]
        modes = modes or (["mean"] if "pooling_mode_mean_tokens" not in settings else ["none"])
    if len(modes) > 1 or modes[0] not in _MEANS | _FIRST_TOKEN:
        message = gettext_noop(
            "%(name)s cannot be used: its pooling is %(modes)s, and only mean and cls are supported."
        )
        raise Unsupported(message, name=name, modes=" + ".join(modes))
    return modes[0] in _FIRST_TOKEN


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def convert(name: str, source: Path, target: Path) -> None:
    recipe = read_recipe(name, source)
    architecture = recipe.architecture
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
    # The same weights give other vectors with another tokenizer or other settings.
    makings = [sha256_of(target / "model.bin"), sha256_of(target / TOKENIZER_FILE), recipe]
    stamp = hashlib.sha256(msgspec.json.encode(makings)).hexdigest()[:16]
    card = Card(name, stamp, architecture.hidden_size, recipe.most_tokens, recipe.pools_first_token, recipe.lowers_case)
    (target / CARD_FILE).write_bytes(msgspec.json.encode(card))


def _read(name: str, path: Path, shape: type[Settings], if_absent: Settings | None = None) -> Settings:
    if if_absent is not None and not path.exists():
        return if_absent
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
