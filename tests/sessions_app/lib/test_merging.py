import pytest

from sessions_app.lib.merge import merged


def text(letters):
    return "".join(f"{letter}\n" for letter in letters)


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "result"),
    [
        ("abcde", "Xbcde", "abcY", "XbcY"),
        ("abc", "abcX", "abY", "abYX"),
        ("abc", "aXc", "abY", None),
        ("abc", "abX", "abcY", None),
        # Which of the equal lines we removed cannot be told, and one of them is in their change.
        ("abcsssde", "Xbcssde", "abcssYe", None),
    ],
)
def test_changes_are_merged_only_if_they_are_clearly_apart(base, ours, theirs, result):
    assert merged(text(base), text(ours), text(theirs)) == (result and text(result))
