"""How much a value, taken alone, looks like a secret."""

import re
from enum import IntEnum
from itertools import pairwise


class Appearance(IntEnum):
    HARMLESS = 0  # a placeholder, a reference, a path, a type or a rule
    WORDS = 1  # `correcthorse`
    MIXED = 2  # `Summer2024!`
    RANDOM = 3  # `q7Zp2LmX9vKd`


# A value is judged by its start, so that a long one cannot make any check slow.
_JUDGED = 200
_SHORTEST = 4
_SHORTEST_RANDOM, _LONG = 12, 20
# Words and the names in code stay below this share of odd neighbours, and keys are near twice it.
_RANDOM_DISORDER = 0.33
# Short names with digits, such as `b64encode`, come closer. With the syntax of code around them they are still code.
_CODE_DISORDER = 0.5
# A key behind a long prefix of words is told by its end.
_TAIL, _TAIL_DISORDER = 16, 0.6

_HEX = r"(?i)(?:0x)?(?=.*\d)(?=.*[a-f])[0-9a-f-]{16,}"
_WORDS = r"[^\W\d_]+(?:[-_. '][^\W\d_]+)*[.?]?"
_RUNS = "01234567890 abcdefghijklmnopqrstuvwxyz qwertyuiopasdfghjklzxcvbnm 1qaz2wsx3edc4rfv 1q2w3e4r5t6y a1b2c3d4e5f6"
_CHINESE = r"[\u3000-\u9fff]"
_CALL = r"[&*!(\[{]*(?P<callee>[A-Za-z_$][\w$]*)(?:(?:\??\.|->|::)[\w$]+)*!?[(\[{<][^!@#%^~]*"
# As in `Copper(57)blue` and `john.smith84`. The numbers that do end names are sizes in bits.
_NEVER_IN_CODE = r"[)\]}]\w|^[A-Z][a-z]+\.[A-Z][a-z]+\d$|[A-Za-z](?!(?:16|32|64|128|256|512)$)\d{2,}$"
_VARIABLES = (
    r"[A-Za-z_$][\w$]*(?:(?:[?!]?\.|->|::)[A-Za-z_$][\w$]*)+",  # self.secret
    r"_*[a-z]+\d?(?:_+[a-z]+\d?)+_*|_+[A-Za-z]+",  # db_pass
    r"[A-Za-z]\w*(?:Pass(?:word|wd)?|Pwd?|Secret|Token|Key|Hash|Input|Value|Str|String|Field|Data|Bearer|Auth)\d?",
    r"[a-z]+\d?(?:[A-Z][a-z]+\d?)*(?:Config|Client|Options|Settings|Provider|Handler|Service|Manager|Source|Params)",
    r"(?i:pass(?:word|wd)?|pwd?|secret|token|key)(?:\d|[A-Z][a-z]+)?",  # token0, passwordField
)
_VARIABLE = f"[&*@]?(?:{'|'.join(_VARIABLES)})[?!]?"


def judge_value(value: str) -> Appearance:
    value = value[:_JUDGED]
    if len(value) < _SHORTEST or is_harmless(value) or re.search(_CHINESE, value) or is_sentence(value):
        return Appearance.HARMLESS
    if is_random(value):
        return Appearance.RANDOM
    if re.search(r"[\d!@#$%^&*]", value):
        return Appearance.MIXED
    return Appearance.HARMLESS if is_everyday_word(value.strip(".?()[]:")) else Appearance.WORDS


def is_code(value: str) -> bool:
    """Whether it reads as a call or a variable, were it written without quotes."""
    value = value[:_JUDGED]
    if re.search(_NEVER_IN_CODE, value):
        return False
    if value.startswith(("(", "[", "{")) and not re.search(r"[!@#%^~]", value):
        return True
    if call := re.fullmatch(_CALL, value):
        callee = call["callee"]
        return len(callee) < 5 or _disorder(callee) <= _CODE_DISORDER
    is_plain = value.islower() and not re.search(r"\d", value)
    return bool(re.fullmatch(_VARIABLE, value)) and (is_plain or _disorder(value) < _CODE_DISORDER)


def is_random(value: str) -> bool:
    value = value[:_JUDGED]
    if len(value) < _SHORTEST_RANDOM or " " in value:
        return False
    is_disorderly = _disorder(value) >= _RANDOM_DISORDER or _disorder(value[-_TAIL:]) >= _TAIL_DISORDER
    return is_disorderly or bool(re.fullmatch(_HEX, value))


def is_unguessable(value: str) -> bool:
    """Whether the same characters anywhere else must be the same secret. `postgresql15` only seems random."""
    is_odd = len(value) >= _LONG or is_jumbled(value) or bool(re.fullmatch(_HEX, value))
    return is_random(value) and is_odd and not _is_in_order(value[:_JUDGED].lower())


def _is_in_order(value: str) -> bool:
    """A run through the alphabet or over the keyboard, such as `0123456789abcdef`, is in much unrelated code."""
    triples = [value[start : start + 3] for start in range(len(value) - 2)]
    return 2 * sum(triple in _RUNS or triple[::-1] in _RUNS for triple in triples) > len(triples)


def is_jumbled(value: str) -> bool:
    """More so than any name in code."""
    return _disorder(value[:_JUDGED]) >= _CODE_DISORDER


def is_password_like(value: str) -> bool:
    """Whether it is put together as rules for passwords demand, and names are not."""
    has_sign = re.search(r"[!@#$%^&*+=?~]", value) and re.search(r"[A-Za-z]", value) and re.search(r"[\dA-Z]", value)
    has_all_classes = all(re.search(each, value) for each in ("[a-z]", "[A-Z]", r"\d"))
    return len(value) >= 6 and bool(has_sign or has_all_classes) and judge_value(value) >= Appearance.MIXED


def could_be_ordinary(value: str) -> bool:
    """Whether the same letters may well turn up elsewhere in a session and mean something else."""
    if len(value) < 6:
        return True
    if value.isdigit():
        return len(value) < 8 or value in "01234567890"
    if not re.fullmatch(_WORDS, value[:_JUDGED]) or _disorder(value[:_JUDGED]) >= _RANDOM_DISORDER:
        return False
    if not value.isalpha():
        return len(value) < 20 and len(re.split(r"[-_. ]", value)) < 3
    # Few single words are this long, and those have a telling ending.
    return len(value) < 12 or is_everyday_word(value) or value.endswith(("tion", "ing", "ture", "tor", "ness", "ity"))


def _disorder(value: str) -> float:
    """The share of neighbouring characters that would not be neighbours in words or in a number."""
    pairs = [pair for pair in pairwise(value) if pair[0] not in "-_./:" and pair[1] not in "-_./:"]
    return sum(_is_odd(*pair) for pair in pairs) / max(len(pairs), 1)


def _is_odd(first: str, second: str) -> bool:
    if first.isdigit() and second.isdigit():
        return False
    return (first.islower() and second.isupper()) or second.lower() not in FOLLOWERS.get(first.lower(), "")


def _any_of(*patterns: str) -> str:
    return "|".join(patterns)


_REFERENCE = _any_of(
    r"\$[{(]|.*\$\{\w+\}|%\w+%$",  # ${NAME}, $(command), %NAME%
    r"\$(?:(?i:env):\w+|[A-Z_][A-Z_0-9]*|[a-z_]+(?:[A-Z][a-z]+)*\d?|(?:[A-Z][a-z]+)+|\d)(?:$|[/:\[.]|->)",  # $name
    r"[#%@]?\{.*\}|\{\{|.*\{\w*\}$|<%|%\(|.*%[sdrv](?:$|\W)",  # templates and format strings
    r"<[^<>]*>$|\[[^\[\]]*\]$|\([^()]*\)$|__\w+__$|@\w+@$|\[masked ",  # a gap to fill
    r"[:@?][a-z_]+$",  # a parameter of SQL
    r"ENC[(\[]|!(?:vault|secret|Ref|Sub)\b|(?:env|vault|file|arn|ref):",  # kept in a vault
    r"(?:[A-Z]+\d?_)+[A-Z]+\d?$",  # the name of an environment variable
    r"--?[a-z]+(?:-[a-z]+)*(?:$|=)",  # the next flag
)
_PLACEHOLDER = _any_of(
    r"(?:^|[^a-z])(?:your|example|sample|dummy|fake|placeholder|redacted|masked|todo|tbd|insert|replace|paste)"
    r"(?:[^a-z0-9]|$|api|key|pass|token|secret|me)",
    r"[-_]here$|change[-_ ]?(?:me|it|this)$|^change[-_ ](?:me|this)|^(?:my|the|some)[-_]?(?:api)?[-_]?(?:key|token)$",
    r"x{5}|[-_]x{3,}$|\*{3}|•{3}|\.{3}|…|0{12}|^[\W_]+$|^(.)\1+$",  # blanked out
)
_PLACE = _any_of(
    r"(?:\.{1,2}|~|/[a-z.]+|[A-Za-z]:|\\\\\w+)[/\\]|/[a-z_-]+$|[a-z][a-z+]*://",  # a path or a URL
    r"[\w.+-]+@[a-z-]+(?:\.[a-z]+)*\.(?:com|org|net|cn|io)$",  # an e-mail address
    r"[\w./\\-]+\.(?:pem|key|crt|pub|p12|pfx|jks|txt|json|ya?ml|toml|ini|conf|env|csv|md|html?|xml|log|gz"
    r"|zip|pdf|png|jpe?g|py|[jt]sx?|go|rs|java|php|rb|sh|sql|vue|db|gpg|parquet)(?::\d+)*$",
)
_TECHNICAL = _any_of(
    r"(?:u?int|float|bytes|char|varchar2?|string)\d{1,3}(?:array)?$|(?:n?var)?char2?\(",  # a type
    r"(?:base|utf-?|sha-?|md|aes-?|rsa-?|[hre]s|ed|x|argon|pbkdf|oauth|v)\d{1,5}"  # a method
    r"(?:id|url)?(?:[-_][a-z][\w-]*)?$",
    r"scram-sha|\w+_(?:native|sha2)_password$",
    r"\$(?:2[aby]|argon2\w*|[156y])\$|pbkdf2[_:]|sha\d+[:-]",  # a hash
    r"ssh-(?:rsa|ed25519)|pk_(?:live|test)_",  # a public key
    r"\d{4}-\d\d-\d\d|[v^~]?\d+(?:\.\d+)+(?::\d+)?$",  # a date, a version or an IP address
    r"\d+(?:-\d+)?-?(?:[smhd]|ms|px|bits?|days?|chars?|characters?|digits?)$|\d+[-~]\d+$",  # an amount
    r"(?:required|nullable|sometimes|string|confirmed)[|,]|(?:min|max|len)[a-z_]*[:=(]\d",  # a validation rule
    r"(?:ctrl|control|cmd|command|alt|shift|meta|super|mod)\w*[+-]",  # a keyboard shortcut
    r"/?\^.*(?:[$\]}]|\(\?)|.*\[(?:a-z|0-9)",  # a regular expression
    r"(?:0123456789)?(?:abcdefghijklmnopqrstuvwxyz){2}",  # the alphabet that a key is made from
)


def is_placeholder(value: str) -> bool:
    """Whether it stands for a value that is kept elsewhere, or that the reader is to fill in."""
    return bool(re.match(_REFERENCE, value) or re.search(_PLACEHOLDER, value, re.IGNORECASE))


def is_harmless(value: str) -> bool:
    return is_placeholder(value) or bool(re.match(_PLACE, value) or re.match(_TECHNICAL, value, re.IGNORECASE))


# The letters that commonly follow each letter in English words and in pinyin.
FOLLOWERS = {
    "a": "bcdfgiklmnoprstuvwxy", "b": "aceijlorsuy", "c": "acehiklmorstu", "d": "adefilnorstu",
    "e": "abcdefgiklmnopqrstvwxy", "f": "adefilorstu", "g": "aehilnorsu", "h": "aeiort", "i": "abcdefglmnoprstuvxz",
    "j": "aiou", "k": "aeilos", "l": "acdeilnopstuy", "m": "abdeilmopstu", "n": "acdefgiklnopstuv",
    "o": "abcdfgiklmnoprstuvwy", "p": "adefhiloprstuy", "q": "iu", "r": "abcdefgiklmnoprstuvwy",
    "s": "acdefghiklmoprstuy", "t": "abcdefhilmnoprstuwy", "u": "abcdefgilmnoprst", "v": "aeio", "w": "aehinorsu",
    "x": "ceipt", "y": "aeinpstu", "z": "aeh",
}  # fmt: skip

# What is said of a password or stands in its place: states, types, rules, and the names of fields.
_EVERYDAY = r"""(?ix)(?:true|false|null|none|undefined|nothing|empty|blank|unset|unknown|default|optional
    |mandatory|necessary|(?:in|un)?(?:sufficient|consistent|necessary|important|relevant)|irrelevant|alphanumeric
    |wrong|right|(?:in)?correct|(?:in)?valid|weak|strong|stronger
    |short|long|longer|safe|unsafe|(?:in)?secure|fine|good
    |okay|same|different|simple|complex|unique|random|temporary|legacy|stale|present|absent|hidden|shown|sent|kept|lost
    |given|taken|written|chosen|known|broken|forgot|forgotten|stolen|reset|ready|visible|public|private|plain|plaintext
    |cleartext|clear|basic|digest|bearer|bcrypt|scrypt|keyring|keychain|vault|stdin|prompt|always|never|still|already
    |also|only|just|here|there|below|above|again|instead|somewhere|elsewhere|whatever|something|anything|either|neither
    |that|this|what|with|from|when|where|which|will|must|should|cannot|please|enter|then|else|before|after|inside|within
    |without|because|unless|until|through|under|between|case|case-[a-z]+|read|write|include|omit|same-origin|inherit
    |string|text|bytes|bytearray|buffer|char|varchar|citext|blob|binary|number|integer|float|bool|boolean|object|array
    |list|dict|tuple|void|self|async|await|lambda|return|yield|typeof|const|static|final|import|input|output|value|data
    |type|name|user|username|email|login|logout|account|host|port|field|column|label|form|length|hash|salt|auth|policy
    |pattern|format|rule|error|failure|success|status|result|response|request|config|context|param|parameter|argument
    |option|header|payload|body|message|example|note|comment|remark|role|method|manager|helper|handler|provider|encoder
    |validator|callback|source|target|current|other|change|update|create|delete|confirm|verify|check|match|mismatch
    |credential|generator|checker|hasher|management|guideline|attempt|question|reminder|feature|system|service
    |expire|expiry|strength|history|recovery|storage|support|require|accept|allow|deny|ignore|skip|stdout|file|path
    |(?:(?:new|old|current|confirm|user|the)[-_. ]?)?(?:pass|passw(?:or)?d|passwort|passphrase|secret|token|key)
    |contraseña|kennwort|senha|пароль|wachtwoord|hasło|비밀번호)s?
    |(?:miss|hash|work|fail|pend|expir|load|leak|show|match|chang|rotat|handl|encod|process|someth|everyth)ing
    |continue|proceed|authenticate|authorize|connect|unlock|decrypt|encrypt|access|signin|follows|obsolete|[a-z]+-[a-z]+ed
    |(?-i:[A-Z]?[a-z-]{2,9}|[A-Z]{2,9})(?:[^e]ed|[^fil]ly|ally|[ts]ion|ment|[ai]ble|[ae]nce|ity|ive|less|ical)
    |[a-z._/:-]*(?:[._/:-](?:[a-z]*password|required|invalid|error|label|placeholder|field|input|hint|title))"""
_SENTENCE_WORD = (
    r"(?i)\b(?:the|an?|is|are|be|must|should|not|no|of|to|for|or|and|in|at|with|you|your|please|enter|de|too|least"
    r"|required|invalid|characters?|pass\w*|token|key|secret)\b|[=+%{(,:)] | [=+%{(]|\(\)"
)


def is_everyday_word(word: str) -> bool:
    return bool(re.fullmatch(_EVERYDAY, word))


def is_sentence(value: str) -> bool:
    """A label or a message, as opposed to a passphrase of several words."""
    return " " in value and (value != value.strip() or bool(re.search(_SENTENCE_WORD, value)))
