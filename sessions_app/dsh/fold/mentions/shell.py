"""Split a bash or PowerShell command into its steps, as far as finding paths needs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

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


@dataclass(slots=True)
class Step:
    """One program with its arguments. `depth` counts the brackets around it."""

    depth: int
    words: list[str] = field(default_factory=list)
    redirections: list[str] = field(default_factory=list)
    here_text: str = ""


def steps_of(command: str) -> Iterator[Step]:
    here_texts = []

    def lift(here: re.Match[str]) -> str:
        here_texts.append(here[3])
        return f" {_HERE_MARK} {here[2]}"

    if "\n" in command:
        command = _LINE_CONTINUATION.sub(" ", _HERE_TEXT.sub(lift, _POWERSHELL_HERE_TEXT.sub("''", command)))
    bodies = iter(here_texts)
    step, redirected = Step(0), False
    for token in _TOKEN.finditer(command):
        text = token[0]
        if text == _HERE_MARK:
            step.here_text = next(bodies, "")
        elif token.lastgroup == "word":
            (step.redirections if redirected else step.words).append(_QUOTING.sub(_unquoted, text))
        elif token.lastgroup == "mark":
            yield step
            step = Step(max(0, step.depth + text.endswith("(") - (text == ")")))
        redirected = token.lastgroup == "redirect"
    yield step


def _unquoted(match: re.Match[str]) -> str:
    return (match[1] or "").replace('\\"', '"') or match[2] or match[3] or ""
