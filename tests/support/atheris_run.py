"""Coverage-guided fuzzing: python -m tests.support.atheris_run TARGET SECONDS. `targets` names them."""

import io
import os
import sys
from contextlib import suppress

import atheris

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
with atheris.instrument_imports(include=["sessions_app", "trash_app", "dshadmin"]):
    import django

    django.setup()
    from django.conf import settings

    from dshadmin.demo.log import Log
    from dshadmin.stores.prepare import prepare
    from sessions_app.access import local_actor
    from sessions_app.dsh.home.audit import read_audit
    from sessions_app.dsh.home.paths import is_within
    from sessions_app.lib.refusals import Refusal
    from sessions_app.mirror.sync import sync
    from sessions_app.models import Session
    from trash_app.backup.imports import import_backup
    from trash_app.backup.writer import write_backup
    from trash_app.trash.disk.entries import find_entries
    from trash_app.trash.plans.plan import PREVIEW, YES
    from trash_app.trash.put import trash_sessions

    from . import fuzzing, fuzzing_logs

HOME = settings.DSH_HOME


def check_audit(data):
    HOME.audit_file.write_bytes(data)
    for entry in find_entries(HOME, read_audit(HOME)).entries.values():
        assert is_within(os.path.realpath(entry.destination), os.path.realpath(HOME.trash))


def check_backup(data):
    with suppress(Refusal):
        import_backup(local_actor(), settings.DSH_HOME, io.BytesIO(data), PREVIEW)
    assert not any(HOME.sessions.glob("*/*"))


def targets():
    """Each check with a sound input to start from."""
    log = Log("s", HOME.root.parent / "work").prompt("密码 kiwi").write("a.txt", "1").shell("ls", "no", 1).reply("ok")
    log.save(HOME)
    prepare()
    sync(HOME)
    backup = io.BytesIO()
    write_backup(local_actor(), list(Session.objects.all()), backup)
    trash_sessions(local_actor(), settings.DSH_HOME, ["s"], YES, include_files=True)
    return {
        "frames": (fuzzing.check_frames, b"".join(log.frames)),
        "events": (fuzzing.check_events, b"".join(log.lines)),
        "replay": (fuzzing_logs.check_replay, b"".join(log.lines)),
        "altered": (fuzzing_logs.check_altered_log, bytes(range(12))),
        "edit": (fuzzing.check_edit, b"\3\2\0ab\xffabcabcdabca"),
        "writer": (fuzzing_logs.check_writer, b"".join(log.lines)),
        "query": (lambda data: fuzzing.check_query(data.decode("utf-8", "replace")), '-a "b c"* 用户 x/y'.encode()),
        "hunks": (fuzzing.check_hunks, b"abcabcabca\xffabcabbabca"),
        "audit": (check_audit, HOME.audit_file.read_bytes()),
        "backup": (check_backup, backup.getvalue()),
    }


def main(target, seconds):
    check, seed = targets()[target]
    corpus = HOME.root.parent / "corpus"
    corpus.mkdir()
    (corpus / "seed").write_bytes(seed)
    limits = [f"-max_total_time={seconds}", "-rss_limit_mb=1024", "-timeout=10", f"-artifact_prefix={corpus}/"]
    atheris.Setup([sys.argv[0], str(corpus), *limits], check)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
