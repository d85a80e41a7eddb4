"""Where the images and files that people attach are kept."""

import re

from sessions_app.dsh.log.events import Block

from .paths import path_key, resolve

UPLOAD_FOLDER = ".dsh-uploads"
_UPLOAD = re.compile(r"""\.dsh-uploads[\\/](?:[^\n"'`<>]{1,255}?\.\w{1,8}(?!\.?\w)|[^\s"'`<>]{1,255})""", re.ASCII)
_STORED = re.compile(
    r"[\\/]attachments[\\/]v1[\\/](?:objects|file-objects|files)[\\/][0-9a-f]{2}[\\/]([0-9a-f]{64})(?![^\\/])"
)


def stored_digest(path: str) -> str:
    """That of the attachment which belongs at `path`, in whichever home, if any does."""
    match = _STORED.search(path)
    return match[1] if match else ""


def attachments_in(content: list[Block]) -> list[dict[str, str]]:
    """Each attachment, with its path below the home's attachment folder."""
    found = []
    for block in content:
        if not block.attachment:
            continue
        digest, name = block.attachment.attachment_id.removeprefix("sha256:"), block.attachment.name or ""
        if not re.fullmatch(r"[0-9a-f]{64}", digest):
            continue
        if block.type == "image":
            path = f"objects/{digest[:2]}/{digest}"
        elif name.strip(". ") and not re.search(r"[/\\:\0]", name):
            path = f"files/{digest[:2]}/{digest}/{name}"
        else:
            path = f"file-objects/{digest[:2]}/{digest}"
        found.append({"type": block.type, "name": name, "path": path})
    return found


def uploads_named_in(prompt: str, cwd: str) -> list[str]:
    """Files under this workspace's own upload folder that a prompt hands over."""
    if UPLOAD_FOLDER not in prompt:
        return []
    paths = []
    for match in _UPLOAD.finditer(prompt):
        before = prompt[max(0, match.start() - len(cwd) - 1) : match.start()]
        is_relative = not re.search(r"[\\/]$", before) or re.search(r"(?<!\.)\.[\\/]$", before)
        if ".." not in re.split(r"[\\/]", match[0]) and (is_relative or path_key(before) == path_key(cwd)):
            paths.append(resolve(match[0], cwd))
    return [path for path in dict.fromkeys(paths) if path]
