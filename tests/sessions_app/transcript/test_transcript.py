import html
import re

import pytest

from dshadmin.demo.log import Log
from sessions_app.models import Session
from tests.support.mirror import sync

PAGE = "/admin/session/s/"
PIXEL = b"\x89PNG\r\n\x1a\n"


def long_log(turns):
    log = Log("s", "/w")
    for turn in range(turns):
        log.prompt(f"question {turn}").shell(f"step {turn}", "x" * 3000 + f"END{turn}").reply("word " * 400)
    return log


@pytest.mark.parametrize(("start", "label"), [("", "Show later"), ("?until=9999", "Show earlier")])
@pytest.mark.parametrize("limit", [7, 200])
def test_paging_either_way_shows_every_message_once(home, pages, settings, start, label, limit):
    settings.MESSAGES_PER_PAGE = limit
    long_log(40).save(home)
    sync()
    seen, address, visits = [], PAGE + start, 0
    while address:
        text = pages.get(address).text
        seen += map(int, re.findall(r'id="m(\d+)"', text))
        link = re.search(rf'hx-get="([^"]+)"[^>]*>\s*{label}', text)
        address, visits = link and html.unescape(link[1]), visits + 1
    assert sorted(seen) == list(range(1, 161))
    assert visits > 1


def test_long_output_is_cut_until_it_is_asked_for_or_linked_to(home, pages):
    long_log(3).save(home)
    sync()
    assert "END1" not in pages.get(PAGE).text
    for address in (f"{PAGE}message/6/", f"{PAGE}?at=6", f"{PAGE}?at=7"):
        text = pages.get(address).text
        assert "END1" in text and text.count('id="m7"') == 1


def test_the_outline_has_every_turn(home, pages):
    long_log(130).save(home)
    sync()
    first = pages.get(f"{PAGE}outline/").text
    rest = pages.get(re.search(r'hx-get="([^"]+)"', first)[1]).text
    assert re.findall(r"question (\d+)", first + rest) == [str(turn) for turn in range(130)]


def test_injected_context_is_never_the_users_words(home, api):
    Log("s", "/w").prompt("mine").inject("skill-catalog", "not mine").save(home)
    sync()
    messages = api.get("/session/history", sessionId="s")["messages"]
    assert [(m["role"], m["kind"], m["text"]) for m in messages] == [
        ("user", "prompt", "mine"),
        ("system", "context", "not mine"),
    ]


def test_history_pages_by_offset_and_limit(home, api):
    long_log(3).save(home)
    sync()
    page = api.get("/session/history", sessionId="s", offset=4, limit=2)
    assert ([m["id"] for m in page["messages"]], page["total"], page["nextOffset"]) == (["s:5", "s:6"], 12, 6)


@pytest.mark.parametrize(("content", "status"), [(PIXEL, 200), (b"<svg onload=alert(1)>", 404)])
def test_an_attachment_is_served_only_if_it_really_is_a_picture(home, pages, content, status):
    digest = "ab" * 32
    (home.attachments / "objects" / "ab").mkdir(parents=True)
    (home.attachments / "objects" / "ab" / digest).write_bytes(content)
    image = {"type": "image", "attachment": {"attachmentId": f"sha256:{digest}", "mediaType": "image/png", "name": "a"}}
    escape = {"type": "image", "attachment": {"attachmentId": "sha256:../../../secret", "name": "b"}}
    Log("s", "/w").prompt("look", image, escape).save(home)
    sync()
    (address,) = re.findall(r'<img src="(/admin/session/[^"]+)"', pages.get(PAGE).text)
    response = pages.get(address)
    assert response.status_code == status
    assert (response.getvalue() == content) == (status == 200)


@pytest.mark.parametrize(("start", "label"), [("", "later"), ("&until=9999", "earlier")])
def test_the_conversation_alone_pages_without_the_tools(home, pages, settings, start, label):
    settings.MESSAGES_PER_PAGE = 7
    long_log(20).prompt("last").shell("unfinished").save(home)
    sync()
    seen, address = [], f"{PAGE}?view=conversation{start}"
    while address:
        text = pages.get(address).text
        seen += re.findall(r'class="item ([\w-]+)', text)
        link = re.search(rf'hx-get="([^"]+)"[^>]*>\s*Show {label}', text)
        address = link and html.unescape(link[1])
    assert sorted(seen) == ["prompt"] * 21 + ["reply"] * 20


def started_by(pages, key):
    link = re.search(r'Started by\s*<a href="([^"]+)"', pages.get(f"/admin/session/{key}/").text)[1]
    return pages.get(link).url


def test_a_subagent_that_the_log_does_not_name_leads_to_the_call_before_it(home, pages):
    log = long_log(3).prompt("delegate").shell("start it")
    Log("child", "/w", log.time, parentSession="s", origin="subagent").prompt("task").save(home)
    log.reply("ok").prompt("later").shell("later").save(home)
    sync()
    assert started_by(pages, "child") == f"{PAGE}?at=14#m14"


def test_a_trashed_subagent_names_its_trashed_parent(home, pages, api):
    log = Log("s", "/w").prompt("go")
    log.subagent("child", "Help").prompt("task").save(home)
    log.save(home)
    sync()
    api.post("/sessions/delete", sessionId="s", confirm="DELETE SESSION s")
    parent, child = (Session.with_trashed.get(session_id=name) for name in ("s", "child"))
    assert started_by(pages, child.url_key) == f"{parent.get_absolute_url()}?at=4#m4"


@pytest.mark.parametrize("query", ["at=x", "near=-1", "from=1e99", "view=other"])
def test_a_bad_address_is_refused_by_name(home, pages, query):
    long_log(1).save(home)
    sync()
    response = pages.get(f"{PAGE}?{query}")
    assert response.status_code == 400 and f"{query.partition('=')[0]}: " in response.text


def test_a_queued_prompt_is_marked_and_stays_in_the_part_that_is_refreshed(home, pages):
    log = long_log(1)
    queued = {"id": "q", "role": "user", "source": {"kind": "user"}, "content": [{"type": "text", "text": "later"}]}
    log.add("agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": [queued]})
    log.save(home)
    sync()
    tail = pages.get(PAGE).text.partition('class="tail"')[2]
    assert "Queued, not delivered" in tail and "more/?from=5&" in tail


def test_a_fork_leads_to_the_last_message_that_it_took(home, pages):
    log = long_log(2)
    log.fork("fork").save(home)
    log.prompt("afterwards").save(home)
    sync()
    assert pages.get(f"{PAGE}?child=fork").url == f"{PAGE}?at=8#m8"
