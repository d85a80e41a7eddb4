"""Attachments, older logs, records and caches, as DSH leaves them."""

import hashlib
import json
import os
import time

from sessions_app.dsh.log.writer import rewrite_log

PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000d49444154789c63f8cfc0f01f00050001ff89993d1d0000000049454e44ae426082"
)


def put(path, content=b"x", days_old=3):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    os.utime(path, (time.time() - days_old * 86400,) * 2)
    return path


def store_image(home, content=PNG, days_old=3):
    """Its file, and the block by which a prompt names it."""
    digest = hashlib.sha256(content).hexdigest()
    path = put(home.attachments / "objects" / digest[:2] / digest, content, days_old)
    facts = {"mediaType": "image/png", "bytes": len(content), "width": 1, "height": 1}
    return path, {"type": "image", "attachment": {"attachmentId": f"sha256:{digest}", **facts}}


def store_upload(home, content, name):
    """Its object and its named link."""
    digest = hashlib.sha256(content).hexdigest()
    stored = put(home.attachments / "file-objects" / digest[:2] / digest, content)
    named = home.attachments / "files" / digest[:2] / digest / name
    named.parent.mkdir(parents=True)
    named.hardlink_to(stored)
    return stored, named


def put_record(home, session_id, children=()):
    catalog = {"val": {"head": {"values": [{"childId": child, "label": child} for child in children]}}}
    record = {"version": 7, "record": {"identity": {}, "rows": {"subagentCatalog": catalog}}}
    return put(home.projection_file(session_id), json.dumps(record).encode())


def put_older(current, name="session.v3.jsonl.zstd", change=lambda line: line):
    """An older generation with the events of `current`, last written before it."""
    rewrite_log(current, older := current.with_name(name), change)
    os.utime(older, (current.stat().st_mtime - 60,) * 2)
    return older
