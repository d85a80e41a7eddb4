"""Tool calls, their results, and the approvals that they wait for."""

from typing import Any

from sessions_app.dsh.fold import fields, tools
from sessions_app.dsh.fold.harvest import Approval, Kind, Source
from sessions_app.dsh.fold.mentions.commands import directory_after
from sessions_app.dsh.fold.tools import PendingCall, ToolExchange
from sessions_app.dsh.home.attachments import attachments_in
from sessions_app.dsh.home.paths import resolve
from sessions_app.dsh.log import events

from .recorder import Recorder


def tool_call(log: Recorder, call: events.ToolCall) -> None:
    log.summary.counts.tool_calls += 1
    pending = _start(log, call.name, call.arguments)
    pending.shares_id = call.call_id in log.summary.pending
    log.summary.pending[call.call_id] = pending
    if exchange := log.harvest.exchanges.get(pending.position):
        exchange.call_id = call.call_id


def tool_result(log: Recorder, result: events.ToolResult) -> None:
    log.summary.counts.tool_errors += result.is_error
    _finish(log, log.summary.pending.pop(result.call_id, None), result)


def dispatch(log: Recorder, dispatch: events.Dispatch) -> None:
    _finish(log, _start(log, dispatch.name, events.parse_arguments(dispatch.arguments), nested=True), dispatch)


def _start(log: Recorder, name: str, arguments: dict[str, Any], nested: bool = False) -> PendingCall:
    text, keys = fields.pack_call(name, arguments)
    detail: dict[str, Any] = {"keys": keys, "nested": True} if nested else {"keys": keys}
    is_command = name in tools.SHELLS or name == tools.TERMINAL_SEND
    source = Source.COMMAND if is_command else Source.FILE if name in tools.FILE_TOOLS else Source.TOOL
    shell = fields.text_argument(arguments, "sessionId") if is_command else None
    if (directory := _lasting_directory(log, name, shell)) is not None:
        detail["shell"] = directory
    call = PendingCall(log.add(Kind.TOOL_CALL, source, text, name, detail=detail), name)
    if source is Source.FILE:
        call.path = fields.text_argument(arguments, "file_path", "path")
        call.action = fields.text_argument(arguments, "command")
    elif name == "skill":
        call.action = fields.text_argument(arguments, "name")
    elif name == tools.TERMINAL_OPEN:
        call.path = resolve(fields.text_argument(arguments, "cwd") or ".", log.summary.cwd)
    elif directory is not None:
        call.path, call.action = (
            directory_after(fields.text_argument(arguments, tools.RUNNERS[name]), directory),
            shell or "",
        )
    if log.calls_only and (name in tools.RUNNERS or source is Source.FILE):
        summary = log.summary
        directory = summary.cwd if directory is None else directory
        log.harvest.exchanges[call.position] = ToolExchange(call, arguments, directory, summary.time, summary.turn)
    for use in _uses(call):
        log.harvest.calls[use] += 1
    return call


def _finish(log: Recorder, call: PendingCall | None, result: events.ToolResult) -> None:
    text, name = events.text_of(result.content), call.name if call else ""
    shown, detail = _stored_form(name, result, text)
    if call:
        detail["call"] = call.position
    if attachments := attachments_in(result.content):
        detail["attachments"] = attachments
    failed = result.is_error or "exit" in detail
    is_users_words = "answers" in detail or ("review" in detail and tools.plan_feedback(text))
    source = Source.USER if is_users_words else Source.ERROR if failed else Source.TOOL
    position = log.add(Kind.TOOL_RESULT, source, shown, name, failed, detail)
    if not (name == "write" and "parts" in detail) and (hunks := tools.hunks_in(result)):
        log.harvest.edit_contexts[position] = fields.pack_result(fields.ResultParts("", hunks=hunks))
    if call and failed:
        log.harvest.failures.update(_uses(call))
    elif call and name in tools.FILE_TOOLS:
        for path, role in tools.file_touches(call, result, text, log.as_it_was(log.summary.cwd)).items():
            log.touch(path, role, call.position)
    if call and not result.is_error:
        _follow_shell(log, call, text)
    if log.calls_only and name not in tools.RUNNERS:
        _keep_exchange(log, call, result, position)
    elif call and name == tools.TERMINAL_SEND and (exchange := log.harvest.exchanges.get(call.position)):
        exchange.result = result


def _keep_exchange(log: Recorder, call: PendingCall | None, result: events.ToolResult, position: int) -> None:
    summary, exchanges = log.summary, log.harvest.exchanges
    started = exchanges.pop(call.position, None) if call else None
    if started or tools.hunks_in(result) or (call and call.name == tools.LOST_CALL):
        arguments = started.arguments if started else {}
        exchanges[position] = ToolExchange(
            call, arguments, summary.cwd, summary.time, summary.turn, result, result.call_id
        )


def _lasting_directory(log: Recorder, tool: str, shell: str | None) -> str | None:
    """Where a terminal, or the `minimal` preset's shell, was left. None for any other call."""
    directories = log.summary.shell_directories
    if shell is None or not (tool == tools.TERMINAL_SEND or log.header.agent_preset == "minimal" or "" in directories):
        return None
    return directories.get(shell, log.summary.cwd)


def _follow_shell(log: Recorder, call: PendingCall, output: str) -> None:
    directories = log.summary.shell_directories
    if call.name == tools.TERMINAL_OPEN and (terminal := tools.started_terminal(output)):
        directories[terminal] = call.path
    elif call.name in tools.SHELLS or call.name == tools.TERMINAL_SEND:
        if _lasting_directory(log, call.name, call.action) is None:
            if tools.is_lasting_shell(output):
                directories[""] = log.summary.cwd
        elif tools.is_shell_reset(output):
            directories[call.action] = log.summary.cwd
        elif not tools.failed_to_enter(output):
            directories[call.action] = call.path


def _stored_form(tool: str, result: events.ToolResult, text: str) -> tuple[str, dict[str, Any]]:
    """A result's text and detail, for the tools whose results have a known form."""
    if tool in tools.FILE_TOOLS and (parts := tools.file_result(tool, result, text)):
        return fields.pack_result(parts), {"parts": 1}
    if tool in tools.SHELLS and (ending := tools.shell_failure(text)):
        return text, {"exit": ending}
    if tool == tools.QUESTION and (answers := tools.answers_in(text)) is not None:
        packed, kinds = fields.pack_answers(answers)
        return packed, {"answers": kinds}
    if tool == tools.PLAN and (review := tools.plan_review(text)):
        return text, {"review": review}
    return text, {}


def _uses(call: PendingCall) -> list[tuple[str, str, str]]:
    """The tallies that one call counts towards."""
    if mcp := tools.split_mcp_name(call.name):
        return [("tool", call.name, ""), ("mcp", *mcp)]
    if call.name == "skill" and call.action:
        return [("tool", call.name, ""), ("skill", call.action, "")]
    return [("tool", call.name, "")]


def approval_asked(log: Recorder, asked: events.ApprovalAsked) -> None:
    detail: dict[str, Any] = {"tool": asked.tool_name}
    if call := log.summary.pending.get(asked.call_id):
        detail["call"] = call.position
    position = log.add(Kind.NOTICE, Source.TOOL, asked.reason, "approval-asked", detail=detail)
    log.summary.approvals[asked.id] = Approval(position, asked.tool_name)


def approval_decided(log: Recorder, decided: events.ApprovalDecided) -> None:
    asked = log.summary.approvals.pop(decided.id, None)
    detail = {"tool": asked.tool, "asked": asked.position} if asked else None
    log.add(Kind.NOTICE, None, "", f"approval-{decided.outcome}", detail=detail)
