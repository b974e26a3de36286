"""Creates clones: permanent ones, temporary ones for a single job, and those restored from a bundle."""

import os
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from itertools import groupby
from pathlib import Path

from gitjournal.errors import InvalidInput, Misconfigured
from gitjournal.git import history
from gitjournal.git.command import Timeouts, check_disk_space, git, try_git
from gitjournal.git.disk import flush, remove_tree, replace_file
from gitjournal.git.hooks import clone_settings, install_merge_driver
from gitjournal.git.remote import Remote, SignIn
from gitjournal.git.repository import REMOTE, Repository
from gitjournal.git.roots import enclosing_checkout
from gitjournal.git.skipped_files import SkippedFiles
from gitjournal.git.transaction import Transaction, transaction

_STAGING = ".gitjournal-setup"

_FETCHED = "refs/gitjournal/fetched"


def is_vacant(path: Path) -> bool:
    """Whether a clone can be made here: the path is missing, empty, or has only an unfinished setup."""
    return not path.exists() or (path.is_dir() and all(child.name == _STAGING for child in path.iterdir()))


@contextmanager
def new_clone(path: Path, branch: str, url: str | None) -> Iterator[Repository]:
    """Yields an empty clone, which is moved to `path` only if the block succeeds."""
    existed = path.exists()
    # Inside the target, which may be a mount point or the user's working directory.
    staging = path / _STAGING
    remove_tree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    try:
        _init(staging, branch)
        # The user's template may bring rules that would hide or convert entries. Its hooks are kept.
        for name in ("exclude", "attributes", "sparse-checkout"):
            (staging / ".git" / "info" / name).unlink(missing_ok=True)
        _add_settings(staging, clone_settings(branch) | (_remote_settings(url, branch) if url else {}))
        with closing(Repository(staging)) as repository:
            repository.mark_joined()
            install_merge_driver(repository)
            yield repository
        for child in sorted(staging.iterdir(), key=lambda child: child.name == ".git"):
            replace_file(child, path / child.name)
    finally:
        remove_tree(staging, ignore_errors=True)
        if not existed:
            with suppress(OSError):
                path.rmdir()
    _hide_from_enclosing_checkout(path)


def _init(folder: Path, branch: str, *options: str) -> None:
    if branch.startswith("-") or try_git(folder, "check-ref-format", f"refs/heads/{branch}").status != 0:
        raise InvalidInput(f"{branch!r} is not a valid branch name.", "Use a name such as `journal`.")
    git(folder, "init", "--quiet", *options, f"--initial-branch={branch}")


def _add_settings(folder: Path, settings: Mapping[str, str]) -> None:
    """Adds settings to a repository that nobody uses yet. `git config` would take a process for each."""
    lines = [""]
    for section, keys in groupby(settings, lambda key: key.rpartition(".")[0]):
        name, _, subsection = section.partition(".")
        lines.append(f"[{name} {_quoted(subsection)}]" if subsection else f"[{name}]")
        lines += (f"\t{key.rpartition('.')[2]} = {_quoted(settings[key])}" for key in keys)
    with (folder / ".git" / "config").open("ab") as config:
        config.write(os.fsencode("\n".join(lines) + "\n"))


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def check_out(repository: Repository, commit: str) -> None:
    """Fills a clone that nobody uses yet. That needs no crash recovery, so it can use the faster `git reset`."""
    # git stops at a file that it cannot write, and overwrites files whose names differ only in case.
    if not any(map(SkippedFiles(repository, commit).reason, history.paths_at(repository, commit))):
        # A pull request can name any server for Git LFS to fetch from.
        variables = {"GIT_LFS_SKIP_SMUDGE": "1"}
        if try_git(repository.root, "reset", "--quiet", "--hard", commit, variables=variables).status == 0:
            return
    with transaction(repository) as current:
        current.move_branch(
            repository.head(), commit, repository.objects.commit(commit).committer, "check out"
        )


def set_remote(repository: Repository, url: str, branch: str) -> None:
    """Points the clone at one branch of a remote. The working branch takes the name that it has on the remote."""
    if branch != repository.branch:
        git(repository.root, "branch", "--move", "--", repository.branch, branch)
        repository.configure("gitjournal.branch", branch)
    for key, value in _remote_settings(url, branch).items():
        repository.configure(key, value)


def _remote_settings(url: str, branch: str) -> dict[str, str]:
    return {
        f"remote.{REMOTE}.url": url,
        # One branch only: the remote may be a code repository.
        f"remote.{REMOTE}.fetch": f"+refs/heads/{branch}:refs/remotes/{REMOTE}/{branch}",
        f"remote.{REMOTE}.tagOpt": "--no-tags",
        f"branch.{branch}.remote": REMOTE,
        f"branch.{branch}.merge": f"refs/heads/{branch}",
    }


def rename_branch(repository: Repository, current: Transaction, branch: str) -> None:
    """Gives the working branch and its tracking ref the name that the remote now has for them."""
    old_ref = repository.tracking_ref
    set_remote(repository, repository.setting(f"remote.{REMOTE}.url") or "", branch)
    if tracked_commit := repository.resolve(old_ref):
        # In a plain clone `origin/HEAD` names the ref that is about to go.
        try_git(repository.root, "remote", "set-head", REMOTE, "--delete")
        current.delete_ref(old_ref)
        current.set_ref(repository.tracking_ref, tracked_commit)


def rename_default_remote(repository: Repository) -> None:
    """Renames the remote of a plain clone to `origin`, if `clone.defaultRemoteName` named it otherwise."""
    name = repository.setting(f"branch.{repository.branch}.remote")
    if repository.remote_url or not name:
        return
    if name == try_git(repository.root, "config", "clone.defaultRemoteName").text.strip():
        # Not `git remote rename`, which refuses if the global configuration mentions a remote of our name.
        git(repository.root, "config", "--rename-section", f"remote.{name}", f"remote.{REMOTE}")
        set_remote(repository, repository.setting(f"remote.{REMOTE}.url") or "", repository.branch)
        if head := repository.resolve(f"refs/remotes/{name}/{repository.branch}"):
            git(repository.root, "update-ref", repository.tracking_ref, head)
        commands = git(repository.root, "for-each-ref", "--format=delete %(refname)", f"refs/remotes/{name}/")
        git(repository.root, "update-ref", "--no-deref", "--stdin", stdin=os.fsencode(commands))


def _hide_from_enclosing_checkout(path: Path) -> None:
    """Lists the clone in `info/exclude` of the checkout around it, if any.

    `git add -A` there would commit the journal as a broken submodule, and no file of ours could stop that.
    """
    checkout = enclosing_checkout(path.parent)
    if checkout is None:
        return
    if try_git(checkout, "check-ignore", "--quiet", "--", str(path), is_journal=False).status != 1:
        return
    exclude = checkout / git(checkout, "rev-parse", "--git-path", "info/exclude").rstrip("\n")
    pattern = re.sub(r"[\\*?\[]", r"\\\g<0>", path.relative_to(checkout).as_posix())
    exclude.parent.mkdir(exist_ok=True)
    with exclude.open("ab") as file:
        file.write(os.fsencode(f"\n# A gitjournal clone\n/{pattern}/\n"))


@contextmanager
def scratch_clone(url: str, branch: str) -> Iterator[Repository]:
    """Makes an empty repository whose remote is `url`, and removes it after the block."""
    with tempfile.TemporaryDirectory(prefix="gitjournal-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        _init(folder, branch, "--template=")
        _add_settings(folder, {f"remote.{REMOTE}.url": url})
        with closing(Repository(folder)) as repository:
            yield repository


def set_remote_url(repository: Repository, url: str) -> None:
    repository.configure(f"remote.{REMOTE}.url", url)


class ScratchRemote(Remote):
    """The remote of a scratch clone. git may move refs here, since any leftover lock is deleted with the clone."""

    def __init__(self, repository: Repository, sign_in: SignIn) -> None:
        super().__init__(repository, Timeouts(quiet_seconds=60), sign_in=sign_in)

    def fetch_commit(self, source: str, *, with_history: bool) -> str:
        """Fetches a ref, or a commit by its full name, and returns the commit."""
        self._run(
            *("fetch", "--progress", "--no-tags", "--no-auto-gc", "--no-recurse-submodules", "--refmap="),
            *(() if with_history else ("--depth=1",)),
            *(REMOTE, f"+{source}:{_FETCHED}"),
        )
        commit = self._repository.resolve(_FETCHED)
        assert commit is not None
        return commit

    def track(self, branches: Collection[str]) -> None:
        """Fetches these branches and creates tracking refs for those that exist."""
        if not branches:
            return
        for name, commit in self.fetch_branches(*branches).items():
            git(self._repository.root, "update-ref", f"refs/remotes/{REMOTE}/{name}", commit)


def write_bundle(repository: Repository, file: Path) -> None:
    """Writes the working branch to a bundle.

    Nothing else goes in: what was set aside may hold a secret that the remote refused.
    """
    if repository.shallow_commits():
        raise Misconfigured(
            f"{repository.root} is a shallow clone, and a bundle of it could not be restored.",
            "Run `gitjournal doctor --fix`, which fetches the rest, then try again.",
        )
    # With HEAD in it, `git clone` checks the branch out whatever its name.
    head = ["HEAD"] if repository.checked_out_branch == repository.branch else []
    git(repository.root, "bundle", "create", "--quiet", str(file), *head, repository.branch_ref, "--")
    flush(file)


def bundle_head(bundle: Path) -> tuple[str, str]:
    """The first branch in a backup, and its commit."""
    result = try_git(Path.cwd(), "bundle", "list-heads", str(bundle))
    match = re.search(r"^(\w+) refs/heads/(.+)$", result.text, re.MULTILINE)
    if match is None:
        raise InvalidInput(
            f"{bundle} is missing, or is no git bundle with a branch.",
            "Give a file from `gitjournal backup`.",
        )
    return match[2], match[1]


def restore_bundle(repository: Repository, bundle: Path, head: str) -> None:
    """Fills a new clone from a bundle, and checks out `head`. Every object is checked on the way."""
    fetch = ("-c", "transfer.fsckObjects=true", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head")
    result = try_git(repository.root, *fetch, "--", str(bundle), repository.branch_ref)
    if result.status != 0:
        check_disk_space(repository.root, result.errors)
        raise InvalidInput(
            f"{bundle} is damaged or incomplete: {' '.join(result.errors.split())}", "Use another backup."
        )
    check_out(repository, head)
