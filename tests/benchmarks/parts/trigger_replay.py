"""Replays the recorded agent runs of --data in order, and counts the repeated failures that get their note.

Each repository has one journal, and all share one machine. Each run's shell commands and its stop go through the hooks'
own screening, session logic and matcher, in this process. No command is run. Edits are left out, so every reminder is
about errors. A scripted writer saves one note for each reminder, with its `when_error` lines as triggers.

A failed command's signature is its last line that has an error word, with digits and paths masked. It is repeated
if an earlier run in the same repository had its signature. It gets its note if a note that it matches has been shown by
then in its session. The strict figure also asks that the note's own run had that signature.

The rules were tuned on every second run. All runs come from one machine, so its errors recur more than a team's would.
"""

import gzip
import json
import re
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing
from typing import NamedTuple

from gitjournal.agent_hooks import dialects
from gitjournal.agent_hooks.reply import reply_to
from gitjournal.agent_hooks.run import HookRun
from gitjournal.agent_hooks.screening import Screening
from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.perform import perform
from gitjournal.journal.settings import Settings
from gitjournal.recall.sources.triggers import triggered
from gitjournal.registry.tools import OPERATIONS
from gitjournal.triggers.errors import error_text
from gitjournal.triggers.matcher import Action
from tests import harness
from tests.benchmarks.figures import Figure
from tests.harness import git

_ERROR_WORD = re.compile(r"(?i)error|fatal|failed|not found|no such|no module")


class Repeat(NamedTuple):
    run: int
    signature: str
    got_note: bool
    got_own_note: bool


def measure(bench):
    if not (bench.data and (file := bench.data / "agent-runs.jsonl.gz").is_file()):
        return
    with gzip.open(file) as lines:
        runs = [json.loads(line) for line in lines]
    repeats, offers = replay(runs, bench.folder / "trigger-replay")
    failures = sum(step["failed"] for run in runs for step in _commands(run))
    ((commonest, _),) = Counter(repeat.signature for repeat in repeats).most_common(1)
    yield Figure(f"of {failures} failed commands, repeated", 100 * len(repeats) / failures, "%")
    for name, chosen, target in (
        ("repeated failures that get their note", repeats, 70),
        ("the same, in runs at odd positions", [repeat for repeat in repeats if repeat.run % 2], 70),
        (
            "the same, without the commonest",
            [repeat for repeat in repeats if repeat.signature != commonest],
            None,
        ),
    ):
        strict = ("strict", 100 * sum(repeat.got_own_note for repeat in chosen) / len(chosen))
        share = 100 * sum(repeat.got_note for repeat in chosen) / len(chosen)
        yield Figure(name, share, "%", strict, at_least=target)
    yield Figure("notes a run", sum(map(bool, offers)) / len(runs), "", at_most=1.2)
    yield Figure(
        "errors offered a run, or notes if each were one", sum(map(len, offers)) / len(runs), "", at_most=1.2
    )


def replay(runs, folder):
    """Each repeated failure, and the errors that each run was offered."""
    repeats, offers, contexts, origins = [], [], {}, {}
    earlier = defaultdict(set)
    with ExitStack() as stack:
        for number, run in enumerate(runs):
            if (name := run["repository"]) not in contexts:
                contexts[name] = stack.enter_context(closing(_new_repository(folder, len(contexts))))
            context, shown, signatures = contexts[name], set(), set()
            for step in _commands(run):
                command, output = step["input"]["command"], step["output"]
                result = {"error": output} if step["failed"] else {"tool_response": {"stdout": output}}
                event = "PostToolUseFailure" if step["failed"] else "PostToolUse"
                data = {
                    "hook_event_name": event,
                    "tool_name": "Bash",
                    "tool_input": {"command": command},
                    **result,
                }
                shown.update(
                    map(int, re.findall(r"\(entry (\d+)", fire(context, run, dialects.AFTER_TOOL, data)))
                )
                if step["failed"] and (signature := _signature(output)):
                    signatures.add(signature)
                    if signature in earlier[name]:
                        hits = triggered(Call(context), Action(output=error_text(command, output, True)))
                        given = shown & {hit.entry.id for hit in hits}
                        is_own = any(signature in origins[note] for note in given)
                        repeats.append(Repeat(number, signature, bool(given), is_own))
            earlier[name] |= signatures
            reminder = fire(context, run, dialects.STOP, {})
            offers.append([json.loads(text) for text in re.findall(r"(?m)^when_error: (.*)", reminder)])
            if offers[-1]:
                note = {"content": f"What fixed the errors of {run['id']}", "when_error": offers[-1]}
                origins[perform(Call(context), OPERATIONS["team_create_entry"], note)["entry"]["id"]] = (
                    signatures
                )
    return repeats, offers


def _commands(run):
    return [step for step in run["steps"] if step["tool"] == "Bash" and "command" in step["input"]]


def _signature(output):
    lines = [line for line in output.splitlines() if _ERROR_WORD.search(line)]
    return re.sub(r"\d+", "0", re.sub(r"\S*/\S*", "PATH", lines[-1])).strip() if lines else None


def _new_repository(folder, number):
    (code := folder / f"code-{number}").mkdir(parents=True)
    git(code, "init", "--quiet")
    git(code, "commit", "--quiet", "--allow-empty", "--message", code.name)
    team = folder / f"journal-{number}"
    harness.run("init", team, cwd=folder)
    return CallContext(
        Settings(model="off", sync=False, home=folder / "home", team=team, folder=code, for_agent=True)
    )


def fire(context, run, name, data):
    """What the hook adds to the agent's context."""
    settings = context.settings
    home, options = str(settings.home), ["--team", str(settings.team)] if settings.team else []
    data = {"session_id": run["id"], "cwd": str(settings.folder), **data}
    check = None
    if name == dialects.AFTER_TOOL:
        screening = Screening(dialects.Event(name, "claude-code", data), home, options, time.time())
        if not ((check := next(iter(screening.checks()), None)) or screening.has_other_work()):
            return ""
    hook = {"name": name, "client": "claude-code", "data": data, "check": check, "home": home, "pid": 0}
    hook |= {"run_id": "replay", "deadline": time.monotonic() + 60}
    hook_run = HookRun({"hook": hook, "folder": data["cwd"], "arguments": options})
    outputs = []
    if question := hook_run.record_event():
        hook_run.deliver(reply_to(context, question.request), outputs.append)
    return "".join(
        json.loads(output)["hookSpecificOutput"]["additionalContext"] for output in outputs if output
    )
