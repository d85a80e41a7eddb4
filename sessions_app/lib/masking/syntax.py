"""Where the syntax alone says that a value is a credential: URLs, headers, commands, calls, SQL and login files."""

import re
from collections.abc import Callable, Iterator

from .names import CJK_NAME, judge_name
from .rules import API_KEY, IN_LINE, PASSWORD, TOKEN, Detection, Rule, compiled, decoded, pattern_rule
from .values import Appearance, is_code, is_password_like, is_random, judge_value

QUOTED = r"""(?:\\?"([^"\n\x1e]*[^"\n\x1e\\])\\?"|'([^'\n\x1e]+)')"""
_PLAIN = r"""([^\s"'`\x1e\x{2000}-\x{10ffff}]+)"""
_ARGUMENT = f"(?:{QUOTED}|{_PLAIN})"
_WORD = r"[^\s\x1e|;&]+"
# The other arguments of the same command, which may go on after a backslash.
_ARGUMENTS = rf"(?:\.exe)?(?:(?: |\\\r?\n)+{_WORD})*?(?: |\\\r?\n)+"
_USER = r"""[^\s/:"'\x1e]*"""
_IN_URL = r"""([^\s/"'\x1e]+)"""

_COMMANDS = (
    rf"(?:mysql\w*|mariadb[\w-]*|7za?|rar|unrar){_ARGUMENTS}-p{_ARGUMENT}",
    rf"(?:sshpass|(?:docker|podman|helm registry|az|oc|cf) login|mongo\w*){_ARGUMENTS}-p *{_ARGUMENT}",
    rf"redis-cli{_ARGUMENTS}-a +{_ARGUMENT}",
    rf"(?:sqlcmd|bcp|zip|unzip|mosquitto_[ps]ub|ipmitool){_ARGUMENTS}-P +{_ARGUMENT}",
    rf"(?:plink|pscp|putty){_ARGUMENTS}-pw +{_ARGUMENT}",
    rf"(?:xfreerdp|signtool|cmdkey){_ARGUMENTS}/p(?:ass)?[: ]{_ARGUMENT}",
    rf"lftp{_ARGUMENTS}-u +[\w.@-]+,{_PLAIN}",
    rf"nmcli{_ARGUMENTS}password +{_ARGUMENT}",
    rf"ldap[a-z]+{_ARGUMENTS}-w +{_ARGUMENT}",
    rf"ssh-keygen{_ARGUMENTS}-[NP] +{_ARGUMENT}",
    rf"openssl{_ARGUMENTS}(?:-k +|pass:){_ARGUMENT}",
    rf"htpasswd +-\w*b\w* +(?:-\w+ +)*{_WORD} +{_WORD} +{_ARGUMENT}",
    rf"mysqladmin{_ARGUMENTS}password +{_ARGUMENT}",
    rf"rabbitmqctl +(?:add_user|change_password) +{_WORD} +{_ARGUMENT}",
    rf"net use{_ARGUMENTS}/user:{_WORD} +{_ARGUMENT}",
    rf"net user +{_WORD} +{_ARGUMENT} +/add",
    rf"""(?:smbclient|smbget|rpcclient|net){_ARGUMENTS}(?:-U *|--user[ =])["']?[\w.@\\/-]+%{_PLAIN}""",
    rf"""(?:curl|https?|wget){_ARGUMENTS}(?:-[a-zA-Z]*u|-a|--user|--proxy-user|--auth)[ =]*["']?{_USER}:{_PLAIN}""",
    rf"(?:echo|printf) +(?:-\w+ +)?{_ARGUMENT} *\| *(?:sudo +-\w*S|(?:sudo +)?passwd |{IN_LINE}*?--password-stdin)",
    rf"""echo +["']?[\w-]+:{_PLAIN}["']? *\| *(?:sudo +)?chpasswd""",
    rf"ConvertTo-SecureString +(?:-\w+ +)*{QUOTED}",
    r"(?:sqlplus|expdp|impdp) +(?:-\w+ +)*\w+/([^\s/\x1e]+)@\w",
)
_STATEMENTS = (
    rf"(?i:identified +(?:with +\w+ +)?by|password +for +\S+ *=) +{QUOTED}",
    r"(?:\bPASSWORD|(?i:with (?:login )?password|identified by))[ \t]*\r?\n\s*'([^'\n\x1e]+)'",
    r"IDENTIFIED BY +([^\s\"';\x1e]+)",
    # .netrc, on one line or on several
    rf"\b(?:machine +\S+|default)\s+login +\S+\s+password +{_ARGUMENT}",
    rf"(?:(?i:auth) ?= ?\(|(?:BasicAuth|DigestAuth|Credentials?|\.login|WiFi\.begin|\.basic|[aA]uthentication)\()"
    rf"""(?:"[^"\n]*"|'[^'\n]*'|\w+), *{QUOTED}""",
    rf"""getConnection\((?:"[^"\n]*"|\w+), *(?:"[^"\n]*"|\w+), *{QUOTED}""",
    rf"""mysqli?(?:_connect)?\((?:["'][^"'\n]*["'], *){{2}}{QUOTED}""",
)
_PGPASS = r"(?m)(?:^|[ \t\"':+])[\w.*-]+:(?:[56]\d{3}|\*):[\w*-]+:[\w*-]+:([^\s\"'\x1e]+)"
# ODBC quotes with braces, which are also how a format string names a variable.
_BRACED = r"(?i:; ?(?:pwd|password)) ?= ?\{((?:[^}\n\x1e]|\}\})+)\}"
_ADDRESSES = (
    rf"://{_USER}:{_IN_URL}@[\w\[]",
    r"%3A%2F%2F[\w.-]*%3A([\w%.~!*()-]+)%40\w",  # inside another address
    rf"jdbc:oracle:\w+:\w+/{_IN_URL}@",
)
_GO_ADDRESS = rf"\w:{_IN_URL}@(?:tcp|unix)\("
# A password with a slash in it is not valid in a URL, but people write it.
_SLASHED_ADDRESS = r"""(?:sql|postgres|redis|mongodb|amqp)[\w+]*://[\w.-]*:([^\s"'\x1e@]*/[^\s"'\x1e@]*)@\w"""
_ADDRESS_CUT_SHORT = r"""://[\w.-]*:([^\s/"'\x1e…@]+)(?:…|\z)"""
_PUNCTUATION = ".,;)"
_LOGIN_PAIR = (
    r"(?:(?i:login|log in|credentials?|creds|account|user(?:name)?/pass(?:word)?)|账号|帐号|账户|账密|用户名?|登录)"
    r"(?:/?密码)?(?: (?:is|are|with|as))?[ :：是为*`]+[\w.@-]+`?(?: ?/ ?|:)`?" + _PLAIN
)
# `admin/Hunter2x`, where the user's name or the rest of the line says that it is no path.
_SLASH_AND_PASSWORD = r"""`? ?/ ?`?([^\s/"'`\x1e\x{2000}-\x{10ffff}]+)(?:[\s"'`\x1e\x{2000}-\x{10ffff}]|\z)"""
_BEFORE_USER = r"""(?:\A|[\s"'`(:*\x1e\x{2000}-\x{10ffff}])"""
_USUAL_USER = r"root|[aA]dmin(?:istrator)?|sa|postgres|ubuntu|oracle|elastic|guest"
_MAIL_HOST = r"@[\w-]+\.[a-z.]+"
_SIGNING_IN = (
    r"(?:(?i:\b(?:log|sign)(?:ging|ing)? ?(?:in|on)|\b(?:ssh|s?ftp|rdp|cred(?:ential)?s|account)\b)"
    r"|登[录陆]|[账帐][号户密]|服务器)"
)
_SLASH_AND_MIXTURE = r"/ ?`?[\w.()-]*(?:[A-Z][\w.()-]*[0-9]|[0-9][\w.()-]*[A-Z]|\w[!@#$%^&*+=?~])"
_USUAL_PAIR = rf"{_BEFORE_USER}(?:{_USUAL_USER}|[\w.-]+{_MAIL_HOST}){_SLASH_AND_PASSWORD}"
_PAIRS_IN_A_SENTENCE = (
    rf"{_SIGNING_IN}{IN_LINE}*?{_BEFORE_USER}[\w.-]+{_SLASH_AND_PASSWORD}",
    rf"(?:\b(?:[uU]se|[tT]ry|with|as) |用 ?)`?[\w.-]+{_SLASH_AND_PASSWORD}(?:{IN_LINE}*{_SIGNING_IN}|登[录陆])",
)
_NAMING = (
    r" (?:as|for) (?:the|my|your|its|a) (?:\w+ )?(?:password|passphrase|(?i:api) key|token)"
    rf"| ?(?:作为|当作?|做|这个|这串|这把)(?:{CJK_NAME})"
)
_NAMED_AFTERWARDS = rf"""(?:\b[uU]s(?:e|ing) |[tT]ry |[eE]nter |with |用 ?)[`"']?([!#-&(-_a-~]+)[`"']?(?:{_NAMING})"""
_EXPLANATION = (
    r" is (?:the|my|your|our|its) (?:\w+ )?(?:password|passphrase|(?i:api) key)(?:[.,!\n]|$| for | to | on )"
    rf"|(?:是(?:我|你|新|旧|初始|临时|登录|数据库|服务器|管理员)*的?|这个)(?:{CJK_NAME})(?:[，。！,\n]|$|试|登录)"
)
_EXPLAINED_AFTERWARDS = rf"""([!#-&(-*.-_a-~][!#-&(-_a-~]{{5,}})[`"'”」]? ?就?(?:{_EXPLANATION})"""
_SCHEME = r"(?i:bearer|basic|token|apikey|api-key|bot|digest|negotiate)"
_AUTHORIZATION = rf"""(?i:authorization)\\?["'\]]* ?[:=,]>? *\\?["'`]?{_SCHEME} +([\w.~+/=:|-]{{8,}})"""
_COOKIES = r"""(?:(?i:cookies?)\\?["']? ?[:=：] ?|--cookie | -b )\\?["']?[\w.-]+=[^\n\x1e]*"""
_COOKIE = re.compile(rb"""([\w.-]{1,64})=([^\s;"'`\\]+)""")
_LOGIN_COOKIE = r"(?i)sess|sid|auth|token|jwt|remember|login|uss|ticket"
_TRACKING_COOKIE = r"(?i)_g|_fb|_ut|hm_|expires|domain|path"


def _is_password(value: str) -> bool:
    return judge_value(value) >= Appearance.WORDS and not value.startswith(("/", "-"))


def _is_no_port(value: str) -> bool:
    return _is_password(value) and not re.match(r"\d+(?:\W|$)", value)


def _is_unlike_words(value: str) -> bool:
    return judge_value(value.rstrip(".,;)")) >= Appearance.MIXED and not is_code(value) and _is_no_port(value)


def _is_usual_users_password(value: str) -> bool:
    is_word_and_number = re.fullmatch(r"[a-z]{3,}\d{3,}[a-z]?|\d{6,}", value)
    return _is_no_file(value) or (bool(is_word_and_number) and judge_value(value) >= Appearance.MIXED)


def _is_no_file(value: str) -> bool:
    """Nor a branch or a model, as in `origin/Fix-42` and `Qwen/Qwen2.5-7B`."""
    is_name = re.fullmatch(r"[\w.-]*(?:\.\w+|-\d+[A-Z]\w*|-[A-Z]\d+)(?:-\w+)*|(?:[A-Z][a-z]+|V\d){3,}", value)
    goes_on = re.search(r"[&,;]\w+=", value)
    return is_password_like(value) and not (is_name or goes_on or is_code(value))


def _pair_rule(pattern: str, accept: Callable[[str], bool], cue: str = "") -> Rule:
    """The sentence's own punctuation is no part of the password."""
    whole = pattern_rule(PASSWORD, pattern, lambda value: accept(value.rstrip(_PUNCTUATION)))

    def find(data: bytes) -> Iterator[Detection]:
        for start, end, kind in whole.find(data):
            yield Detection(start, start + len(data[start:end].rstrip(_PUNCTUATION.encode())), kind)

    return Rule(cue or pattern, find)


def _is_no_variable(value: str) -> bool:
    return _is_unlike_words(value) and not re.fullmatch(r"[a-z_]+\d?(?:![rsa])?", value)


def _cookies(data: bytes) -> Iterator[Detection]:
    for header in compiled(_COOKIES).finditer(data):
        for cookie in _COOKIE.finditer(data, *header.span()):
            name, value = decoded(cookie[1]), decoded(cookie[2])
            is_login = re.search(_LOGIN_COOKIE, name) or judge_name(name)
            least = Appearance.MIXED if is_login else Appearance.RANDOM
            if len(value) >= 8 and judge_value(value) >= least and not re.match(_TRACKING_COOKIE, name):
                yield Detection(*cookie.span(2), TOKEN)


SYNTAX_RULES = (
    *(pattern_rule(PASSWORD, rf"\b{command}", _is_password) for command in _COMMANDS),
    *(pattern_rule(PASSWORD, statement, _is_password) for statement in _STATEMENTS),
    *(pattern_rule("url-password", address, _is_password) for address in _ADDRESSES),
    pattern_rule(PASSWORD, _PGPASS, _is_password, cue=r":(?:[56]\d{3}|\*):"),
    pattern_rule("url-password", _GO_ADDRESS, _is_password, cue=r"@(?:tcp|unix)\("),
    pattern_rule("url-password", _SLASHED_ADDRESS, _is_no_port),
    pattern_rule("url-password", _ADDRESS_CUT_SHORT, _is_no_port),
    _pair_rule(_LOGIN_PAIR, _is_unlike_words),
    _pair_rule(_USUAL_PAIR, _is_usual_users_password, cue=f"(?:{_USUAL_USER}|{_MAIL_HOST})`? ?/"),
    *(_pair_rule(pair, _is_no_file, cue=_SLASH_AND_MIXTURE) for pair in _PAIRS_IN_A_SENTENCE),
    pattern_rule(PASSWORD, _NAMED_AFTERWARDS, _is_unlike_words, cue=_NAMING),
    pattern_rule(PASSWORD, _EXPLAINED_AFTERWARDS, _is_unlike_words, cue=_EXPLANATION),
    pattern_rule(PASSWORD, _BRACED, _is_no_variable),
    pattern_rule(TOKEN, r"://([\w-]{20,})(?::x-oauth-basic|:)?@\w", is_random),
    pattern_rule(TOKEN, r"(?:\bvault login| -u) +([\w.-]{16,})(?:: |\s|\z)", is_random),
    pattern_rule(TOKEN, _AUTHORIZATION, lambda value: _is_password(value) and not is_code(value)),
    pattern_rule(
        TOKEN, r"\b(?:Bearer|Basic) +([\w.~+/=-]{16,})", lambda value: judge_value(value) is Appearance.RANDOM
    ),
    Rule(_COOKIES, _cookies),
)


_KEY_FIRST = (
    r"Fernet|(?:AES|DES3?|hmac|HMAC)\.new|SecretKeySpec|HMAC\d{3}|hmacShaKeyFor|SignedString|NewCipher|cookieParser"
    r"|NewCookieStore|from_secret|URLSafe(?:Timed)?Serializer|TimestampSigner"
)
_KEY_SECOND = (
    r"(?i:jwt)(?:\.|::)(?:sign|verify|encode|decode)|createHmac|create(?:C|Dec)ipher(?:iv)?|Hmac(?:SHA\d+|MD5)"
    r"|AES\.(?:en|de)crypt|(?i:aes_(?:en|de)crypt)|pgp_sym_(?:en|de)crypt|signWith|hmac\.New"
)
_PASSWORD_FIRST = (
    r"bcrypt\.(?:hash|compare)(?:Sync)?|(?:hash|check)pw|(?:make|check|hash)_password|(?:generate_)?password_hash"
    r"|GenerateFromPassword|Hash::make|[pP]asswordEncoder(?:\(\))?\.encode"
)
_OTHER_ARGUMENT = r"(?:[^(){}\n\x1e,]|\{[^\n\x1e}]*\}|\([^\n\x1e)]*\))+,"


def _call_rule(kind: str, functions: str, least: Appearance, before: str = "") -> Rule:
    call = rf"(?:{functions})\("
    pattern = rf"\b{call}{before}\s*(?:b|\[\]byte\(|Buffer\.from\()?{QUOTED}"
    return pattern_rule(kind, pattern, lambda value: judge_value(value) >= least, cue=call)


CALL_RULES = (
    _call_rule(API_KEY, _KEY_FIRST, Appearance.MIXED),
    _call_rule(API_KEY, _KEY_SECOND, Appearance.MIXED, before=_OTHER_ARGUMENT),
    _call_rule(PASSWORD, _PASSWORD_FIRST, Appearance.WORDS),
)
