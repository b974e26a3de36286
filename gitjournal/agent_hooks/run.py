"""The session's logic for one run of a hook. It is the same in a server and in the hook's own process."""

import time
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from gitjournal import usage_log
from gitjournal.agent_hooks import dialects, lessons, tool_use
from gitjournal.agent_hooks.messages import Check, Note, Reply, Request
from gitjournal.agent_hooks.reminder import REMINDER_OPENING, is_correction, is_substantial
from gitjournal.agent_hooks.session_paths import BRIEFING_ASKED
from gitjournal.agent_hooks.session_state import AgentSession, find_work_folder, report_folder
from gitjournal.agent_hooks.tool_call import ToolCall

_PROMPT_START_CHARACTERS = 1_400
_PROMPT_END_CHARACTERS = 500
# What Cursor takes from one hook.
_MAX_OUTPUT_CHARACTERS = 10_000


class Question(NamedTuple):
    """What to ask the team's memory, and from which folder."""

    request: Request
    folder: Path


StandaloneReplies = Callable[["HookRun", Question], Iterable[Reply]]
"""Answers a question with no server. Each reply is better than the one before."""


class HookRun:
    """One run of a hook. Its steps are `report_folder`, `record_event` and `deliver`.

    The first two may be repeated, since a server can still decline the request after them.
    """

    def __init__(self, request: Mapping[str, Any]) -> None:
        """Takes the request that `client` makes."""
        hook = request["hook"]
        self.event = dialects.Event(hook["name"], hook["client"], hook["data"], request["folder"])
        self.folder = Path(request["folder"]).resolve()
        self.options: list[str] = request["arguments"]
        self.home = Path(hook["home"])
        self.problem: str | None = None
        self._pid: int = hook["pid"]
        self._run_id: str = hook["run_id"]
        self._deadline: float = hook["deadline"]
        self._check: Check | None = hook.get("check")
        self._is_start = self.event.name == dialects.START
        # If the client does not wait for the start, whichever hook is ready first gives the briefing.
        self._claims_briefing_first = self._is_start and not self.event.may_miss_start
        self._touches = tool_use.touches(self.event) if self.event.name == dialects.AFTER_TOOL else []
        self._edits = [touch for touch in self._touches if "changed" in touch]

    @cached_property
    def session(self) -> AgentSession:
        subagent = "" if self._is_start else self.event.subagent
        return AgentSession(self.home, self.event.session_or_day, subagent)

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def report_folder(self) -> bool:
        """Tells the session's own server where the agent works. True if a running server was told."""
        is_subagent = bool(self.event.subagent) and not self._is_start
        if (
            is_subagent
            or self.event.name in (dialects.COMPACT, dialects.BEFORE_TOOL)
            or not self._has_session
        ):
            return False
        edited = [edit["path"] for edit in self._edits]
        return report_folder(
            self.home, self.session, self.folder, edited, self.event.roots, self._pid, is_start=self._is_start
        )

    def record_event(self) -> Question | None:
        """Updates the session's state, and returns the question that the event raises, if any."""
        if not self._has_session:
            return Question({}, self.folder)
        if self.event.is_compaction:
            self.session.compact()
        if self._is_start:
            is_claimed = self._claims_briefing_first and not self.session.claim_briefing()
            return None if is_claimed else Question({}, self.folder)
        if self.event.name == dialects.COMPACT:
            return None
        if self.event.name == dialects.PROMPT and self.session.lost_briefing:
            # Copilot may run the start hook of a resumed session after this one, and both would give the briefing.
            self.session.mark_new()
        else:
            self.session.mark_used()
        handlers = {
            dialects.PROMPT: self._on_prompt,
            dialects.BEFORE_TOOL: self._before_tool,
            dialects.AFTER_TOOL: self._after_tool,
            dialects.STOP: self._on_stop,
        }
        return handlers[self.event.name]()

    def deliver(self, reply: Reply, send: Callable[[str], None]) -> None:
        """Sends the part of the reply that this session has not seen. If `send` raises, it is not marked as seen."""
        if not self._has_session:
            send(self._output(reply.get("briefing", "")))
            self._count(reply, {"is_briefing": True})
            return
        if self._edits and reply.get("head") and self.session.claim("based"):
            self.session.add_edit({"base": reply["head"]})
        with self.session.claims_undone_on_error():
            text, details = self._claim(reply)
            send(self._output(text))
        self._count(reply, details)
        for key in reply.get("dismissed", ()):
            self.session.dismiss(key, self.event.name, self._check["folder"] if self._check else "")
        if reply.get("reminder"):
            lessons.forget(self.session)
            # The log outlives the session, so it gets none of the errors.
            text = "\n".join(line for line in text.split("\n") if not line.startswith("when_error: "))
        if text:
            where = {"hook": self.event.name, "client": self.event.client, "folder": str(self.folder)}
            self.session.log({**where, "text": text, **details})

    def _count(self, reply: Reply, delivered: Mapping[str, Any]) -> None:
        """Counts the use of the entries that were delivered. Commits and decision records have texts as ids."""
        for key in reply.get("repeated", ()):
            self.session.count_override(key)
        if not (folder := reply.get("usage_folder")):
            return
        notes = [note["id"] for note in delivered.get("notes", ()) if isinstance(note["id"], int)]
        briefed = reply.get("briefing_ids", []) if delivered.get("is_briefing") else []
        hold = reply.get("hold")
        if hold:
            for key, entry_id in zip(hold["warnings"], hold["ids"], strict=False):
                self.session.expect_override(key, entry_id, folder)
        usage_log.record(
            folder,
            shown=list({*notes, *briefed}),
            held=hold["ids"] if hold else [],
            answered=notes if reply.get("answers_error") else [],
        )

    @cached_property
    def _has_session(self) -> bool:
        """A briefing is also given if it is run by hand, or if the session's state cannot be written."""
        if not self._is_start:
            return True
        try:
            return bool(self.event.session_id and self.session)
        except OSError as error:
            self.problem = str(error)
            return False

    def _on_prompt(self) -> Question | None:
        prompt = shortened(self.event.prompt)
        if not prompt or REMINDER_OPENING in prompt:
            return None
        if is_correction(prompt, is_first=self.session.claim("prompted")):
            self.session.claim("corrected")
        return self._question({"prompt": prompt}, self.folder)

    def _before_tool(self) -> Question | None:
        if not (check := self._check):
            return None
        may_warn = partial(self.session.may_warn, hook_started=check["started"])
        return self._question({"check": check, "may_warn": may_warn}, Path(check["folder"]).resolve())

    def _after_tool(self) -> Question | None:
        has_written, seen_ids = tool_use.gitjournal_tool_result(self.event)
        if has_written:
            self.session.claim("wrote")
            lessons.forget(self.session)
        self.session.add_shown_ids(seen_ids)
        if (call := ToolCall(self.event)).command:
            lessons.record_command(self.session, call.command, *call.result())
        if self._wants_briefing and call.name.endswith("get_briefing"):
            self.session.claim_briefing()
        call_id = self.event.text("tool_use_id", "toolCallId") or self._run_id
        for edit in self._edits:
            changed = self._write_size(edit["path"]) if call.writes_whole_file else None
            self.session.add_edit(
                {"path": edit["path"], "changed": changed or edit["changed"], "call": call_id}
            )
        if not self.event.takes_context:
            return None
        # The briefing does not come with the check of an error.
        may_brief = self.event.may_miss_start and not self._check
        if may_brief:
            self.session.claim(BRIEFING_ASKED)
        if not (self._touches or seen_ids or self._check or (may_brief and self._wants_briefing)):
            return None
        folder, _ = find_work_folder(
            self.folder, [touch["path"] for touch in self._touches], self.event.roots
        )
        request = Request(touches=self._touches, seen_ids=seen_ids)
        if self._check:
            request["check"] = self._check
            if (checked := Path(self._check["folder"]).resolve()) != self.folder:
                folder = checked
        return self._question(request, folder)

    def _write_size(self, path: str) -> int | None:
        return self.session.write_size(path) or tool_use.lines_changed_since_head(Path(path))

    def _on_stop(self) -> Question | None:
        if not self.event.is_plain_stop or self.session.has("reminded") or self.session.has("wrote"):
            return None
        recorded = self.session.edits()
        edited = [edit["path"] for edit in recorded if "path" in edit]
        folder, inside = find_work_folder(self.folder, edited, self.event.roots)
        # One call may have been recorded twice.
        edits = {(edit["call"], edit["path"]): edit for edit in recorded if edit.get("path") in inside}
        largest_first = sorted(edits.values(), key=lambda edit: -edit["changed"])
        paths = list(dict.fromkeys(edit["path"] for edit in largest_first))
        lines = sum(edit["changed"] for edit in largest_first)
        if not is_substantial(files=len(paths), edits=len(edits), lines=lines):
            paths = []
        errors, was_corrected = lessons.overcome_errors(self.session), self.session.has("corrected")
        if not (paths or errors or was_corrected):
            return None
        base = next((edit["base"] for edit in recorded if "base" in edit), None)
        request = Request(edited=paths, base=base, errors=errors, was_corrected=was_corrected)
        request["shown_ids"] = self.session.shown_ids()
        return self._question(request, folder)

    @property
    def _wants_briefing(self) -> bool:
        return not self.session.has_briefing if self.event.may_miss_start else self.session.lost_briefing

    def _question(self, request: Request, folder: Path) -> Question:
        request["session_started"] = self.session.started
        request["shown"] = self.session.shown()
        request["wants_briefing"] = self._wants_briefing
        request["notes_with_briefing"] = self.event.may_miss_start
        request["seconds"] = self.seconds_left()
        return Question(request, folder)

    def _claim(self, reply: Reply) -> tuple[str, dict[str, object]]:
        """Marks the reply as shown. Returns the text that no other hook has claimed, and its details for the log."""
        session = self.session
        if reminder := reply.get("reminder"):
            return (reminder if session.claim("reminded") else ""), {}
        if hold := reply.get("hold"):
            # This raises if a warning cannot be remembered, since it would then hold every attempt.
            session.record_warnings(hold["warnings"])
            for note in hold["notes"]:
                session.claim_note(note["entry_key"])
            session.add_shown_ids([note["id"] for note in hold["notes"]])
            return hold["text"], {"notes": list(map(_logged, hold["notes"])), "is_hold": True}
        briefing = reply.get("briefing", "")
        if briefing and not (self._claims_briefing_first or session.claim_briefing()):
            briefing = ""
        for key in reply.get("known", ()):
            session.claim_note(key)
        lines = [briefing] if briefing else []
        details: dict[str, object] = {"is_briefing": True} if briefing else {}
        preface = reply.get("preface", "")
        room = _MAX_OUTPUT_CHARACTERS - len(briefing) - 1
        notes: list[dict[str, Any]] = []
        for note in reply.get("notes", ()):
            characters = len(note["line"]) + 1 + (0 if notes else len(preface))
            if characters <= room and session.claim_note(note["key"], characters):
                room -= characters
                session.claim_note(note["entry_key"])
                notes.append(_logged(note))
        if notes:
            lines += [preface, *(note["line"] for note in notes)]
            details["notes"] = notes
            session.add_shown_ids([note["id"] for note in notes])
        return "\n".join(lines), details

    def _output(self, text: str) -> str:
        return dialects.output(self.event, text) if text else ""


def shortened(prompt: str) -> str:
    """The start and the end of a long prompt, where people say what they want."""
    if len(prompt) <= _PROMPT_START_CHARACTERS + _PROMPT_END_CHARACTERS:
        return prompt
    return f"{prompt[:_PROMPT_START_CHARACTERS]}\n{prompt[-_PROMPT_END_CHARACTERS:]}"


def _logged(note: Note) -> dict[str, Any]:
    return {"id": note["id"], "line": note["line"], "text": note["text"]}
