"""The paths in a reply."""

import re

from .names import is_surely_a_file, may_be_a_path

_HINT = re.compile(r"[./\\][^\s./\\]|file\b|LICENSE")
_FENCED = re.compile(r"^ {0,3}```.*?(?:^ {0,3}```|\Z)", re.DOTALL | re.MULTILINE)
_QUOTED = re.compile(r"""`([^`\n]{1,400})`|"([^"\n]{1,400})"|[“「《]([^\n“”「」《》]{1,400})[”」》]""")
_CODE = re.compile(r"""[=;'"]|\s-|\w\(.*\)$|\.\w+\s""")
_WORD = re.compile(r"""([^\s"'`|&;<>()\[\]=,，。；：、！？（）“”‘’「」《》【】]+)(\(?)""")
_EMPHASIS = re.compile(r"\*\*?([^*/][^*]{0,400})\*\*?")
_HAN = "\u3400-\u9fff"
# Chinese has no spaces. Its characters belong to a path only where they lead up to a slash or an extension.
_AFTER_EXTENSION = re.compile(rf"\.[A-Za-z][A-Za-z0-9]{{0,7}}(?=[{_HAN}])")
_WORDS_BESIDE = re.compile(rf"(?<![/\\{_HAN}])[{_HAN}]++(?![/\\]|\.(?!env|git)\w)")
_LINE_NUMBER = re.compile(r"(?::\d{1,9}(?:-\d{1,9})?){1,2}$|#[\w-]{1,80}$|::.*")
_SEPARATOR = re.compile(r"[^./\\][./\\]|^[./\\]")


def paths_in_prose(text: str) -> list[str]:
    """As they are spelt. Code blocks are passed over: their paths belong to the program, not to the workspace."""
    if not _HINT.search(text):
        return []
    found = []

    def take_whole(quoted: re.Match[str]) -> str:
        """Quotes keep a name with spaces or brackets together, unless they hold a command or code."""
        inner = _LINE_NUMBER.sub("", quoted[quoted.lastindex or 0])
        if _CODE.search(inner) or not is_surely_a_file(inner) or _starts_with_a_program(inner):
            return f" {inner} "
        found.append(inner)
        return " "

    rest = _QUOTED.sub(take_whole, _FENCED.sub("", text) if "```" in text else text)
    for chunk in filter(_HINT.search, rest.split()):
        if "*" in chunk:
            chunk = _EMPHASIS.sub(r" \1 ", chunk)
        if not chunk.isascii():
            chunk = _WORDS_BESIDE.sub(" ", _AFTER_EXTENSION.sub(r"\g<0> ", chunk))
        found += (name for word, called in _WORD.findall(chunk) if not called and (name := _trimmed(word)))
    return [name for name in dict.fromkeys(found) if may_be_a_path(name)]


def _starts_with_a_program(text: str) -> bool:
    first, space, _ = text.partition(" ")
    return bool(space) and re.fullmatch(r"[a-z][a-z0-9]*", first) is not None


def _trimmed(word: str) -> str:
    """Without punctuation and line numbers. Empty if nothing like a path is left."""
    word = _LINE_NUMBER.sub("", word.rstrip(".:!?"))
    return word if _SEPARATOR.search(word) or is_surely_a_file(word) else ""
