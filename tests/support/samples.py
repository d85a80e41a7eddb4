"""Working copies of the homes that the real DSH wrote. `tests/fixtures/recorder` records them."""

import hashlib
import json
import os
import re
import zipfile
from pathlib import Path

import zstandard

from sessions_app.dsh.home.layout import slug
from sessions_app.dsh.log.writer import frame

# One archive, so that a checkout changes no line end and meets no path that is too long for Windows.
ARCHIVE = Path(__file__).parents[1] / "fixtures" / "sample-homes.zip"
SAMPLE_NAMES = ["upgraded", "v0-plain", "v0-web", "v3-web", "v4-everyday", "v4-interrupted", "v4-lineage"]
RECORDED_AT = "/home/demo"
_RECORDED_PATH = re.compile(rf"""{RECORDED_AT}([^"'`<>\\\n]*)""")
_WRITE = re.compile(r"Created file|Updated file|has been (updated|edited)|created successfully")


def digests(folder):
    """Every file under a folder, by content."""
    files = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def sample_files(name):
    """A sample as it was recorded, by path from the user's home folder."""
    with zipfile.ZipFile(ARCHIVE) as archive:
        members = [member for member in archive.namelist() if member.startswith(f"{name}/")]
        return {member.removeprefix(f"{name}/"): archive.read(member) for member in members}


def stage_sample(name, dest):
    """Copy a sample so that `dest/.dsh` is its home and every recorded path points into `dest`."""
    old_slug, new_slug = slug(RECORDED_AT)[:-1], slug(str(dest))[:-1]

    def relocate(data, is_lines=True):
        if os.name == "nt":
            documents = data.split(b"\n") if is_lines else [data]
            data = b"\n".join(_with_windows_paths(document, dest) for document in documents)
        else:
            data = data.replace(RECORDED_AT.encode(), _in_json(str(dest)).encode())
        return data.replace(old_slug.encode(), new_slug.encode())

    rows = []
    for path, data in sample_files(name).items():
        target = dest / path.replace(old_slug, new_slug)
        if target.suffix == ".zstd":
            parts = [relocate(part) for part in _frames(data)]
            rows += b"".join(parts).decode().split("\n")
            data = b"".join(map(frame, parts))
        elif target.suffix in {".json", ".jsonl"}:
            data = relocate(data, target.suffix == ".jsonl")
            rows += data.decode().split("\n")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)
    sessions = json.loads((dest / "expected.json").read_text("utf-8"))["sessions"]
    _date_files(dest, [row for row in rows if row.startswith('{"type":"tool/')], sessions)
    return sessions


def _in_json(text):
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _with_windows_paths(document, dest):
    def respelt(value):
        if isinstance(value, dict):
            return {respelt(key): respelt(item) for key, item in value.items()}
        if isinstance(value, list):
            return [respelt(item) for item in value]
        if not isinstance(value, str):
            return value
        # A call's arguments, and their streamed pieces, are JSON in a string, where a backslash is escaped once more.
        escaped = _in_json if '": "' in value else str
        return _RECORDED_PATH.sub(lambda path: escaped(str(dest) + path[1].replace("/", "\\")), value)

    if RECORDED_AT.encode() not in document:
        return document
    # The layout stays as DSH wrote it.
    layout = {"indent": 2} if document.startswith(b"{\n") else {"separators": (",", ":")}
    ending = document[len(document.rstrip()) :]
    return json.dumps(respelt(json.loads(document)), ensure_ascii=False, **layout).encode() + ending


def _frames(data):
    while data:
        decoder = zstandard.ZstdDecompressor().decompressobj()
        yield decoder.decompress(data)
        data = decoder.unused_data


def _date_files(dest, tool_rows, sessions):
    """Give each file the time at which a session last wrote it."""
    by_shell = {path for session in sessions for path in session["own"]["files"]["created_by_shell"]}
    for path in filter(Path.is_file, (dest / "projects").rglob("*")):
        writes = [row for row in tool_rows if _in_json(str(path)) in row and _WRITE.search(row)]
        writes += [row for row in tool_rows if str(path) in by_shell and '"name":"bash"' in row and path.name in row]
        moment = max((json.loads(row)["time"] / 1000 for row in writes), default=1_700_000_000)
        os.utime(path, (moment, moment))
