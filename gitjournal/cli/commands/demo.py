"""The `demo` command: simulates two developers sharing a journal, with real clones in a temporary folder."""

import json
import math
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from gitjournal.agent_hooks.messages import Request
from gitjournal.agent_hooks.reply import reply_to
from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.declaration import AnswerT, Operation
from gitjournal.calls.perform import perform
from gitjournal.cli import render
from gitjournal.cli.commands.recall import format_recalled
from gitjournal.cli.terminal import ANY_JOURNAL, Terminal, command
from gitjournal.errors import JournalError
from gitjournal.git.command import NO_WINDOW, git
from gitjournal.journal import joining
from gitjournal.journal.settings import Settings
from gitjournal.operations.briefing import get_briefing
from gitjournal.operations.entries import create_entry
from gitjournal.operations.flags import pass_flag, resolve_flag
from gitjournal.operations.recall import recall
from gitjournal.operations.search import search, semantic_search
from gitjournal.operations.sync import sync

_EARLIER_NOTES = (
    "Staging certificates renew on the first Monday of each month.",
    "Flaky login test: it assumed that the clock was in UTC.",
    "Product images are resized at upload, never on request.",
)
_WRONG_COMMAND = "npm install"
_ERROR = 'npm error Unsupported URL Type "workspace:": workspace:*'
_FIX = "Use pnpm install here. npm cannot resolve our workspace: dependencies."
_POOL_FILE = "pool.py"
_POOL_SIZES = {
    "Open the database through a pool": 20,
    "Raise the pool size to 50\n\nRequests queue for a connection at noon.": 50,
    'Revert "Raise the pool size to 50"\n\nThe replica ran out of memory during the nightly export.': 20,
}
_POOL_QUESTION = "should we raise the pool size"
_LESSON = "Do not raise the pool size for the queue at noon: the report job holds its connections."
_DECISION = "Orders move to an event queue, so that checkout no longer waits for invoicing and payment."
_QUESTION = "why is billing asynchronous when customers purchase?"


@command("demo", refuses=f"{ANY_JOURNAL} project author")
def demo(terminal: Terminal) -> None:
    """Watch one agent record a mistake, and another be stopped from repeating it. It needs no set-up."""
    calls: list[dict[str, Any]] = []
    with (
        tempfile.TemporaryDirectory(prefix="gitjournal-demo-", ignore_cleanup_errors=True) as name,
        ExitStack() as contexts,
    ):
        folder = Path(name).resolve()
        # The user's own identity, signing and hooks must not affect the demo.
        for variable in [variable for variable in os.environ if variable.startswith("GIT_")]:
            del os.environ[variable]
        os.environ.update(GIT_CONFIG_GLOBAL=str(folder / "gitconfig"), GIT_CONFIG_NOSYSTEM="1")
        git(folder, "init", "--quiet", "--bare", "--initial-branch=main", "payments.git")
        code = _create_code_repository(folder / "shop")
        model = terminal.settings.model

        def developer(person: str, home: str, team: Path | None) -> _Developer:
            settings = Settings(
                home=folder / home,
                folder=folder,
                project=code,
                team=team,
                author=person,
                model=model,
                sync=False,
            )
            if team:
                joining.join(settings, "payments.git", team)
            return _Developer(terminal, contexts.enter_context(closing(CallContext(settings))), calls)

        alice = developer("Alice", "home", folder / "alice")
        for note in _EARLIER_NOTES:
            alice.call(create_entry, content=note, entry_type="technical_note")
        alice.call(sync)
        bob = developer("Bob", "home", folder / "bob")
        _stop_a_mistake(alice, bob)
        _share_decision_and_flag(alice, bob)
        log_options = ("-3", "--no-show-signature", "--format=%h %<(6)%an %s")
        alice.say("All of it is plain git:", git(folder / "payments.git", "--git-dir=.", "log", *log_options))
        _share_lesson(alice, bob, code / _POOL_FILE)
        carol = developer("Carol", "carol", None)
        carol.say(
            f'With no journal at all, Carol asks the code\'s history: gitjournal why --about "{_POOL_QUESTION}"',
            format_recalled(carol.call(recall, query=_POOL_QUESTION, limit=2)),
        )
    terminal.report("Start your own: gitjournal join URL", calls=calls)


def _create_code_repository(root: Path) -> Path:
    git(root.parent, "init", "--quiet", root.name)
    alice = ("-c", "user.name=Alice", "-c", "user.email=alice@example.com")
    for message, size in _POOL_SIZES.items():
        (root / _POOL_FILE).write_text(f"POOL_SIZE = {size}\n", "utf-8")
        git(root, "add", _POOL_FILE)
        git(root, *alice, "commit", "--quiet", "--message", message)
    return root


@dataclass
class _Developer:
    _terminal: Terminal
    _context: CallContext
    _calls: list[dict[str, Any]]

    def call(self, tool: Operation[AnswerT], **arguments: Any) -> AnswerT:
        call = Call(self._context, self._terminal.progress, for_display=not self._terminal.as_json)
        answer = perform(call, tool, arguments)
        self._calls.append({"by": self._context.settings.author, "tool": tool.name, "answer": answer})
        return answer

    def hook_on_reading(self, file: Path) -> str:
        """Returns the text that the hook shows this developer's agent after it reads the file."""
        request = Request(touches=[{"path": str(file)}], session_started=math.inf, shown={}, seconds=10)
        reply = reply_to(self._context, request)
        if not reply.get("notes"):
            raise JournalError("The hook did not bring Alice's lesson.", "Run `gitjournal doctor`.")
        return "\n".join([reply["preface"], *(note["line"] for note in reply["notes"])])

    def hook_before_running(self, shell_command: str) -> str:
        """Runs the real hook as a client would, and returns its reason for holding the command."""
        settings = self._context.settings
        event = {"session_id": "demo", "cwd": str(settings.project), "tool_name": "Bash"}
        hook = ["hook", "before-tool", "claude-code", "--team", str(settings.team)]
        variables = {name: value for name, value in os.environ.items() if not name.startswith("GITJOURNAL_")}
        printed = subprocess.run(
            [sys.executable, "-P", "-m", "gitjournal", *hook],
            input=json.dumps({**event, "tool_input": {"command": shell_command}}).encode(),
            env={**variables, "GITJOURNAL_HOME": str(settings.home), "GITJOURNAL_SYNC": "off"},
            capture_output=True,
            check=True,
            creationflags=NO_WINDOW,
        ).stdout
        if not printed:
            raise JournalError("The hook did not hold the command.", "Run `gitjournal doctor`.")
        return str(json.loads(printed)["hookSpecificOutput"]["permissionDecisionReason"])

    def say(self, title: str, *blocks: str) -> None:
        if not self._terminal.as_json:
            body = "\n".join(f"   {line}" for block in blocks for line in block.splitlines())
            self._terminal.echo(f"{click.style('▸ ' + title, bold=True, fg='green')}\n{body}\n")


def _stop_a_mistake(alice: _Developer, bob: _Developer) -> None:
    alice.say(f"Alice's agent runs `{_WRONG_COMMAND}`, and hits an error.", _ERROR)
    triggers = {"when_running": _WRONG_COMMAND, "when_error": 'Unsupported URL Type "workspace:"'}
    fields = {name: [text] for name, text in triggers.items()}
    lesson = alice.call(create_entry, content=_FIX, entry_type="bug_fix", **fields)
    alice.call(sync)
    lines = (f"  {name}: {text}" for name, text in triggers.items())
    alice.say("It finds the fix, and records it with triggers.", render.entry(lesson["entry"]), *lines)
    bob.call(sync)
    reason = bob.hook_before_running(_WRONG_COMMAND)
    bob.say(f"Bob's agent is about to run `{_WRONG_COMMAND}`. It is stopped, and told:", reason)


def _share_decision_and_flag(alice: _Developer, bob: _Developer) -> None:
    decision = alice.call(create_entry, content=_DECISION, entry_type="project_decision", tags=["orders"])
    flag = alice.call(
        pass_flag, flag_type="needs_review", message="Is the order flow sound?", target_user="bob"
    )
    alice.say(
        "Alice's agent records a decision, flags Bob, and syncs.",
        *(render.entry(answer["entry"]) for answer in (decision, flag)),
        render.synced(alice.call(sync)),
    )

    pulled = bob.call(sync)
    (open_flag,) = bob.call(get_briefing)["activeFlags"]["flags"]
    bob.say("Bob's agent syncs, and is briefed on the flag.", render.synced(pulled), render.entry(open_flag))

    question = _QUESTION
    results = bob.call(semantic_search, query=_QUESTION, limit=1)
    expected_ids = [decision["entry"]["id"]]
    if results["keywords_only"] or [entry["id"] for entry in results["entries"]] != expected_ids:
        reason = "is not available" if results["keywords_only"] else "misses the decision with this model"
        bob.say(f"Search by meaning {reason}, so Bob's agent uses keywords.", *results.get("notices", ()))
        question = "checkout"
        results = bob.call(search, query=question, limit=1)
    if [entry["id"] for entry in results["entries"]] != expected_ids:
        raise JournalError("The search did not find Alice's decision.", "Run `gitjournal doctor`.")
    bob.say(f'It asks: "{question}"', render.entry(results["entries"][0]))

    bob.call(resolve_flag, flag_id=open_flag["id"], resolution="Sound. Add a dead-letter queue.")
    bob.say("It resolves the flag in a follow-up commit, and syncs.", render.synced(bob.call(sync)))

    alice.call(sync)
    alice.say("Alice syncs, and sees that.", *map(render.entry, alice.call(get_briefing)["resolvedFlags"]))


def _share_lesson(alice: _Developer, bob: _Developer, file: Path) -> None:
    lesson = alice.call(create_entry, content=_LESSON, entry_type="bug_fix", cites=[f"{file.name}:1"])
    alice.call(sync)
    alice.say(f"Alice's agent records a lesson, and cites {file.name}.", render.entry(lesson["entry"]))
    bob.call(sync)
    bob.say(f"Bob's agent opens {file.name}. Without asking, it is told:", bob.hook_on_reading(file))
