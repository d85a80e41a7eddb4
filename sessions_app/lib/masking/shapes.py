"""Keys that show what they are by their own shape, wherever they stand: those of services, and private keys."""

import re
from collections.abc import Iterator

from .rules import API_KEY, IN_LINE, PRIVATE_KEY, TOKEN, WORD_START, Detection, Rule, compiled, pattern_rule
from .values import is_jumbled, is_placeholder, is_random

_API_KEYS = (
    r"sk-[\w-]{16,}",  # DeepSeek, OpenAI, Anthropic, Moonshot, DashScope, SiliconFlow and more
    r"(?:[sr]k_(?:live|test)|whsec|sk|gsk|r8|csk|pcsk|lsv2_[a-z]{2}|sb_secret|lin_api|re)_\w{16,}",
    r"(?:xai|pplx|tvly|nvapi|fc|ms|ak|app|key|GOCSPX|xkeysib|sq0[a-z]{3})-[\w-]{24,}",
    r"AIza[\w-]{30,}",  # Google
    r"A[KS]IA[0-9A-Z]{16}\b",  # AWS
    r"(?:LTAI|AKID|AKLT|AKTP|ALTAK|JDC_)[A-Za-z0-9]{12,}",  # Alibaba, Tencent, Volcengine, Baidu, JD
    r"bce-v3/[\w/-]{20,}",  # Baidu Qianfan
    r"(?:SK|SEC)[0-9a-f]{32,}|SCT\d+[A-Za-z0-9]{20,}",  # Twilio, DingTalk, ServerChan
    r"SG\.[\w-]{16,}\.[\w-]{16,}",  # SendGrid
    r"AGE-SECRET-KEY-1[0-9A-Z]{20,}",
)
_TOKENS = (
    r"(?:gh[pousr]|github_pat|hf|npm|do[opr]_v1|shp(?:at|ss|ca|pa)|dckr_pat|sbp|ntn|secret|gl(?:sa|c)|sntry[su]"
    r"|pat|figd|nfp|dshadmin)_[\w-]{20,}",
    r"(?:gl(?:pat|rt|dt|ptt)|xox[abceprs]|xapp|PMAK)-[\w.-]{10,}\w",  # GitLab, Slack, Postman
    r"(?:pypi-AgE|ATATT|dapi|EAA[A-Z]|AKCp|NRAK-)[\w=-]{27,}",  # PyPI, Atlassian, Databricks, Meta, JFrog, New Relic
    r"(?:ya29|hv[sb]|dp\.(?:pt|st))\.[\w.-]{20,}\w|1//0[\w-]{30,}",  # Google OAuth, Vault, Doppler
    r"eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]+)*",  # JWT
    r"(?:eyJhdXRocyI6|ewoJImF1dGhzIjo|ewogICJhdXRocyI6)[A-Za-z0-9+/=]{20,}",  # Docker's login file, in base64
    r"\d{8,10}:AA[\w-]{30,}",  # Telegram
)
# A long random run has such neighbours, and words do not. Counting the letters of every word would slow the scan.
_RANDOM_RUN = (
    r"(?:[0-9][A-Za-z]+[0-9]|[0-9][a-z]+[A-Z]|[A-Z][0-9]+[A-Za-z]|[a-z][A-Z]{2,}[a-z]{1,2}[A-Z]{2})[A-Za-z0-9]{5}"
)
_ZHIPU_OR_MAILCHIMP = r"[0-9a-f]{32}(?:\.[A-Za-z0-9]{16}|-us\d{1,2})\b"
_DISCORD = r"[MNO][A-Za-z0-9]{23,25}\.[\w-]{6}\.[\w-]{27,}"
# Any other vendor's: a short prefix, and a long run that was drawn at random. Ids are made alike, so they are named.
_VENDORS = r"(?:\A|[^\w./+-]|\\[nrt])([A-Za-z][A-Za-z0-9]+[-_][\w-]{20,}(?:[./+]\w)?)"
_VENDOR = re.compile(
    r"(?P<prefix>[A-Za-z0-9]{2,12}(?:[-_](?:[a-z]{1,10}\d{0,2}|[A-Z]{2,8})){0,3})[-_](?P<body>[\w-]{20,})"
)
_TELLING_PREFIX = r"(?i)(?:^|[-_])(?:\w{0,3}[sa]k|\w{0,3}pat|\w*(?:key|token|secret)|api|tok|live|prod)(?:[-_]|$)"
_ID_PREFIX = (
    r"(?i)(?:sha\d*|md5|h1|pk|pub\w*|phc|call|(?:srv)?toolu|tool\w*|msg\w*|req\w*|resp\w*|(?:chat)?cmpl|gen|rs|fc|ws|run"
    r"|step|asst|thread|file|batch|ftjob|vs|org|proj\w*|user|usr|acct|cus|cs|ch|pi|pm|in|sub|seti|price|prod|evt|event"
    r"|txn|order|job|task|trace|span|session|sess|id|dpl|prj|team|build|chunk|commit|cache|tmp|test|nonce|etag)(?:[-_]|$)"
)
_WEBHOOK = (
    r"(?:hooks\.slack\.com/(?:services|workflows)/|discord(?:app)?\.com/api/webhooks/|/bot/v2/hook/"
    r"|api\.telegram\.org/bot)([\w/:-]{16,})"
)
# DSH makes a title by cutting the first prompt short, perhaps in the middle of a key.
_CUT_SHORT = r"\b((?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|hf_|dshadmin_)[A-Za-z0-9]{3,})(?:…|\z)"
_PREFIX = re.compile(r"[a-z]+(?:[-_][a-z]{2,7})*[-_]")


def _is_key(value: str) -> bool:
    """Words behind a prefix are a name, as in `sk-learn-style-estimators`."""
    prefix = _PREFIX.match(value, 0, 40)
    body = value[prefix.end() :] if prefix else value
    if is_random(body):
        return not re.search(r"[xX]{8}", body)
    has_long_run = re.search(r"[A-Za-z]{20}|[0-9]{10}|[0-9A-Z]{16}", body)
    is_sure_prefix = re.match(r"sk-|gh[pousr]_|A[KS]IA|xox|eyJ|LTAI|AKID|AIza|[sr]k_live", value)
    return bool(has_long_run and is_sure_prefix) and not is_placeholder(value[:200])


def _is_vendors_key(value: str) -> bool:
    """A file's name or a path goes on after the run. Hexadecimal is a hash, unless the prefix says otherwise."""
    if not (parts := _VENDOR.fullmatch(value[:400])) or re.match(_ID_PREFIX, value) or is_placeholder(value[:200]):
        return False
    body = parts["body"]
    if not (is_random(body) and re.search(r"[A-Za-z0-9]{14}", body)):
        return False
    if re.search(_TELLING_PREFIX, parts["prefix"]):
        return is_jumbled(body) or bool(re.fullmatch(r"[0-9a-z]+", body))
    return len(body) >= 28 and is_jumbled(body) and body not in (body.lower(), body.upper())


SHAPE_RULES: tuple[Rule, ...] = (
    pattern_rule(API_KEY, f"{WORD_START}({'|'.join(_API_KEYS)})", _is_key),
    pattern_rule(TOKEN, f"{WORD_START}({'|'.join(_TOKENS)})", _is_key),
    pattern_rule(TOKEN, _WEBHOOK, _is_key),
    pattern_rule(API_KEY, f"{WORD_START}({_ZHIPU_OR_MAILCHIMP})", _is_key, cue=_RANDOM_RUN),
    pattern_rule(TOKEN, f"{WORD_START}({_DISCORD})", _is_key, cue=_RANDOM_RUN),
    pattern_rule(API_KEY, _VENDORS, _is_vendors_key, cue=_RANDOM_RUN),
    pattern_rule(API_KEY, _CUT_SHORT, lambda value: bool(re.search(r"\d", value))),
)


_LABEL = r"[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_BEGIN, _END = f"-----BEGIN {_LABEL}", f"-----END {_LABEL}"
_BASE64 = "[A-Za-z0-9+/=]"
# Diffs, grep and the read tool each put something of their own before every line.
_FULL_LINE = rf"\n{IN_LINE}*?{_BASE64}{{40,}}\r?"
# In a string of code or JSON, the lines are parted by escapes, quotes and operators.
_GAP = r"""(?:\\+[nr]|[ \t\r\n"',:>+0-9])*"""
_PIECE = rf"(?:{_BASE64}{{16,}}|Proc-Type:[ 0-9,A-Z]*|DEK-Info:[ 0-9,A-Z-]*)"
_TO_THE_END = rf"(?:\n{IN_LINE}*?){{1,3}}?{_END}"

_FROM_THE_START = (
    rf"{_BEGIN}\r?(?:\n{IN_LINE}*){{0,3}}?(?:{_FULL_LINE})+(?:{_TO_THE_END})?",
    rf"{_BEGIN}(?:{_GAP}{_PIECE})+(?:{_GAP}{_BASE64}*{_GAP}{_END})?",
)
_LATER_PART = (
    rf"{_BASE64}{{40,}}\r?(?:{_FULL_LINE})*{_TO_THE_END}",
    rf"{_BASE64}{{16,}}(?:{_GAP}{_BASE64}{{16,}})*{_GAP}{_BASE64}*{_GAP}{_END}",
)
# How PKCS#1, PKCS#8, SEC1 and OpenSSH keys begin, and the armour itself when it was encoded once more.
_OPENINGS = (
    r"MII\w{3}IBA(?:AK|DAN)|MHcCAQEE|MIGHAgEAMB|MC4CAQAwBQ|b3BlbnNzaC1rZXktdjE"
    r"|LS0tLS1CRUdJTiB(?:SU0EgUFJJVkFURS|QUklWQVRFIEtFWS|FQyBQUklWQVRFIE|PUEVOU1NIIFBSSV)"
)
_UNARMOURED = rf"(?:{_OPENINGS}){_BASE64}{{16,}}(?:\s+(?:\d+: )?{_BASE64}{{40,}})*"
_LINE_NUMBER = r"[ \t]*(?:\d+[:\t→] ?)?"
_BODY_LINE = rf"{_LINE_NUMBER}(?:[A-Za-z0-9+/]{{64}}|[A-Za-z0-9+/]{{70}})\r?"
_BODY = rf"(?m)(?:-----BEGIN {IN_LINE}*\n)?(?:^{_BODY_LINE}$\n?){{3,}}(?:(?:{IN_LINE}*\n)?{IN_LINE}*-----END )?"
_PUTTY = rf"Private-Lines: \d+\r?(?:{_FULL_LINE})+"


def _key_rule(cue: str, *patterns: str) -> Rule:
    def find(data: bytes) -> Iterator[Detection]:
        for pattern in patterns:
            for match in compiled(pattern).finditer(data):
                yield Detection(match.start(), match.end(), PRIVATE_KEY)

    return Rule(cue, find)


def _middle_parts(data: bytes) -> Iterator[Detection]:
    """Lines as wide as a key's, with no armour in sight. They may be a certificate's, but doubt protects the key."""
    for match in compiled(_BODY).finditer(data):
        lines = match.group().rstrip()
        is_told_apart = b"-----" in lines or re.match(rb"[\s\d:]*MI[IG]", lines)
        is_hexadecimal = not re.search(rb"[g-z]", lines)
        if not is_told_apart and not is_hexadecimal:
            yield Detection(match.start(), match.start() + len(lines), PRIVATE_KEY)


def key_lines(key: bytes) -> list[bytes]:
    """The lines of a key that was found, by which a part of it can be known elsewhere."""
    return list(compiled(f"{_BASE64}{{24,}}").findall(key.replace(b"\\n", b"\n")))


KEY_RULES = (
    _key_rule(_BEGIN, *_FROM_THE_START),
    _key_rule(_END, *_LATER_PART),
    _key_rule(_OPENINGS, _UNARMOURED),
    Rule(_RANDOM_RUN, _middle_parts),
    _key_rule("Private-Lines: ", _PUTTY),
)
