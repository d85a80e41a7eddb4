from hypothesis import given
from hypothesis import strategies as st

from sessions_app.meaning.backlog import passages_of


@given(st.text("ab 汉。.\n，😀", max_size=900))
def test_every_character_is_in_one_passage_that_starts_where_it_says(text):
    passages = passages_of(text)
    assert "".join("".join(passage.text.split()) for passage in passages) == "".join(text.split())
    assert all(text[passage.start] == passage.text[0] for passage in passages)


def test_passages_end_with_a_sentence():
    for sentence in ("This sentence has a number of words. ", "这个句子里有好几个词。", "Здесь несколько слов. "):
        passages = passages_of(sentence * 40)
        assert len(passages) > 2
        assert {passage.text[-1] for passage in passages} == {sentence.strip()[-1]}


def test_code_is_left_out_unless_there_is_nothing_else():
    assert passages_of("Run:\n```sh\nmake all\n```\nDone.") == [(0, "Run: Done.")]
    assert "make all" in passages_of("```sh\nmake all\n```")[0].text


def test_a_huge_message_keeps_its_beginning_and_its_end():
    passages = passages_of("First. " + "A line of a log.\n" * 5000 + "Why?")
    assert len(passages) == 16
    assert passages[0].text.startswith("First.") and passages[-1].text.endswith("Why?")
