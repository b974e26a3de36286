"""Creates and opens clones. A team's journal is never opened as the personal one, or the reverse."""

import hashlib
import os
import re
import shlex
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import NamedTuple

from gitjournal.errors import Misconfigured
from gitjournal.git import cloning, remote
from gitjournal.git.command import Timeouts, without_credentials
from gitjournal.git.committing import UNKNOWN, commit_safe, read_identity, store_commit
from gitjournal.git.hooks import has_merge_driver, install_merge_driver
from gitjournal.git.locks import exclusively
from gitjournal.git.objects import CommitData
from gitjournal.git.purges import Ledger, stated_epoch
from gitjournal.git.repository import (
    PERSONAL,
    REVIEWED_REF,
    CloneDeleted,
    Repository,
    absolute_remote,
    is_bare,
)
from gitjournal.git.transaction import transaction
from gitjournal.journal.damage_monitor import repair_before_opening
from gitjournal.journal.locating import refuse_code_checkout
from gitjournal.journal.settings import Settings
from gitjournal.journal.spaces import HOW_TO_START, Spaces
from gitjournal.records.fields import without_empty
from gitjournal.records.manifest import FORMAT, try_parse_manifest
from gitjournal.records.paths import JOURNAL_BRANCH, MANIFEST
from gitjournal.records.yaml_files import write_yaml

DEFAULT_NAME = "team"
_ATTRIBUTES = b"""\
# `gitjournal init` and `gitjournal join` register this merge driver in each clone.
*.yaml text=auto eol=lf merge=gitjournal
*.yml text=auto eol=lf merge=gitjournal
"""
_README = b"""\
# Team journal

This is a team's shared memory, kept by gitjournal. Each file under `entries/` is a note, and each file
under `flags/` asks for someone's attention. The commit that added a file says who wrote it.

To use it, install gitjournal and run `gitjournal join` with this repository's address. You may also edit
the files by hand: a new one needs only `content`, and a flag also `flag_type`.
"""
Opener = Callable[[Settings, Path, list[str]], Repository]


class Source(NamedTuple):
    """Where a clone comes from: a branch of a remote, which may not exist yet. A local journal has no `url`."""

    url: str | None
    branch: str
    exists: bool = False


def find_source(url: str | None, branch: str | None = None) -> Source:
    """Asks a remote for its branches, and picks the one given, else `journal`, else its default."""
    if url is None:
        return Source(None, branch or "main")
    branches = remote.list_branches(url, Timeouts())
    if branch is None and JOURNAL_BRANCH in branches.heads:
        branch = JOURNAL_BRANCH
    elif branch is None and branches.default is None and branches.heads:
        # The remote's HEAD names a branch that nobody has pushed.
        branch = "main" if "main" in branches.heads else min(branches.heads)
    branch = branch or branches.default or "main"
    return Source(url, branch, branch in branches.heads)


def create_clone(settings: Settings, path: Path, source: Source, title: str, personal: bool = False) -> None:
    """Clones the source's journal to `path`, or starts a new journal there if the source has none."""
    with cloning.new_clone(path, source.branch, source.url) as repository:
        if source.exists and (head := remote.Remote(repository, Timeouts()).fetch()):
            check_is_journal(repository, head)
            with transaction(repository) as current:
                current.set_ref(repository.tracking_ref, head)
            cloning.check_out(repository, head)
            if epoch := stated_epoch(repository, head):
                # A new clone has nothing left over from earlier purges.
                Ledger(cleaned_epoch=epoch).write(repository)
            return
        manifest = write_yaml(without_empty({"format": FORMAT, "name": title, "personal": personal}))
        files = {MANIFEST: manifest, ".gitattributes": _ATTRIBUTES, "README.md": _README}
        tree, identity = repository.objects.put_tree(None, files), read_identity(repository.root)
        author = identity.author(commit_safe(settings.author or "") or identity.name or UNKNOWN)
        first = CommitData(tree, (), author, identity.committer(), "Start the journal\n")
        commit, _ = store_commit(repository, first, sign=identity.signs)
        with transaction(repository) as current:
            current.move_branch(None, commit, first.committer, "start")


def check_is_journal(repository: Repository, commit: str) -> None:
    """Raises `Misconfigured` if the commit has no manifest."""
    if repository.objects.read_file(commit, MANIFEST) is None:
        url = repository.remote_url or ""
        raise Misconfigured(
            f"The branch {repository.branch} of {url} is not a journal: it has no {MANIFEST}.",
            "To keep a journal on a branch of its own there, run "
            f"`gitjournal init --remote {shlex.quote(url)} --branch {JOURNAL_BRANCH}`.",
        )


def name_from(url: str) -> str:
    """The repository's name in an address or path, or else the default name."""
    return re.split(r"[/\\:]", url.rstrip("/\\"))[-1].removesuffix(".git") or DEFAULT_NAME


def path_digest(path: Path) -> str:
    """A short hash of a path, for naming a lock or folder after it."""
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def setup_lock(settings: Settings, path: Path) -> AbstractContextManager[None]:
    """Holds the lock that keeps two processes from setting up one folder at once."""
    (settings.home / "locks").mkdir(parents=True, exist_ok=True)
    return exclusively(settings.home / "locks" / f"{path_digest(path)}.lock", 600, f"setting up {path}")


def open_team(settings: Settings, path: Path, notices: list[str]) -> Repository:
    """Opens a team's journal, and refuses the personal one."""
    refuse_missing(settings, path)
    repository = _open_or_start(settings, path, notices)
    refuse_personal(repository)
    return repository


def open_personal(settings: Settings, path: Path, notices: list[str]) -> Repository:
    """Opens or starts the personal journal, in a folder for this user alone. Refuses a team's journal."""
    refusal = Misconfigured(
        f"{path} is a team's journal, and cannot be the personal one too.",
        "Give the personal journal a folder of its own.",
    )
    if is_bare(path) or path == settings.team:
        raise refusal
    if not path.exists():
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    repository = _open_or_start(settings, path, [], personal=True)
    if not repository.is_personal:
        if repository.remote_url:
            raise refusal
        path.chmod(0o700)
        with transaction(repository):
            repository.configure(PERSONAL, "true")
    return repository


def clone_for_reading(settings: Settings, url: str, path: Path, branch: str | None) -> None:
    """Clones a journal and its reviewed branch without joining it. The caller removes `path`."""
    source = find_source(absolute_remote(url, settings.folder), branch)
    if not source.exists:
        raise Misconfigured(
            f"{without_credentials(url)} has no branch {source.branch}.", "Check the address and --branch."
        )
    create_clone(settings, path, source, DEFAULT_NAME)
    with closing(open_journal(path)) as repository:
        manifest = try_parse_manifest(repository.objects.read_file(repository.head(), MANIFEST))
        review = manifest and manifest.review
        if reviewed := review and remote.Remote(repository, Timeouts(), review.branch).fetch():
            with transaction(repository) as current:
                current.set_ref(REVIEWED_REF, reviewed)


def _open_or_start(
    settings: Settings, path: Path, notices: list[str], *, personal: bool = False
) -> Repository:
    """Opens a journal, and installs its merge driver if need be.

    A missing or empty path becomes a new journal, and a bare repository the remote of a private clone.
    """
    url = None
    if is_bare(path):
        url, path = str(path), settings.home / "clones" / path_digest(path)
    if not (path / ".git").exists():
        with setup_lock(settings, path):
            if cloning.is_vacant(path):
                create_clone(settings, path, find_source(url), name_from(url or path.name), personal)
                if not url:
                    notices.append(
                        f"There was no journal at {path}, so a new one was started there, with no remote."
                    )
    refuse_code_checkout(path, settings.home)
    notices += repair_before_opening(path, settings.home)
    repository = open_journal(path)
    if not has_merge_driver(repository):
        with setup_lock(settings, path):
            cloning.rename_default_remote(repository)
            install_merge_driver(repository)
    return repository


def refuse_missing(settings: Settings, path: Path) -> None:
    """Raises instead of starting an empty journal where the user expects the team's one."""
    if (path / ".git").exists():
        return
    if space := Spaces(settings.home).at(path):
        raise CloneDeleted(path, space.remote, space.branch)
    if cloning.is_vacant(path) and not settings.creates_team:
        raise Misconfigured(
            f"There is no journal at {path}.",
            f"Check the path, and that its disk is mounted. To start one there, run "
            f"`gitjournal init {shlex.quote(str(path))}`.",
        )


def refuse_personal(repository: Repository) -> None:
    if repository.is_personal:
        raise Misconfigured(
            f"{repository.root} is your personal journal, which is never shared.",
            "Use it with --personal, and give the team's journal a folder of its own.",
        )


def open_journal(path: Path) -> Repository:
    """Opens a clone that exists, or raises `Misconfigured` with what the path is instead."""
    if path.is_file():
        with path.open("rb") as file:
            is_sqlite = file.read(15) == b"SQLite format 3"
        kind = "a SQLite database, as memory-journal keeps" if is_sqlite else "a file"
        advice = "Give the path of a journal, or of a new folder."
        if is_sqlite:
            advice += f" Then bring its entries in: `gitjournal import {shlex.quote(str(path))}`."
        raise Misconfigured(f"{path} is {kind}, and a journal is a folder. It was left untouched.", advice)
    if (path / ".git").exists():
        repository = Repository(path)
        if repository.setting("gitjournal.branch") or (path / MANIFEST).is_file():
            repository.state_dir.mkdir(exist_ok=True)
            return repository
    raise Misconfigured(
        f"{path} is not a journal: it is not empty, and is no git clone with a {MANIFEST}.",
        f"Give the path of a journal, or of a new or empty folder. {HOW_TO_START}",
    )
