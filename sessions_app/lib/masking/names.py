"""How strongly a name says that its value is a secret."""

import re
from enum import Enum, auto
from functools import lru_cache

from .rules import API_KEY, PASSWORD, TOKEN


class NameKind(Enum):
    PASSWORD = auto()  # people choose these, so the value may be anything
    SECRET = auto()  # a password for a program, so a longer one
    VERB = auto()  # `pass` alone, which is also what tests do
    PIN = auto()
    TOKEN = auto()  # a token or an API key, which a machine made
    VAGUE = auto()  # `key` and `auth` name many harmless things too


_CJK_PASSWORD = "密[码碼]|口令|(?:[授鉴]权|访问|提取)码|パスワード"
_CJK_KEY = "[密秘私][钥鑰匙]|金鑰|令牌|凭[证据]"
CJK_NAME = f"{_CJK_PASSWORD}|{_CJK_KEY}"

# One of these is part of every name that `judge_name` accepts.
PASSWORD_HINT = (
    rf"(?i:pass(?:word|wd|wort|phrase|code|\b|_)|pwd|psw|(?:pw|psk|pin)\b|secret|masterauth)|{_CJK_PASSWORD}"
)
KEY_HINT = (
    r"(?i:key|token|auth|cred|bearer|salt|pepper|sess(?:ion)?_?id|sessdata|bduss|jwt|hmac|signature"
    rf"|(?:\b|_)(?:[as]k|pat|sig)\b|[-_]cookie\b)|{_CJK_KEY}"
)

_WORD = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\x00-\x7f]+"
# How a name ends, once its words are in lower case and parted by spaces. The first that fits decides.
_ENDINGS = (
    (None, r"\b(?:pub|public|publishable|site|host|gpg|recv) ?keys?"),
    (None, r"\b(?:cache|idempotency|sort|partition|foreign|row|object|routing|dedup\w*) ?keys?"),
    (None, r"\b(?:hot|shortcut|mon|tur|don) ?keys?"),
    (None, r"\b(?:page|next|continuation|cursor|pagination) ?token|oldpwd"),
    (None, r"\b(?:first|second|last|single|multi|render|forward|backward|low|high|tests?|num|n) pass"),
    (None, r"\b(?:proxy|fastcgi|uwsgi|grpc) pass|(?:by|com|sur|tres|over|under|ask)pass|etc passwd"),
    # These name something to do, on a button or in a table of routes.
    (NameKind.VAGUE, r"\b(?:show|hide|forgot|reset|change|enter|invalid|wrong) password"),
    (NameKind.VERB, r"^pass"),
    (NameKind.PIN, r"^pin|\b(?:card|sim|user|admin|security) pin|\bpin code"),
    (NameKind.PASSWORD, rf"pass(?:word|wd|wort|phrase|code)?|pwd?|pswd?|psk|masterauth|{_CJK_PASSWORD}"),
    (NameKind.SECRET, r"secret(?: ?key)?"),
    (NameKind.TOKEN, rf"token|credentials?|creds|authorization|bearer|{_CJK_KEY}|\w auth"),
    (NameKind.TOKEN, r"(?:api|app|access|private|account|encryption|signing|master|license|auth|client|aes) ?key"),
    (NameKind.VAGUE, r"keys?|tokens|secrets|passwords|auth|salt|pepper|jwt|hmac|\b(?:[as]k|pat|sig)|x .*signature"),
    (NameKind.VAGUE, r"sessionid|sessid|sessdata|bduss|secret id|\w cookie"),
)
# After these the value is a fact about the secret, as in `password_file` and `token_type`.
_FACT = (
    r"(?:file|path|dir|name|id|type|ur[il]|endpoint|len|length|size|count|hash|digest|field|label|header|prefix|env|var"
    r"|policy|regex|pattern|rule|format|mode|method|alg|algorithm|version|ref|arn|fingerprint|at|ttl|error|hint|sha"
    r"|chars|fds|args|issuer|audience|provider|region|domain|host|user|username|expiry|expires)s?"
)
# After these it is still the secret, as in `DB_PASSWORD_PROD`.
_VARIANT = (
    r"prod|production|dev|test|staging|live|local|old|new|value|data|base|b|hex|raw|plain|text|str|string"
    r"|confirm|confirmation|[^\x00-\x7f]+"
)


@lru_cache(4096)
def judge_name(name: str) -> NameKind | None:
    words = [word.lower() for word in re.findall(_WORD, name)]
    strength = _judge_ending(words)
    while not strength and len(words) > 1 and re.fullmatch(_VARIANT, words[-1]):
        words.pop()
        strength = _judge_ending(words)
    if strength or len(words) < 2 or re.fullmatch(_FACT, words[-1]):
        return strength
    # `API_KEY_OPENAI` may be a key, and so may `token_v2_backup`.
    return NameKind.VAGUE if any(_judge_ending(words[:end]) for end in range(1, len(words))) else None


def _judge_ending(words: list[str]) -> NameKind | None:
    phrase = " ".join(words)
    return next((name for name, ending in _ENDINGS if re.search(f"(?:{ending})$", phrase)), None)


def kind_named_by(name: str) -> str:
    if judge_name(name) in (NameKind.PASSWORD, NameKind.VERB, NameKind.PIN):
        return PASSWORD
    return TOKEN if re.search(r"(?i)token|auth|bearer|sess|令牌", name) else API_KEY
