"""Installs gitjournal's git hooks and merge driver, and has the git queries that they need when they run."""

import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gitjournal.errors import Conflict
from gitjournal.git.command import git, try_git
from gitjournal.git.disk import remove_tree
from gitjournal.git.history import parse_raw_change
from gitjournal.git.objects import Change
from gitjournal.git.repository import STATE, Repository, temporary_repository

_OUR_HOOKS = ("pre-commit", "post-merge", "pre-push")
_COMMON_HOOKS = ("prepare-commit-msg", "commit-msg", "post-commit", "pre-merge-commit", "post-checkout")
_OUR_HOOKS_FOLDER = "gitjournal-hooks"
_USER_HOOK_CALL = re.compile(rb"^if \[ -x .* \|\| exit; fi\n", re.MULTILINE)
# Both hooks read what is being pushed from standard input.
_REFILL_INPUT = b'[ -z "$updates" ] || exec <<END\n$updates\nEND\n'
_MARK = b"# Installed by gitjournal"

_SETUP_KEY = "gitjournal.setup"
_SETUP_VERSION = "2"
"""Increased when clones need another hook or setting, so that older clones get it too."""
_PLAIN_GIT_SETTINGS = {
    "merge.gitjournal.name": "gitjournal record merge",
    # git would mistake a removed flag and a similar new one for a rename, and an emptied folder for a move.
    "merge.renames": "false",
    "merge.directoryRenames": "false",
    # The newer strategy, ort, ignores those two settings in git 2.39.
    "pull.twohead": "recursive",
    # A rebase drops commits that a remote lost by being restored from a backup.
    "pull.rebase": "false",
    "core.autocrlf": "false",
}

_BRANCH_SETTING = "gitjournal.branch"


def _hook_script(name: str) -> bytes:
    """The script of one of our hooks, with LF line ends."""
    package = Path(__file__).parent.parent
    # A wheel has them inside the package, and a source checkout beside it.
    folder = package / "hooks" if (package / "hooks").is_dir() else package.parent / "hooks"
    return (folder / name).read_bytes().replace(b"\r\n", b"\n")


def hooks_folder(git_folder: Path) -> Path:
    """Where git looks for this repository's hooks, which `core.hooksPath` may change."""
    # Under `safe.bareRepository=explicit`, git uses a bare repository only if it is named explicitly.
    git_dir_option = ["--git-dir=."] if not (git_folder / ".git").exists() else []
    result = try_git(git_folder, *git_dir_option, "rev-parse", "--git-path", "hooks", is_journal=False)
    return git_folder / (result.text.rstrip("\n") or ("hooks" if git_dir_option else ".git/hooks"))


def is_foreign(hook: Path) -> bool:
    """Whether a hook is there that we did not install."""
    return hook.is_symlink() or (hook.exists() and _MARK not in hook.read_bytes())


def _write_hook(hook: Path, script: bytes) -> None:
    hook.parent.mkdir(exist_ok=True)
    hook.write_bytes(script)
    hook.chmod(0o755)


def are_installed(repository: Repository, folder: Path | None = None) -> bool:
    """Whether git runs our hooks. Giving the `hooks_folder` saves asking git for it."""
    folder = folder or hooks_folder(repository.root)
    return all((folder / name).exists() and not is_foreign(folder / name) for name in _OUR_HOOKS)


def install(repository: Repository) -> None:
    """Installs our hooks.

    It never changes a hook that is there, nor a folder of hooks that other repositories share.
    """
    folder = hooks_folder(repository.root)
    if are_installed(repository, folder):
        return
    if folder == repository.git_dir / "hooks" and not any(is_foreign(folder / name) for name in _OUR_HOOKS):
        for name in _OUR_HOOKS:
            _write_hook(folder / name, _hook_script(name))
        return
    # git uses a single hooks folder, so point it at our own folder, whose hooks run the user's hooks first.
    # Paths are relative to the clone, where git runs hooks, so that the clone can move.
    user_folder = folder.relative_to(repository.root) if folder.is_relative_to(repository.root) else folder
    user_hooks = [hook.name for hook in folder.glob("*") if hook.is_file() and not hook.suffix]
    for name in {*_OUR_HOOKS, *_COMMON_HOOKS, *user_hooks}:
        hook = repository.git_dir / _OUR_HOOKS_FOLDER / name
        if user_folder.name != _OUR_HOOKS_FOLDER:
            user_path = shlex.quote((user_folder / name).as_posix())
            user_hook_calls = f'if [ -x {user_path} ]; then {user_path} "$@" || exit; fi\n'.encode()
        else:
            # The folder is ours already, and only its hooks know where the user's are.
            user_hook_calls = b"".join(_USER_HOOK_CALL.findall(hook.read_bytes())) if hook.exists() else b""
        if name == "pre-push":
            user_hook_calls = b"updates=$(cat)\n" + _REFILL_INPUT + user_hook_calls + _REFILL_INPUT
        our_script = _hook_script(name).partition(b"\n")[2] if name in _OUR_HOOKS else b""
        _write_hook(hook, b"#!/bin/sh\n" + user_hook_calls + our_script)
    repository.configure("core.hooksPath", f".git/{_OUR_HOOKS_FOLDER}")


def _uninstall_hooks(root: Path) -> None:
    """Removes our hooks, and restores the previous `core.hooksPath`."""
    git_dir = root / ".git"
    for name in _OUR_HOOKS:
        if not is_foreign(hook := git_dir / "hooks" / name):
            hook.unlink(missing_ok=True)
    our_folder = git_dir / _OUR_HOOKS_FOLDER
    if _local_setting(root, "core.hooksPath") == f".git/{_OUR_HOOKS_FOLDER}":
        git(root, "config", "--local", "--unset-all", "core.hooksPath")
        script = (our_folder / "pre-commit").read_bytes() if (our_folder / "pre-commit").exists() else b""
        for call in _USER_HOOK_CALL.findall(script):
            # The line is `if [ -x HOOK ]; then ...`.
            user_path = Path(shlex.split(os.fsdecode(call))[3]).parent
            if (root / user_path).resolve() != hooks_folder(root).resolve():
                git(root, "config", "--local", "core.hooksPath", user_path.as_posix())
    remove_tree(our_folder, ignore_errors=True)


def install_on_remote(bare: Path) -> Path:
    """Installs the pre-receive hook in a bare repository, and returns its path.

    It goes in `pre-receive.d` if there is one: Gitea and GitLab run every file there.
    """
    folder = bare / "hooks"
    hook = folder / "pre-receive"
    if (folder / "pre-receive.d").is_dir():
        hook = folder / "pre-receive.d" / "gitjournal"
    if is_foreign(hook):
        raise Conflict(
            f"{hook} is someone else's, and was left as it is.",
            "Have it pass its standard input to `gitjournal hook pre-receive`, and fail if that fails.",
        )
    if hooks_folder(bare).resolve() != folder:
        raise Conflict(
            f"core.hooksPath is set, so git would not run a hook in {folder}.",
            f"Set core.hooksPath to `hooks` in {bare / 'config'}, then try again.",
        )
    git(bare, "--git-dir=.", "config", "gitjournal.python", Path(sys.executable).as_posix())
    _write_hook(hook, _hook_script("pre-receive"))
    return hook


def staged_changes(repository: Repository, index_file: Path | None) -> dict[str, Change]:
    """What the next commit would change, by path.

    `index_file` is for `git commit -a`, which stages into a file of its own.
    """
    listed = git(
        repository.root,
        *("diff-index", "--cached", "--raw", "-z", "--no-renames", "--no-abbrev", "HEAD"),
        variables={"GIT_INDEX_FILE": str(index_file)} if index_file else None,
    ).split("\0")
    return {path: parse_raw_change(header) for header, path in zip(listed[::2], listed[1::2], strict=False)}


def has_merge_driver(repository: Repository) -> bool:
    """Whether the driver is installed, and the Python that it names still exists."""
    python = repository.setting("gitjournal.python")
    return python is not None and Path(python).exists() and repository.setting(_SETUP_KEY) == _SETUP_VERSION


def clone_settings(branch: str) -> dict[str, str]:
    """The git settings of a clone. They name this Python by its path: git's PATH may not have our command."""
    python = Path(sys.executable).as_posix()
    program = shlex.quote(python)
    # -P keeps a `gitjournal/` folder that someone pushed to the journal from being imported and run.
    # Without the fallback, a missing program would leave our side unmarked and silently drop theirs.
    driver = (
        f"if test -x {program}; then {program} -P -m gitjournal merge-driver %O %A %B %P; "
        "else git merge-file %A %O %B; fi"
    )
    return {
        _BRANCH_SETTING: branch,
        "merge.gitjournal.driver": driver,
        **_PLAIN_GIT_SETTINGS,
        "gitjournal.python": python,
    }


def install_merge_driver(repository: Repository) -> None:
    """Sets a clone up with our hooks, merge driver and settings."""
    for key, value in clone_settings(repository.branch).items():
        repository.configure(key, value)
    install(repository)
    # Last, since it marks the work as done.
    repository.configure(_SETUP_KEY, _SETUP_VERSION)


def is_set_up(root: Path) -> bool:
    """Whether `install_merge_driver` was run in this repository."""
    return (root / ".git").is_dir() and bool(_local_setting(root, _BRANCH_SETTING))


def uninstall_merge_driver(root: Path) -> list[str]:
    """Removes our hooks, settings and indexes from a repository. Returns the general git settings that it unset."""
    _uninstall_hooks(root)
    general = {key: value for key, value in _PLAIN_GIT_SETTINGS.items() if "gitjournal" not in key}
    removed = [key for key, value in general.items() if _local_setting(root, key) == value]
    for key in removed:
        git(root, "config", "--local", "--unset-all", key)
    remove_tree(root / ".git" / "gitjournal", ignore_errors=True)
    # Keep the state folder if a repair quarantined files there, since they may be the user's work.
    if not (root / ".git" / STATE / "damaged").exists():
        remove_tree(root / ".git" / STATE, ignore_errors=True)
    for section in ("merge.gitjournal", "gitjournal"):
        try_git(root, "config", "--local", "--remove-section", section)
    return removed


def _local_setting(root: Path, key: str) -> str:
    return try_git(root, "config", "--local", key).text.strip()


def merge_by_line(base: Path, ours: Path, theirs: Path) -> bool:
    """git's usual merge, into `ours`. False if it left markers there."""
    labels = ("-L", "ours", "-L", "base", "-L", "theirs")
    return try_git(Path.cwd(), "merge-file", *labels, "--", str(ours), str(base), str(theirs)).status == 0


@contextmanager
def temporary_view(object_folders: Sequence[Path]) -> Iterator[Repository]:
    """A throwaway repository that reads these objects, so that trial merges leave nothing in the remote."""
    with temporary_repository() as repository:
        alternates = repository.git_dir / "objects" / "info" / "alternates"
        alternates.write_bytes(b"".join(os.fsencode(path) + b"\n" for path in object_folders))
        yield repository


def branch_heads(bare: Path) -> dict[str, str]:
    """The commit of each branch, by the branch's name."""
    listed = _bare_output(bare, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
    return dict(line.split(" ") for line in listed.splitlines())


def default_branch(bare: Path) -> str:
    return _bare_output(bare, "symbolic-ref", "--short", "HEAD")


def pinned_branch(bare: Path) -> str:
    """The branch that the remote's configuration names as the journal's, or empty."""
    return _bare_output(bare, "config", "--local", _BRANCH_SETTING)


def pin_branch(bare: Path, branch: str) -> None:
    """Names the journal's branch in the remote's configuration."""
    git(bare, "--git-dir=.", "config", "--", _BRANCH_SETTING, branch)


def _bare_output(bare: Path, *arguments: str) -> str:
    # Named explicitly, since git would not discover a repository that another user owns.
    return try_git(bare, "--git-dir=.", *arguments).text.strip()
