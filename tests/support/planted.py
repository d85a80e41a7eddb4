"""Private sessions with a marked word in every field that a log or a person controls, and a way to look for it."""

import io
import json
import zipfile

import zstandard

from dshadmin.demo.log import Log

from .leftovers import put_record, store_image, store_upload
from .mirror import sync

MARK = "zebrawood"


def marked_log(home, name, cwd):
    log = Log(f"{MARK}-{name}", cwd, agentPreset=MARK)
    log.model, log.provider = f"{MARK}-model", f"{MARK}-provider"
    log.prompt(f"kiwi mango {MARK} with sk-{'9c4e7a1f' * 4}", store_image(home)[1]).title(f"Kiwi {MARK}")
    log.inject(MARK, MARK).write(f"{MARK}-{name}.txt", MARK, f"thinking of {MARK}").shell(f"cat {MARK}", MARK, 1)
    log.call(MARK, {MARK: MARK}, MARK, failed=True).call("skill", {"name": MARK}, MARK).call(f"mcp__{MARK}__x", {}, "")
    return log.reply(f"Done. {MARK}")


def plant(world, api):
    """Adds them to a `FurnishedHome`, each private by another way. Returns a fork that is shown in part."""
    home, folder = world.home, world.projects / MARK
    folder.mkdir()
    own = marked_log(home, "own", world.workspace).read(world.created).reply(MARK)
    own.subagent(f"{MARK}-helper", MARK).prompt(f"kiwi {MARK}").reply(MARK).save(home)
    fork = own.reply(MARK).fork("offshoot")
    fork.model, fork.provider = "deepseek-flash", "deepseek-official"
    fork.prompt("kiwi of its own").write("offshoot.txt", "1").reply("Done.").save(home)
    trashed, purged, broken, stray = (marked_log(home, name, folder) for name in ("binned", "purged", "torn", "stray"))
    broken.seq -= 3
    for log in (own, trashed, purged, broken.prompt(MARK).reply(MARK), marked_log(home, "lost", world.projects)):
        log.save(home)
    (stray.save(home).parent / f"{MARK}.tmp").write_text(MARK)
    put_record(home, purged.id)
    store_upload(home, b"unused too", MARK)
    api.post("/cleanup/leftovers", confirm=api.post("/cleanup/leftovers")["confirm"])
    store_upload(home, b"unused as well", MARK)
    registry = json.loads(home.workspace_file.read_text("utf-8"))
    registry["global"]["workspaceIds"].append(MARK)
    registry["tables"]["workspaces"][MARK] = {"path": str(folder), "title": MARK, "sessionIds": [broken.id, own.id]}
    home.workspace_file.write_text(json.dumps(registry), "utf-8")
    sync()
    api.post("/sessions/tag", sessionIds=[own.id, broken.id], add=[MARK])
    api.post("/sessions/note", sessionId=own.id, text=MARK)
    api.post("/sessions/rename", sessionId=stray.id, title=f"{MARK} again")
    api.post("/exclude", sessionId=stray.id)
    api.post(
        "/sessions/delete-batch", sessionIds=[trashed.id, purged.id], includeFiles=True, confirm="DELETE 2 SESSIONS"
    )
    entry = next(e["id"] for e in api.get("/trash")["entries"] if (e["kind"], e["sessionId"]) == ("session", purged.id))
    api.post("/trash/permanently-delete", id=entry, confirm=f"PURGE {entry}")
    for session_id in (own.id, f"{MARK}-lost"):
        api.post("/private", sessionId=session_id)
    api.post("/private", workspace=str(folder))
    return fork


def all_text(response):
    """With the headers, and whatever is packed in it."""
    body = response.getvalue()
    response.close()
    if zipfile.is_zipfile(io.BytesIO(body)):
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            body = b"\n".join(name.encode() + _unpacked(archive.read(name)) for name in archive.namelist())
    return f"{dict(response.headers)}\n{body.decode(errors='replace')}"


def _unpacked(content):
    if not content.startswith(zstandard.FRAME_HEADER):
        return content
    return zstandard.ZstdDecompressor().stream_reader(content, read_across_frames=True).read()
