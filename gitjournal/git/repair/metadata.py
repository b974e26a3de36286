"""Rebuilds git's configuration, HEAD, refs and index. No file of the journal is touched."""

import os
import re
import secrets
from contextlib import suppress
from pathlib import Path

from gitjournal.errors import Damaged
from gitjournal.git import damage, history, locks
from gitjournal.git.command import git, try_git
from gitjournal.git.damage import Quarantine
from gitjournal.git.disk import flush, read_if_exists, remove_file, replace_file
from gitjournal.git.repository import SET_ASIDE, STATE, Repository
from gitjournal.git.skipped_files import SkippedFiles
from gitjournal.git.transaction import edit_index

_MAX_COMPARED_COMMITS = 200
_MINIMAL_CONFIG = b"[core]\n\trepositoryformatversion = 0\n\tbare = false\n\tlogallrefupdates = true\n"
_PACKED_REF = re.compile(rb"^[0-9a-f]{40,64} refs/[^\0\s]+\r?\n", re.MULTILINE)


def restore_file(git_dir: Path, name: str, joined_branch: str | None, quarantine: Quarantine) -> None:
    """Restores one of `damage.damaged_files`. A configuration with no valid copy gets only git's own settings."""
    if damaged := read_if_exists(git_dir / name):
        quarantine.keep(name, damaged)
    if name == "packed-refs":
        valid_lines = _PACKED_REF.findall(damaged or b"")
        _replace_locked(git_dir, name, damaged, b"".join([b"# pack-refs with: \n", *valid_lines]))
    elif name == "HEAD":
        _replace_locked(git_dir, name, damaged, os.fsencode(f"{_last_head(git_dir, joined_branch)}\n"))
    elif name == "config":
        config = read_if_exists(git_dir / damage.CONFIG_COPY) or b""
        if not config.endswith(b"\n") or b"\0" in config or not damage.configured_branch(config):
            remove_file(git_dir / damage.CONFIG_COPY)
            config = _MINIMAL_CONFIG
        _replace_locked(git_dir, name, damaged, config)
    else:
        (git_dir / name).mkdir()


def restore_ref(repository: Repository, ref: str) -> None:
    """Points one of `damage.damaged_refs` at its last known commit. The working branch may stay damaged."""
    git_dir = repository.git_dir
    damaged_content = read_if_exists(git_dir / ref)
    # A ref that mirrors the remote is removed until the next sync.
    commit = None if ref.startswith("refs/remotes/") else damage.last_logged(git_dir, ref)
    if ref == repository.branch_ref:
        if not (commit := _branch_tip(repository, commit)):
            return
    elif ref.startswith(SET_ASIDE) and not (commit := _set_aside_commit(repository, ref)):
        remove_file(git_dir / "logs" / ref)
    _replace_locked(git_dir, ref, damaged_content, f"{commit}\n".encode() if commit else None)


def overwrite_ref(repository: Repository, ref: str, value: str) -> None:
    """Sets a ref whose old value git may be unable to read."""
    _replace_locked(repository.git_dir, ref, read_if_exists(repository.git_dir / ref), f"{value}\n".encode())


def staged_tree(repository: Repository) -> str | None:
    """Stores the trees that the index describes, and returns the top one. None if the index is damaged."""
    if not damage.is_index_valid(repository):
        return None
    listed = try_git(repository.root, "ls-files", "--stage", "-z").output
    # Through a new index, since the old one remembers trees that may be lost.
    variables = {"GIT_INDEX_FILE": str(temporary_index(repository))}
    try_git(repository.root, "update-index", "-z", "--index-info", stdin=listed, variables=variables)
    return try_git(repository.root, "write-tree", "--missing-ok", variables=variables).text.strip() or None


def temporary_index(repository: Repository) -> Path:
    """A path for a new index file. The next transaction removes what is left there."""
    return repository.state_dir / "pending" / f"index-{secrets.token_hex(8)}"


def _replace_locked(git_dir: Path, name: str, expected: bytes | None, data: bytes | None) -> None:
    """Replaces or removes a file of git's under git's lock, unless it no longer holds `expected`."""
    with locks.git_lock(git_dir, git_dir / STATE / "pending", name, data or b"") as lock:
        if read_if_exists(git_dir / name) != expected:
            return
        if data is None:
            remove_file(git_dir / name)
        else:
            replace_file(lock, git_dir / name)


def _last_head(git_dir: Path, joined_branch: str | None) -> str:
    """What was last checked out. With any other HEAD, the files would look like hand edits."""
    entries = damage.reflog(git_dir, "HEAD")
    for _, _, reason in reversed(entries):
        if reason.startswith("gitjournal: ") or "returning to refs/heads/" in reason:
            break
        if reason.startswith("checkout: moving from ") or "(start): checkout " in reason:
            name = reason.rpartition(" ")[2]
            is_branch = reason.startswith("checkout") and damage.has_branch(git_dir, name)
            return f"ref: refs/heads/{name}" if is_branch else entries[-1][1]
    configs = (read_if_exists(git_dir / name) for name in (damage.CONFIG_COPY, "config"))
    logged_branches = sorted(damage.ref_names(git_dir / "logs/refs/heads", ""))
    branches = (*map(damage.configured_branch, configs), joined_branch, *logged_branches)
    branch = next((name for name in branches if name), "main")
    return f"ref: refs/heads/{branch}"


def _branch_tip(repository: Repository, logged_tip: str | None) -> str | None:
    """The recent commit closest to git's index, since the reflog is not flushed and a purge empties it."""
    objects = repository.objects
    distances = {}
    tree = staged_tree(repository) if repository.checked_out_branch == repository.branch else None
    set_aside = set(repository.refs_under(SET_ASIDE).values())
    candidates = _newest_commits(repository)[:_MAX_COMPARED_COMMITS] if tree else []
    for commit in candidates:
        with suppress(Damaged):
            changes = objects.tree_changes(objects.tree_of(commit), tree)
            # A file that only the commit has would look deleted by hand.
            if commit not in set_aside and all(change.new for change in changes.values()):
                distances[commit] = (len(changes), commit != logged_tip)
    closest = min(distances, key=distances.__getitem__, default=logged_tip)
    if logged_tip and closest and closest in distances and not distances[closest][0]:
        return logged_tip if history.is_ancestor(repository, closest, logged_tip) else closest
    return logged_tip or closest


def _set_aside_commit(repository: Repository, ref: str) -> str | None:
    recorded = (read_if_exists(repository.state_dir / ref) or b"").decode("ascii", "replace")
    if repository.objects.is_readable(recorded):
        return recorded
    # A change that was set aside is named after its tree.
    prefix = ref.rpartition("/")[2]
    commits = _newest_commits(repository)
    return next((name for name in commits if repository.objects.commit(name).tree.startswith(prefix)), None)


def _newest_commits(repository: Repository) -> list[str]:
    """Every readable commit. Childless ones come first, then the newest."""
    objects = repository.objects
    commits = {
        name: objects.commit(name) for name in damage.stored_commits(repository) if objects.is_readable(name)
    }
    parents = {parent for commit in commits.values() for parent in commit.parents}
    return sorted(commits, key=lambda name: (name in parents, -commits[name].committer.time))


def rebuild_index(repository: Repository, *, only_if_damaged: bool = False) -> None:
    """Replaces git's index with one made from HEAD."""
    root, index = repository.root, temporary_index(repository)
    with locks.git_lock(repository.git_dir, index.parent, "index"):
        if only_if_damaged and damage.is_index_valid(repository):
            return
        head = repository.head()
        files = {path: change.new for path, change in repository.objects.changes(None, head).items()}
        skipped, is_sparse = SkippedFiles(repository, head), repository.is_enabled("core.sparseCheckout")
        # What is not on disk on purpose must not look deleted.
        absent = {
            path
            for path, file in files.items()
            if skipped.reason(path, file) or (is_sparse and not os.path.lexists(root / path))
        }
        variables = {"GIT_INDEX_FILE": str(index)}
        # Not `read-tree HEAD`, which gives up at a name that git does not allow.
        git(root, "read-tree", "--empty", variables=variables)
        edit_index(root, index, (), files, absent)
        # Records each file's size and time, or every `git status` would read them all.
        try_git(root, "update-index", "-q", "--refresh", variables=variables)
        flush(index)
        replace_file(index, repository.git_dir / "index")
