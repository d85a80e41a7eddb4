"""`index meaning` for the recall benchmark. Given the same folder again, it embeds only the text that is new."""

import sqlite3
import sys
from pathlib import Path


def fetch_model(kept):
    from sessions_app.meaning.model.encoder import WEIGHTS_FILE
    from sessions_app.meaning.model.hub import download
    from sessions_app.meaning.model.shelf import DEFAULT_MODEL, default_hub

    if not (kept / "model" / WEIGHTS_FILE).exists():
        download(DEFAULT_MODEL, default_hub(), kept / "model", lambda done, due: None)


def main(kept):
    import numpy as np

    from dshadmin import cli
    from sessions_app.meaning.model.encoder import Encoder

    database, encode = sqlite3.connect(kept / "vectors.sqlite3"), Encoder.encode
    database.execute("CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB)")

    def remembering(encoder, texts):
        def stored(text):
            return database.execute("SELECT vector FROM vectors WHERE key = ?", [key(text)]).fetchone()

        def key(text):
            return f"{encoder.card.stamp} {text}"

        new = [text for text in set(texts) if not stored(text)]
        with database:
            database.executemany(
                "INSERT INTO vectors VALUES (?, ?)", zip(map(key, new), encode(encoder, new), strict=True)
            )
        vectors = np.frombuffer(b"".join(stored(text)[0] for text in texts), np.float32)
        return vectors.reshape(len(texts), encoder.card.dimensions)

    Encoder.encode = remembering
    sys.argv[1:] = ["index", "meaning", "--model", str(kept / "model")]
    cli.main()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
