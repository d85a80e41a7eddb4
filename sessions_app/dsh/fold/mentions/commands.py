"""The paths in a shell command, each with the directory that it is relative to."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from sessions_app.dsh.fold.fields import text_argument
from sessions_app.dsh.fold.tools import CODE, RUNNERS
from sessions_app.dsh.home.paths import resolve

from .names import is_surely_a_file, locate, may_be_a_path, word_set

_PREFIXES = word_set("sudo env time nohup exec command xargs npx if then else do while ! { }")
_CHANGE_DIRECTORY = word_set("cd chdir pushd set-location push-location sl")
_GO_BACK = word_set("popd pop-location")
_SHELLS = word_set("bash sh zsh pwsh powershell cmd")
_INTERPRETERS = word_set("python py node deno bun ruby perl php rscript")
_SCRIPT_OPTIONS = word_set("-c -lc -e -p -r --eval -command /c")
# Their arguments are text, or paths on another machine.
_NO_PATHS = word_set(
    "echo printf write-host write-output ssh ping nslookup dig which kill pkill sleep export systemctl"
)
_PATTERN_FIRST = word_set("grep egrep rg sed awk jq yq findstr")
_VERB_FIRST = word_set("git npm pnpm yarn cargo go docker kubectl pip uv dotnet make gh apt apt-get brew conda")
_VERBS_WITHOUT_PATHS = word_set("exec config clone remote push pull fetch branch")
_TEXT_OPTIONS = word_set("-m --message -name -iname -pattern -filter -value --header --include --exclude --grep -k")
_DIRECTORY_OPTIONS = {"git": "-C", "make": "-C", "npm": "--prefix", "pnpm": "-C", "yarn": "--cwd", "uv": "--directory"}
_READERS = word_set("cat head tail less wc grep rg sed awk jq diff type get-content gc")
_WRITERS = word_set(
    "rm mv cp tee touch truncate patch dd install ln unlink rename del erase move copy ren black isort rustfmt "
    "set-content add-content clear-content out-file new-item remove-item move-item copy-item rename-item"
)
# As a program's first argument or among its options.
_WRITING_WORDS = word_set("checkout restore rm mv format fmt --write --fix -o --output")
_IN_PLACE = re.compile(r"-[A-Za-z]*i.*|--in-place.*")
_ASSIGNMENT = re.compile(r"[-/]*[\w.-]+=")
_LITERAL = re.compile(r"""(["'`])([^"'`\n]{1,400})\1""")
_REACHES_FILES = re.compile(r"""["'](?:node:)?(?:fs|fs/promises|child_process)["']|\b(?:Bun|Deno|fs)\.|\bopen\(""")
_DEEPEST = 3
_LONGEST_DIRECTORY = 1024


class PathAccess(Enum):
    NAMES = auto()
    READS = auto()  # at the very start of the command, so the file was there before it
    EDITS = auto()


class Named(NamedTuple):
    spelling: str
    directory: str  # empty when the command has gone somewhere that cannot be told
    access: PathAccess = PathAccess.NAMES
    may_change: bool = False


@dataclass(slots=True)
class Invocation:
    """One program with its arguments. `depth` counts the brackets around it."""

    depth: int
    words: list[str] = field(default_factory=list)
    redirections: list[str] = field(default_factory=list)
    here_text: str = ""


def paths_in_call(tool: str, arguments: Mapping[str, Any], directory: str) -> Iterator[Named]:
    """For one of the `RUNNERS`."""
    text = text_argument(arguments, RUNNERS[tool])
    if tool == CODE:
        # What it does through DSH's own tools is logged.
        return _paths_in_program(text if _REACHES_FILES.search(text) else "", directory)
    workdir = text_argument(arguments, "workdir")
    return paths_in_command(text, resolve(workdir, directory) if workdir else directory)


def paths_in_command(command: str, cwd: str, nesting: int = 0) -> Iterator[Named]:
    is_first = True
    for invocation, words, here, _ in _walk(command, cwd):
        if words:
            for named in _in_invocation(_program(words[0]), words, invocation, here, nesting):
                if may_be_a_path(named.spelling):
                    is_late_read = not is_first and named.access is PathAccess.READS
                    yield named._replace(access=PathAccess.NAMES) if is_late_read else named
            is_first = False
        yield from (Named(target, here, may_change=True) for target in invocation.redirections if may_be_a_path(target))


def directory_after(command: str, cwd: str) -> str:
    """Where the command leaves its shell. Empty if that cannot be told."""
    return [outermost for *_, outermost in _walk(command, cwd)][-1]


def _walk(command: str, cwd: str) -> Iterator[tuple[Invocation, list[str], str, str]]:
    """Each invocation with its words (none for a `cd`), where it runs, and where the outermost shell then is."""
    # One directory for each open bracket, since a subshell's `cd` ends with it.
    directories, previous = [cwd], ""
    for invocation in _invocations(command):
        directories = directories[: invocation.depth + 1]
        directories += directories[-1:] * (invocation.depth + 1 - len(directories))
        here, words = directories[-1], _without_prefixes(invocation.words)
        program = _program(words[0]) if words else ""
        if program in _GO_BACK or (program in _CHANGE_DIRECTORY and words[-1] == "-"):
            directories[-1], previous, words = previous, here, []
        elif program in _CHANGE_DIRECTORY:
            directories[-1], previous, words = _enter(words[-1], here) if words[1:] else "", here, []
        yield invocation, words, here, directories[0]


def _paths_in_program(source: str, here: str) -> Iterator[Named]:
    literals = (text for _, text in _LITERAL.findall(source) if is_surely_a_file(text) and may_be_a_path(text))
    return (Named(text, here, may_change=True) for text in literals)


def _without_prefixes(words: list[str]) -> list[str]:
    for index, word in enumerate(words):
        if word not in _PREFIXES and not _ASSIGNMENT.match(word):
            return words[index:]
    return []


def _program(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe").rstrip("0123456789.")


def _enter(word: str, here: str) -> str:
    if word.strip("./\\") and not may_be_a_path(word):
        return ""
    there = locate(word, here)
    return there if len(there) <= _LONGEST_DIRECTORY else ""


def _in_invocation(program: str, words: list[str], invocation: Invocation, here: str, nesting: int) -> Iterator[Named]:
    first, *arguments = words
    is_script = is_surely_a_file(first) and not first.lower().endswith(".exe")
    if is_script or first.startswith(("./", ".\\")):
        yield Named(first, here)
    if program in _NO_PATHS:
        return
    if program in _SHELLS or program in _INTERPRETERS:
        script, arguments = _split_script(arguments)
        script = script or invocation.here_text
        if program in _INTERPRETERS:
            yield from _paths_in_program(script, here)
        elif nesting < _DEEPEST:
            yield from paths_in_command(script, here, nesting + 1)
    if len(arguments) > 1 and arguments[0] == _DIRECTORY_OPTIONS.get(program):
        here, arguments = _enter(arguments[1], here), arguments[2:]
    access = PathAccess.READS if program in _READERS else PathAccess.NAMES
    if program in ("sed", "perl") and any(map(_IN_PLACE.fullmatch, arguments)):
        access = PathAccess.EDITS
    is_told_to_write = access is PathAccess.NAMES and not _WRITING_WORDS.isdisjoint(arguments)
    may_change = access is PathAccess.EDITS or program in _WRITERS or is_told_to_write
    yield from (Named(operand, here, access, may_change) for operand in _operands(program, arguments))


def _split_script(arguments: list[str]) -> tuple[str, list[str]]:
    """The code that an interpreter is given on its command line, and the other arguments."""
    for index, argument in enumerate(arguments[:-1]):
        if argument.lower() in _SCRIPT_OPTIONS:
            return arguments[index + 1], arguments[:index] + arguments[index + 2 :]
        if not argument.startswith("-"):
            break
    return "", arguments


def _operands(program: str, arguments: list[str]) -> list[str]:
    operands, option = [], ""
    for argument in arguments:
        if option.lower() not in _TEXT_OPTIONS:
            if assignment := _ASSIGNMENT.match(argument):
                if assignment[0][:-1] not in _TEXT_OPTIONS:
                    operands.append(argument[assignment.end() :])
            elif not argument.startswith("-"):
                operands.append(argument)
        option = argument
    if program in _VERB_FIRST and operands[:1] and operands[0] in _VERBS_WITHOUT_PATHS:
        return []
    if program in _VERB_FIRST or program in _PATTERN_FIRST:
        operands = operands[1:]
    # Curl marks a file with @, pytest a test with ::, and PowerShell lists with commas.
    return [part.removeprefix("@").partition("::")[0] for operand in operands for part in operand.split(",")]


_HERE_TEXT = re.compile(
    r"""<<-?[ \t]*['"]?(\w++)['"]?([^\n]{0,1000}+)\n(.*?)(?:^[ \t]*\1[ \t\r]*$|\Z)""", re.DOTALL | re.MULTILINE
)
_POWERSHELL_HERE_TEXT = re.compile(r"""@(['"])\r?\n.*?(?:\n\1@|\Z)""", re.DOTALL)
_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
    | (?P<duplicate>\d?>&\d)
    | (?P<redirect>[\d&*]?>>?|<(?!\())
    | (?P<mark>&&|\|\||\$\(|[;\n|&()])
    | (?P<word>(?:[^\s"'|&;<>()\\]++|"(?:[^"\\]++|\\"(?![\s;]|\Z)|\\)*+"|'[^']*+'|\\[ ()]?)++)""",
    re.VERBOSE,
)
_QUOTING = re.compile(r""""((?:[^"\\]++|\\"(?!\Z)|\\)*+)"|'([^']*+)'|\\([ ()])""")
_LINE_CONTINUATION = re.compile(r"[ \t][\\`]\r?\n")
_HERE_MARK = "\0"


def _invocations(command: str) -> Iterator[Invocation]:
    here_texts = []

    def lift(here: re.Match[str]) -> str:
        here_texts.append(here[3])
        return f" {_HERE_MARK} {here[2]}"

    if "\n" in command:
        command = _LINE_CONTINUATION.sub(" ", _HERE_TEXT.sub(lift, _POWERSHELL_HERE_TEXT.sub("''", command)))
    bodies = iter(here_texts)
    invocation, redirected = Invocation(0), False
    for token in _TOKEN.finditer(command):
        text = token[0]
        if text == _HERE_MARK:
            invocation.here_text = next(bodies, "")
        elif token.lastgroup == "word":
            (invocation.redirections if redirected else invocation.words).append(_QUOTING.sub(_unquoted, text))
        elif token.lastgroup == "mark":
            yield invocation
            invocation = Invocation(max(0, invocation.depth + text.endswith("(") - (text == ")")))
        redirected = token.lastgroup == "redirect"
    yield invocation


def _unquoted(match: re.Match[str]) -> str:
    return (match[1] or "").replace('\\"', '"') or match[2] or match[3] or ""
