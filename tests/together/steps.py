"""What can happen next. An event comes from outside; a verb is the product's, and is held to its preview."""

import json
import os
import shutil
import stat
from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings
from django.db import connections

from dshadmin.stores import mirror
from dshadmin.stores.prepare import prepare
from sessions_app.dsh.home.layout import Home
from sessions_app.dsh.log.writer import frame
from sessions_app.dsh.recordings.store import RecordedChange
from tests.support.faults import KILL, Ending, Trial
from tests.support.leftovers import PNG, put_older, put_record, store_image
from tests.support.mirror import sync
from tests.support.recordings import kept, write_span
from trash_app.cleanup.daily import run_due

from . import rules

STEPS = {}


def step(weight):
    def register(function):
        STEPS[function] = weight
        return function

    return register


# Events


def _recorded_command(world, log):
    """It makes the session's own file, or removes it."""
    path = Path(log.shell("tidy").cwd, f"{log.id}.out")
    if not (is_removal := path.exists()):
        log.put(path.name, f"{log.id} made {next(world.numbers)}\n")
    entry = kept(world.home, path.read_bytes(), stat.S_IMODE(path.stat().st_mode))
    if is_removal:
        path.unlink()
    change = RecordedChange(path.name, entry, None) if is_removal else RecordedChange(path.name, None, entry)
    call_id, _, time = log.last_call
    write_span(world.home, log.id, call_id, [change], turn=log.turn, started=time, ended=time)
    world.recorded.add(log.id)


def _turn(world, log):
    word, attachments, secret = world.word(log), [], ""
    if world.chance(0.2):
        attachments.append(store_image(world.home, PNG + bytes([world.random.randrange(3)]))[1])
    if world.chance(0.3):
        if not world.secrets or world.chance(0.5):
            tail = "".join(world.random.choices("abcdefghijklmnopqrstuvwxyz0123456789", k=32))
            world.secrets.append(world.pick(["sk-", "zq"]) + tail)
        secret = f" with {world.pick(world.secrets)}"
    log.prompt(f"Please see to {word}{secret}", *attachments)
    name = f"file{world.random.randrange(4)}.txt"
    if world.chance(0.6):
        if os.path.exists(path := os.path.join(log.cwd, name)):
            with open(path, encoding="utf-8") as file:
                first = file.readline()
            log.read(name).edit(name, first, f"line {next(world.numbers)}\n")
        else:
            log.write(name, f"line {next(world.numbers)}\nthe rest\n")
    elif world.chance(0.5) and os.path.isdir(log.cwd):
        _recorded_command(world, log)
    if log.id not in world.parents and world.chance(0.25):
        child = log.subagent(f"c{next(world.numbers)}", "Help")
        child.usage, child.pace, world.parents[child.id] = log.usage, log.pace, log.id
        _turn(world, child)
    world.save(log.reply("Done"))
    world.note(log.id, word, secret)


@step(5)
def start_session(world):
    _turn(world, log := world.start())
    if world.chance(0.5):
        put_record(world.home, log.id)


@step(5)
def append_turn(world):
    if name := world.pick(world.logs()):
        _turn(world, world.resume(name))


@step(2)
def fork(world):
    sound = [name for name in world.primaries() if b"damage" not in world.logs()[name][1].text]
    if name := world.pick(sound):
        source = world.resume(name)
        log = source.fork(f"f{next(world.numbers)}")
        log.usage, log.pace = source.usage, source.pace
        world.note("of", name)
        _turn(world, log) if world.chance(0.7) else world.save(log)


@step(2)
def damage(world):
    if name := world.pick(world.logs()):
        log = world.resume(name)
        if world.chance(0.5):
            log.add("plugin/damage", {})
        else:
            log.frames.append(frame(b"damage that is no JSON\n"))
        world.note(name)
        world.save(log)


@step(1)
def leave_older_generation(world):
    if name := world.pick(world.logs()):
        path = world.logs()[name][0]
        if not path.with_name("session.v3.jsonl.zstd").exists():
            put_older(path, change=lambda line: line.replace(b'"session","version":4', b'"session","version":3'))
            world.note(name)


@step(3)
def record_a_scratch_file(world):
    """Two commands make a file and remove it, so only the recording has it."""
    if name := world.pick(world.logs()):
        entry = kept(world.home, f"{name} {world.pick(world.secrets)}".encode())
        for change in (RecordedChange("scratch", None, entry), RecordedChange("scratch", entry, None)):
            write_span(world.home, name, f"call{next(world.numbers)}", [change])
        world.recorded.add(name)
        world.note(name)


@step(2)
def delete_from_outside(world):
    if name := world.pick(world.logs().keys() - world.lost.keys()):
        path, file = world.logs()[name]
        world.lost[name] = file.words
        shutil.rmtree(path.parent)
        world.note(name)


@step(1)
def edit_by_hand(world):
    if path := world.pick(world.files(world.root / "projects")):
        path.write_bytes(path.read_bytes() + b"by hand %d\n" % next(world.numbers))
        world.note(path.name)


@step(1)
def move_home(world):
    settings.DSH_HOME = Home.at(world.home.root.rename(world.root / f".dsh{next(world.numbers)}"))


@step(1)
def rebuild_mirror(world):
    connections.close_all()
    mirror.erase()
    prepare()


@step(3)
def start_session_next_door(world):
    world.start_next_door(world.pick(world.primaries()) if world.chance(0.3) else None)


@step(1)
def unplug_neighbour(world):
    away = world.neighbour.root.rename(world.root / "away")
    assert len(sync().warnings) >= 1
    assert world.api.get("/sessions", home="neighbour")["total"] == len(list(away.glob("sessions/*/*")))
    away.rename(world.neighbour.root)


@step(2)
def work_far_away(world):
    world.work_far_away(world.pick(world.theirs) if world.chance(0.6) else None)


@step(2)
def twin_comes_and_goes(world):
    """While a copy of one of our sessions is in the read-only home, nothing looks any different."""
    if name := world.pick(world.logs()):
        folder = world.logs()[name][0].parent
        twin = shutil.copytree(folder, world.colleague.sessions / folder.relative_to(world.home.sessions))
        sync()
        for rule in rules.RULES:
            rule(world)
        shutil.rmtree(twin)


# Verbs


@dataclass
class Shown:
    """What a preview said would change. Everything else must stay as it is."""

    sessions: set = field(default_factory=set)
    paths: set = field(default_factory=set)
    erased: set = field(default_factory=set)  # ids of trash entries
    erases_originals: bool = False


def _send(world, route, **request):
    response = world.api.send("POST", route, **request)
    assert response.status_code in (200, 400), response.content
    return json.loads(response.content)


def confirmed(world, route, shown_by, preview=None, **request):
    """Preview, perhaps let something else happen, confirm, perhaps be killed. Returns the reply of a whole run."""
    plan = _send(world, route, **request, **(preview or {}))
    world.note(request)
    if "error" in plan:
        return world.note("refused:", plan["error"])
    shown, consent = shown_by(plan), {"confirm": plan["confirm"]}
    if world.chance(0.5):
        consent["fingerprint"] = plan["fingerprint"]
    if world.chance(0.25):
        world.note("| meanwhile", (event := world.random.choice([start_session, append_turn, edit_by_hand])).__name__)
        event(world)
    elif world.chance(0.3):
        _exchange_one(world, shown)
    replies = []
    with rules.changing_only(world, shown):
        _perhaps_killed(world, lambda: replies.append(_send(world, route, **request, **consent)))
    if not replies or "error" in replies[0]:
        return world.note("refused:", replies[0]["error"] if replies else "")
    if replies[0].get("entryIds"):
        world.undos.append(replies[0]["entryIds"])
    return replies[0]


def _exchange_one(world, shown):
    """One of those shown leaves and a look-alike takes its place, so the count to confirm stays the same."""
    childless = set(world.primaries()) - set(world.parents.values())
    if name := world.pick(shown.sessions & childless):
        file = world.logs()[name][1]
        log = world.start(file.header["cwd"])
        secrets = [secret for secret in world.secrets if secret.encode() in file.text]
        log.prompt(" ".join(["Please see to", world.word(log), *secrets])).reply("Done")
        if b"damage" in file.text:
            log.add("plugin/damage", {})
        world.save(log)
    elif (name := world.pick(childless)) and (entry_id := world.pick(shown.erased)):
        _at_once(world, "/trash/restore-batch", ids=[entry_id])
    else:
        return
    world.note("| meanwhile exchanged", name)
    _at_once(world, "/sessions/delete-batch", sessionIds=[name])


def _at_once(world, route, **request):
    if confirm := _send(world, route, **request, dryRun=True).get("confirm"):
        _send(world, route, **request, confirm=confirm)


def _perhaps_killed(world, action):
    last_step = world.random.randrange(40) if world.chance(0.2) else -1
    if Trial(KILL, lambda number, arguments: number == last_step).run(action) == Ending.KILLED:
        world.note("killed at", last_step)
        # The next process would start by finishing or undoing it.
        connections.close_all()
        sync()


def _planned(world, plan):
    return Shown(world.with_subagents({row["sessionId"] for row in plan["sessions"] if row["status"] == "planned"}))


def _entries(world):
    return {entry["id"]: entry for entry in world.api.get("/trash", home="main")["entries"]}


def _some_entries(world):
    """Their ids come from the clock, so they are chosen by their place in the list."""
    ids = list(_entries(world))
    return [ids[number] for number in world.some(range(len(ids)))]


@step(4)
def trash(world):
    if names := world.some(world.logs()):
        with_files = world.chance(0.5)
        inspected = [world.api.get("/session/inspect", sessionId=name) for name in names if with_files]
        paths = {file["path"] for each in inspected for file in each["deletableFiles"]}
        shown = Shown(world.with_subagents(names), paths)
        request = {"sessionIds": names, "includeFiles": with_files}
        confirmed(world, "/sessions/delete-batch", lambda plan: shown, {"dryRun": True}, **request)


@step(1)
def trash_file(world):
    name = world.pick(world.logs())
    files = world.api.get("/session", sessionId=name)["session"]["files"] if name else []
    if path := world.pick([file["path"] for file in files]):
        request = {"sessionId": name, "paths": [path], "force": True}
        confirmed(world, "/files/delete", lambda plan: Shown(paths={path}), {"dryRun": True}, **request)


def _restore(world, ids):
    entries = _entries(world)
    if ids := [each for each in ids if each in entries]:
        names = {entries[each]["sessionId"] for each in ids if entries[each]["kind"] == "session"}
        paths = {entries[each]["source"] for each in ids}

        def shown(plan):
            # A subagent's earlier version brings back its trashed parent, if the plan says so.
            parents = {world.parents.get(name, name) for name in names} if "of its tree" in json.dumps(plan) else set()
            return Shown(world.with_subagents(names | parents), paths)

        confirmed(world, "/trash/restore-batch", shown, {"dryRun": True}, ids=ids)


@step(3)
def restore(world):
    _restore(world, _some_entries(world))


@step(3)
def undo(world):
    _restore(world, world.undos.pop() if world.undos else [])


@step(3)
def purge(world):
    _purge(world, _some_entries(world))


@step(2)
def purge_one_of_a_batch(world):
    """It has an earlier version, which must go too, and a neighbour in its time-stamped folder, which must stay."""
    if names := world.random.sample(primaries := sorted(world.primaries()), min(2, len(primaries))):
        move_to = {"sessionIds": names[:1], "to": str(world.pick(world.workspaces))}
        confirmed(world, "/sessions/move", lambda plan: _planned(world, plan), **move_to)
        earlier = _entries(world).keys()
        _at_once(world, "/sessions/delete-batch", sessionIds=names)
        entries = _entries(world)
        _purge(world, [each for each in entries.keys() - earlier if entries[each]["sessionId"] == names[0]])


def _purge(world, ids):
    if ids:
        entries = _entries(world)
        request = {"ids": ids, "includeCopies": True}

        def shown(plan):
            return Shown(erased={*ids, *(copy["entryId"] for copy in plan["copies"] if copy["entryId"])})

        if confirmed(world, "/trash/permanently-delete-batch", shown, {"dryRun": True}, **request):
            gone = [
                entries[each] for each in ids if entries[each]["kind"] == "session" and not entries[each]["replaced"]
            ]
            rules.purged_sessions_are_nowhere(world, {entry["sessionId"] for entry in gone})


@step(1)
def empty_trash(world):
    def shown(plan):
        return Shown(erased={row["id"] for row in plan["entries"] if row["status"] == "planned"})

    confirmed(world, "/trash/empty", shown)


@step(1)
def clean_up(world):
    workspace = str(world.pick(world.workspaces))
    confirmed(world, "/cleanup", lambda plan: _planned(world, plan), olderThan="1d", workspace=workspace)


@step(2)
def sweep(world):
    def shown(plan):
        return Shown(paths={path for row in plan["leftovers"] if row["status"] == "planned" for path in row["paths"]})

    confirmed(world, "/cleanup/leftovers", shown)


@step(3)
def repair(world):
    confirmed(world, "/sessions/repair", lambda plan: _planned(world, plan), all=True)


@step(3)
def move(world):
    old, new = world.random.sample(world.workspaces, 2)
    chosen = {"sessionIds": world.some(world.primaries())} if world.chance(0.6) else {"from": str(old)}
    confirmed(world, "/sessions/move", lambda plan: _planned(world, plan), **chosen, to=str(new))
    # A folder's exclusion follows a move of everything in it.
    if "from" in chosen and str(old) in world.excluded_folders:
        world.may_exclude_more = True


@step(3)
def redact(world):
    if not (secret := world.pick(world.secrets)):
        return
    purges = world.chance(0.5)

    def shown(plan):
        erased = {row["id"] for row in plan["remains"] if purges and row["purgeable"]}
        return Shown(_planned(world, plan).sessions, erased=erased, erases_originals=purges)

    if reply := confirmed(world, "/sessions/redact", shown, text=secret, purge=purges):
        rules.redacted_secret_is_nowhere(world, secret, reply, purges)


@step(3)
def roll_back(world):
    def shown(plan):
        return Shown(paths={file["path"] for file in plan["files"] if file["reversible"]})

    if name := world.pick(world.logs()):
        first = world.random.randint(1, max(world.resume(name).turn, 1))
        turns = {"fromTurn": first, "toTurn": first + world.random.randrange(2)} if world.chance(0.6) else {}
        confirmed(world, "/files/rollback", shown, sessionId=name, **turns)


@step(1)
def rename(world):
    if name := world.pick(world.primaries()):
        with rules.changing_only(world, Shown({name})):
            world.note(name, _send(world, "/sessions/rename", sessionId=name, title=f"Title {next(world.numbers)}"))


@step(1)
def exclude(world):
    if world.chance(0.3) and (name := world.pick(world.logs())):
        world.excluded_folders.add(folder := world.logs()[name][1].header["cwd"])
        world.note(folder)
        world.api.post("/exclude", workspace=folder)
    elif name := world.pick(world.primaries()):
        world.excluded.add(name)
        world.note(name)
        world.api.post("/exclude", sessionId=name)


@step(1)
def make_private(world):
    if world.chance(0.3) and (name := world.pick(world.logs())):
        world.note(folder := world.logs()[name][1].header["cwd"])
        world.private |= {name for name, (_, file) in world.logs().items() if file.header["cwd"] == folder}
        world.api.post("/private", workspace=folder)
    elif name := world.pick(world.primaries()):
        world.private.add(name)
        world.note(name)
        world.api.post("/private", sessionId=name)


def _recover(world, names):
    def shown(plan):
        return Shown(_planned(world, plan).sessions, {world.home.workspace_file})

    with rules.no_turn_is_displaced(world):
        plan = _send(world, "/lost/recover", sessionIds=names)
        with rules.changing_only(world, shown(plan)):
            _perhaps_killed(world, lambda: _send(world, "/lost/recover", sessionIds=names, confirm=plan["confirm"]))


@step(2)
def recover(world):
    if absent := world.lost.keys() - world.logs().keys():
        world.note(names := world.some(absent))
        _recover(world, names)


@step(2)
def damage_from_outside_and_recover(world):
    if name := world.pick(world.logs().keys() - world.lost.keys()):
        path, file = world.logs()[name]
        if not any(path.parent.glob("session.v3*")):
            size, earlier = len(file.content), _entries(world).keys()
            path.write_bytes(world.random.choice([b"", bytes(size), file.content[: world.random.randrange(size // 2)]]))
            world.note(name, path.stat().st_size, "of", size)
            sync()
            assert name in rules.lost_ids(world)
            _perhaps_killed(world, lambda: world.run("recover", name, "--yes"))
            if name in rules.lost_ids(world):
                world.run("recover", name, "--yes")
            assert path.read_bytes() == file.content
            # The tests' own reader takes every log in the trash for a sound one.
            damaged = list(_entries(world).keys() - earlier)
            _at_once(world, "/trash/permanently-delete-batch", ids=damaged)


@step(1)
def forget(world):
    if name := world.pick(world.lost):
        world.note(name)
        plan = _send(world, "/lost/forget", sessionIds=[name])
        with rules.changing_only(world, Shown(_planned(world, plan).sessions)):
            world.api.post("/lost/forget", sessionIds=[name], confirm=plan["confirm"])
        for row in plan["sessions"]:
            del world.lost[row["sessionId"]]


@step(1)
def back_up(world):
    if world.logs():
        world.backups.append(path := world.root / f"backup{next(world.numbers)}.zip")
        with rules.changing_only(world, Shown()):
            world.run("backup", "-o", path)


@step(2)
def import_backup(world):
    if not world.backups:
        back_up(world)
        append_turn(world)
    if path := world.pick(world.backups):
        plan = json.loads(world.run("import-backup", path, "--json").stdout)
        names = {row["sessionId"] for row in plan["sessions"]}
        world.note(path.name, [(row["sessionId"], row["status"]) for row in plan["sessions"]])
        with rules.changing_only(world, Shown(names)), rules.no_turn_is_displaced(world):
            _perhaps_killed(
                world, lambda: world.run("import-backup", path, "--yes", "--fingerprint", plan["fingerprint"])
            )


@step(3)
def trash_or_restore_next_door(world):
    entries = [entry["id"] for entry in world.api.get("/trash", home="neighbour")["entries"]]
    before = world.files(world.home.root, world.root / "projects")
    if entries and world.chance(0.5):
        request = {"id": entries[0], "confirm": f"RESTORE {entries[0]}"}
        _perhaps_killed(world, lambda: world.api.post("/trash/restore", **request))
    elif name := world.pick(world.neighbours()):
        request = {"sessionId": name, "includeFiles": True, "confirm": f"DELETE SESSION {name}"}
        _perhaps_killed(world, lambda: world.api.post("/sessions/delete", **request))
    assert world.files(world.home.root, world.root / "projects") == before


@step(2)
def bring_next_door(world):
    if name := world.pick(world.theirs):
        world.note(name)
        before = world.files(world.home.root, world.colleague.root, world.root / "projects")
        arguments = ["--from", "colleague", "--home", "neighbour", "--map", f"/far/away={world.pick(world.workspaces)}"]
        _perhaps_killed(world, lambda: world.run("bring", name, *arguments, "--yes"))
        assert world.files(world.home.root, world.colleague.root, world.root / "projects") == before


@step(1)
def remove_neighbour_and_add_it_back(world):
    with rules.changing_only(world, Shown()):
        world.run("homes", "remove", "neighbour")
        rules.removed_home_is_nowhere()
        world.run("homes", "add", "neighbour", world.neighbour.root)


@step(2)
def share_or_stop_sharing(world):
    with rules.changing_only(world, Shown()):
        if world.shared and world.chance(0.3):
            world.run("share", "remove", world.root / "share")
            world.shared = set()
        elif folders := world.some({file.header["cwd"] for _path, file in world.logs().values()}):
            world.run("share", "add", world.root / "share", "--workspace", *folders, "--yes")
            world.shared = set(folders)
    world.note(sorted(world.shared))


@step(1)
def clean_up_daily(world):
    if workspace := world.pick({file.header["cwd"] for _path, file in world.logs().values()}):
        line = ["cleanup", "--older-than", "1d", "--workspace", workspace, "--daily", "old", "--yes", "--json"]
        with rules.changing_only(world, Shown()):
            plan = json.loads(world.run(*line).stdout)
        with rules.changing_only(world, _planned(world, plan)):
            _perhaps_killed(world, run_due)
        (saved,) = json.loads(world.run("cleanup", "--saved", "--json").stdout)["saved"]
        world.undos += [run["entryIds"] for run in saved["runs"][:1]]
        world.note(workspace, plan["count"])
