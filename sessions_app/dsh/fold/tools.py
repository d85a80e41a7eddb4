"""What DSH's tools take and return, and what that proves about files."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from sessions_app.dsh.home.paths import resolve
from sessions_app.dsh.log.events import ResultMeta, ToolResult, parse, text_of

from .fields import GivenAnswer, HunkText, ResultParts, leaves, text_argument

SHELLS = frozenset({"bash", "pwsh"})
READERS = frozenset({"read", "read_image"})
PATCH, CODE, TERMINAL_OPEN, TERMINAL_SEND = "apply_patch", "run_code", "terminal_open", "terminal_send"
FILE_TOOLS = READERS | {"write", "edit", "str_replace_editor", PATCH}
# They run what the model wrote, and the log does not say what that did to files. Each with the argument that holds it.
RUNNERS = dict.fromkeys(SHELLS, "command") | {TERMINAL_SEND: "text", CODE: "code"}
QUESTION, PLAN = "ask_user_question", "exit_plan_mode"
LOST_CALL = "lost_call"  # a repair makes it up, for a result that has lost its call

_HEADLINE_FIELDS = ("file_path", "pattern", "path", "command", "description", "name", "plan")
_HEADLINE_LISTS = {"questions": "question", "todos": "content"}  # and the field that words each item
_RESULT_PATH = re.compile(r"<path>(.+?)</path>\n|The file (.+?) has been (?:updated|edited)")
_RESULT_WRAPPER = re.compile(r"<path>(.*)</path>\n<type>\w+</type>\n<content>\n")
# The `minimal` preset's shell has marks of its own, and may go on to say that it was reset.
_EXIT = re.compile(
    r"\[(?:(?:exit code:|Command finished with exit code|shell exited: code) (?P<code>-?\d{1,10})"
    r"|(?:shell )?(?P<cause>killed by signal: [^\]]*|timed out after [^\]]*))\]"
    r"(?:\nThe persistent \w+ shell was reset.*)?\s*$"
)
_TIMED_OUT = re.compile(r"Your command (timed out after \d+ seconds) or experienced an OOM error")
_PLAN_REVIEWS = {
    "Plan approved": "approved",
    "The user chose to keep planning": "revise",
    "The user dismissed the plan review": "dismissed",
}
_EDITOR_ROLES = {"view": "read", "create": "created"}
_PATCH_HEAD = re.compile(r"^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to): (.+?)\s*$", re.MULTILINE)
_PATCHED = re.compile(r"^([AMD]) (.+)$", re.MULTILINE)
_TERMINAL_STARTED = re.compile(r"started terminal session (\S+)")
_KEYS = re.compile(r"\x1b[\[O][0-9;?]*[A-Za-z~]")
_PROMPT = re.compile(r"^(?:PS [^>]*>|\S*[$#%>]) ")
_LONGEST_ECHO = 4096
_SHELL_RESET = re.compile(r"The persistent \w+ shell was reset|\[shell (?:exited|killed)")
_NO_SUCH_FOLDER = re.compile(r"\bcd: [^\n]*(?:No such file or|Not a) directory")


class PendingCall(msgspec.Struct, array_like=True):
    """What must be remembered of a call until its result arrives."""

    position: int
    name: str
    path: str = ""
    action: str = ""
    shares_id: bool = False  # with another open call, so a result may be that one's


@dataclass
class ToolExchange:
    """A call with its result, if it has one. It is dated by the later of the two."""

    call: PendingCall | None
    arguments: dict[str, Any]
    directory: str  # where it ran, as the log spells that today
    time: int
    turn: int
    result: ToolResult | None = None
    call_id: str = ""  # empty for a call that `run_code` made


class PatchOperation(NamedTuple):
    verb: str
    spelling: str
    body: str


class _Answer(msgspec.Struct):
    id: str
    selected: list[str] = []
    custom: str = ""


class _Answers(msgspec.Struct):
    answers: list[_Answer]


_ANSWERS = msgspec.json.Decoder(_Answers)


def call_headline(arguments: dict[str, Any], cwd: str) -> str:
    """The one argument that says most about a call, with paths made relative to the workspace."""
    value = next(filter(None, (text_argument(arguments, name) for name in _HEADLINE_FIELDS)), "")
    value = value or " · ".join(operation.spelling for operation in patch_operations(arguments))
    value = value or " · ".join(_listed(arguments)) or "\n".join(leaves(arguments))
    return value[len(cwd) + 1 :] if cwd and value.startswith((f"{cwd}/", f"{cwd}\\")) else value


def _listed(arguments: dict[str, Any]) -> list[str]:
    return [
        words
        for name, field in _HEADLINE_LISTS.items()
        if isinstance(items := arguments.get(name), list)
        for item in items
        if isinstance(item, dict) and (words := text_argument(item, field))
    ]


def split_mcp_name(name: str) -> tuple[str, str] | None:
    """The server and the tool in `mcp__server__tool`."""
    prefix, *parts = name.split("__", 2)
    return (parts[0], parts[1]) if prefix == "mcp" and len(parts) == 2 else None


def file_result(tool: str, result: ToolResult, text: str) -> ResultParts | None:
    """A file tool's result without the tags around it, and with what an overwrite replaced. None if it has no tags."""
    if not (wrapper := _RESULT_WRAPPER.match(text)):
        return None
    # An edit's hunks would only repeat its arguments.
    hunks = hunks_in(result) if tool == "write" else ()
    return ResultParts(text[wrapper.end() :].removesuffix("\n</content>"), wrapper[1], hunks)


def hunks_in(result: ToolResult) -> tuple[HunkText, ...]:
    diffs = result.meta.diffs if isinstance(result.meta, ResultMeta) else None
    if not isinstance(diffs, list):
        return ()
    hunks = (hunk for hunk in diffs if isinstance(hunk, dict))
    return tuple(HunkText(text_argument(hunk, "oldText"), text_argument(hunk, "newText")) for hunk in hunks)


def shell_failure(output: str) -> str:
    """A non-zero exit code or the reason for a kill. DSH does not mark these as errors."""
    if ending := _EXIT.search(output[-400:]):
        return ending["cause"] or ("" if ending["code"] == "0" else ending["code"])
    return timeout[1] if (timeout := _TIMED_OUT.match(output)) else ""


def answers_in(text: str) -> dict[str, GivenAnswer] | None:
    """A person's answers by the question's id, or None if the text is something else."""
    try:
        given = parse(text, _ANSWERS).answers
    except ValueError:
        return None
    return {
        answer.id: GivenAnswer(answer.selected, answer.custom) for answer in given if answer.selected or answer.custom
    }


def plan_review(text: str) -> str:
    outcome = text.removeprefix("Error: ")
    return next((review for start, review in _PLAN_REVIEWS.items() if outcome.startswith(start)), "")


def plan_feedback(text: str) -> str:
    """What a person wrote on sending a plan back."""
    return text.partition("; their feedback: ")[2]


def started_terminal(output: str) -> str | None:
    return started[1] if (started := _TERMINAL_STARTED.match(output)) else None


def command_run(exchange: ToolExchange) -> str:
    """What one of the `RUNNERS` ran. A terminal that was sent only keys, such as Up and Enter, shows it in its echo."""
    text = text_argument(exchange.arguments, RUNNERS[exchange.call.name]) if exchange.call else ""
    if not exchange.result or re.search(r"\w", _KEYS.sub("", text)):
        return text
    echo = _KEYS.sub("", text_of(exchange.result.content).lstrip()[:_LONGEST_ECHO]).partition("\n")[0]
    return _PROMPT.sub("", echo).strip()


def is_lasting_shell(output: str) -> bool:
    """Only the shell that keeps its directory between calls ends its output so."""
    return "[Command finished with exit code" in output[-60:]


def is_shell_reset(output: str) -> bool:
    return bool(_SHELL_RESET.search(output[-400:]) or _TIMED_OUT.match(output))


def failed_to_enter(output: str) -> bool:
    return bool(_NO_SUCH_FOLDER.search(output))


def patch_operations(arguments: dict[str, Any]) -> list[PatchOperation]:
    """What an `apply_patch` was asked to do."""
    _, *parts = _PATCH_HEAD.split(text_argument(arguments, "input").replace("\r\n", "\n"))
    return list(map(PatchOperation, parts[::3], parts[1::3], parts[2::3]))


def patch_diffs(result: ToolResult, cwd: str) -> dict[str, list[Any]]:
    """A result's hunks, by the path of their file."""
    diffs = result.meta.diffs if isinstance(result.meta, ResultMeta) else None
    by_path: dict[str, list[Any]] = {}
    for hunk in diffs if isinstance(diffs, list) else ():
        if isinstance(hunk, dict) and (path := resolve(text_argument(hunk, "path"), cwd)):
            by_path.setdefault(path, []).append(hunk)
    return by_path


def file_touches(call: PendingCall, result: ToolResult, text: str, cwd: str) -> dict[str, str]:
    """The paths, each with its role, that a successful call of a file tool proves."""
    if call.name == PATCH:
        listed = {resolve(path, cwd): letter for letter, path in _PATCHED.findall(text)}
        roles = {path: "created" if letter == "A" else "modified" for path, letter in listed.items() if path}
        return roles | dict.fromkeys(patch_diffs(result, cwd), "modified")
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
    return {absolute: "modified" if call.shares_id and role == "created" else role} if absolute else {}
