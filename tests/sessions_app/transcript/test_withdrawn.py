"""What a rewind took back is marked wherever it is read. What a compaction summed up is not."""

import json

import pytest

from dshadmin.demo.log import Log, blocks
from tests.support.mirror import sync

MARKERS = {
    "plugin": ("user/message", {"content": blocks("(nothing)"), "source": {"kind": "undo-button"}}),
    "empty reply": ("assistant/message", {"message": {"content": []}}),
    "system": ("system/message", {"message": {"content": []}}),
}


def seq_of(log, words):
    log.flush()
    events = [json.loads(line) for line in log.lines[1:] if words.encode() in line]
    return next(event["seq"] for event in events if "surfaceOp" in event)


def replace(log, first, last, kind=MARKERS["plugin"][0], data=MARKERS["plugin"][1], names=("startSeq", "endSeq")):
    ends = [seq_of(log, end) if isinstance(end, str) else end for end in (first, last)]
    return log.add(kind, data, surfaceOp={"op": "replace", **dict(zip(names, ends, strict=True))})


def edited(text):
    return "user/message", {"content": blocks(text), "source": {"kind": "user"}}


def turns(*names, **header):
    log = Log("s", "/w", **header)
    for name in names:
        log.prompt(f"{name}?").reply(f"{name}!")
    return log


def withdrawn(api, session="s"):
    sync()
    messages = api.get("/session/history", sessionId=session)["messages"]
    return [message["text"] for message in messages if message["withdrawn"] and message["text"]]


@pytest.mark.parametrize("marker", MARKERS)
@pytest.mark.parametrize("version", [0, 3, 4])
def test_a_rewind_marks_what_an_earlier_sync_stored(home, api, marker, version):
    log, file = turns("one", "two", version=version), f"session{f'.v{version}' * bool(version)}.jsonl.zstd"
    log.save(home, file)
    assert withdrawn(api) == []
    replace(log, "two?", "two!", *MARKERS[marker], names=("startSeq", "endSeq") if version else ("start", "end"))
    log.prompt("three?").reply("three!").save(home, file)
    assert withdrawn(api) == ["two?", "two!"]


def test_a_compaction_withdraws_nothing_until_it_is_rewound_itself(home, api):
    log = turns("one", "two").prompt("three?").shell("ls", "long").reply("three!")
    log.add("compaction/prune", {})
    replace(log, "long", "long", "tool/result", {"message": {"content": blocks("short")}})
    log.add("compaction/summary", {"summary": blocks("In short.")})
    checkpoint = replace(log, "one?", "one!", "user/message", {"content": [], "source": {"kind": "other-compactor"}})
    log.save(home)
    assert withdrawn(api) == []
    replace(log, checkpoint, "two!")
    log.save(home)
    assert withdrawn(api) == ["one?", "one!", "two?", "two!"]


def test_an_edit_stands_in_the_place_of_what_it_replaced(home, api):
    log = turns("one", "two")
    edit = replace(log, "one?", "one?", *edited("uno?"))
    replace(log, "one!", "one!", "assistant/message", {"message": {"content": blocks("uno!")}})
    log.prompt("three?").reply("three!")
    replace(log, "two?", "three!")
    log.save(home)
    assert withdrawn(api) == ["one?", "one!", "two?", "two!", "three?", "three!"]
    assert not api.post("/search", query="uno", filters={"source": "assistant"})["hits"][0]["withdrawn"]
    replace(log, edit, edit)
    log.save(home)
    assert "uno?" in withdrawn(api)


def test_a_fork_inherits_a_rewind_and_its_own_leaves_its_source_alone(home, api):
    log = turns("one", "two")
    replace(log, "two?", "two!")
    log.save(home)
    fork = log.fork("f")
    replace(fork, "one!", "one!")
    fork.save(home)
    assert (withdrawn(api), withdrawn(api, "f")) == (["two?", "two!"], ["one!", "two?", "two!"])


@pytest.mark.parametrize("ends", [(None, 9), (9, 2), (0, 10**30), (-1, 9), (True, 9.5)])
def test_a_marker_that_names_no_run_withdraws_nothing(home, api, ends):
    log = turns("one")
    replace(log, *ends)
    log.save(home)
    assert withdrawn(api) == []


def test_it_is_marked_wherever_it_is_read(home, api, run, pages):
    log = turns("teal").prompt("orange?").shell("paint").reply("orange!")
    replace(log, "orange?", "orange!")
    log.prompt("which?").reply("still teal").save(home)
    sync()
    for arguments in (["read", "s"], ["export", "s"]):
        assert run(*arguments).stdout.count(" · Withdrawn\n") == 3
    for page in (run("export", "s", "--format", "html").stdout, pages.get("/admin/session/s/").text):
        assert page.count('withdrawal">Withdrawn<') == 3
    assert run("search", "orange").stdout.count("(Withdrawn) orange") == 2
    assert pages.get("/admin/search/?q=orange").text.count(">Withdrawn<") == 2
    assert pages.get("/admin/session/s/timeline/").text.count(">Withdrawn<") == 3
    [hit] = api.post("/search", query="which")["hits"]
    assert (hit["withdrawn"], hit["contextBefore"]) == (False, "teal!")
    excerpt = api.post("/excerpt", selections=[{"sessionId": "s", "hitIds": [hit["id"]]}])["text"]
    assert "[assistant, withdrawn] orange!\n[user] which?" in excerpt
    results = api.post("/timeline", sessionId="s")["stages"][-1]["items"]
    assert [item["withdrawn"] for item in results] == [False, True, False]
