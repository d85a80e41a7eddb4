"""The real DSH resumes what an import has updated, or kept as a fork."""

import io
import shutil

from sessions_app.catalog.lookup import require_sessions
from sessions_app.dsh.log.generations import generations
from sessions_app.dsh.log.writer import intact_lines, write_log
from tests.support.mirror import sync
from tests.support.resuming import resume_twice
from trash_app.backup.bring import bring
from trash_app.backup.imports import import_backup
from trash_app.backup.writer import write_backup
from trash_app.trash.plans.plan import YES


def backup_of(admin, home, *session_ids):
    sync()
    write_backup(admin, require_sessions(list(session_ids)), file := io.BytesIO())
    return file


def test_dsh_resumes_an_updated_session_and_both_lines_of_a_diverged_one(dsh, home, admin, tmp_path):
    behind, parted = dsh.start().new_session("heron"), dsh.new_session("stork")
    dsh.stop()
    shutil.copytree(home.sessions, earlier := tmp_path / "earlier")
    dsh.start().prompt(behind, "egret")
    dsh.prompt(parted, "ibis")
    dsh.stop()
    backup = backup_of(admin, home, behind, parted)
    shutil.rmtree(home.sessions)
    shutil.copytree(earlier, home.sessions)
    dsh.start().prompt(parted, "crane")
    dsh.stop()

    arrivals = {each.fate: each.session_id for each in import_backup(admin, home, backup, YES, keep_both=True).arrivals}
    outcomes = resume_twice(dsh, [arrivals["update"], parted, arrivals["fork"]])
    words = ("heron", "egret", "stork", "crane", "ibis")
    heard = [(outcome.refusal, [word for word in words if word in outcome.heard]) for outcome in outcomes.values()]
    assert heard == [("", ["heron", "egret"]), ("", ["stork", "crane"]), ("", ["stork", "ibis"])]


def test_dsh_resumes_forks_that_were_made_of_older_formats(dsh, home, stage, admin):
    sessions = [session["id"] for session in stage("v0-web") + stage("v3-web")]
    sync()
    logs = {}
    for session in require_sessions(sessions):
        folder = dsh.directory(session.session_id)
        log = folder / generations(path.name for path in folder.iterdir())[-1].name
        if session.kind == "root" and session.turns > 1:
            logs[session.session_id] = log
    backup = backup_of(admin, home, *logs)
    for log in logs.values():
        lines = list(intact_lines(log))
        last = max(index for index, line in enumerate(lines) if line.startswith(b'{"type":"assistant/message"'))
        lines[last] = lines[last].replace(b'"text":"', b'"text":"Or rather: ')
        write_log(log, lines)
    forks = import_backup(admin, home, backup, YES, keep_both=True).arrivals
    assert {fork.packed.generations[-1].version for fork in forks} == {0, 3}
    assert {outcome.refusal for outcome in resume_twice(dsh, [fork.session_id for fork in forks]).values()} == {""}


def test_dsh_resumes_what_was_brought_from_a_half_copied_home(dsh, home, add_home, admin, tmp_path):
    session_id = dsh.start().new_session("heron")
    dsh.prompt(session_id, "egret")
    dsh.stop()
    sync()
    [there] = require_sessions([session_id])
    theirs = add_home("mei", read_only=True)
    shutil.rmtree(theirs.sessions)
    shutil.move(home.sessions, theirs.sessions)
    home.projection_file(session_id).unlink(missing_ok=True)
    [log] = theirs.sessions.glob("*/*/session*.zstd")
    log.write_bytes(log.read_bytes()[:-5])
    (here := tmp_path.resolve() / "here").mkdir()
    [arrival] = bring(admin, home, [session_id], YES, folders={there.cwd: str(here)}).arrivals
    outcome = resume_twice(dsh, [session_id])[session_id]
    assert (arrival.cwd, outcome.refusal) == (str(here), "") and "heron" in outcome.heard
