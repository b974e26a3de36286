"""The Code Mode tool: the tools' JavaScript names, and running a script.

A script runs in a child process, because the engine cannot always be stopped from inside.
"""

import importlib.util
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Annotated, Any, NotRequired, cast

from gitjournal.calls.arguments import Arg
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, Operation, Scope, only_set, operation
from gitjournal.calls.perform import perform
from gitjournal.errors import InvalidInput, JournalError, Misconfigured, PermissionDenied
from gitjournal.git.command import NO_WINDOW
from gitjournal.registry.tool_filter import Tools, apply_filter, find_offered

# Short JavaScript names, by tool name without `team_`. Other tools use that name in camel case.
_SHORT_NAMES = {
    "create_entry": "create",
    "get_recent": "recent",
    "get_recent_entries": "recent",
    "get_entry_by_id": "get",
    "update_entry": "update",
    "delete_entry": "remove",
    "search": "find",
    "search_entries": "find",
    "search_by_date_range": "byDate",
    "list_tags": "tags",
    "get_statistics": "stats",
    "get_cross_project_insights": "insights",
    "link_entries": "link",
    "visualize_relationships": "graph",
    "export_entries": "export",
    "get_vector_index_stats": "vectorStats",
    "rebuild_vector_index": "rebuildIndex",
    "add_to_vector_index": "addToIndex",
}
_MEMORY_MIB = 128
_LOG_CHARACTERS = 10_000
_PYTHON = [sys.executable, "-I", "-S"]
# Python itself may need these to start.
_KEPT_VARIABLES = ("SYSTEMROOT", "LD_LIBRARY_PATH")
# A second process, which kills the engine if we die.
# A busy engine holds the interpreter's lock, so no thread beside it could notice that we have died.
_ORPHAN_KILLER = "import os, sys\ntry: sys.stdin.read()\nfinally: os.kill(int(sys.argv[1]), 9)"
_CODE_HELP = "May use await. Gives what it returns, or its last expression."
_CODE_CHARACTERS = 50 * 1024
_RESULT_BYTES = 100 * 1024
_MAX_MS = 30_000
_MAX_NOTICES = 20
_MAX_FAILURES = 3

_Json = dict[str, Any]


def method_names(tool: Operation[Answer]) -> list[str]:
    """A tool's names in JavaScript, the short one first."""
    bare = tool.name.replace("team_", "")
    full = [tool.name, f"team_{bare}"] if "team_" in tool.name else [tool.name]
    return list(dict.fromkeys([_SHORT_NAMES.get(bare) or _camel_case(bare), *map(_camel_case, full)]))


def _camel_case(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(word.title() for word in others)


def run_script(
    code: str, tools: list[_Json], call_tool: Callable[[str, _Json], _Json], milliseconds: int
) -> tuple[str, str | None, list[str]]:
    """Returns a script's result as JSON, its error and its log. A tool under way at the deadline is left to finish."""
    job = {"code": code, "tools": tools}
    logs: list[str] = []
    timed_out = threading.Event()
    with _start_python(*_engine_arguments()) as engine, _start_python("-c", _ORPHAN_KILLER, str(engine.pid)):
        requests, replies = cast(IO[bytes], engine.stdout), cast(IO[bytes], engine.stdin)

        def stop() -> None:
            timed_out.set()
            engine.kill()

        deadline = threading.Timer(milliseconds / 1000, stop)
        deadline.daemon = True
        _send(replies, job | {"memory_bytes": _MEMORY_MIB << 20, "log_characters": _LOG_CHARACTERS})
        try:
            for line in requests:
                # The engine may be killed in the middle of a line.
                match json.loads(line) if line.endswith(b"\n") else None:
                    case {"ready": True}:
                        deadline.start()
                    case {"log": text}:
                        logs.append(text)
                    case {"tool": name, "arguments": arguments} if not timed_out.is_set():
                        _send(replies, call_tool(name, arguments))
                    case {"result": result}:
                        return result, None, logs
                    case {"error": error}:
                        return "", error, logs
        finally:
            deadline.cancel()
    if timed_out.is_set():
        return "", f"It was stopped at its time limit of {milliseconds:,} ms", logs
    return "", "The JavaScript engine stopped without an answer", logs


def _send(pipe: IO[bytes], message: _Json) -> None:
    # If the engine has gone, the end of its output says so.
    with suppress(OSError):
        pipe.write(json.dumps(message).encode() + b"\n")
        pipe.flush()


def _engine_arguments() -> tuple[str, str]:
    jsbox = importlib.util.find_spec("jsbox")
    if jsbox is None or jsbox.origin is None:
        raise Misconfigured(
            "Code Mode needs the JavaScript engine jsbox, which is not installed. Some platforms have no build of it.",
            "Call the other tools directly. With Rust installed, `pip install jsbox==0.1.3` can build it.",
        )
    return str(Path(__file__).with_name("engine.py")), str(Path(jsbox.origin).parents[1])


@contextmanager
def _start_python(*arguments: str) -> Iterator["subprocess.Popen[bytes]"]:
    process = subprocess.Popen(
        [*_PYTHON, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ},
        creationflags=NO_WINDOW,
    )
    try:
        yield process
    finally:
        process.kill()
        process.communicate()


class _Details(Answer):
    metrics: dict[str, int]
    logs: NotRequired[list[str]]


class Executed(_Details):
    result: Any


class _ScriptFailed(InvalidInput):
    def __init__(self, cause: str, details: _Details) -> None:
        super().__init__(
            f"The code failed. {cause.rstrip('.')}.",
            "Whatever it had already written stays, so check before you run it again. mj.help() lists the methods.",
        )
        self._details = details

    def answer(self) -> _Json:
        return {**super().answer(), **self._details}


def code_mode_tool(tools: Tools) -> Operation[Executed]:
    """Declares the tool whose scripts can call these tools."""

    @operation("mj_execute_code", "codemode", Effect.CALLS_OTHER_TOOLS, Scope.NEITHER)
    def execute_code(
        call: Call,
        code: Annotated[str, Arg(_CODE_HELP, maximum=_CODE_CHARACTERS, is_prose=True)],
        timeout: Annotated[int, Arg("In milliseconds.", minimum=1, maximum=_MAX_MS)] = _MAX_MS,
        readonly: Annotated[bool, Arg("Refuse every tool that writes.")] = False,
    ) -> Executed:
        """Run JavaScript that calls these tools, to do many steps in one call or trim a long answer:
        `(await mj.team.find({query: "auth"})).entries.map(e => e.id)`. `mj.help()` lists the methods.
        No files or network."""
        return _execute(call, tools, code, timeout, readonly)

    return execute_code


def _execute(call: Call, tools: Tools, code: str, timeout: int, readonly: bool) -> Executed:
    started, tool_filter = time.monotonic(), call.context.settings.tool_filter
    called: list[str] = []
    # Always returned to the caller, because some notices are given only once.
    notices: dict[str, None] = {}
    failures: dict[str, None] = {}

    def call_tool(name: str, arguments: _Json) -> _Json:
        called.append(name)
        try:
            tool = find_offered(tools, tool_filter, name)
            if tool.effect is Effect.CALLS_OTHER_TOOLS:
                raise PermissionDenied("Code cannot start more code.", "Put both parts in one script.")
            if readonly and tool.effect is not Effect.READS:
                raise PermissionDenied(
                    f"{name} writes, and this run is readonly.", "Run it without readonly."
                )
            answer = perform(
                Call(call.context, call.progress, space=call.space, via=call.via), tool, arguments
            )
        except JournalError as error:
            failures[f"A call of {name} failed: {error.message}"] = None
            return error.answer()
        notices.update(dict.fromkeys(answer.get("notices", ())))
        return dict(answer)

    result_json, error, logs = run_script(code, _describe(tools, tool_filter, readonly), call_tool, timeout)
    metrics = {"wallTimeMs": round((time.monotonic() - started) * 1000), "toolCalls": len(called)}
    details = only_set(_Details(metrics=metrics, logs=logs))
    call.notices.extend([*list(notices)[:_MAX_NOTICES], *list(failures)[:_MAX_FAILURES]])
    if (size := len(result_json.encode())) > _RESULT_BYTES:
        error = f"Its result has {size:,} bytes, and the limit is {_RESULT_BYTES:,}"
    if error is not None:
        details["notices"] = call.notices
        raise _ScriptFailed(error, only_set(details))
    # JavaScript's `slice` can produce lone surrogates, which UTF-8 cannot encode.
    encodable = json.dumps(json.loads(result_json), ensure_ascii=False).encode(errors="replace")
    return {"result": json.loads(encodable), **details}


def _describe(tools: Tools, tool_filter: Sequence[str], readonly: bool) -> list[_Json]:
    """The tools as `prelude.js` takes them. `allowed` is only for `mj.help()`: each call is checked here."""
    offered = apply_filter(tools, tool_filter)
    return [
        {
            "name": name,
            "group": tool.group,
            "names": method_names(tool),
            "parameters": [
                parameter.name + ("" if parameter.required else "?") for parameter in tool.parameters
            ],
            "allowed": name in offered and not (readonly and tool.effect is not Effect.READS),
        }
        for name, tool in {**tools, **offered}.items()
        if tool.effect is not Effect.CALLS_OTHER_TOOLS
    ]
