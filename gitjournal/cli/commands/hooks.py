"""The `hook` commands: git hooks, agent hooks, the hook log, and installing the remote's hook."""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import click

from gitjournal.agent_hooks import dialects
from gitjournal.cli import render
from gitjournal.cli.entry import run_agents_hook
from gitjournal.cli.settings import absolute
from gitjournal.cli.terminal import ANY_JOURNAL, Terminal, command, command_group
from gitjournal.cli.text import indented, one_line
from gitjournal.errors import InvalidInput
from gitjournal.git import history, hooks
from gitjournal.git.refusals import POLICY_REFUSAL
from gitjournal.git.repository import Repository, is_bare
from gitjournal.journal.clone import Clone
from gitjournal.journal.hook_log import injections
from gitjournal.journal.locating import is_code_checkout, is_joined
from gitjournal.journal.purged_history import plain_push_refusals
from gitjournal.journal.push_permission import PreReceive, Update
from gitjournal.operations.status import staged_problems
from gitjournal.records import times

_PUSHER_VARIABLES = ("GITEA_PUSHER_NAME", "GL_USERNAME", "GL_USER", "REMOTE_USER")
_MAX_REASONS = 5
_PUSH_REFUSED = 3
_LOG_KEYS = ("session", "client", "hook", "folder", "text")
_AGENT_HOOKS = {
    "session-start": "Print the briefing for an agent's new session, in CLIENT's format or as plain text.",
    "prompt": "Print what the team knows about the prompt that CLIENT reports on standard input.",
    "before-tool": "Hold a command or an edit that sets off an entry's trigger, and give the note.",
    "after-tool": "Print what the team knows about a file that the agent used, or an error that it got.",
    "stop": "Remind the agent, once, to record what it learnt from errors, corrections or substantial edits.",
    "compact": "Note that the agent's context is being compacted, so that notes may come again.",
}

hook = command_group("hook", "Install the remote's hook, or do the work of a hook.")


@command("pre-commit", hook)
def pre_commit(terminal: Terminal) -> None:
    """Refuse staged files that cannot be read or that hold a secret."""
    if not _is_in_a_journal(terminal):
        return
    index = os.environ.get("GIT_INDEX_FILE")
    if problems := staged_problems(_open_current_clone(terminal), absolute(index) if index else None):
        raise InvalidInput(
            "\n".join(["Nothing was committed.", *map(str, problems)]),
            "Fix that and commit again. `git commit --no-verify` skips this check.",
        )


@command("pre-push", hook)
def pre_push(terminal: Terminal) -> None:
    """Refuse a push that would bring purged text back."""
    if not _is_in_a_journal(terminal):
        return
    with closing(Repository(terminal.settings.folder)) as repository:
        reasons = {
            reason
            for new, _, old in _read_ref_updates()
            if _commit_id(new) and (commit := history.find_commit(repository, new))
            for reason in plain_push_refusals(repository, _commit_id(old), commit)
        }
    _refuse_push(reasons, _PUSH_REFUSED)


@command("post-merge", hook)
def post_merge(terminal: Terminal) -> None:
    """Bring the indexes up to date."""
    if _is_in_a_journal(terminal):
        # A pull should not wait for the model. Vectors are quick to add when it is next loaded.
        terminal.settings = replace(terminal.settings, model="off")
        _open_current_clone(terminal).search.update(terminal.progress)


@command("pre-receive", hook)
def pre_receive(terminal: Terminal) -> None:
    """On a remote: refuse a push that breaks the journal's policy."""
    bare = absolute(os.environ.get("GIT_DIR", "."))
    object_folders = [bare / "objects"]
    if quarantine := os.environ.get("GIT_QUARANTINE_PATH"):
        object_folders.insert(0, absolute(quarantine))
    pusher = next((os.environ[name] for name in _PUSHER_VARIABLES if os.environ.get(name)), None)
    updates = [
        Update(_commit_id(old), _commit_id(new), ref.removeprefix("refs/heads/"))
        for old, new, ref in _read_ref_updates()
        if ref.startswith("refs/heads/")
    ]
    with hooks.temporary_view(object_folders) as repository:
        check = PreReceive(bare, repository, pusher)
        reasons = [reason for update in updates for reason in check.refusals(update)]
    _refuse_push(reasons[:_MAX_REASONS], 1)


def _read_ref_updates() -> Iterator[list[str]]:
    """The last three words of each line that git gives a hook."""
    # Split as bytes, since a branch's name may hold a Unicode space.
    return (list(map(os.fsdecode, line.split()[-3:])) for line in sys.stdin.buffer if line.strip())


def _commit_id(word: str) -> str | None:
    """None for the zeros that stand for a missing ref."""
    return word if word.strip("0") else None


def _refuse_push(reasons: Collection[str], status: int) -> None:
    """Exits if there is any reason to."""
    for reason in reasons:
        click.echo(f"{POLICY_REFUSAL}: {one_line(reason)}.", err=True)
    if reasons:
        sys.exit(status)


def _is_in_a_journal(terminal: Terminal) -> bool:
    """False if our git hook was installed in a code checkout by mistake. `doctor --fix` removes such hooks."""
    folder = terminal.settings.folder
    return is_joined(folder, terminal.settings.home) or not is_code_checkout(folder)


def _open_current_clone(terminal: Terminal) -> Clone:
    """Opens the journal that git is running this hook in, which may be the personal one."""
    folder = terminal.settings.folder
    terminal.settings = replace(terminal.settings, team=folder, space=None)
    with closing(Repository(folder)) as repository:
        if repository.is_personal:
            terminal.settings = replace(terminal.settings, team=None, personal=folder)
            terminal.flags["personal"] = True
    return terminal.call().clone


def _declare_agent_hook(event: str, purpose: str) -> None:
    """Declares the command for help, and for shared options before `hook`. Normally `cli/entry.py` runs it."""

    def run(terminal: Terminal, client: str | None) -> None:
        arguments = [event, client] if client else [event]
        for key, value in terminal.flags.items():
            if isinstance(value, str):
                arguments += [f"--{key.replace('_', '-')}", value]
        if "personal" in terminal.flags:
            arguments.append("--personal")
        run_agents_hook(arguments)

    run.__doc__ = purpose
    command(event, hook, example="claude-code")(click.argument("client", required=False)(run))


for _event, _purpose in _AGENT_HOOKS.items():
    _declare_agent_hook(_event, _purpose)


@command("log", hook, example="-n 3", refuses=ANY_JOURNAL)
@click.option("--limit", "-n", type=click.IntRange(1), default=10, metavar="N", help="The most to show.")
def log(terminal: Terminal, limit: int) -> None:
    """Show what the hooks last showed your agents, and why."""
    records = [
        {"time": times.stamp(datetime.fromtimestamp(record["time"], UTC))}
        | {key: record[key] for key in _LOG_KEYS}
        for record in injections(terminal.settings.home, limit)[-limit:]
    ]
    text = render.listing(map(_format_injection, records), "The hooks have shown nothing yet.")
    terminal.report(text, injections=records)


def _format_injection(record: dict[str, Any]) -> str:
    held = "held an action" if record["hook"] == dialects.BEFORE_TOOL else ""
    heading = f"{times.local_text(record['time'])} {record['client'] or ''} {record['hook']} {held}"
    heading += f" (session {record['session']}, in {record['folder']})"
    return f"{render.colored((heading, 'cyan'))}\n{indented(record['text'])}"


@command("install", hook, example="/srv/git/memory.git", refuses=ANY_JOURNAL)
@click.argument("path", metavar="BARE_REPOSITORY")
@click.option("--branch", metavar="B", help="The journal's branch, if not the default one or `journal`.")
def install(terminal: Terminal, path: str, branch: str | None) -> None:
    """Put the pre-receive hook in a remote on this machine."""
    if not is_bare(bare := absolute(path)):
        advice = "Run this on the remote's machine, with its path."
        raise InvalidInput(f"{bare} is not a bare git repository.", advice)
    installed = hooks.install_on_remote(bare)
    if branch:
        hooks.pin_branch(bare, branch)
    terminal.report(f"Installed {installed}.", path=str(installed))
