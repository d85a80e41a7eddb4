from tests.support.mirror import sync
from tests.support.mock_model import tool_call


def test_the_real_tools_leave_what_a_replay_gives_unless_a_person_took_part(dsh, api):
    calls = [
        tool_call("write", file_path="own.txt", content="\ufeff甲 a\r\nb a\r\n"),
        tool_call("edit", file_path="own.txt", old_string="a\nb", new_string="a\n$&\nb"),
        tool_call("edit", file_path="own.txt", old_string="a", new_string="c", replace_all=True),
        tool_call("write", file_path="rewritten.txt", content="one\ntwo\n"),
        tool_call("write", file_path="rewritten.txt", content="one\nthree\n"),
        tool_call("write", file_path="mixed.txt", content="a\n"),
    ]
    session_id = dsh.start().new_session("\n".join(calls))
    (dsh.project / "mixed.txt").write_text("a\nmore\n")
    calls = [tool_call("read", file_path="mixed.txt"), tool_call("write", file_path="mixed.txt", content="b\nmore\n")]
    dsh.prompt(session_id, "\n".join(calls))
    dsh.stop()
    sync()
    files = api.get("session", sessionId=session_id)["session"]["files"]
    assert (dsh.project / "own.txt").read_bytes().decode() == "甲 c\r\n$&\r\nb c\r\n"
    assert [file["reasonCodes"] for file in files] == [["unaccounted-content"], [], []]
