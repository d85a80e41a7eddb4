"""What must hold, whatever has happened."""

import json
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from django.conf import settings
from django.db import connection, connections

from dshadmin.stores.prepare import prepare
from dshadmin.stores.sqlite_files import PEOPLE_NAME
from sessions_app.dsh.home.layout import unescape
from sessions_app.dsh.recordings.spans import recorded_sessions
from tests.support.mirror import found_in, snapshot, sync
from tests.support.recordings import stored_contents
from tests.support.traces import content_of, traces
from trash_app.keep.store import own_keep
from trash_app.models import TrashEntry

from .world import PRICE_A_REQUEST, WORD

RULES = []


def after_each_step(rule):
    RULES.append(rule)
    return rule


@contextmanager
def changing_only(world, shown):
    """Only what was previewed changes. Every byte stays in place or goes to the trash, unless it was to be erased."""
    entries = world.api.get("/trash")["entries"]
    before = world.files()
    yield
    after = world.files()
    for path in before.keys() | after.keys():
        if before.get(path) != after.get(path) and not path.is_relative_to(world.home.trash):
            assert _was_shown(world, shown, path, path in before), f"{path} changed unannounced"
    erasable = [piece for entry in entries if entry["id"] in shown.erased for piece in _pieces(world, entry, before)]
    for path, file in before.items():
        is_kept = any(other.content.startswith(file.content) for other in after.values())
        is_erased = any(path.is_relative_to(piece) for piece in erasable)
        is_original = shown.erases_originals and _owner(world, path) in shown.sessions
        is_disposable = path.parent == world.home.projections
        assert is_kept or is_erased or is_original or is_disposable, f"{path} is lost"


def _pieces(world, entry, paths):
    """A session's subagents and cache records lie in the same time-stamped folder, named after their ids."""
    yield (destination := Path(entry["destination"]))
    if entry["kind"] == "session":
        tree = world.with_subagents({entry["sessionId"]})
        for piece in {each for path in paths for each in (path, path.parent)}:
            name = unescape(piece.name.rpartition("-")[0].removesuffix(".json"))
            if piece.parents[1] == destination.parents[1] and name in tree:
                yield piece


def _was_shown(world, shown, path, existed):
    if any(path.is_relative_to(named) for named in shown.paths) or _owner(world, path) in shown.sessions:
        return True
    # An import brings attachments along, and a purge takes the cache record of what it erases.
    return (path.is_relative_to(world.home.attachments) and not existed) or (
        bool(shown.erased) and path.parent == world.home.projections and _owner(world, path) not in world.logs()
    )


def _owner(world, path):
    if path.is_relative_to(world.home.sessions):
        return unescape(path.parent.name)
    return unescape(path.stem) if path.parent == world.home.projections else None


@contextmanager
def no_turn_is_displaced(world):
    def live_words():
        return {word for _path, file in world.logs().values() for word in file.words}

    before = live_words()
    yield
    assert before <= live_words()


def purged_sessions_are_nowhere(world, names):
    """A session may also be back in the home, or in the trash once more, and those are sessions of their own."""
    entries = [entry for entry in world.api.get("/trash", home="main")["entries"] if entry["kind"] == "session"]
    others = {*world.logs(), *(entry["sessionId"] for entry in entries if not entry["replaced"])}
    gone = names - world.with_subagents(others)
    for path, file in world.files(world.home.root).items():
        if path.name.startswith("session.v") and file.header["id"] in gone:
            # A subagent's earlier version can be part of its parent's, which is not the subagent's to erase.
            assert world.parents.get(file.header["id"]) in {*others, *(each["sessionId"] for each in entries)}, path


@after_each_step
def a_recording_lasts_as_long_as_its_session(world):
    entries = TrashEntry.objects.filter(home_key=world.home.key)
    trashed = {name for entry in entries if not entry.is_replaced for name in entry.members}
    world.recorded &= {*world.logs(), *trashed, *world.lost}
    assert recorded_sessions(world.home) == world.recorded
    assert {content.split()[0].decode() for content in stored_contents(world.home)} <= world.recorded


def redacted_secret_is_nowhere(world, secret, reply, is_purged):
    assert not any(secret.encode() in content for content in stored_contents(world.home))
    if all(row["status"] != "refused" for row in reply["sessions"]):
        assert not traces(secret, world.home.sessions, world.home.projections)
        # What a purge could have taken is no excuse.
        if is_purged and all(row["purgeable"] for row in reply["remains"]):
            assert not traces(secret, world.home.root, settings.DATA_DIR)


@after_each_step
def what_no_log_holds_is_not_in_the_data_folder(world):
    logged = {word for file in world.files(world.home.root).values() for word in file.words}
    logged = logged.union(*world.lost.values())
    for path in (path for path in settings.DATA_DIR.rglob("*") if path.is_file()):
        assert {word.decode() for word in WORD.findall(content_of(path))} <= logged, path.name


def lost_ids(world):
    return {row["sessionId"] for row in world.api.get("/lost")["sessions"]}


@after_each_step
def the_keep_has_every_log_and_raises_no_false_alarm(world):
    kept = world.files(own_keep(world.home).home.sessions).values()
    assert {file.digest for _, file in world.logs().values()} <= {file.digest for file in kept}
    listed, back = lost_ids(world), world.logs()
    assert listed <= world.lost.keys()
    for name in listed:
        assert world.lost[name] <= {word for file in kept for word in file.words}
    for name in world.lost.keys() - listed:
        # An import or a restore has brought it back.
        assert world.lost.pop(name) <= back[name][1].words


def removed_home_is_nowhere():
    assert not traces("wombat", settings.DATA_DIR)


@after_each_step
def each_home_lists_its_own_sessions(world):
    def listed(home, **filters):
        return {row["sessionId"] for row in world.api.get("/sessions", home=home, **filters)["sessions"]}

    # Those whose parent is in the first home stand alone, as any subagent does that has lost its own.
    assert listed("neighbour") == world.neighbours()
    assert listed("main", all=True) == world.logs().keys()


@after_each_step
def a_session_in_two_homes_is_listed_and_found_once(world):
    listed = [row["sessionId"] for row in world.api.get("/sessions", all=True)["sessions"]]
    assert len(listed) == len(set(listed)) and world.theirs.keys() <= set(listed)
    found = [hit["snippet"] for hit in world.api.post("/search", query="Far away", limit=500)["hits"]]
    assert len(found) == len(set(found))


@after_each_step
def no_image_that_a_log_names_is_erased(world):
    files = world.files(world.home.root).values()
    named = {digest.decode() for file in files for digest in re.findall(rb'"sha256:([0-9a-f]{64})"', file.text)}
    assert named <= {file.digest for file in files}


@after_each_step
def text_is_found_unless_it_is_excluded(world):
    logs = world.logs()
    in_excluded_folders = {name for name, (_, file) in logs.items() if file.header["cwd"] in world.excluded_folders}
    hidden = world.with_subagents(world.excluded | in_excluded_folders)
    # An exclusion goes by id, so a trashed version from an excluded folder withholds the living one too.
    trashed = [file.header for path, file in world.files(world.home.trash).items() if path.name.startswith("session.v")]
    withheld = {header["id"] for header in trashed if header["cwd"] in world.excluded_folders}
    world.ever_excluded = world.with_subagents(world.ever_excluded | hidden | withheld)
    hits = world.api.post("/search", query="Please see to", limit=500)["hits"]
    found = {word.decode() for hit in hits for word in WORD.findall(hit["snippet"].encode())}
    live = {word for _path, file in logs.values() for word in file.words}
    assert found <= live
    assert not {word for word in found if world.authors[word] in hidden}
    if not world.may_exclude_more:
        own = {word for name, (_, file) in logs.items() for word in file.words if world.authors[word] == name}
        assert {word for word in own if world.authors[word] not in world.ever_excluded} <= found


@after_each_step
def what_is_private_reaches_no_operator(world):
    if not (hidden := world.with_subagents(world.private)):
        return
    ask = world.operator
    rows = ask.get("/sessions", all=True)["sessions"]
    replies = [rows, ask.get("/trash"), ask.get("/audit"), ask.post("/search", query="Please see to", limit=500)]
    replies += [ask.get("/lost")]
    replies += [ask.send("GET", "/session/history", sessionId=row["sessionId"]).json() for row in rows]
    told = json.dumps(replies)
    assert not {word for word in map(bytes.decode, WORD.findall(told.encode())) if world.authors[word] in hidden}
    assert not {name for name in hidden if f'"{name}"' in told}
    assert ask.get("/stats")["cost"]["amount"] == pytest.approx(world.requests * PRICE_A_REQUEST, abs=1e-5)


@after_each_step
def a_share_holds_what_was_chosen_and_nothing_withheld(world):
    files, logs = world.files(world.root / "share"), world.logs()
    copies = {file.header["id"]: file for path, file in files.items() if path.name.startswith("session.v")}
    hidden = world.with_subagents(world.private | world.excluded)
    for name, copy in copies.items():
        assert copy.header["cwd"] in world.shared - world.excluded_folders
        assert copy.words == logs[name][1].words
        assert hidden.isdisjoint(world.authors[word] for word in copy.words)
    assert not any(b"sk-" in file.text for file in files.values())
    if not (hidden or world.excluded_folders or world.ever_excluded or world.may_exclude_more):
        plain = {name: file for name, (_, file) in logs.items() if name.startswith("s") and b"damage" not in file.text}
        assert {name for name, file in plain.items() if file.header["cwd"] in world.shared} <= copies.keys()


@after_each_step
def every_request_is_paid_for_once(world):
    assert world.api.get("/stats")["cost"]["amount"] == pytest.approx(world.requests * PRICE_A_REQUEST)


@after_each_step
def the_mirror_equals_a_fresh_one(world):
    kept, own = _mirrored(world), settings.DATA_DIR
    connections.close_all()
    fresh = shutil.copytree(own, world.root / "fresh", ignore=shutil.ignore_patterns("mirror.sqlite3*"))
    try:
        _use(fresh)
        prepare()
        sync()
        assert not (differences := list(_differences(kept, _mirrored(world)))), differences
    finally:
        connections.close_all()
        _use(own)
        shutil.rmtree(fresh)


def _mirrored(world):
    """The index keeps the words of a trashed session, for its restore, so it is compared by what it finds."""
    found = {word: sorted(found_in(world.api, word)) for word in ("please", "done", "line", "title", "redacted")}
    return snapshot()[0], found


def _differences(kept, fresh, place=()):
    if isinstance(kept, dict) and isinstance(fresh, dict):
        for key in kept.keys() | fresh.keys():
            yield from _differences(kept.get(key), fresh.get(key), (*place, key))
    elif isinstance(kept, (list, tuple)) and isinstance(fresh, (list, tuple)) and len(kept) == len(fresh):
        for number, pair in enumerate(zip(kept, fresh, strict=True)):
            yield from _differences(*pair, (*place, number))
    elif isinstance(kept, list) and isinstance(fresh, list):
        yield place, [each for each in kept if each not in fresh], [each for each in fresh if each not in kept]
    elif kept != fresh:
        yield place, kept, fresh


def _use(folder):
    settings.DATA_DIR = folder
    connection.settings_dict["NAME"] = folder / PEOPLE_NAME
