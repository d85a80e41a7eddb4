import pytest
from django.db import connection

from dshadmin.demo.log import Log
from sessions_app.sql import database
from tests.support.mirror import sync

ADDRESSES = [
    "/admin/",
    "/admin/sessions_app/session/",
    "/admin/sessions_app/session/?view=groups",
    "/admin/sessions_app/sessionfile/",
    "/admin/session/main/",
    "/admin/session/main/timeline/",
    "/admin/trash_app/trashentry/",
    "/admin/trash_app/trashentry/?view=list",
    "/admin/trash_app/auditrow/",
    "/api/dsh-session-monitor/sessions",
    "/api/dsh-session-monitor/stats",
    "/api/dsh-session-monitor/trash",
    "/api/dsh-session-monitor/audit",
]


@pytest.mark.parametrize("address", ADDRESSES)
def test_the_number_of_queries_does_not_grow_with_the_rows(address, home, project, api, pages):
    main = Log("main", project)

    def queries_after_adding(numbers):
        for number in numbers:
            main.prompt("go").write(f"{number}.txt", "1").call("skill", {"name": f"skill{number}"}, "ok")
            for log in (main.subagent(f"child{number}", "Help"), main.fork(f"fork{number}"), main.reply("Done.")):
                log.save(home)
            Log(f"old{number}", f"/w/{number}").title("Old").save(home)
            api.post("/sessions/delete", sessionId=f"old{number}", confirm=f"DELETE SESSION old{number}")
        sync()
        assert pages.get(address).status_code == 200
        statements = []
        database().set_trace_callback(statements.append)
        pages.get(address)
        connection.close()
        return len(statements)

    assert queries_after_adding(range(2)) == queries_after_adding(range(2, 7)) > 0
