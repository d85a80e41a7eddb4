"""What DSH's tools take and return, and what that proves about files."""

import re
from typing import Any

import msgspec

from .events import ResultMeta, ToolResult
from .paths import resolve

SHELLS = frozenset({"bash", "pwsh"})
READERS = frozenset({"read", "read_image"})
FILE_TOOLS = READERS | {"write", "edit", "str_replace_editor"}

# A call is stored as its name and argument values, so that the search index sees words and not JSON escapes.
FIELD_SEPARATOR = "\x1e"
_OWN_FIELD = frozenset(
    {"file_path", "path", "command", "description", "content", "file_text", "code", "prompt", "pattern"}
    | {"old_string", "new_string", "old_str", "new_str", "workdir", "name"}
)
_HEADLINE_FIELDS = ("file_path", "pattern", "path", "command", "description", "name", "")
_RESULT_PATH = re.compile(r"<path>(.+?)</path>\n|The file (.+?) has been (?:updated|edited)")
_RESULT_WRAPPER = re.compile(r"<path>(.*)</path>\n<type>\w+</type>\n<content>\n")
_SECRET_KEY = re.compile(r"(?:password|passwd|pwd|passphrase|secret|token|key)$", re.IGNORECASE)
_EXIT = re.compile(r"\[(?:exit code: (-?\d{1,10})|(killed by signal: [^\]]*|timed out after [^\]]*))\]\s*$")
_EDITOR_ROLES = {"view": "read", "create": "created"}


class PendingCall(msgspec.Struct, array_like=True):
    """What must be remembered of a call until its result arrives."""

    position: int
    name: str
    path: str = ""
    action: str = ""
    shares_id: bool = False  # with another open call, so a result may be that one's


def argument(arguments: dict[str, Any], *names: str) -> str:
    return next((value for name in names if isinstance(value := arguments.get(name), str)), "")


def flatten_call(name: str, arguments: dict[str, Any]) -> tuple[str, list[str]]:
    """A call as text, and the name of each field in it. Unusual arguments share a last field, named ''."""
    keys, values, others = [], [name], []
    for key, value in arguments.items():
        if key in _OWN_FIELD and isinstance(value, str):
            keys.append(key)
            values.append(value)
        else:
            others.extend(_leaves(key, value))
    if others:
        keys.append("")
        values.append("\n".join(others))
    return FIELD_SEPARATOR.join([value.replace(FIELD_SEPARATOR, " ") for value in values]), keys


def _leaves(key: str, value: Any, depth: int = 0) -> list[str]:
    if isinstance(value, dict | list) and value and depth < 16:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return [leaf for name, inner in items for leaf in _leaves(f"{key}.{name}", inner, depth + 1)]
    return [labelled(key, value) if isinstance(value, str) else f"{key}: {msgspec.json.encode(value).decode()}"]


def labelled(key: str, value: str) -> str:
    """A value behind its key. Where the key hints at a secret, quotes tell the mask that this is no variable."""
    return f'{key}: "{value}"' if _SECRET_KEY.search(key) else f"{key}: {value}"


def call_fields(text: str, keys: list[str]) -> dict[str, str]:
    """The inverse of `flatten_call`. Text that was cut short gives its leading fields."""
    return dict(zip(keys, text.split(FIELD_SEPARATOR)[1:], strict=False))


def call_headline(fields: dict[str, str], cwd: str) -> str:
    """The one argument that says most about a call, with paths made relative to the workspace."""
    value = next((fields[name] for name in _HEADLINE_FIELDS if fields.get(name)), "")
    return value[len(cwd) + 1 :] if cwd and value.startswith((f"{cwd}/", f"{cwd}\\")) else value


def split_mcp_name(name: str) -> tuple[str, str] | None:
    """The server and the tool in `mcp__server__tool`."""
    prefix, *parts = name.split("__", 2)
    return (parts[0], parts[1]) if prefix == "mcp" and len(parts) == 2 else None


def flatten_result(text: str) -> str:
    """A file tool's result as its path and its body, without the tags around them."""
    wrapper = _RESULT_WRAPPER.match(text)
    return wrapper[1] + FIELD_SEPARATOR + text[wrapper.end() :].removesuffix("\n</content>") if wrapper else text


def result_body(tool: str, text: str) -> str:
    return text.split(FIELD_SEPARATOR, 1)[-1] if tool in FILE_TOOLS else text


def shell_failure(output: str) -> str:
    """A non-zero exit code or the reason for a kill. DSH does not mark these as errors."""
    ending = _EXIT.search(output[-200:]) if "]" in output[-8:] else None
    return (ending[2] or ending[1]) if ending and ending[1] != "0" else ""


def file_touch(call: PendingCall, result: ToolResult, text: str, cwd: str) -> tuple[str, str] | None:
    """The path and role that a successful call of a file tool proves."""
    meta = result.meta if isinstance(result.meta, ResultMeta) else ResultMeta()
    if call.name == "str_replace_editor":
        path, role = call.path, _EDITOR_ROLES.get(call.action, "modified")
    else:
        if isinstance(meta.path, str):
            path = meta.path
        else:
            stated = _RESULT_PATH.match(text)
            path = (stated[1] or stated[2]) if stated else call.path
        if call.name in READERS:
            role = "read"
        elif call.name == "write" and (meta.operation == "create" or text.endswith("\nCreated file\n</content>")):
            role = "created"
        else:
            role = "modified"
    absolute = resolve(path, cwd)
    return (absolute, "modified" if call.shares_id and role == "created" else role) if absolute else None
