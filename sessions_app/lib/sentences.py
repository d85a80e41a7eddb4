from collections.abc import Iterable


def join_sentences(sentences: Iterable[object]) -> str:
    """A Chinese full stop is as wide as a character, and takes no space after it."""
    return " ".join(map(str, sentences)).replace("。 ", "。")
