from sessions_app.lib.text import join_sentences


def test_sentences_are_spaced_as_their_script_spaces_them():
    assert join_sentences(["It broke.", "DSH refuses it."]) == "It broke. DSH refuses it."
    assert join_sentences(["文件已损坏。", "DSH 将拒绝继续。"]) == "文件已损坏。DSH 将拒绝继续。"
