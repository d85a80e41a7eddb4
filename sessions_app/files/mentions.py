"""Paths that commands and replies name. Shell commands leave no other trace of the files that they make."""

import re
from collections.abc import Iterator

from sessions_app.dsh.paths import is_windows, resolve

_QUOTED = re.compile(r""""([^"\n]{1,400})"|'([^'\n]{1,400})'|`([^`\n]{1,400})`|[“「《]([^\n”」》]{1,400})[”」》]""")
_SHELL_WORD = re.compile(r"""(?:"[^"\n]{0,400}"|'[^'\n]{0,400}'|\\ |[^\s"'`|&;<>()=,])+""")
_SHELL_STEP = re.compile(r"&&|\|\||[;\n]")
_PROSE_WORD = re.compile(r"""[^\s"'`|&;<>()\[\]{}=,*，。；：、！？（）“”「」《》]+""")
_ASCII_RUN = re.compile(r"[!-~]+")
_PATH_LIKE = re.compile(r"[\\/].|\.[A-Za-z]\w{0,7}$")
_NEVER_A_PATH = re.compile(r"[*?$\0\x1e]|://|^[-~]|^\.{1,2}$")
_LINE_NUMBER = re.compile(r"(?::\d{1,9}){1,2}$|#L[\dL-]{1,20}$")
_CHANGE_DIRECTORY = {"cd", "pushd", "set-location"}


def paths_in_command(command: str, cwd: str) -> Iterator[str]:
    for step in _SHELL_STEP.split(command):
        words = [word.replace("\\ ", " ").replace('"', "").replace("'", "") for word in _SHELL_WORD.findall(step)]
        if len(words) == 2 and words[0].lower() in _CHANGE_DIRECTORY:
            cwd = resolve(words[1], cwd)
            continue
        # The first word is a program, unless it is spelt as a path.
        named = [word for index, word in enumerate(words) if index or _PATH_LIKE.search(word)]
        # Scripts passed inline keep their own paths in quotes.
        nested = [inner for outer in _quoted(step) for inner in _quoted(outer)]
        yield from _resolved(named + nested, cwd)


def paths_in_prose(text: str, cwd: str) -> Iterator[str]:
    words = [word.rstrip(".:!?") for word in _PROSE_WORD.findall(text) if "." in word or "/" in word or "\\" in word]
    # Chinese has no spaces, so a path may touch the words around it.
    words += [run for word in words if not word.isascii() for run in _ASCII_RUN.findall(word) if run[0] not in "./\\"]
    candidates = (_LINE_NUMBER.sub("", word) for word in words + _quoted(text))
    yield from _resolved([word for word in candidates if _PATH_LIKE.search(word)], cwd)


def _quoted(text: str) -> list[str]:
    return ["".join(groups) for groups in _QUOTED.findall(text)]


def _resolved(words: list[str], cwd: str) -> Iterator[str]:
    for word in dict.fromkeys(words):
        if 0 < len(word) <= 1024 and not _NEVER_A_PATH.search(word):
            # pwsh takes backslashes on every system.
            spelling = word if is_windows(word) or is_windows(cwd) else word.replace("\\", "/")
            if path := resolve(spelling, cwd):
                yield path
