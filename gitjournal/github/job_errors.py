"""The error in a failed job's log, and what the journal knows about it.

A log is untrusted text: whoever wrote the code chose what it prints.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from gitjournal.calls.call import Call
from gitjournal.catalog.entries import Entry
from gitjournal.errors import JournalError
from gitjournal.git.cloning import ScratchRemote, check_out, scratch_clone
from gitjournal.git.remote import RemoteFailure
from gitjournal.github.api import Failure
from gitjournal.github.job import Job
from gitjournal.github.scratch import open_for_reading
from gitjournal.operations.guard import as_agent
from gitjournal.recall.sources.triggers import matching, triggered
from gitjournal.records.secret_scan import REDACTED, redact
from gitjournal.records.text import excerpt
from gitjournal.triggers.errors import error_lines, error_text
from gitjournal.triggers.matcher import Action, Triggers, compile_triggers, find_matches

KNOWN_PREFIX = "See "
"""Starts each line that quotes the journal."""

_MAX_LOGS = 3
_MAX_LINES = 3
_MAX_LINE_CHARACTERS = 300
_MAX_ENTRIES = 2
_MAX_EARLIER_FLAGS = 500
_FENCE = "```"
_FIRST_QUOTED_LINE = re.compile(rf"\n{_FENCE}\n([^\n…]+)")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z ?")
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# GitHub stores a workflow command as `##[name]`, and Gitea as `::name::`.
_MARKER = re.compile(r"##\[(\w+)\]|::(\w+)(?: [^:]*)?::")
_EXIT_CODE = re.compile(r"Process completed with exit code \d+")


def describe_error(job: Job, commit: str, failures: Sequence[Failure]) -> list[str]:
    """A flag's lines about the first error in the jobs' logs. A failure here is only a warning."""
    finished = [failure for failure in failures if failure.job_id][:_MAX_LOGS]
    if not finished or not _may_quote_log(job):
        return []
    for failure in finished:
        with job.warn_on_api_failure():
            output = _failed_step_output(job.api.job_log(failure.job_id or 0), failure.started)
            for token in filter(None, (job.own_sign_in.token, job.journal_sign_in.token)):
                output = output.replace(token, REDACTED)
            # Secrets are masked before lines are chosen, since a key spans several.
            output = error_text("", redact(output), True)
            if lines := error_lines(output)[:_MAX_LINES] or output.strip().splitlines()[-_MAX_LINES:]:
                known_fixes = _look_up(job, commit, Action(output=output))
                # No line may close the fence.
                quoted = (excerpt(line, _MAX_LINE_CHARACTERS).replace(_FENCE, "'''") for line in lines)
                return [_FENCE, *quoted, _FENCE, *known_fixes]
    return []


def _may_quote_log(job: Job) -> bool:
    """A log that may be private stays out of a public journal, and of one that the host could not be asked about."""
    with job.warn_on_api_failure():
        return job.event("repository.private") == "False" or job.journal_access() != "public"
    return False


def _failed_step_output(log: str, started: datetime | None) -> str:
    """The failed step's output, without its script and variables. All output, if no step is marked as failed."""
    earlier: list[str] = []
    step: list[str] = []
    is_header = has_failed = False
    for raw_line in log.splitlines():
        stamp = _TIMESTAMP.match(raw_line)
        line = _ESCAPE.sub("", raw_line[stamp.end() if stamp else 0 :])
        marker = _MARKER.match(line)
        name, text = (marker[1] or marker[2], line[marker.end() :]) if marker else (None, line)
        if (name == "group" and text.startswith("Run ")) or line == "Post job cleanup.":
            if has_failed:
                break
            earlier += step
            step, is_header = [], name == "group"
        elif name == "endgroup":
            is_header = False
        elif name == "error":
            # An earlier step may have failed with `continue-on-error`.
            has_failed |= not (stamp and _is_before(stamp[0], started))
            if not _EXIT_CODE.match(text):
                step.append(text)
            elif has_failed:
                break
        elif not is_header and name is None and text.strip():
            step.append(text)
    return "\n".join(step if has_failed else earlier + step)


def _is_before(stamp: str, moment: datetime | None) -> bool:
    with suppress(TypeError, ValueError):
        return moment is not None and datetime.fromisoformat(stamp.strip()) < moment
    return False


def _code_span(text: str) -> str:
    """Quotes text in single backticks, the only kind of span in which the journal finds no mention."""
    return "`" + excerpt(text, _MAX_LINE_CHARACTERS).replace("`", "'") + "`"


def _look_up(job: Job, commit: str, action: Action) -> list[str]:
    try:
        with scratch_clone(job.repository_url, "main") as code, open_for_reading(job, code) as call:
            # The code's history identifies a repository that teammates know by another address.
            if list(call.clone.triggers.matches(action)):
                with suppress(RemoteFailure):
                    remote = ScratchRemote(code, job.own_sign_in)
                    check_out(code, remote.fetch_commit(commit, with_history=True))
            return list(_known_fixes(as_agent(call), action, job.repository))
    except JournalError as error:
        job.report.warn(f"The error was not looked up in the journal. {error}")
        return []


def _known_fixes(call: Call, action: Action, repository: str) -> Iterator[str]:
    for hit in triggered(call, action)[:_MAX_ENTRIES]:
        yield f"{KNOWN_PREFIX}entry {hit.entry.id}: {_code_span(hit.entry.record.content)}"
    if (flag := _earlier_flag(call, action, repository)) and (resolution := flag.record.first_resolution):
        note = f": {_code_span(resolution.note)}" if resolution.note else "."
        yield f"{KNOWN_PREFIX}flag {flag.id}, which had this error and was resolved{note}"


def _earlier_flag(call: Call, action: Action, repository: str) -> Entry | None:
    """The latest resolved flag with this error. The Action's own flags match by the first line that they quote."""
    resolved = replace(call.entries.without_stopped(call.listed()), is_flag=True, is_closed=True)
    flags = [hit.entry for hit in matching(call, action, resolved)]
    ci_flags = {
        flag.id: flag
        for flag in call.entries.select(replace(resolved, tags=("ci",)), _MAX_EARLIER_FLAGS)
        if isinstance(ci := flag.record.unknown.get("ci"), dict) and ci.get("repository") == repository
    }
    compiled = compile_triggers(
        Triggers(flag.id, errors=[quote[1]])
        for flag in ci_flags.values()
        if (quote := _FIRST_QUOTED_LINE.search(flag.record.content)) and error_lines(quote[1])
    )
    flags += [ci_flags[match.id] for match in find_matches(compiled, action)]
    return max(flags, key=lambda flag: flag.timestamp, default=None)
