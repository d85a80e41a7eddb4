"""The doctor's predictions and the repairs, put to the real DSH."""

import json
import os
import random
import shutil
from collections import Counter
from itertools import pairwise
from pathlib import Path
from pprint import pformat

from dshadmin.demo.log import Log
from sessions_app.dsh.fold.reader import raw_events, scan_sessions
from sessions_app.dsh.home.layout import Home, escape
from sessions_app.dsh.repair.flaws import Outlook
from sessions_app.models import Session
from tests.support.altered_logs import ACCEPTED, REFUSED, altered
from tests.support.damage import FATAL, lose_seed_mark, spoil
from tests.support.damaged_home import write_damaged_home
from tests.support.every_format import (
    MISHAPS,
    VERSIONS,
    conversation,
    mended,
    plant,
    rarities,
    stored_image,
    with_misdescribed_subagent,
    with_mishap,
    with_one_field_spoilt,
)
from tests.support.mirror import sync
from tests.support.mock_model import tool_call
from tests.support.random_damage import WAYS, damaged
from tests.support.resuming import refusals_on_opening, resume_twice
from tests.support.samples import _frames, stage_sample
from trash_app.mending.repair.actions import repair
from trash_app.mending.repair.checkups import check_sessions
from trash_app.trash.plans.plan import YES

# For a longer run: DAMAGE_SEED=7 DAMAGE_COUNT=300 pytest -s -k "random_damage or verdicts" tests/live/test_repair.py
SEED, COUNT = int(os.environ.get("DAMAGE_SEED", "1")), int(os.environ.get("DAMAGE_COUNT", "42"))
LOST_IMAGE = {
    "type": "image",
    "attachment": {
        "attachmentId": "sha256:" + "a" * 64,
        "mediaType": "image/png",
        "bytes": 70,
        "width": 1,
        "height": 1,
    },
}


def repair_all(admin, home, cwd=""):
    return repair(admin, home, None, cwd, YES)


def test_every_damaged_case_that_has_anything_to_recover_resumes_twice(dsh, home, admin):
    cases = write_damaged_home(home, dsh.project)

    plan = repair_all(admin, home, str(dsh.project))

    hopeless = {"session-future", "session-emptyfile", "session-notzstd"}
    sound = {"session-healthy", "session-separators", "session-surrogate", "session-torntail"}
    assert {item.session_id for item in plan.items if item.status == "done"} == cases.keys() - hopeless - sound
    for session_id, outcome in resume_twice(dsh, cases.keys() - hopeless).items():
        assert (outcome.refusal, len(outcome.requests)) == ("", 2), session_id
        assert [outcome.heard.count(word) for word in cases[session_id][0]] == [1] * len(cases[session_id][0])


def test_the_doctor_and_dsh_agree_on_each_rule_and_each_repair_resumes_twice(dsh, home, admin):
    def plant_all():
        for how in [*ACCEPTED, *REFUSED]:
            Log(how, dsh.project).save(home).write_bytes(altered(how, dsh.project, how))

    plant_all()
    assert {how for how, outcome in resume_twice(dsh, [*ACCEPTED, *REFUSED]).items() if outcome.refusal} == {*REFUSED}
    shutil.rmtree(home.projections)
    plant_all()

    assert {item.session_id for item in repair_all(admin, home).going} == {*REFUSED}

    for how, outcome in resume_twice(dsh, REFUSED).items():
        assert (outcome.refusal, len(outcome.requests)) == ("", 2), how
        assert "first question" in outcome.heard and "second answer" in outcome.heard, how


def test_the_verdicts_agree_in_every_format_and_each_repaired_log_opens(dsh, tmp_path):
    elsewhere, rng, expected, words = Home.at(tmp_path / "cases"), random.Random(SEED), {}, {}

    def add(rows, how):
        (diagnosis, repaired), name = mended(rows), f"{rows[0]['version']}-{len(expected)}"
        plant(elsewhere, with_id(rows, name))
        expected[name], words[name] = diagnosis.outlook in (Outlook.REFUSES, Outlook.OPENS_ONCE), how
        if diagnosis.flaws:
            plant(elsewhere, with_id(repaired, f"{name}-repaired"))

    for version in VERSIONS:
        sound = [write(version, "some-id", dsh.project) for write in (conversation, rarities)]
        for rows in sound:
            add(rows, "sound")
        for mishap in MISHAPS:
            add(with_mishap(mishap, version, "some-id", dsh.project), mishap)
        for _ in range(COUNT // 3):
            add(*with_one_field_spoilt(rng.choice(sound), rng))

    refusals = refusals_on_opening(dsh, elsewhere)

    wrong = {name: (words[name], refusals[name]) for name in expected if expected[name] != bool(refusals[name])}
    print(f"\n{len(expected)} logs; wrong verdicts by format: {Counter(name[0] for name in wrong)}")
    assert {name: said for name, said in refusals.items() if said and name not in expected} == {}
    # In formats 3 and 4 DSH passes over some meaningless values, which the doctor reports all the same.
    lenient = ("format 3", "format 4")
    overcautious = {name for name, (how, said) in wrong.items() if how.startswith(lenient) and not said}
    assert wrong.keys() == overcautious, pformat(wrong)
    assert len(overcautious) <= len(expected) // 25


def with_id(rows, session_id):
    return json.loads(json.dumps(rows).replace('"some-id"', json.dumps(session_id)))


def test_mishaps_a_wrong_image_and_a_missing_preset_resume_twice_once_repaired(dsh, home, admin):
    ids = ["image", "preset", "parent"]
    with_misdescribed_subagent(home, dsh.project)
    for number, mishap in enumerate(MISHAPS):
        versions = MISHAPS[mishap][1]
        plant(home, with_mishap(mishap, versions[number % len(versions)], mishap, dsh.project))
    _, block = stored_image(home)
    block["attachment"]["width"] = 900
    Log("image", dsh.project).prompt("heron", block).reply("noted").save(home)
    Log("preset", dsh.project, agentPreset="reviewer").prompt("heron").reply("noted").save(home)

    assert repair(admin, home, [*ids, *MISHAPS], "", YES).count == len(ids) + len(MISHAPS)

    outcomes = resume_twice(dsh, [*ids, *MISHAPS])
    for name, outcome in outcomes.items():
        assert (outcome.refusal, len(outcome.requests), "withdrawn" in outcome.heard) == ("", 2, False), name
        assert pairs_its_calls(outcome.requests[-1]), name
    assert '"type": "image"' in outcomes["image"].heard


def test_dsh_starts_and_resumes_once_a_layout_or_a_lost_image_is_put_right(dsh, home, admin):
    ways = [how for how in FATAL if how != "copied to another workspace"]
    for how in ways:
        spoil(Log(how, dsh.project).prompt("heron").reply("noted").save(home).parent, how)
    Log("image", dsh.project).prompt("heron", LOST_IMAGE).reply("noted").save(home)

    assert repair_all(admin, home).refused == []

    assert "edited workspace" in dsh.start().listed()
    dsh.stop()
    for how, outcome in resume_twice(dsh, {*ways, "image"} - {"edited workspace"}).items():
        assert (outcome.refusal, "heron" in outcome.heard) == ("", True), how


def test_forks_resume_with_their_seed_marks_written_again(dsh, home, admin):
    source = Log("source", dsh.project).prompt("heron").reply("noted")
    forks = [
        source.fork("unused"),
        source.fork("used").prompt("egret").reply("noted"),
        source.fork("between").prompt("egret").reply("noted").fork("second").prompt("stork").reply("noted"),
    ]
    for fork in forks:
        lose_seed_mark(fork, garbled=False).save(home)

    assert [item.status for item in repair_all(admin, home).items] == ["done"] * 3

    for session_id, outcome in resume_twice(dsh, [fork.id for fork in forks]).items():
        assert (outcome.refusal, len(outcome.requests), outcome.heard.count("heron")) == ("", 2, 1), session_id


def test_a_session_that_is_open_in_dsh_is_repaired_through_the_bridge(dsh, home, admin):
    Log("a", dsh.project).prompt("heron", LOST_IMAGE).reply("noted").save(home)
    dsh.start_bridged().call("session/rename", sessionId="a", title="Open now")

    assert [item.status for item in repair_all(admin, home).items] == ["done"]

    dsh.prompt("a", "go on")
    assert "an image was here" in dsh.model.heard("a")


def real_logs(dsh, tmp_path):
    """The primary sessions of the sample homes, and one that DSH writes now."""
    session_id = dsh.start().new_session("remember the word heron")
    dsh.prompt(session_id, tool_call("bash", command="echo egret", description="Say a word"))
    dsh.prompt(session_id, "and now?")
    dsh.stop()
    logs = scan_sessions(dsh.home.sessions).logs
    for name in ("v4-everyday", "v4-lineage", "v4-interrupted", "upgraded", "v3-web", "v0-web"):
        stage_sample(name, tmp_path / name)
        logs += scan_sessions(tmp_path / name / ".dsh" / "sessions").logs
        if (attachments := tmp_path / name / ".dsh" / "attachments").exists():
            shutil.copytree(attachments, dsh.home.root / "attachments", dirs_exist_ok=True)
    found = [
        (Path(log.path), list(_frames(Path(log.path).read_bytes()))) for log in sorted(logs, key=lambda log: log.path)
    ]
    return [(path, texts) for path, texts in found if b'"origin"' not in texts[0] and len(texts) > 3]


def plant_damage(home, logs, rng):
    for number in range(COUNT):
        (path, texts), way = rng.choice(logs), list(WAYS)[number % len(WAYS)]
        old_id, new_id = json.loads(texts[0])["id"], f"{number}-{way}"
        renamed = [text.replace(json.dumps(old_id).encode(), json.dumps(new_id).encode()) for text in texts]
        target = home.sessions / path.parent.parent.name / escape(new_id) / path.name
        target.parent.mkdir(parents=True)
        target.write_bytes(damaged(renamed, way, rng))
        yield new_id


def texts_in(session):
    """What was said and returned, as far as it can be read."""
    found = set()
    for _, event in raw_events(session.log_path):
        if event.get("surfaceOp") == "append" and event["type"] != "developer/message":
            message = event["data"].get("message", event["data"])
            found |= {json.dumps(block.get("content", block)) for block in message["content"]}
    return found


def pairs_its_calls(messages):
    """Providers want each call answered in the very next message."""

    def ids(message, key):
        return sorted(block[key] for block in message["content"] if key in block)

    return all(ids(message, "id") == ids(following, "tool_use_id") for message, following in pairwise(messages))


def test_random_damage_to_real_logs_is_predicted_and_repaired(dsh, home, admin, tmp_path):
    ids = list(plant_damage(home, real_logs(dsh, tmp_path), random.Random(SEED)))
    untouched = shutil.copytree(home.sessions, tmp_path / "untouched")
    sync()
    sessions = Session.objects.filter(session_id__in=ids)
    flawed = check_sessions(home).flawed
    predicted = {each.session_id: flawed[each.pk].outlook if each.pk in flawed else Outlook.OPENS for each in sessions}
    readable = {session.session_id: texts_in(session) for session in sessions}

    refusals = {name: outcome.refusal for name, outcome in resume_twice(dsh, ids).items()}
    refused = (Outlook.REFUSES, Outlook.OPENS_ONCE)
    mispredicted = {
        name: (predicted[name], said) for name, said in refusals.items() if (predicted[name] in refused) != bool(said)
    }

    shutil.rmtree(home.sessions)
    shutil.rmtree(home.projections)
    shutil.copytree(untouched, home.sessions)
    plan = repair_all(admin, home)
    lost = {each.session_id: gone for each in sessions.all() if (gone := readable[each.session_id] - texts_in(each))}
    outcomes = resume_twice(dsh, ids)
    failed = {name: outcome.refusal for name, outcome in outcomes.items() if outcome.refusal}

    print(f"\n{Counter(map(str, predicted.values()))}; mispredicted {len(mispredicted)}; repaired {plan.count}")
    assert not (mispredicted or failed or lost or plan.refused), pformat([mispredicted, failed, lost, plan.refused])
    assert [name for name, outcome in outcomes.items() if not pairs_its_calls(outcome.requests[-1])] == []
    assert all("first resume" in outcome.heard for outcome in outcomes.values())
    assert plan.count > COUNT / 2
