"""Checks of the journal in use: damage, git set-up, identity, membership, the remote and sync.

The journal is opened without the automatic repairs that other commands make.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from gitjournal.catalog.database import examine_catalog
from gitjournal.cli.doctor.findings import Finding, fault, note, ok, run_check
from gitjournal.cli.text import count_entries, pluralize
from gitjournal.errors import RUN_DOCTOR, Damaged, Misconfigured, PermissionDenied
from gitjournal.git import hooks
from gitjournal.git.cloning import is_vacant
from gitjournal.git.command import NO_WINDOW, Timeouts, git, try_git
from gitjournal.git.committing import read_identity, ssh_signing_problem
from gitjournal.git.damage import fsck_error
from gitjournal.git.locks import find_abandoned, lock_files
from gitjournal.git.purges import Ledger
from gitjournal.git.refusals import FailureKind, RemoteFailure
from gitjournal.git.remote import Remote
from gitjournal.git.repository import Repository, is_bare, is_local
from gitjournal.journal.clone import Clone
from gitjournal.journal.damage_monitor import damage_after_opening, damage_before_opening
from gitjournal.journal.hand_edits import read_checked
from gitjournal.journal.locating import locate_team, refuse_code_checkout
from gitjournal.journal.opening import path_digest, refuse_missing, refuse_personal
from gitjournal.journal.purged_history import known_purges, purged_ids_still_in_history
from gitjournal.journal.settings import Settings
from gitjournal.journal.spaces import HOW_TO_START, NoTeamJournal, Spaces
from gitjournal.journal.write_permission import WriteCheck
from gitjournal.records.file_check import Problem, is_journal_file
from gitjournal.records.paths import MANIFEST
from gitjournal.records.permissions import Actor, role_refusal
from gitjournal.search.model_loader import ModelLoader
from gitjournal.sync import remote_branch, sync_state

_SIGNING_SECONDS = 15.0
_FIX = "Run `gitjournal doctor --fix`."
_QUIET_SECONDS = 10.0


def locate(settings: Settings, *, personal: bool) -> Path:
    """Returns the journal's folder. For a bare repository, returns the user's private clone if one exists."""
    path = settings.home / "personal" if personal else locate_team(settings)
    refuse_code_checkout(path, settings.home)
    private_clone = settings.home / "clones" / path_digest(path)
    return private_clone if is_bare(path) and private_clone.exists() else path


def check_journal(settings: Settings, personal: bool) -> Iterator[Finding]:
    try:
        path = locate(settings, personal=personal)
    except NoTeamJournal:
        yield from run_check("identity", _check_identity, settings.folder, settings)
        raise
    if not personal:
        refuse_missing(settings, path)
    if is_bare(path):
        yield note(f"{path} is a bare repository. Its first use makes your private clone of it.")
    elif is_vacant(path):
        yield note(f"There is none at {path} yet. Its first use starts one.")
    else:
        yield from _check_clone(path, Spaces(settings.home).settings_for(settings, path), personal)


def _check_clone(path: Path, settings: Settings, personal: bool) -> Iterator[Finding]:
    no_journal = Misconfigured(
        f"{path} is not a journal: it is no git clone with a {MANIFEST}.", HOW_TO_START
    )
    if not (path / ".git").exists():
        raise no_journal
    _raise_if_damaged(path, damage_before_opening(path))
    repository = Repository(path)
    with closing(Clone(repository, settings, ModelLoader("off", settings.home))) as clone:
        if not (repository.setting("gitjournal.branch") or (path / MANIFEST).is_file()):
            raise no_journal
        if not personal:
            refuse_personal(repository)
        _raise_if_damaged(path, damage_after_opening(repository))
        if complaint := fsck_error(repository):
            raise Damaged(f"Part of the history in {path} is damaged or missing: {complaint}")
        yield from run_check("journal", _check_writable, clone)
        yield from run_check("identity", _check_identity, path, settings)
        yield from run_check("signing", _check_signing, clone)
        yield from run_check("membership", _check_membership, clone)
        yield from run_check("merge driver", _check_merge_driver, repository)
        yield from run_check("git hooks", _check_git_hooks, repository)
        yield from run_check("purges", _check_purges, repository)
        yield from run_check("index", _check_index, repository)
        if not personal:
            yield from run_check("remote", _check_remote, clone)
        if not personal and repository.remote_url:
            yield from run_check("sync", _check_sync, clone)


def _raise_if_damaged(path: Path, damaged_parts: Iterator[str]) -> None:
    if damage := next(damaged_parts, None):
        raise Damaged(f"The clone {path} is damaged: {damage} is corrupt or missing.")


def _check_writable(clone: Clone) -> Iterator[Finding]:
    clone.check_not_sparse()
    clone.check_open_to_writes()
    clone.repository.check_writable()
    for key, nearest in clone.manifest.misspelt_keys:
        yield fault(f"{MANIFEST} has the unknown key {key!r}.", f"Did you mean `{nearest}`?")
    git_dir = clone.repository.git_dir
    if locks := find_abandoned(git_dir, lock_files(git_dir)):
        names = ", ".join(lock.relative_to(git_dir).as_posix() for lock in locks)
        raise Damaged(f"A git that was killed left its locks in {git_dir}: {names}.")
    if clone.repository.shallow_commits():
        detail = "This is a shallow clone, so older history is missing, and it cannot be backed up."
        yield Finding("history", "note", detail, RUN_DOCTOR)
    yield ok(f"{clone.manifest.name}, in {clone.repository.root}")


def _check_identity(folder: Path, settings: Settings) -> Finding:
    git_identity = read_identity(folder)
    if not (name := settings.author or git_identity.name):
        fix = "Set TEAM_AUTHOR to your name, or give git a user.name and a user.email."
        return fault("git has no name for you, so you write as `unknown`.", fix)
    if not git_identity.email:
        fix = "Give git a user.email, by which members and signatures are known."
        return note(f"{name}, with no e-mail address.", fix)
    return ok(f"{name} <{git_identity.email}>")


def _check_signing(clone: Clone) -> Finding:
    if not clone.identity.signs:
        return ok("off")
    repository, committer = clone.repository, clone.identity.committer()
    if problem := ssh_signing_problem(repository.root):
        return fault(
            f"git is set to sign, but {problem}.", "Install a newer git: https://git-scm.com/downloads"
        )
    # The trial commit goes to a folder of objects that is thrown away.
    with tempfile.TemporaryDirectory() as objects:
        trial = try_git(
            repository.root,
            *("-c", f"user.name={committer.name}", "-c", f"user.email={committer.email}"),
            *("commit-tree", "-S", "-m", "Trial", "HEAD^{tree}"),
            variables={
                "GIT_OBJECT_DIRECTORY": objects,
                "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(repository.git_dir / "objects"),
            },
            seconds=_SIGNING_SECONDS,
        )
    if trial.status == 0:
        return ok("git signs without a prompt")
    return fault(
        f"git is set to sign, and cannot without a prompt: {trial.errors}",
        "Correct user.signingKey, or load the key into your agent. "
        f"To stop signing, set commit.gpgSign to false in {repository.git_dir / 'config'}.",
    )


def _current_actor(clone: Clone) -> Actor | PermissionDenied | None:
    """Reads the committed policy directly, since the clone's write check would build or repair the index."""
    return WriteCheck.of(clone.repository, clone.identity, clone.settings.author, None).actor


def _check_membership(clone: Clone) -> Finding:
    if (actor := _current_actor(clone)) is None:
        return ok("the journal is open to all who can push")
    if not isinstance(actor, Actor):
        raise actor
    if reason := role_refusal(actor):
        return note(f"{reason}.", "To write, ask a manager for the role editor.")
    return ok(f"{actor}, {actor.member.role or 'editor'}")


def _check_remote(clone: Clone) -> Iterator[Finding]:
    repository = clone.repository
    if not (url := repository.remote_url):
        fix = f"To share it, run `gitjournal init . --remote URL` in {repository.root}."
        yield note("There is none, so nothing is shared.", fix)
        return
    connection = Remote(repository, Timeouts(_QUIET_SECONDS))
    branches = connection.branches()
    if remote_branch.is_lost(clone, branches):
        raise remote_branch.branch_gone(repository, branches)
    yield ok(f"{url} can be read")
    (push,) = run_check("push", _check_push, repository, connection)
    if push.status == "fault" and isinstance(actor := _current_actor(clone), Actor) and role_refusal(actor):
        # A member who may not write need not be able to push.
        push = push._replace(status="note")
    yield push


def _check_push(repository: Repository, connection: Remote) -> Finding:
    branch = repository.branch_ref
    try:
        connection.push(repository.resolve(branch) or branch, "--dry-run", "--no-verify")
    except RemoteFailure as failure:
        # A lost race is reported only after authentication succeeds, so it does not count as a failure.
        if failure.kind is not FailureKind.LOST_RACE:
            raise
    # A dry run to a local folder does not test write access, so check the folder's permissions.
    folder = Path(connection.url.removeprefix("file://"))
    if is_local(connection.url) and is_bare(folder) and not os.access(folder / "objects", os.W_OK):
        return fault(f"You may not write to {folder}.", "Ask its owner for write access.")
    return ok("a dry run succeeded")


def _check_sync(clone: Clone) -> Finding:
    state = sync_state.describe(clone)
    summary = sync_state.format_state(state)
    if failure := state.get("failure"):
        return fault(f"{summary}. {failure['message']}", f"{failure['remedy']} Then run `gitjournal sync`.")
    if state["setAside"]:
        return note(summary, "Run `gitjournal set-aside`, and restore or drop each change.")
    return note(summary, "Run `gitjournal sync`.") if state["unpushed"] else ok(summary)


def _check_purges(repository: Repository) -> Iterator[Finding]:
    purges, ledger = known_purges(repository), Ledger.read(repository)
    if ledger.is_unfinished or (purges.ids and purges.epoch > ledger.cleaned_epoch):
        detail = "This clone has not finished following a purge, and may still hold its text."
        yield fault(detail, "Run `gitjournal sync`.")
    elif purges.ids and (ids := purged_ids_still_in_history(repository)):
        listed = ", ".join(map(str, ids))
        detail = f"Purged text is still in history or back in it, though it is hidden: {listed}."
        yield fault(detail, f"A manager runs `gitjournal purge {ids[0]}` again.")
    elif purges.ids:
        yield ok("no purged text is in history")


def _check_merge_driver(repository: Repository) -> Finding:
    if problem := driver_problem(repository):
        return fault(problem, _FIX)
    if not has_attributes(repository):
        return fault(".gitattributes does not give the entries to it.", _FIX)
    return ok(f"runs {repository.setting('gitjournal.python')}")


def driver_problem(repository: Repository) -> str | None:
    if not hooks.has_merge_driver(repository) or not repository.setting("merge.gitjournal.driver"):
        return "It is not set up, so a plain `git pull` would merge entries by line."
    python = repository.setting("gitjournal.python") or ""
    try:
        if python != Path(sys.executable).as_posix():
            trial = [python, "-P", "-c", "import gitjournal"]
            subprocess.run(trial, capture_output=True, timeout=30, check=True, creationflags=NO_WINDOW)
    except (OSError, subprocess.SubprocessError):
        return f"It runs {python}, which cannot run gitjournal."
    return None


def has_attributes(repository: Repository) -> bool:
    return git(repository.root, "check-attr", "merge", "entries/any.yaml").split()[-1] == "gitjournal"


def _check_git_hooks(repository: Repository) -> Finding:
    problem = git_hooks_problem(repository)
    return fault(problem, _FIX) if problem else ok(f"in {hooks.hooks_folder(repository.root)}")


def git_hooks_problem(repository: Repository) -> str | None:
    if not hooks.are_installed(repository):
        return "They are missing, so a plain `git commit` is not checked for secrets."
    folder = hooks.hooks_folder(repository.root)
    ours = (hook for hook in folder.iterdir() if hook.is_file() and not hooks.is_foreign(hook))
    return None if all(os.access(hook, os.X_OK) for hook in ours) else "git may not run them."


def _check_index(repository: Repository) -> Finding:
    if (catalog := examine_catalog(repository)) is None:
        return ok("not built yet: the next command builds it")
    suspects = filter(is_journal_file, catalog.skipped_paths | repository.worktree.uncommitted_paths())
    checked = (read_checked(repository, path, None, allow_secrets=True) for path in suspects)
    if unreadable := sum(isinstance(result, Problem) for result in checked):
        fix = "Run `gitjournal check`, and fix the files that it lists."
        return fault(f"{pluralize(unreadable, 'file')} cannot be read.", fix)
    return ok(count_entries(catalog.entries))
