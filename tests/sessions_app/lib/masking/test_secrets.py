import pytest

from sessions_app.lib.masking import Secrets, find, prepared, values_in
from sessions_app.lib.masking.rules import Detection


def learnt_from(text):
    data = prepared(text)
    return Secrets(values_in(data, find(data)))


@pytest.mark.parametrize("value", ["Hunter2x", "correcthorse", "xkqzvbtr", "blue-heron-lake", "48151623"])
def test_a_recognised_value_is_masked_without_its_name(value):
    assert learnt_from(f"DB_PASSWORD={value}").mask(f"试试{value}吧") == "试试[masked password]吧"


@pytest.mark.parametrize("value", ["postgres", "admin", "Sunshine", "test-db", "123456", "12345678", "infrastructure"])
def test_a_value_that_could_be_an_ordinary_word_is_masked_only_beside_its_name(value):
    assert learnt_from(f"DB_PASSWORD={value}").mask(f"{value} DB_PASS={value}") == f"{value} DB_PASS=[masked password]"


def test_a_value_is_known_in_a_url_and_in_json():
    assert learnt_from("PASSWORD='a\"b@c/9xyz'").mask('a%22b%40c%2F9xyz a\\"b@c/9xyz') == " ".join(
        ["[masked password]"] * 2
    )


@pytest.mark.parametrize("spelling", ["a(b)!%40c%2F9*~", "a(b)!@c/9*~", "a%28b%29%21%40c%2F9*%7E", "a(b)!%40c%2f9*~"])
def test_a_value_is_known_as_javascript_and_dotnet_put_it_in_a_url(spelling):
    assert Secrets({"a(b)!@c/9*~": "password"}).mask(f"?x={spelling}") == "?x=[masked password]"


def test_a_number_is_not_masked_inside_a_longer_one():
    assert Secrets({"48151623": "password"}).mask("1748151623000") == "1748151623000"


def test_only_a_title_may_end_in_the_beginning_of_a_value():
    secrets = Secrets({"Hunter2xyz": "password"})
    assert secrets.mask("log in with Hunte…", cut_short=True) == "log in with [masked password]…"
    assert secrets.mask("log in with Hunte") == "log in with Hunte"


def test_a_line_of_a_private_key_is_known_alone():
    first, second = "Zq8w07Lm4Tx7Rb2K" * 4, "d9Vn5Hs3Pc6aB1eF" * 4
    secrets = learnt_from(f"-----BEGIN PRIVATE KEY-----\n{first}\n{second}\n-----END PRIVATE KEY-----")
    assert secrets.mask(f"k.pem:3:{second}") == "k.pem:3:[masked private-key]"


def test_a_value_is_masked_whole_when_it_begins_with_another():
    values = [f"Hunter{number}" for number in range(40)]
    assert Secrets(dict.fromkeys(values, "token")).mask(" ".join(values)) == " ".join(["[masked token]"] * 40)


def test_a_finding_that_stops_inside_a_character_hides_all_of_it():
    assert Secrets().apply("一二三四".encode(), [Detection(4, 7, "token")]).text == "一[masked token]四"
