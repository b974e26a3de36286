"""Checks of the journal in use: damage, git set-up, identity, membership, the remote and sync.

The journal is opened without the automatic repairs that other commands make.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from gitjournal.catalog.database import examine_catalog
from gitjournal.cli.doctor.diagnosis import Diagnosis, Status, fault, note, ok, run_check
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


def check_journal(settings: Settings, *, personal: bool) -> Iterator[Diagnosis]:
    try:
        path = locate(settings, personal=personal)
    except NoTeamJournal:
        yield from run_check("identity", _check_identity(settings.folder, settings))
        raise
    if not personal:
        refuse_missing(settings, path)
    if is_bare(path):
        yield note(f"{path} is a bare repository. Its first use makes your private clone of it.")
        return
    if is_vacant(path):
        yield note(f"There is none at {path} yet. Its first use starts one.")
        return
    if not (path / ".git").exists():
        raise _not_a_journal_error(path)
    _raise_if_damaged(path, damage_before_opening(path))
    settings = Spaces(settings.home).settings_for(settings, path)
    with closing(Clone(Repository(path), settings, ModelLoader("off", settings.home))) as clone:
        if not (clone.repository.setting("gitjournal.branch") or (path / MANIFEST).is_file()):
            raise _not_a_journal_error(path)
        if not personal:
            refuse_personal(clone.repository)
        _raise_if_damaged(path, damage_after_opening(clone.repository))
        if complaint := fsck_error(clone.repository):
            raise Damaged(f"Part of the history in {path} is damaged or missing: {complaint}")
        checks = {
            "journal": _check_writable(clone),
            "identity": _check_identity(path, settings),
            "signing": _check_signing(clone),
            "membership": _check_membership(clone),
            "merge driver": _check_merge_driver(clone.repository),
            "git hooks": check_git_hooks(clone.repository),
            "purges": _check_purges(clone.repository),
            "index": _check_index(clone.repository),
        }
        if not personal:
            checks |= {"remote": _check_remote(clone), "sync": _check_sync(clone)}
        for name, check in checks.items():
            yield from run_check(name, check)


def _not_a_journal_error(path: Path) -> Misconfigured:
    return Misconfigured(f"{path} is not a journal: it is no git clone with a {MANIFEST}.", HOW_TO_START)


def _check_identity(folder: Path, settings: Settings) -> Iterator[Diagnosis]:
    git_identity = read_identity(folder)
    name = settings.author or git_identity.name
    if not name:
        fix = "Set TEAM_AUTHOR to your name, or give git a user.name and a user.email."
        yield fault("git has no name for you, so you write as `unknown`.", fix)
    elif not git_identity.email:
        fix = "Give git a user.email, by which members and signatures are known."
        yield note(f"{name}, with no e-mail address.", fix)
    else:
        yield ok(f"{name} <{git_identity.email}>")


def _check_signing(clone: Clone) -> Iterator[Diagnosis]:
    if not clone.identity.signs:
        yield ok("off")
        return
    repository = clone.repository
    committer = clone.identity.committer()
    if problem := ssh_signing_problem(repository.root):
        raise Misconfigured(
            f"git is set to sign, but {problem}.", "Install a newer git: https://git-scm.com/downloads"
        )
    # The trial commit goes to a folder of objects that is thrown away.
    with tempfile.TemporaryDirectory() as objects:
        trial_commit = try_git(
            repository.root,
            *("-c", f"user.name={committer.name}", "-c", f"user.email={committer.email}"),
            *("commit-tree", "-S", "-m", "Trial", "HEAD^{tree}"),
            variables={
                "GIT_OBJECT_DIRECTORY": objects,
                "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(repository.git_dir / "objects"),
            },
            seconds=_SIGNING_SECONDS,
        )
    if trial_commit.status != 0:
        raise Misconfigured(
            f"git is set to sign, and cannot without a prompt: {trial_commit.errors}",
            "Correct user.signingKey, or load the key into your agent. "
            f"To stop signing, set commit.gpgSign to false in {repository.git_dir / 'config'}.",
        )
    yield ok("git signs without a prompt")


def _current_actor(clone: Clone) -> Actor | PermissionDenied | None:
    """Reads the committed policy directly, since the clone's write check would build or repair the index."""
    return WriteCheck.of(clone.repository, clone.identity, clone.settings.author, None).actor


def _check_membership(clone: Clone) -> Iterator[Diagnosis]:
    actor = _current_actor(clone)
    if actor is None:
        yield ok("the journal is open to all who can push")
    elif not isinstance(actor, Actor):
        raise actor
    elif reason := role_refusal(actor):
        yield note(f"{reason}.", "To write, ask a manager for the role editor.")
    else:
        yield ok(f"{actor}, {actor.member.role or 'editor'}")


def _check_remote(clone: Clone) -> Iterator[Diagnosis]:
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
    yield from run_check("push", _check_push(clone, connection))


def _check_push(clone: Clone, connection: Remote) -> Iterator[Diagnosis]:
    try:
        _try_push(clone.repository, connection)
    except (RemoteFailure, PermissionDenied) as error:
        actor = _current_actor(clone)
        if not (isinstance(actor, Actor) and role_refusal(actor)):
            raise
        yield note(error.message, error.suggestion)
    else:
        yield ok("a dry run succeeded")


def _try_push(repository: Repository, connection: Remote) -> None:
    try:
        connection.push(
            repository.resolve(repository.branch_ref) or repository.branch_ref, "--dry-run", "--no-verify"
        )
    except RemoteFailure as failure:
        # A lost race is reported only after authentication succeeds, so it does not count as a failure.
        if failure.kind is not FailureKind.LOST_RACE:
            raise
    # A dry run to a local folder does not test write access, so check the folder's permissions.
    folder = Path(connection.url.removeprefix("file://"))
    if is_local(connection.url) and is_bare(folder) and not os.access(folder / "objects", os.W_OK):
        raise PermissionDenied(f"You may not write to {folder}.", "Ask its owner for write access.")


def _check_sync(clone: Clone) -> Iterator[Diagnosis]:
    if not clone.repository.remote_url:
        return
    state = sync_state.describe(clone)
    summary = sync_state.format_state(state)
    if failure := state.get("failure"):
        fix = f"{failure['remedy']} Then run `gitjournal sync`."
        yield fault(f"{summary}. {failure['message']}", fix)
    elif state["setAside"]:
        yield note(summary, "Run `gitjournal set-aside`, and restore or drop each change.")
    elif state["unpushed"]:
        yield note(summary, "Run `gitjournal sync`.")
    else:
        yield ok(summary)


def _raise_if_damaged(path: Path, damaged_parts: Iterator[str]) -> None:
    if damage := next(damaged_parts, None):
        raise Damaged(f"The clone {path} is damaged: {damage} is corrupt or missing.")


def _check_purges(repository: Repository) -> Iterator[Diagnosis]:
    purges = known_purges(repository)
    ledger = Ledger.read(repository)
    if not purges.ids and not ledger.is_unfinished:
        return
    if purges.epoch > ledger.cleaned_epoch or ledger.is_unfinished:
        detail = "This clone has not finished following a purge, and may still hold its text."
        yield fault(detail, "Run `gitjournal sync`.")
    elif ids_in_history := purged_ids_still_in_history(repository):
        id_list = ", ".join(map(str, ids_in_history))
        detail = f"Purged text is still in history or back in it, though it is hidden: {id_list}."
        yield fault(detail, f"A manager runs `gitjournal purge {ids_in_history[0]}` again.")
    else:
        yield ok("no purged text is in history")


def _check_merge_driver(repository: Repository) -> Iterator[Diagnosis]:
    findings = list(check_driver_settings(repository))
    if not has_attributes(repository):
        raise Misconfigured(".gitattributes does not give the entries to it.", _FIX)
    yield from findings


def check_driver_settings(repository: Repository) -> Iterator[Diagnosis]:
    python = repository.setting("gitjournal.python") or ""
    if not hooks.has_merge_driver(repository) or not repository.setting("merge.gitjournal.driver"):
        raise Misconfigured("It is not set up, so a plain `git pull` would merge entries by line.", _FIX)
    if not _has_gitjournal(python):
        raise Misconfigured(f"It runs {python}, which cannot run gitjournal.", _FIX)
    yield ok(f"runs {python}")


def has_attributes(repository: Repository) -> bool:
    return git(repository.root, "check-attr", "merge", "entries/any.yaml").split()[-1] == "gitjournal"


def check_git_hooks(repository: Repository) -> Iterator[Diagnosis]:
    if not hooks.are_installed(repository):
        raise Misconfigured("They are missing, so a plain `git commit` is not checked for secrets.", _FIX)
    folder = hooks.hooks_folder(repository.root)
    ours = (hook for hook in folder.iterdir() if hook.is_file() and not hooks.is_foreign(hook))
    if not all(os.access(hook, os.X_OK) for hook in ours):
        raise Misconfigured("git may not run them.", _FIX)
    yield ok(f"in {folder}")


def _has_gitjournal(python: str) -> bool:
    if python == Path(sys.executable).as_posix():
        return True
    with suppress(OSError, subprocess.SubprocessError):
        command = [python, "-P", "-c", "import gitjournal"]
        trial = subprocess.run(command, capture_output=True, timeout=30, creationflags=NO_WINDOW)
        return trial.returncode == 0
    return False


def _check_writable(clone: Clone) -> Iterator[Diagnosis]:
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
        yield Diagnosis("history", Status.NOTE, detail, RUN_DOCTOR)
    yield ok(f"{clone.manifest.name}, in {clone.repository.root}")


def _check_index(repository: Repository) -> Iterator[Diagnosis]:
    if (catalog := examine_catalog(repository)) is None:
        yield ok("not built yet: the next command builds it")
        return
    suspects = filter(is_journal_file, catalog.skipped_paths | repository.worktree.uncommitted_paths())
    checked = (read_checked(repository, path, None, allow_secrets=True) for path in suspects)
    if unreadable := sum(isinstance(result, Problem) for result in checked):
        raise Misconfigured(
            f"{pluralize(unreadable, 'file')} cannot be read.",
            "Run `gitjournal check`, and fix the files that it lists.",
        )
    yield ok(count_entries(catalog.entries))
