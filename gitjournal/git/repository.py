"""A journal's clone (its branch, refs, configuration, objects and files), and helpers for remote URLs."""

import os
import shlex
import sys
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from dulwich.config import ConfigFile
from dulwich.errors import PackedRefsException, RefFormatError
from dulwich.refs import DiskRefsContainer, Ref

from gitjournal.errors import RUN_DOCTOR, Conflict, Damaged, Misconfigured, PermissionDenied
from gitjournal.git.command import git, try_git, without_credentials
from gitjournal.git.disk import stamp_of
from gitjournal.git.objects import Objects
from gitjournal.git.worktree import Worktree
from gitjournal.records.paths import MANIFEST

REMOTE = "origin"
REVIEWED_REF = "refs/gitjournal/reviewed"
"""The reviewed branch, as last fetched."""
SET_ASIDE = "refs/gitjournal/set-aside"
STATE = "gitjournal-state"
JOINED_MARKER = "gitjournal-joined"
"""A file in `.git` that only a clone which we made, or which the user joined, has."""
PERSONAL = "gitjournal.personal"
_HEADS = "refs/heads/"
UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class CloneDeleted(Misconfigured):
    """A clone that was in use is no longer there."""

    def __init__(self, root: Path, url: str | None, branch: str | None, *, is_personal: bool = False) -> None:
        folder = shlex.quote(str(root))
        if is_personal:
            remedy = "Run `gitjournal recent --personal` to start a new one."
        elif (root / MANIFEST).exists() and not (root / ".git").exists():
            remedy = f"Its files are still there: run `gitjournal doctor --fix --team {folder}`."
        elif url:
            option = f" --branch {shlex.quote(branch)}" if branch else ""
            remedy = f"Run `gitjournal join {shlex.quote(url)} {folder}{option}` to join again."
        else:
            remedy = f"Run `gitjournal restore` with a backup, or `gitjournal init {folder}` to start anew."
        super().__init__(f"The journal's clone at {root} was deleted.", remedy)


def check_usable(root: Path) -> None:
    """Refuses a linked worktree, and another user's clone."""
    if not (root / ".git").is_dir():
        raise Misconfigured(
            f"{root} is a linked worktree or a submodule, and a journal needs a clone of its own.",
            "Run `gitjournal join URL --branch BRANCH`.",
        )
    # Its hooks, its configuration and its pickled index would all run as us.
    if sys.platform != "win32" and (root / ".git").stat().st_uid != os.geteuid():
        raise PermissionDenied(
            f"{root} is another user's clone, and a clone belongs to one user.",
            "Give the path of a bare repository that you share instead, or run `gitjournal join URL`: "
            "each user then gets a private clone.",
        )


def is_bare(path: Path) -> bool:
    return (path / "HEAD").is_file() and (path / "objects").is_dir()


def heads_on_disk(bare: Path, branches: Iterable[str]) -> dict[str, str] | None:
    """The commit of each branch, read without running git.

    None unless this is a bare repository that has them all.
    """
    try:
        if not (bare.is_absolute() and is_bare(bare)):
            return None
        refs = DiskRefsContainer(bare)
        return {branch: refs[Ref(os.fsencode(_HEADS + branch))].decode() for branch in branches}
    except (KeyError, OSError, ValueError, RefFormatError):
        return None


class Repository:
    """A journal's clone as git sees it.

    Opening refuses a linked worktree, another user's clone, and storage that dulwich cannot read.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.git_dir = root / ".git"
        self.derived_dir = self.git_dir / "gitjournal"
        """Indexes. Removing it loses nothing."""
        self.state_dir = self.git_dir / STATE
        """Locks, the write in progress, and what this user has seen."""
        check_usable(root)
        self._git_dir_stat = self.git_dir.stat()
        if sys.platform != "win32":
            # While it is open, a new `.git` cannot get the same inode and be mistaken for this one.
            weakref.finalize(self, os.close, os.open(self.git_dir, os.O_RDONLY))
        self.valid_index_stamp: tuple[int, ...] | None = None
        """The stamp of git's index when it was last known to be valid."""
        self._refs = DiskRefsContainer(self.git_dir)
        self._config_stamp: tuple[int, ...] = ()
        self._config = ConfigFile()
        self._check_storage()
        self.objects = Objects(self.git_dir / "objects")
        self.worktree = Worktree(root)

    def close(self) -> None:
        self.objects.close()

    @property
    def is_present(self) -> bool:
        """False once this clone is deleted, even if another has taken its place."""
        try:
            return os.path.samestat(self._git_dir_stat, self.git_dir.stat())
        except (FileNotFoundError, NotADirectoryError):
            return False

    def check_present(self) -> None:
        if not self.is_present:
            raise self.deleted()

    def deleted(self) -> CloneDeleted:
        branch = self.setting("gitjournal.branch")
        return CloneDeleted(self.root, self.remote_url, branch, is_personal=self.is_personal)

    @property
    def config_stamp(self) -> tuple[int, ...]:
        """A value that changes whenever the clone's git configuration does."""
        return stamp_of(self.git_dir / "config")

    def setting(self, key: str) -> str | None:
        """A value from this clone's own git configuration. A deleted clone keeps its last values."""
        if (stamp := self.config_stamp) and stamp != self._config_stamp and self.is_present:
            try:
                self._config, self._config_stamp = ConfigFile.from_path(self.git_dir / "config"), stamp
            except ValueError as error:
                raise Damaged(f"{self.git_dir / 'config'} cannot be read.") from error
        section, _, name = key.rpartition(".")
        try:
            return os.fsdecode(self._config.get(tuple(section.split(".", 1)), name))
        except KeyError:
            return None

    def is_enabled(self, key: str) -> bool:
        """Whether a boolean setting is true. Unlike `setting`, this includes the user's global configuration."""
        return try_git(self.root, "config", "--type=bool", key).text.strip() == "true"

    def configure(self, key: str, value: str) -> None:
        """Sets a value in this clone's own git configuration."""
        if self.setting(key) != value:
            git(self.root, "config", "--replace-all", "--", key, value)

    @property
    def remote_url(self) -> str | None:
        """The remote's address without credentials, and so safe to show."""
        url = self.setting(f"remote.{REMOTE}.url")
        return url and without_credentials(url)

    def mark_joined(self) -> None:
        (self.git_dir / JOINED_MARKER).touch()

    @property
    def is_personal(self) -> bool:
        return self.setting(PERSONAL) == "true"

    @property
    def checked_out_branch(self) -> str | None:
        head = os.fsdecode((self.git_dir / "HEAD").read_bytes()).strip()
        return head.removeprefix(f"ref: {_HEADS}") if head.startswith("ref: ") else None

    @property
    def branch(self) -> str:
        """The working branch: the one that we write to and sync."""
        return self.setting("gitjournal.branch") or self.checked_out_branch or "main"

    @property
    def branch_ref(self) -> str:
        return _HEADS + self.branch

    @property
    def tracking_ref(self) -> str:
        return f"refs/remotes/{REMOTE}/{self.branch}"

    def resolve(self, ref: str) -> str | None:
        """The commit that a ref names, or None if there is no such ref."""
        try:
            return self._refs[Ref(os.fsencode(ref))].decode()
        except KeyError:
            return None
        except (PackedRefsException, StopIteration, ValueError) as error:
            raise Damaged(f"The ref {ref} in {self.root} cannot be read.") from error

    def refs_under(self, prefix: str) -> dict[str, str]:
        """The commit of each ref below a prefix, by the ref's full name."""
        refs = self._refs.as_dict(Ref(prefix.encode()))
        return {f"{prefix}/{os.fsdecode(name)}": commit.decode() for name, commit in sorted(refs.items())}

    def head(self) -> str | None:
        return self.resolve("HEAD")

    def shallow_commits(self) -> set[str]:
        """The commits at which a shallow clone's history is cut off."""
        boundary = self.git_dir / "shallow"
        return set(boundary.read_text("ascii").split()) if boundary.exists() else set()

    @property
    def unfinished_action(self) -> str | None:
        """The merge, rebase or the like that the user has in progress."""
        return next((name for marker, name in UNFINISHED.items() if (self.git_dir / marker).exists()), None)

    def check_writable(self) -> None:
        """Raises `Conflict` during a merge, rebase or the like, or off the working branch.

        Plain git ignores our lock, so writing then could corrupt the operation in progress.
        """
        if action := self.unfinished_action:
            raise Conflict(
                f"A git {action} is under way in {self.root}.",
                "Finish it, or run `gitjournal doctor --fix`, which aborts it and keeps your work.",
            )
        if self.checked_out_branch != self.branch:
            raise Conflict(
                f"{self.root} is on {self.checked_out_branch or 'a detached HEAD'}, "
                f"not on the journal's branch, {self.branch}.",
                RUN_DOCTOR,
            )

    def _check_storage(self) -> None:
        for key, supported in (("extensions.objectformat", "sha1"), ("extensions.refstorage", "files")):
            if (value := self.setting(key)) not in (None, supported):
                raise Misconfigured(
                    f"{self.root} uses {key}={value}, and only {supported} is supported.",
                    "Make the clone with `gitjournal join` or `gitjournal init`.",
                )


@contextmanager
def temporary_repository(parent: Path | None = None) -> Iterator[Repository]:
    """Makes an empty repository, and removes it after the block."""
    with tempfile.TemporaryDirectory(prefix="gitjournal-", dir=parent, ignore_cleanup_errors=True) as folder:
        git(Path(folder), "init", "--quiet", "--template=")
        with closing(Repository(Path(folder))) as repository:
            yield repository


def normalize_remote_url(url: str) -> str:
    """A remote's host and path, the same however its address is spelt.

    Teammates reach one repository by SSH or HTTPS, with or without `.git`.
    """
    host, _, path = url.split("://")[-1].replace(":", "/").partition("/")
    return f"{host.rpartition('@')[2].lower()}/{path.strip('/').removesuffix('.git')}"


def same_remote(first: str | None, second: str | None) -> bool:
    """Whether two addresses name one repository."""
    if first is None or second is None:
        return False
    return normalize_remote_url(first) == normalize_remote_url(second)


def is_local(url: str) -> bool:
    """Whether the address is a path on this machine. One letter before a colon is a Windows drive."""
    before_colon, colon, _ = url.partition(":")
    return url.startswith("file://") or not colon or "/" in before_colon or len(before_colon) == 1


def absolute_remote(url: str, folder: Path) -> str:
    """The address, with a local path made absolute from `folder`.

    A relative path would mean something else from inside the clone.
    """
    url = url.strip()
    return str((folder / Path(url).expanduser()).resolve()) if is_local(url) and "://" not in url else url
