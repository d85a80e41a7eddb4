"""A credential that only the command which printed it gives away, or only the name of the file that holds it."""

import re

from .links import Context
from .named import is_secret
from .names import NameKind, judge_name, kind_named_by
from .values import could_be_ordinary

_SILENT = re.compile(r"(?i)(?:cd|export|source|\.|set|set-location|pushd|unset) |[\w$:]+ ?=\S*$|echo$|#|$")
_REDIRECTED = re.compile(r"(?<!2)>")
_ECHOES = frozenset({"echo", "printf", "write-output", "write-host"})
_PAGERS = frozenset({"cat", "type", "get-content", "gc", "head", "tail", "bat"})
_VARIABLE = re.compile(r"(?i)(?:\$\{?(?:env:)?|%)(\w+)[}%]?")
# These print the setting that their last argument names.
_GETTERS = re.compile(r"(?:\w+:|--)?get|getenv|getenvironmentvariable|read|output|[jy]q|(?:get|print)-[\w-]+")
_FIELD = re.compile(r"--?(?:field|query|name)=?")
_TOKEN_COMMAND = re.compile(r"\bauth token\b")
_PASSWORD_COMMAND = re.compile(r"\b(?:go)?pass show |\bfind-\w+-password .*-w\b|\bsecret-tool lookup ")
_SCRIPT = re.compile(
    r"""(?:print|console\.log)\((?:os|process)\.(?:environ|getenv|env)(?:\.get)?[.(\['"\\]+(\w+)\W*$"""
)
_CUTTERS = frozenset({"cut", "awk", "sed"})
# These pass a value on. What comes out of any other, such as `wc`, is something else.
_FILTERS = _CUTTERS | {"base64", "tr", "head", "tail", "cat", "xargs", "tee"}
_SECRETS_FOLDER = re.compile(r"/run/secrets/[\w.-]+$")


def names_printed_by(command: str) -> list[str]:
    """For each thing that it prints, in order, the name of the credential, or an empty text if it is none."""
    if script := _SCRIPT.search(command):
        command = f"{command[: script.start()]}; printenv {script[1]}"
    statements = (statement.partition("||")[0].strip() for statement in re.split(r"&&|[;\n]", command))
    names = [name for statement in statements if not _SILENT.match(statement) for name in _names_in(statement)]
    names = [name if _is_telling(name) else "" for name in names]
    return names if any(names) else []


def name_of_file(path: str) -> str:
    """`token.txt` holds a token, and `token.py` holds code."""
    name = re.sub(r"(?i)\.txt$", "", re.split(r"[/\\]", path)[-1])
    return name if judge_name(name) or _SECRETS_FOLDER.search(path) is None else "secret"


def values_printed(names: list[str], lines: list[str]) -> dict[str, str]:
    """Where there is not one line for each name, only the first and the last are sure of their places."""
    if len(lines) == len(names):
        pairs = list(zip(names, lines, strict=True))
    else:
        pairs = [(names[0], lines[0]), (names[-1], lines[-1])] if lines and len(names) > 1 else []
    values = ((name, line.strip().strip("\"'")) for name, line in pairs if name)
    return {value: kind_named_by(name) for name, value in values if _fits(name, value)}


def _is_telling(name: str) -> bool:
    """Hashes and ids have names that end in `key` too, so a vague one counts only as a variable of the environment."""
    strength = judge_name(name)
    if strength is NameKind.VAGUE:
        return name.isupper() and name.endswith(("KEY", "AUTH", "PAT"))
    # The shell's own `PWD` is a folder, and Git's signing key is an id.
    return bool(strength) and name.lower() not in ("pwd", "signingkey")


def _fits(name: str, value: str) -> bool:
    # A line such as `PORT=80` names its own value.
    is_bare = re.fullmatch(r"[!-~]+", value) and not re.match(r"[A-Z_]+=[^=]|[{\[<]", value)
    return bool(is_bare) and not could_be_ordinary(value) and is_secret(name, Context.STATED, value)


def _names_in(statement: str) -> list[str]:
    """The command may stand behind `sudo`, `ssh` or `docker exec`. A later stage of a pipe may pick a part."""
    stages = [re.findall(r"[^\s\"'(),]+", re.sub(r"2>\S+", "", stage)) for stage in statement.split("|")]
    is_cut = any(_CUTTERS.intersection(stage) for stage in stages)
    for stage in () if _REDIRECTED.search(statement) else reversed(stages):
        if names := _names_in_stage(stage, is_cut):
            return names
        if _FILTERS.isdisjoint(stage[:1]):
            break
    return [""]


def _names_in_stage(words: list[str], is_cut: bool) -> list[str]:
    if _TOKEN_COMMAND.search(" ".join(words)):
        return ["token"]
    if _PASSWORD_COMMAND.search(" ".join(words)):
        return ["password"]
    if len(words) == 1 and (variable := _VARIABLE.fullmatch(words[0])):
        return [variable[1]]
    for index, word in enumerate(map(str.lower, words)):
        arguments = [each for each in words[index + 1 :] if not re.match(r"-|\d+$|%s", each)]
        if word in _ECHOES:
            variable = _VARIABLE.fullmatch(arguments[0]) if len(arguments) == 1 else None
            return [variable[1] if variable else ""]
        if word in _PAGERS:
            return list(map(name_of_file, arguments))
        if word == "printenv":
            return arguments
        if word == "grep" and is_cut:
            return [each.strip("^=") for each in arguments[:1]]
        if _GETTERS.fullmatch(word):
            return [_setting_in(words[index:])]
    return []


def _setting_in(words: list[str]) -> str:
    """As in `jsonpath={.data.password}`, `-field=password` and `get-login-password`."""
    fields = _FIELD.split(" ".join(words), maxsplit=1)[1:]
    selectors = [word for word in words if re.match(r"\.\w|.*\{\.", word)]
    plain = [word for before, word in zip(["", *words], words, strict=False) if not _is_option(before, word)]
    named = [*(field.split()[0] for field in fields if field.strip()), *selectors[:1], *plain[-1:], ""][0]
    return re.split(r"[./:]", named.rstrip("}"))[-1]


def _is_option(before: str, word: str) -> bool:
    return word.startswith("-") or before in ("-n", "--namespace", "--region", "--profile", "-a", "--app")
