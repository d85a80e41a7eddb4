"""Tell a file's name from code, an address or an ordinary word by its spelling alone, and find those in a reply."""

import re

from sessions_app.dsh.home.paths import is_windows, resolve


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_EXTENSIONS = word_set("""
    7z apk astro avi avif bak bash bat bib bin bmp bz2 c cc cfg cjs class cmake cmd conf cpp crt cs csproj css csv
    cts cu cxx dart db deb diff dll dmg doc docx drawio dump dylib env epub erb ex exe exs flac gif go gql gradle
    graphql gz h h5 hcl hpp hs htm html ico img ini ipynb iso j2 jar java jl jpeg jpg js json json5 jsonc jsonl jsx
    kt kts less lock log lua m4a markdown md mdx mjs mkv mod mov mp3 mp4 msi mts ndjson npy npz o odt ogg onnx out
    parquet patch pdf pem php pid pkl pl plist png po ppt pptx prisma properties proto ps1 psd1 psm1 pt pth py pyc
    pyi r rar rb rpm rs rst rtf safetensors sass scala scss service sh sln so sql sqlite sqlite3 sum svelte svg
    swift tar tex tf tfvars tgz tif tiff tmp toml ts tsv tsx ttf txt vue war wasm wav webm webp whl woff woff2 wxml
    wxss xaml xls xlsm xlsx xml xz yaml yml zig zip zsh zst zstd
""")
_WHOLE_NAMES = re.compile(
    r"(Docker|Make|Gem|Rake|Jenkins|Proc|Vagrant|Caddy|Pip)file(\.\w+)?|LICENSE"
    r"|\.env(\.\w+)*|\.\w+(rc|ignore)|\.(editorconfig|gitattributes|gitkeep|gitmodules|htaccess)"
)
# Properties and products whose last part happens to be an extension.
_LOOKALIKES = re.compile(
    r"(console|logger|math|np|process|import\.meta|system|self|this|req|res|request|response|resp|os|sys)\.\w+"
    r"|(node|vue|next|nuxt|react|three|d3|chart|express|nest|angular|alpine|ember|solid|day|moment|p5)\.js",
    re.IGNORECASE,
)
_NEVER_A_PATH = re.compile(
    r"""[*?$\0\x1e\n<>|{}"]|%\w+%|://|^[-~@+]|\.\.\.|…|^[./\\]+$|^/dev/|^(?i:nul)$"""
    r"|^(?![A-Za-z]:[\\/]).*:"  # another host, a git revision or an image's tag
    r"|^([\w-]+\.)+(com|org|net|io|dev|cn|ai|co|edu|gov)(/|$)"
    r"|^[^\[]*\]"  # what is left after a masked credential
    r"|(^|/)path/to/"
)
_LONGEST = 1024


def may_be_a_path(word: str) -> bool:
    """Whether it is worth looking for on the disk."""
    return 0 < len(word) <= _LONGEST and not _NEVER_A_PATH.search(word)


def is_surely_a_file(path: str) -> bool:
    """Whether it names a file even if there is none on the disk."""
    folder, _, name = path.replace("\\", "/").rpartition("/")
    if _WHOLE_NAMES.fullmatch(name):
        return True
    stem, _, extension = name.rpartition(".")
    # Extensions are all in one case, unlike the last part of `Newtonsoft.Json`.
    if not stem or extension.lower() not in _EXTENSIONS or (len(extension) > 1 and extension.istitle()):
        return False
    # `Node.js/Vue.js` is two products, and `lib/node.js` a file.
    return not _LOOKALIKES.fullmatch(folder.partition("/")[0] or name)


def locate(spelling: str, directory: str) -> str:
    """The absolute path, or nothing. PowerShell takes backslashes on every system."""
    return resolve(
        spelling if is_windows(spelling) or is_windows(directory) else spelling.replace("\\", "/"), directory
    )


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
