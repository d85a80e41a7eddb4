"""A model of a few kilobytes in the real format, and a hub on loopback that serves it."""

import json
import re
import select
import socket
import socketserver
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from zlib import crc32

from sessions_app.meaning.model.shelf import has_libraries

from .needs import need

# The words of one line mean the same. Every other word means next to nothing.
SYNONYMS = [
    "charged billed 扣",
    "twice double 重",
    "customers buyers 客",
    "disk drive 盘",
    "full crammed 满",
    "cat kitten 猫",
    "sleeps naps 睡",
    "rain drizzle 雨",
]
_WIDTH = 256


def need_libraries():
    need(has_libraries(), "Search by meaning is an extra that is not installed: pip install -e '.[meaning]'")


def write_model(folder, seed=1):
    """Its one layer adds nothing, so a text's vector is the mean of its words'."""
    need_libraries()
    import numpy as np
    from safetensors.numpy import save_file
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

    meanings = np.random.default_rng(seed).normal(size=(len(SYNONYMS) + 1, _WIDTH))
    words = {"[UNK]": meanings[-1] / 1000} | {
        word: meaning for line, meaning in zip(SYNONYMS, meanings, strict=False) for word in line.split()
    }
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.TemplateProcessing(single="[UNK] $A", special_tokens=[("[UNK]", 0)])
    weights = {
        "embeddings.word_embeddings.weight": np.array([*words.values()]),
        "embeddings.position_embeddings.weight": np.zeros((128, _WIDTH)),
        "embeddings.token_type_embeddings.weight": np.zeros((2, _WIDTH)),
    }
    for name in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        weights |= {f"{name}.LayerNorm.weight": np.ones(_WIDTH), f"{name}.LayerNorm.bias": np.zeros(_WIDTH)}
    attention = [f"attention.{name}" for name in ("self.query", "self.key", "self.value", "output.dense")]
    for name in (f"encoder.layer.0.{name}" for name in [*attention, "intermediate.dense", "output.dense"]):
        weights |= {f"{name}.weight": np.zeros((_WIDTH, _WIDTH)), f"{name}.bias": np.zeros(_WIDTH)}
    config = {"model_type": "bert", "hidden_act": "gelu", "hidden_size": _WIDTH, "vocab_size": len(words)}
    # The large epsilon keeps the unknown word small.
    config |= {"num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": 128, "layer_norm_eps": 1}
    (folder / "1_Pooling").mkdir(parents=True)
    (folder / "1_Pooling" / "config.json").write_text('{"pooling_mode_mean_tokens": true}')
    (folder / "config.json").write_text(json.dumps(config))
    tokenizer.save(str(folder / "tokenizer.json"))
    save_file({name: array.astype("float32") for name, array in weights.items()}, folder / "model.safetensors")
    return folder


class _Hub(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return super().translate_path(re.sub(r"/resolve/\w+/", "/", path))

    def end_headers(self):
        etag = self.server.etags.get(self.path.rpartition("/")[2], crc32(self.path.encode()))
        self.send_header("ETag", f'"{etag}"')
        self.send_header("X-Repo-Commit", "0" * 40)
        super().end_headers()

    def log_request(self, *arguments):
        self.server.requests.append((self.path, dict(self.headers)))

    def log_message(self, *arguments):
        pass


@contextmanager
def hub(folder):
    """Serves `folder/owner/name` as the model `owner/name`. It has a `url`, `etags` by file, and its `requests`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Hub, directory=folder)) as server:
        server.url, server.requests, server.etags = f"http://127.0.0.1:{server.server_port}", [], {}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


class _Socks5(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.recv(256)
        self.request.sendall(b"\5\0")
        self.request.recv(256)
        self.server.connections += 1
        with socket.create_connection(self.server.destination) as onward:
            self.request.sendall(b"\5\0\0\1" + bytes(6))
            ends = {self.request: onward, onward: self.request}
            while data := (source := select.select(list(ends), [], [])[0][0]).recv(65536):
                ends[source].sendall(data)


@contextmanager
def socks_proxy(destination):
    """It leads to that address whatever it is asked for, and counts its `connections`."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Socks5) as server:
        server.destination, server.connections, server.daemon_threads = destination, 0, True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
