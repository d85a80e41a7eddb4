import re
from pathlib import Path

import pytest

from sessions_app.lib.masking import mask
from tests.support.credential_sets import Score, measure

HERE = Path(__file__).parent
HEX = "3f9a1c7e5b2d4086a1c3e5f7092b4d6e"
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("use {} for now", f"sk-{HEX}"),
        ("密钥是{}请保存", f"sk-{HEX}"),
        ("line\\n{}", f"sk-proj-Ab_{HEX}"),
        ("git clone https://{}@example.com/x", f"ghp_{HEX}abcd"),
        ("Parse it with {} please", "llx-Tq7mB2xK9vLp4RzW8nYc3HdF6gJs1AeU"),
        ("试试{}。", f"acme_live_{HEX}"),
        ("- value: {}\n  name: DB_PASSWORD", "Hunter2x"),
        ("7:   # - name: DB_PASSWORD\n8:   #   value: {}\n", "Hunter2x"),
        ('7: "adminPassword": {{\n8:   "value": "{}"\n9: }}', "Hunter2x"),
        ("7:   - --requirepass\n8:   - {}\n", "Hunter2x"),
        ("id {}.", "AKIA" + "Q3ZK7WN2XH5RBT4M"),
        ("cookie {}", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjMifQ.c2lnbmF0dXJl"),
        ("curl -H 'Authorization: Bearer {}'", "abcdefghijkl"),
        ("postgres://app:{}@db.internal/shop", "p@ss:w0rd"),
        ("redis://:{}@localhost", "hunter"),
        ("DB_PASSWORD={}\nPORT=5432", "correcthorse"),
        ("3: export STRIPE_KEY={}\r\n", HEX),
        ('APP_SECRET="{}"', "two blue herons"),
        ("AWS_SECRET_ACCESS_KEY={}", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"),
        ("aws_secret_access_key = {}", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"),
        ("DB_PASSWORD={}", "123456"),
        ("DB_PASSWORD={}", "$ecret!pass"),
        ('{{"password": "{}"}}', "letmein"),
        ("api_key = '{}'", HEX),
        ("  password: {}", "Tr0ub4dor"),
        ("数据库密码：{}。", "Tr0ub4dor"),
        ("mysql --password {} shop", "Tr0ub4dor"),
        ("https://example.com/?access_token={}&page=2", HEX),
        ("token = lookup({})", f"sk-{HEX}"),
        ("\x1b[32m{}\x1b[0m", f"sk-{HEX}"),
        ("DB_\x1b[01;31m\x1b[KPASSWORD\x1b[m={}", "correcthorse"),
        ("next=key%3D{}", f"sk-{HEX}"),
        ("SECRET_KEY = '{}'", "django-insecure-a(b#c1234567890xyz"),
        ("SECRET_KEY={}", "k2x(9x!v7@q#p0z8w1m5n3b6c4"),
        ("smtp://me@example.com:{}@mail.example.com", "Hunter2x"),
        ("    DB_PASSWORD: {}\n", "correcthorse"),
        ("db.password={}", "correcthorse"),
        ("password: {}", "Tr0&b4dor99"),
        ("password: {}", "my_secret123"),
        ('{{"password": "{}"}}', "correct horse 99"),
        ("DB_PASSWORD={}", "Copper(57)blue"),
        ("password: {}", "Marble.Copper74"),
        ("Server=db;Pwd={};", "Hunter2x"),
        ("DB_PASSWORD={}", "ab\\cdefgü99x"),
        ("connect with postgres://admin:{}", "Hunter2secr"),
        ('export DB_PASSWORD="{}', "Hunter2secr"),
        ("Please use {}", "sk-3f9a1c7"),
        ("1: -----BEGIN PRIVATE KEY-----\n2: {0}\n3: {0}\n4: c2hvcnQ=\n5: -----END PRIVATE KEY-----", KEY_LINE),
        ("------BEGIN PRIVATE KEY-----\r\n-{0}\r\n-{0}\r\n-c2hvcnQ=\r\n------END PRIVATE KEY-----", KEY_LINE),
        ("k.pem:1:-----BEGIN EC PRIVATE KEY-----\nk.pem:2:Proc-Type: 4\nk.pem:3:\nk.pem:4:{0}\nk.pem:5:{0}", KEY_LINE),
        ('"-----BEGIN RSA PRIVATE KEY-----\\n{0}\\n{0}', KEY_LINE),
    ],
)
def test_a_credential_is_masked(template, secret):
    masked = mask(template.format(secret))
    assert "[masked" in masked
    assert secret[-5:] not in masked and "c2hvcnQ" not in masked
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        f"commit {HEX}12345678, sha256:{HEX}{HEX}",
        "session-6b921729-3385-4ab9-841b-d944e4fe5441 call_0ac45130d5084f81b442f03b",
        "a task-based risk-assessment-framework-2 and sk-learn-style-estimators",
        "password = getpass()\ntoken = tokens[0]\nsecret = self.config.secret_v2\napi_key: str | None = None",
        "def login(password: str, token=None): return connect(password=password, token=token)",
        'API_KEY=$API_KEY DB_PASSWORD=${DB_PASSWORD} TOKEN=$(cat token) SECRET="<your secret>"',
        'SECRET_KEY=os.environ["SECRET_KEY"]; MAX_TOKEN=4096; USE_TOKEN=true; SSH_KEY=/home/a/.ssh/id',
        "http://localhost:8080/a@b https://user:${PASSWORD}@host git@example.com:a/b.git",
        "token = b64encode(raw).decode(); private_key: Ed25519PrivateKey; password = base64.b16encode(x[8:])",
        "open http://localhost:8080",
        'echo $PASSWORD | md5sum; echo -n "$DB_PASSWORD" | sha256sum\ncat db_password | base64url',
        "Line 3: - name: DB_PASSWORD\nLine 40:   value: eu-west-1b",
        "PWD=/home/ada/shop\nself.password=password\npassword = new_password1\ntoken = b64.decode(raw)",
        '{"password": "Enter your password"}',
        'if line == "-----BEGIN PRIVATE KEY-----": parse(line)',
        '{"token": "identifier", "password": "Password", "api_key": "DEEPSEEK_API_KEY", "max_tokens": 256000}',
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    "text", ["Password: " + "_" * 200 + ".", "token=" + "ab_" * 60 + "-", "PASSWORD=" + ";" * 10**6], ids=len
)
def test_a_value_that_would_make_a_pattern_backtrack_for_ever_is_judged(text):
    assert mask(text) == text


def test_an_assigned_secret_takes_its_kind_from_its_name():
    masked = mask(f"DB_PASSWORD={HEX} BOT_TOKEN={HEX} API_KEY=sk-{HEX}")
    assert masked == "DB_PASSWORD=[masked password] BOT_TOKEN=[masked token] API_KEY=[masked api-key]"


def examples(name):
    lines = (HERE / name).read_text("utf-8").splitlines()
    return [line.replace("⏎", "\n") for line in lines if line and not line.startswith("# ")]


@pytest.mark.parametrize("spelling", examples("spellings.txt"))
def test_an_everyday_spelling_is_masked_and_its_surroundings_stay(spelling):
    before, slot, after = re.split("(@[RPW])", spelling)
    values = ["Zq8w07Lm4Tx7Rb2Kd9Vn5Hs3", "Summer)2024!", "correcthorse"][: "RPW".index(slot[1]) + 1]
    for value in values:
        for ending in ("", "\r\nnext line"):
            masked = mask(before + value + after + ending)
            assert re.sub(r"\[masked [a-z-]+\]", slot, masked) == spelling + ending


PREFIXES = [
    "{n}: ",
    "{n:6}\t",
    "Line {n}: ",
    "deploy/app.yaml{mark}{n}{mark}",
    "Makefile{mark}",
    "+",
    "-",
    "> ",
    "# ",
    "{n}: +",
    "web-1  | ",
    "2027-01-04T10:00:{n:02}.123Z ",
    "Jan 04 10:00:{n:02} host app[412]: ",
    "[pod/web-7d9/app] ",
    "a1b2c3d{n:x} (Ada Lovelace 2027-01-04 10:00:00 +0000 {n:2}) ",
]


def with_prefix(prefix, text):
    lines = enumerate(text.split("\n"), 9)
    return "\n".join(prefix.format(n=n, mark=":" if n == 9 else "-") + line for n, line in lines)


@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_prefix_on_every_line_hides_no_credential(prefix):
    value = "Zq8w07Lm4Tx7Rb2Kd9Vn5Hs3"
    texts = [with_prefix(prefix, re.sub("@[RPW]", value, f"{each}\nnext line")) for each in examples("spellings.txt")]
    assert [text for text in texts if value[:8] in mask(text) or value[-8:] in mask(text)] == []


def test_both_sides_of_a_changed_value_are_masked_in_a_diff():
    diff = " - name: DB_PASSWORD\n-  value: {0}\n+  value: {1}\n - name: PORT\n"
    assert mask(diff.format("Hunter2old", "Hunter2new")) == diff.format(*["[masked password]"] * 2)


@pytest.mark.parametrize("prefix", ["", *PREFIXES])
def test_an_everyday_line_is_left_alone(prefix):
    texts = [with_prefix(prefix, text) for text in examples("ordinary.txt")]
    assert [text for text in texts if mask(text) != text] == []


def test_the_model_labelled_set_is_masked_as_labelled():
    score = measure(HERE / "model_labelled.jsonl")
    assert (score.secrets, score.missed, score.ordinary, score.touched) == (170, [], 150, [])


def test_the_model_labelled_set_is_masked_as_a_session_shows_it():
    assert measure(HERE / "model_labelled_tools.jsonl") == Score(secrets=120, ordinary=80)


def test_a_certificate_is_no_private_key_but_lines_without_armour_may_be():
    body = "\n".join([KEY_LINE[::-1]] * 4)
    certificate = f"-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----"
    assert mask(certificate) == certificate
    assert mask(f"{body}\n(more)") == "[masked private-key]\n(more)"
    assert mask(f"9: {KEY_LINE[::-1]}\n10: c2hvcnQ=\n11: -----END PRIVATE KEY-----") == "9: [masked private-key]"


@pytest.mark.parametrize("spelling", examples("spellings.txt"))
def test_the_mark_between_a_calls_arguments_is_never_swallowed(spelling):
    text = re.sub("@[RPW]", HEX, spelling)
    for cut in range(len(text)):
        assert mask(f"{text[:cut]}\x1e{text[cut:]}").count("\x1e") == 1
