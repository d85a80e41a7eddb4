from hypothesis import given, settings
from hypothesis import strategies as st

from dshadmin.demo.log import Log
from sessions_app.dsh.fold.fields import HunkText, ResultParts, arguments_of, pack_call, result_of
from sessions_app.dsh.fold.tools import call_headline
from sessions_app.lib.masking import mask
from sessions_app.models import Message
from tests.support.mirror import sync

AWKWARD = st.sampled_from(["", "0", "12", "a.b", "a: b", "%2E", "true", "[]", '"', '"x"', "key", "path", "1e5", "x:"])
TEXT = AWKWARD | st.text(st.characters(codec="utf-8", exclude_characters="\x1e"), max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**60), 2**60) | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=200)
@given(st.dictionaries(TEXT, VALUES, max_size=4), st.integers(0, 60))
def test_arguments_come_back_as_they_were_given(arguments, cut):
    text, keys = pack_call("tool", arguments)
    assert arguments_of(text, {"keys": keys}) == arguments
    assert arguments_of(text[:cut], {"keys": keys}).keys() <= arguments.keys()


def test_the_beginning_of_a_long_call_holds_its_path():
    text, keys = pack_call("write", {"content": "x" * 10_000, "file_path": "a.txt"})
    assert arguments_of(text[:100], {"keys": keys})["file_path"] == "a.txt"


def test_questions_and_to_dos_are_headed_by_their_words():
    assert (
        call_headline({"questions": [{"id": "a", "question": "Which?"}, 7, {"question": "Why?"}]}, "")
        == "Which? · Why?"
    )
    assert call_headline({"todos": [{"content": "Test it", "status": "pending"}]}, "") == "Test it"
    assert call_headline({"todos": 3}, "") == "todos: 3"


def test_a_masked_call_keeps_its_structure():
    text, keys = pack_call("login", {"users": [{"name": "ann", "password": "hunter2hunter"}], "retries": 3})
    masked = {"users": [{"name": "ann", "password": "[masked password]"}], "retries": 3}
    assert arguments_of(mask(text), {"keys": keys}) == masked


def test_an_overwrite_keeps_what_it_replaced_masked(home):
    receipt = "<path>/w/.env</path>\n<type>file</type>\n<content>\nUpdated file\n</content>"
    diffs = [{"path": ".env", "oldText": "A=1\nDB_PASSWORD=hunter2hunter", "newText": "A=1"}]
    log = Log("s", "/w").prompt("go")
    log.call("write", {"file_path": ".env", "content": "A=1"}, receipt, {"diffs": diffs})
    log.save(home)
    sync()
    message = Message.objects.get(kind="tool-result")
    hunk = HunkText("A=1\nDB_PASSWORD=[masked password]", "A=1")
    assert result_of(message.text, message.detail) == ResultParts("Updated file", "/w/.env", (hunk,))
