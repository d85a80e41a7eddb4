"""Each kind of message, as the page and both readable exports show it."""

import html
import json
import re

import pytest
from markdown_it import MarkdownIt

from dshadmin.demo.log import Log
from tests.support.mirror import sync

PAGE = "/admin/session/s/"
TYPED = "\n  class Box:\n    def __init__(self): 2*3*4\n# \\d+\\.\\d+ C:\\a\\.b <b> $x$ &amp;"


def text_of(markup):
    return html.unescape(re.sub(r"<[^>]+>", "", markup))


@pytest.fixture(params=["page", "html", "md"])
def show(request, home, pages):
    def as_html(log):
        log.save(home)
        sync()
        address = PAGE if request.param == "page" else f"{PAGE}export/?format={request.param}"
        text = pages.get(address).getvalue().decode()
        if request.param == "md":
            return MarkdownIt("commonmark", {"tasklists": True}).render(text)
        return text.partition('class="transcript"')[2]

    return as_html


def ticks(markup):
    boxes = re.findall(r'<input[^>]*?type="checkbox"([^>]*)>\s*(?:<span[^>]*>)?(\w+)', markup)
    return {word: "checked" in attributes for attributes, word in boxes}


@pytest.mark.parametrize("typed", [TYPED, "use __init__ and *a*", "1. one", "plain words"])
def test_a_prompt_is_shown_as_typed(show, typed):
    assert typed in text_of(show(Log("s", "/w").prompt(typed).reply("ok")))


def test_a_long_edit_is_compared_before_it_is_cut(show):
    old = "".join(f"line number {number}\n" for number in range(1500))
    arguments = {"file_path": "a.txt", "old_string": old, "new_string": old.replace("number 1400", "changed")}
    shown = text_of(show(Log("s", "/w").prompt("go").call("edit", arguments, "done")))
    assert re.findall(r"^[-+]line.*", shown, re.MULTILINE) == ["-line number 1400", "+line changed"]


def test_an_overwrite_shows_what_it_removed(show):
    meta = {"operation": "update", "diffs": [{"path": "/w/a", "oldText": "kept\nlost", "newText": "kept\nfresh"}]}
    result = "<path>/w/a</path>\n<type>file</type>\n<content>\nUpdated file\n</content>"
    log = Log("s", "/w").prompt("go").call("write", {"file_path": "a", "content": "kept\nfresh\n"}, result, meta)
    assert " kept\n-lost\n+fresh" in text_of(show(log))


def test_an_overwrite_that_the_log_did_not_record_calls_no_line_new(show, project):
    (project / "a").write_text("same\n")
    shown = text_of(show(Log("s", project).prompt("go").write("a", "same\n")))
    assert "same" in shown and "+same" not in shown


def test_a_to_do_list_has_boxes(show):
    todos = [{"content": "Build", "status": "completed"}, {"content": "Ship __it__", "status": "in_progress"}]
    markup = show(Log("s", "/w").prompt("go").call("todo_write", {"todos": todos}, "Updated"))
    assert ticks(markup) == {"Build": True, "Ship": False}
    assert "Ship __it__" in markup and "In progress" in markup and "todos.0" not in markup


def test_a_question_stands_with_its_answer(show):
    options = [{"label": "Postgres", "description": "A server"}, {"label": "SQLite"}]
    questions = [{"id": "db", "question": "Which store?", "options": options}, {"id": "x", "question": "More?"}]
    answers = [{"id": "db", "selected": ["SQLite"], "custom": "with *WAL*"}, {"id": "x", "selected": []}]
    log = Log("s", "/w").prompt("go")
    markup = show(log.call("ask_user_question", {"questions": questions}, json.dumps({"answers": answers})))
    assert ticks(markup) == {"Postgres": False, "SQLite": True}
    assert re.search(r"Which store\?.*A server.*with \*WAL\*.*More\?.*Skipped", text_of(markup), re.DOTALL)


def test_a_plan_that_was_sent_back_is_no_failure(show):
    verdict = "Error: The user chose to keep planning; their feedback: test first"
    markup = show(Log("s", "/w").prompt("go").call("exit_plan_mode", {"plan": "# Steps"}, verdict, failed=True))
    assert "<h1>Steps</h1>" in markup and "Sent back" in markup and "test first" in markup
    assert "Failed" not in markup


def test_an_approval_shows_its_reason_and_its_outcome(show):
    log = Log("s", "/w").prompt("go")
    log.add("approval/asked", {"id": "1", "toolName": "bash", "reason": "writes outside"})
    log.add("approval/decided", {"id": "1", "outcome": "rejected"})
    assert re.search("Approval was asked.*bash.*writes outside.*Rejected", text_of(show(log)), re.DOTALL)


@pytest.mark.parametrize("tool", ["todo_write", "ask_user_question", "exit_plan_mode"])
def test_arguments_of_another_shape_are_still_shown(show, tool):
    arguments = {"todos": [{"content": {"deep": "kiwi"}}], "questions": 7, "plan": [None]}
    assert "deep: kiwi" in text_of(show(Log("s", "/w").prompt("go").call(tool, arguments, "refused")))


def test_any_message_shows_its_source(home, pages):
    Log("s", "/w").prompt("go").shell("ls", "a.txt").reply("**$x^2$**").save(home)
    sync()
    assert "**$x^2$**" in text_of(pages.get(f"{PAGE}message/4/?source=1").text)
    assert "command: ls\n\na.txt" in text_of(pages.get(f"{PAGE}message/2/?source=1").text)
