import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor

from mcp import Client, StdioServerParameters

from dshadmin.demo.log import Log
from tests.support.clients import ROOT
from tests.support.mirror import sync


def test_a_real_client_can_search_and_read_but_sees_no_credential_or_excluded_session(home, project, run, api):
    Log("hidden", project).prompt("kiwi").write("a.txt", "1").save(home)
    sync()
    api.post("/exclude", sessionId="hidden")
    Log("s", project).prompt("kiwi with sk-" + "9c4e7a1f" * 4).read("a.txt").reply("Done.").save(home)
    server = StdioServerParameters(command=sys.executable, args=[str(ROOT / "manage.py"), "mcp"], env=run.environment)

    async def converse():
        async with Client(server) as client:
            tools = (await client.list_tools()).tools
            assert {tool.name for tool in tools} == {
                "search",
                "excerpt",
                "timeline",
                "similar_sessions",
                "file_history",
            }
            assert all(tool.annotations.read_only_hint for tool in tools)
            (hit,) = (await client.call_tool("search", {"query": "kiwi"})).structured_content["hits"]
            excerpt = await client.call_tool("excerpt", {"hit_ids": [hit["id"]]})
            assert "kiwi with [masked api-key]" in excerpt.content[0].text
            assert len((await client.call_tool("timeline", {"session_id": "s"})).structured_content["stages"]) == 6
            history = await client.call_tool("file_history", {"path": str(project / "a.txt")})
            assert [row["sessionId"] for row in history.structured_content["sessions"]] == ["s"]
            for name, arguments in [
                ("timeline", {"session_id": "hidden"}),
                ("excerpt", {"hit_ids": ["hidden:1"]}),
                ("search", {"query": "kiwi", "limit": 1000}),
            ]:
                assert (await client.call_tool(name, arguments)).is_error

    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, converse()).result(timeout=60)
