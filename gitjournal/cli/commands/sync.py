"""Commands for syncing, and for the clone's state: `sync`, `status`, `check` and `reindex`."""

import signal
import sys
import time
from contextlib import closing, suppress
from dataclasses import replace

import click

from gitjournal.cli import render
from gitjournal.cli.terminal import Terminal, command
from gitjournal.cli.text import count_entries, one_line, pluralize
from gitjournal.errors import JournalError
from gitjournal.git.command import Timeouts
from gitjournal.git.locks import Busy, exclusively
from gitjournal.journal.clone import Clone
from gitjournal.operations.status import check, reindex, status
from gitjournal.operations.sync import no_remote_error, sync, sync_allowing_deletions, sync_restoring_deleted
from gitjournal.records.file_check import Problem
from gitjournal.sync import remote_branch
from gitjournal.sync.background import BackgroundSync
from gitjournal.sync.rounds import Synced, sync_lock
from gitjournal.sync.sync_state import format_state


@command("sync")
@click.option("--watch", is_flag=True, help="Keep syncing until stopped. It commits no hand edits.")
@click.option("--allow-deletions", is_flag=True, help="Share the removal by hand of more than a few records.")
@click.option("--restore-deleted", is_flag=True, help="First bring back the records removed by hand.")
@click.option("--branch", metavar="B", help="Move to the journal's renamed branch, or restore a deleted one.")
def sync_command(
    terminal: Terminal, watch: bool, allow_deletions: bool, restore_deleted: bool, branch: str | None
) -> None:
    """Commit valid hand edits, then pull, merge and push."""
    if watch + allow_deletions + restore_deleted > 1:
        raise click.UsageError("Give only one of --watch, --allow-deletions and --restore-deleted.")
    if "personal" in terminal.flags and (watch or branch):
        raise click.UsageError("The personal journal is never shared, so it takes no --watch or --branch.")
    if watch and "sync" in terminal.flags and not terminal.settings.sync:
        raise click.UsageError("Give --watch or --sync off, not both.")
    if branch:
        clone = _open_clone_with_remote(terminal)
        with sync_lock(clone, Timeouts()):
            remote_branch.choose(clone, branch, clone.pending_notices)
    if watch:
        _watch(terminal)
        return
    if allow_deletions:
        answer = terminal.run(sync_allowing_deletions)
    else:
        answer = terminal.run(sync_restoring_deleted if restore_deleted else sync)
    terminal.show(answer, render.synced(answer))


def _open_clone_with_remote(terminal: Terminal) -> Clone:
    clone = terminal.context.open_team()
    if not clone.repository.remote_url:
        raise no_remote_error(clone)
    return clone


def _watch(terminal: Terminal) -> None:
    terminal.settings = replace(terminal.settings, sync=True, given=terminal.settings.given | {"sync"})
    clone = _open_clone_with_remote(terminal)
    last_problem = ""

    def report(outcome: Synced | JournalError) -> None:
        nonlocal last_problem
        problem = str(outcome) if isinstance(outcome, JournalError) else ""
        if problem != last_problem:
            _log(problem or "Sync works again.")
        last_problem = problem
        if isinstance(outcome, JournalError):
            return
        for notice in outcome.notices:
            _log(notice)
        if outcome.pulled or outcome.pushed:
            _log(f"Pulled {pluralize(outcome.pulled, 'commit')}, pushed {outcome.pushed:,}.")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while True:
            with closing(BackgroundSync(clone, report)):
                _log(f"Syncing {clone.repository.root} with {clone.repository.remote_url}. Ctrl+C stops.")
                while clone.repository.is_present:
                    time.sleep(1)
            while not clone.repository.is_present:
                try:
                    clone = terminal.context.open_team()
                except JournalError as error:
                    report(error)
                    time.sleep(1)


def _log(line: str) -> None:
    click.echo(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {one_line(line)}", err=True)


@command("status")
def status_command(terminal: Terminal) -> None:
    """Show which journal is in use, and whether it is all shared."""
    answer = terminal.run(status)
    team, state = answer["teamDatabase"], answer["sync"]
    counts = [
        count_entries(team["entryCount"]),
        pluralize(len(team["authors"]), "author"),
        pluralize(team["openFlags"], "open flag"),
        pluralize(team["conflicts"], "conflict"),
    ]
    rows = [
        ("Journal", team["name"]),
        ("Folder", team["path"]),
        ("You", answer["user"]),
        ("Holds", ", ".join(counts)),
        ("Remote", state["remote"] and f"{state['remote']} ({state['branch']})"),
        ("Sync", format_state(state)),
        *(("Not committed", path) for path in answer["uncommitted"]),
        *(("Unreadable", f"{path}: {cause}") for path, cause in answer["index"]["unreadable"].items()),
    ]
    terminal.show(answer, render.table(rows))


@command("check", reads=True, fetches=False)
def check_command(terminal: Terminal) -> None:
    """Validate every file of the journal, and look for secrets."""
    answer = terminal.run(check)
    answer.pop("notices", None)
    lines = [one_line(Problem(**problem)) for problem in answer["problems"]]
    summary = f"Checked {pluralize(answer['files'], 'file')}: {pluralize(len(lines), 'problem')}."
    terminal.show(answer, "\n".join([*lines, summary]))
    if not answer["valid"]:
        sys.exit(1)


@command("reindex")
@click.option("--only-catalog", is_flag=True, hidden=True)
def reindex_command(terminal: Terminal, only_catalog: bool) -> None:
    """Rebuild the journal's indexes, and complete that of the code's history. This is rarely needed."""
    if only_catalog:
        clone = terminal.call().unrefreshed_clone
        lock = clone.repository.state_dir / "first-reading.lock"
        with suppress(Busy), exclusively(lock, 0, "reading the journal"):
            clone.run_with_repair(clone.refresh)
    else:
        answer = terminal.run(reindex)
        more = f" and {pluralize(answer['commitsIndexed'], 'commit')}" if "commitsIndexed" in answer else ""
        terminal.show(answer, f"Indexed {count_entries(answer['entriesIndexed'])}{more}.")
