"""Each client's format for a hook's input and output. The hook's process imports this, so it avoids `typing`."""

import json
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

START, PROMPT, BEFORE_TOOL, AFTER_TOOL, STOP, COMPACT = EVENTS = (
    "session-start",
    "prompt",
    "before-tool",
    "after-tool",
    "stop",
    "compact",
)
CLIENTS = ("claude-code", "codex", "cursor", "gemini", "vscode", "copilot")

_EVENT_NAMES = {START: "SessionStart", PROMPT: "UserPromptSubmit", AFTER_TOOL: "PostToolUse", STOP: "Stop"}
_GEMINI_NAMES = {START: "SessionStart", PROMPT: "BeforeAgent", AFTER_TOOL: "AfterTool", STOP: "AfterAgent"}
_COPILOT = ("copilot", "vscode")


class Event:
    """What a client has reported to a hook."""

    def __init__(self, name: str, client: str | None, data: "Mapping[str, Any]", folder: str = "") -> None:
        """`folder` defaults to the one in the event's data or in this process's environment."""
        self.name = name
        self.client = client
        """The program that really runs the hook. None asks for plain text."""
        self.data = data
        self.folder = folder or self._reported_folder()

    def text(self, *keys: str) -> str:
        """The first of these fields that holds text."""
        return first_text(self.data, *keys)

    def _reported_folder(self) -> str:
        # Cursor runs a user's hooks in its own folder.
        project = os.environ.get("CURSOR_PROJECT_DIR", "") if self.client == "cursor" else ""
        return native_path(self.text("cwd")) or next(iter(self.roots), "") or native_path(project) or "."

    @property
    def roots(self) -> list[str]:
        """The folders of Cursor's workspace, which may be several repositories."""
        roots = self.data.get("workspace_roots")
        if not isinstance(roots, list):
            return []
        return [native_path(root) for root in roots if isinstance(root, str) and root and "\0" not in root]

    @property
    def prompt(self) -> str:
        """What the user typed, without what the client added."""
        # Imported late, since the hook's process does not need regular expressions.
        from gitjournal.agent_hooks.typed_text import typed_text

        return typed_text(self.text("prompt"))

    @property
    def session_id(self) -> str:
        return self.text("conversation_id", "session_id", "sessionId", "transcript_path")

    @property
    def session_or_day(self) -> str:
        """Where the client names no session, a day's work in one folder counts as one."""
        return self.session_id or f"{self.client} {self.folder} {time.strftime('%F')}"

    @property
    def subagent(self) -> str:
        return self.text("agent_id")

    @property
    def is_failure(self) -> bool:
        """Whether this is the client's separate event for a tool that failed."""
        if name := self.text("hook_event_name"):
            return name.lower() == "posttoolusefailure"
        return bool(self.text("error", "error_message"))

    @property
    def takes_context(self) -> bool:
        """Cursor reads no output after a tool that failed."""
        return not (self.client == "cursor" and self.is_failure)

    @property
    def may_miss_start(self) -> bool:
        """Cursor does not wait for the start hook, and does not run it for cloud agents or subagents."""
        return self.client == "cursor"

    @property
    def is_compaction(self) -> bool:
        if self.name == COMPACT:
            # Gemini CLI fires it on ordinary turns too, before it knows whether it will compact.
            return self.client != "gemini" or self.text("trigger") == "manual"
        # These clients drop earlier hook output when they resume a session.
        forgets = self.text("source") == "resume" and self.client in ("gemini", *_COPILOT)
        return self.name == START and (forgets or self.text("source") in ("compact", "clear"))

    @property
    def is_plain_stop(self) -> bool:
        """Whether the agent has finished by itself, and not after a hook made it continue."""
        is_continued = any(map(self.data.get, ("stop_hook_active", "stopHookActive", "loop_count")))
        return not (is_continued or self.subagent) and self.text("status") in ("", "completed")


def read_event(name: str, client: str | None, given: bytes) -> Event:
    """Raises `ValueError` or `RecursionError` unless the input is a JSON object."""
    # A command's output may be in any encoding, and a client may pass it on as it is.
    text = given.decode(json.detect_encoding(given), "replace")
    # Cursor on Windows may send two byte order marks.
    data = json.loads(text.lstrip("\ufeff"), strict=False)
    if not isinstance(data, dict):
        raise ValueError("not an object")
    # Cursor and Copilot also run the hooks in Claude Code's settings, and would drop an answer in its dialect.
    if client and "cursor_version" in data:
        client = "cursor"
    elif client == "claude-code" and os.environ.get("COPILOT_CLI") and "timestamp" in data:
        client = "copilot"
    return Event(name, client, data)


def output(event: Event, text: str) -> str:
    """What the hook prints to give the text to the model. Before a tool, that denies it.

    Its JSON is ASCII, for Windows code pages.
    """
    if event.client is None:
        return text
    if event.name == BEFORE_TOOL:
        return json.dumps(_denial_output(event.client, text))
    return json.dumps(
        _continue_output(event.client, text) if event.name == STOP else _context_output(event, text)
    )


def first_text(data: "Mapping[str, Any]", *keys: str) -> str:
    return next((value for key in keys if isinstance(value := data.get(key), str) and value), "")


def native_path(path: str) -> str:
    """On Windows, Cursor writes `C:\\src` as `/c:/src`, and Git Bash as `/c/src`."""
    drive, _, rest = path[1:].partition("/")
    if sys.platform == "win32" and path[:1] == "/" and drive[:1].isalpha() and drive[1:] in ("", ":"):
        return f"{drive[0].upper()}:/{rest}".replace("/", "\\")
    return path


def _context_output(event: Event, text: str) -> "dict[str, Any]":
    if event.client == "cursor":
        return {"additional_context": text, **({"continue": True} if event.name == PROMPT else {})}
    names = _GEMINI_NAMES if event.client == "gemini" else _EVENT_NAMES
    name = "PostToolUseFailure" if event.name == AFTER_TOOL and event.is_failure else names[event.name]
    nested = {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}
    # VS Code has two harnesses, and each reads one form. Codex refuses a key that it does not know.
    return {"additionalContext": text, **nested} if event.client in _COPILOT else nested


def _denial_output(client: str, text: str) -> "dict[str, Any]":
    if client == "cursor":
        return {"permission": "deny", "agent_message": text, "user_message": text}
    if client == "gemini":
        return {"decision": "deny", "reason": text}
    denial = {"permissionDecision": "deny", "permissionDecisionReason": text}
    nested = {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}
    return {**denial, **nested} if client in _COPILOT else nested


def _continue_output(client: str, text: str) -> "dict[str, Any]":
    block = {"decision": "block", "reason": text}
    if client == "cursor":
        return {"followup_message": text}
    if client == "gemini":
        return {**block, "decision": "deny"}
    if client in _COPILOT:
        return {**block, "hookSpecificOutput": {"hookEventName": "Stop", **block}}
    if client == "codex":
        return block
    # Claude Code would show a block to the user as an error.
    return {"hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": text}}
