"""Every figure of the overview is found again behind its link, and a session has one size."""

import html
import re

import pytest

from sessions_app.lib.figures import compact, size
from tests.dshadmin.overview.test_stats import said
from tests.support.mirror import sync

LIST, TRASH = "/admin/sessions_app/session/", "/admin/trash_app/trashentry/"
COST = "/admin/cost/"


@pytest.fixture(autouse=True)
def sessions(home, project, api):
    parent = said("parent", project, "2026-03-01T12:00Z")
    for name in ("child", "sibling"):
        child = parent.subagent(name, "help")
        child.model = "deepseek-pro"
        child.prompt("go").shell("ls").shell("false", exit_code=1).reply("done").save(home)
    parent.save(home, "session.v3.jsonl.zstd")
    folder = parent.save(home).parent
    (folder / "scratch").mkdir()
    (folder / "scratch/output.txt").write_bytes(bytes(700))
    said("other", project.parent, "2026-03-05T12:00Z").shell("ls").save(home)
    said("unnamed", project, "2026-03-06T12:00Z", "").save(home)
    said("later", project, "2026-06-05T12:00Z", "deepseek-pro").save(home)
    said("gone", project, "2026-03-07T12:00Z").save(home)
    home.projections.mkdir(parents=True)
    for name in ("parent", "child", "gone"):
        home.projection_file(name).write_text("{}" + " " * 900)
    sync()
    api.post("/sessions/delete", sessionId="gone", confirm="DELETE SESSION gone")


def figures_by_link(context):
    """What the overview claims, as pairs of a link and some of: sessions, tokens, bytes, calls and failures."""
    stats, links = context["stats"], context["links"]
    yield links["sessions"], {"sessions": stats["primarySessions"], "subagents": stats["subagents"]}
    yield links["subagents"], {"sessions": stats["subagents"]}
    yield links["tokens"], {"tokens": stats["totalTokens"]}
    cost = context["cost"]
    for figure, period in ((cost, context), (cost["thisMonth"],) * 2, (cost["lastMonth"],) * 2):
        yield f"{COST}?after={period['after']}&before={period['before']}", {"amount": figure["amount"]}
    for part in context["disk"]:
        if part["url"]:
            yield part["url"], {"bytes": part["bytes"]}
    for row in [*context["workspaces"], *context["models"]]:
        yield row["url"], {"sessions": row["primarySessions"], "tokens": row["totalTokens"]}
    for row in [*context["largest"], *context["costliest"]]:
        yield row["url"], {"bytes": row["bytes"], "tokens": row["totalTokens"]}
    for row in (row for _, rows in context["uses"] for row in rows):
        yield row["url"], {"calls": row["calls"], "failures": row["failures"]}
    for bar in context["chart"]["bars"]:
        count, *tokens = (int(n.replace(",", "")) for n in re.findall(r": ([\d,]+)$", bar.tip, re.MULTILINE))
        yield f"{LIST}?after={bar.first}&before={bar.last}", {"sessions": count, "tokens": sum(tokens)}
    for *_, day, tip in context["calendar"]["cells"]:
        yield f"{LIST}?after={day}&before={day}", {"sessions": int(tip.split()[-1])}


def listed_at(pages, url):
    response = pages.get(url)
    context = response.context
    if url.startswith(COST):
        return context["cost"]
    if url == TRASH:
        return {"bytes": context["totals"]["size"]}
    if not url.startswith(LIST):
        assert size(context["session"].size) in response.text
        return {"bytes": context["session"].size, "tokens": context["tree_tokens"]}
    totals, rows = context["totals"], context["rows"]
    assert totals["tokens"] == sum(tokens for *_, tokens in rows)
    assert totals["bytes"] == sum(session.size for session, *_ in rows)
    assert f"{compact(totals['tokens'])} tokens" in response.text
    return totals | {"sessions": len(rows)} | next(iter(totals["tools"]), {})


@pytest.mark.parametrize("period", [{}, {"after": "2026-03-01", "before": "2026-03-05"}])
def test_each_figure_equals_what_its_link_lists(pages, period):
    overview = pages.get("/admin/", period)
    claims = list(figures_by_link(overview.context))
    for url, figures in claims:
        listed = listed_at(pages, url)
        assert {name: listed[name] for name in figures} == figures, url
    board = overview.text.partition('class="board"')[2]
    links = {html.unescape(url) for url in re.findall(r'href="([^"]+)"', board)}
    assert links - {url for url, _ in claims} == {"#disk", "/admin/cleanup/"}
    assert sum(part["bytes"] for part in overview.context["disk"]) == overview.context["disk_bytes"]


def test_a_session_has_one_size_and_a_clean_up_only_moves_it(home, api):
    files = [path for name in ("parent", "child", "sibling") for path in home.sessions.glob(f"*/{name}/**/*")]
    on_disk = sum(path.stat().st_size for path in [*files, *home.projections.iterdir()] if path.is_file())
    before = api.get("/stats")
    assert before["largestSessions"][0]["bytes"] == on_disk
    assert api.get("/session", sessionId="parent")["session"]["size"] == on_disk
    plan = api.post("/cleanup", largerThan=f"{on_disk - 1}B")
    assert plan["bytes"] == on_disk
    api.post("/cleanup", largerThan=f"{on_disk - 1}B", confirm=plan["confirm"])
    assert api.get("/trash")["entries"][0]["size"] == on_disk
    assert api.get("/stats")["bytes"] == before["bytes"]


def test_a_home_whose_sessions_are_all_in_the_trash_says_so(api, pages):
    api.post("/cleanup", olderThan="1d", confirm="DELETE 4 SESSIONS")
    for url in ("/admin/", LIST):
        text = pages.get(url).text
        assert "Every session is in the trash" in text
        assert "No sessions yet" not in text
