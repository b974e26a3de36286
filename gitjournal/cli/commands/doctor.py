"""The `doctor` command, and the repairs of `--fix` and `--discard`, which are too slow or risky to be automatic."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import click

from gitjournal.catalog.commits import CommitStore
from gitjournal.cli.doctor import journal, machine
from gitjournal.cli.doctor.findings import Finding, fault, ok, run_check
from gitjournal.cli.terminal import Terminal, command
from gitjournal.cli.text import one_line, pluralize
from gitjournal.errors import InvalidInput, SyncFailed
from gitjournal.git import hooks, locks
from gitjournal.git.command import Timeouts, try_remote_git
from gitjournal.git.damage import Quarantine
from gitjournal.git.disk import read_if_exists, remove_file
from gitjournal.git.repository import REMOTE, Repository, check_usable
from gitjournal.git.transaction import transaction, write_lock
from gitjournal.git.worktree import NotAFile
from gitjournal.journal.clone import Clone
from gitjournal.journal.hand_edits import commit_hand_edits
from gitjournal.journal.locating import is_clone_of_journal
from gitjournal.journal.opening import open_journal
from gitjournal.journal.repair import Repair
from gitjournal.journal.settings import Settings
from gitjournal.journal.spaces import Spaces
from gitjournal.journal.writing import writing
from gitjournal.records.fields import without_empty
from gitjournal.records.paths import MANIFEST
from gitjournal.search.model_loader import ModelLoader
from gitjournal.sync.remote_branch import return_to_branch

_COLORS = {"ok": "green", "note": "yellow", "fault": "red"}
_ATTRIBUTES = ".gitattributes"


@command("doctor")
@click.option("--fix", is_flag=True, help="First repair the journal's clone, keeping all unpushed work.")
@click.option(
    "--discard", multiple=True, metavar="FILE", help="First discard an uncommitted edit, keeping a copy."
)
def doctor(terminal: Terminal, fix: bool, discard: tuple[str, ...]) -> None:
    """Check git, the journal, its remote, the model and your agents, and say how to fix each problem.

    Without an option it changes nothing and downloads nothing.
    """
    findings = run_check("repair", _repair, terminal, fix, discard) if fix or discard else []
    findings += run_check("settings", _run_checks, terminal)
    faults = sum(finding.status == "fault" for finding in findings)
    width = max(len(finding.name) for finding in findings)
    lines = []
    for finding in findings:
        status = click.style(f"{finding.status:5}", fg=_COLORS[finding.status])
        lines.append(f"{status}  {finding.name:{width}}  {one_line(finding.detail)}")
        if finding.fix:
            lines.append(f"{'':{width + 9}}{click.style('fix:', bold=True)} {one_line(finding.fix)}")
    lines += ["", f"Found {pluralize(faults, 'fault')}." if faults else "Found no fault."]
    checks = [without_empty(finding._asdict()) for finding in findings]
    terminal.report("\n".join(lines), healthy=not faults, checks=checks)
    if faults:
        sys.exit(1)


def _repair(terminal: Terminal, fix: bool, discard: tuple[str, ...]) -> Iterator[Finding]:
    if fix:
        yield from map(ok, machine.repair_code_checkouts(terminal.settings))
    path = journal.locate(terminal.settings, personal="personal" in terminal.flags)
    if fix:
        yield from map(ok, _repair_clone(terminal.settings, path))
    if discard:
        yield from map(ok, _discard_edits(path, discard))


def _run_checks(terminal: Terminal) -> Iterator[Finding]:
    (git,) = run_check("git", machine.check_git_version)
    yield git
    settings = terminal.settings
    for warning in (*settings.warnings, *settings.variable_warnings):
        yield fault(warning, "Correct or remove it.")
    if git.status == "ok":
        yield from run_check("code", machine.check_code_checkouts, settings)
        yield from run_check("journal", journal.check_journal, settings, "personal" in terminal.flags)
    yield from run_check("model", machine.check_model, settings)
    yield from run_check("clients", machine.check_clients, settings)
    yield from run_check("background", machine.check_background, settings)
    yield from run_check("hooks", machine.check_hooks, settings.home)


def _repair_clone(settings: Settings, path: Path) -> Iterator[str]:
    """Repairs the clone at `path`, if there is one, and says what it did."""
    git_dir = path / ".git"
    if not git_dir.exists() and (path / MANIFEST).is_file() and Spaces(settings.home).at(path):
        git_dir.mkdir()
    if not is_clone_of_journal(path):
        return
    check_usable(path)
    repair = Repair(path, settings.home, by_doctor=True)
    quarantine = repair.quarantine
    yield from _remove_locks(git_dir)
    yield from repair.run(check_objects=True)
    settings = Spaces(settings.home).settings_for(settings, path)
    with closing(Clone(open_journal(path), settings, ModelLoader("off", settings.home))) as clone:
        clone.check_health()
        yield from return_to_branch(clone.repository, quarantine)
        yield from _fix_driver_and_hooks(clone.repository)
        yield from _fix_catalog(clone)
        if repair.rebuilt_history:
            notices: list[str] = []
            count = commit_hand_edits(clone, notices)
            yield from (f"Committed the files that had no commit: {count}.", *notices)
        yield from _fix_attributes(clone)
        yield from _unshallow(clone)
    if quarantine.folder.exists():
        yield f"What was replaced is kept in {quarantine.folder}."


def _discard_edits(path: Path, names: tuple[str, ...]) -> Iterator[str]:
    """Discards uncommitted edits of these files, and keeps a copy of each."""
    with closing(open_journal(path)) as repository, transaction(repository) as open_transaction:
        repository.check_writable()
        quarantine = Quarantine(repository.git_dir)
        uncommitted_paths = repository.worktree.uncommitted_paths()
        for name in names:
            file = Path(os.path.relpath(path / name, path)).as_posix()
            if file not in uncommitted_paths:
                raise InvalidInput(f"{name} has no uncommitted edit.", f"Give its path as seen from {path}.")
            with suppress(NotAFile):
                if (data := repository.worktree.read(file)) is not None:
                    quarantine.keep(f"files/{file}", data)
            open_transaction.discard_edit(file)
            yield f"Took back the edit of {file}."
        if quarantine.folder.exists():
            yield f"What was replaced is kept in {quarantine.folder}."


def _remove_locks(git_dir: Path) -> Iterator[str]:
    locks.wait_until_idle(locks.lock_files(git_dir))
    with write_lock(git_dir):
        removed = locks.remove_abandoned(git_dir, locks.lock_files(git_dir))
        # git does not run gc again while the log of a failed gc exists.
        remove_file(git_dir / "gc.log")
    yield from (f"Removed {lock}, which no program held." for lock in removed)


def _fix_driver_and_hooks(repository: Repository) -> Iterator[str]:
    if journal.driver_problem(repository):
        hooks.install_merge_driver(repository)
        yield "Set up the merge driver."
    if journal.git_hooks_problem(repository):
        folder = hooks.hooks_folder(repository.root)
        for hook in folder.glob("*") if folder.is_relative_to(repository.git_dir) else ():
            if hook.is_file() and not hook.stat().st_size:
                remove_file(hook)
            elif hook.is_file() and not hooks.is_foreign(hook):
                hook.chmod(0o755)
        hooks.install(repository)
        yield "Set up the git hooks."


def _fix_catalog(clone: Clone) -> Iterator[str]:
    if clone.catalog.discard_if_damaged():
        clone.refresh()
        yield "Built the index again."
    for folder in clone.settings.home.glob("checkouts/*"):
        if CommitStore(folder).discard_if_damaged():
            yield "Removed a damaged index of the code's history. It is built again when needed."


def _fix_attributes(clone: Clone) -> Iterator[str]:
    repository = clone.repository
    if journal.has_attributes(repository):
        return
    committed = repository.objects.read_file(repository.head(), _ATTRIBUTES)
    if (on_disk := read_if_exists(repository.root / _ATTRIBUTES)) != committed:
        if on_disk:
            Quarantine(repository.git_dir).keep(f"files/{_ATTRIBUTES}", on_disk)
        with transaction(repository) as open_transaction:
            open_transaction.discard_edit(_ATTRIBUTES)
    if not journal.has_attributes(repository):
        lines = [*(committed or b"").splitlines(), b"*.yaml text=auto eol=lf merge=gitjournal", b""]
        with writing(clone, []) as writer:
            writer.commit({_ATTRIBUTES: b"\n".join(lines)}, "Give the entries to the merge driver")
    yield f"Gave the entries to the merge driver in {_ATTRIBUTES}."


def _unshallow(clone: Clone) -> Iterator[str]:
    repository = clone.repository
    if not (repository.shallow_commits() and repository.remote_url):
        return
    options = ("--unshallow", "--progress", "--no-tags", "--no-auto-gc", "--no-write-fetch-head", "--refmap=")
    fetched = try_remote_git(
        repository.root, "fetch", *options, REMOTE, repository.branch_ref, timeouts=Timeouts(), variables={}
    )
    if fetched.status != 0:
        raise SyncFailed(
            f"The rest of the history could not be fetched: {fetched.errors}",
            "Run `gitjournal doctor --fix` again once the remote can be reached.",
        )
    # Rebuild the catalog, since the authors of older entries are only known now.
    clone.catalog.discard()
    yield "Fetched the history that the shallow clone lacked."
