"""The git side of a purge: how it is recorded, and removing what a clone keeps outside its branch.

A purge is recorded in the commit that ends it, and in a local ledger. Old text can also remain in other refs,
stashes, reflogs and git's message files.
"""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from gitjournal.git import history
from gitjournal.git.command import git, try_git
from gitjournal.git.disk import files_under, flush, remove_tree, replace_flushed
from gitjournal.git.repository import Repository
from gitjournal.records import trailers
from gitjournal.records.manifest import try_parse_manifest
from gitjournal.records.paths import ID_DIGITS, MANIFEST

_LEDGER = "purges.json"
_ID = re.compile("[0-9]" * ID_DIGITS)
_STASH = "refs/stash"
# git keeps the last message of each kind, the heads of its last operations, and resolved conflicts.
_LEFTOVER_FILES = (
    "*MSG*",
    "*_HEAD",
    "AUTO_MERGE",
    "MERGE_RR",
    "ADD_EDIT.patch",
    "gc.log",
    "fast_import_crash_*",
    "objects/pack/*.keep",
)
_LEFTOVER_FOLDERS = ("rr-cache", "lost-found", "gitjournal-state/damaged")


@dataclass(frozen=True)
class Purges:
    ids: frozenset[int] = frozenset()
    epoch: int = 0
    """The highest epoch that a purge has set, whatever the manifest says now."""

    def __or__(self, other: "Purges") -> "Purges":
        return Purges(self.ids | other.ids, max(self.epoch, other.epoch))


def purges_of(repository: Repository, commits: Iterable[str]) -> Purges:
    """What these commits purged. A trailer counts only where the epoch rose, which only a manager may do."""
    purges = Purges()
    for commit in commits:
        named = trailers.values(repository.objects.commit(commit).message, trailers.PURGES)
        if ids := set(map(int, filter(_ID.fullmatch, named))):
            epoch = stated_epoch(repository, commit)
            if epoch > stated_epoch(repository, history.first_parent(repository, commit)):
                purges |= Purges(frozenset(ids), epoch)
    return purges


def purges_in(repository: Repository, heads: Iterable[str | None], known: str | None = None) -> Purges:
    """The purges in the history of these commits, leaving out the history of `known`."""
    if not (starts := list(filter(None, heads))):
        return Purges()
    short = history.short_range(repository, starts[0], [known]) if known and len(starts) == 1 else None
    if short is not None:
        return purges_of(repository, short)
    search = ("--fixed-strings", f"--grep={trailers.PURGES}: ")
    excluded = [f"^{known}"] if known else []
    commits = git(repository.root, "rev-list", *search, *starts, *excluded, "--").split()
    if known:
        # Where dates are wrong, git's range also lists commits that `known` has.
        commits = [commit for commit in commits if not history.is_ancestor(repository, commit, known)]
    return purges_of(repository, commits)


def stated_epoch(repository: Repository, commit: str | None) -> int:
    """The purge epoch in a commit's manifest, or 0 if that cannot be read."""
    manifest = try_parse_manifest(repository.objects.read_file(commit, MANIFEST))
    return manifest.epoch if manifest else 0


@dataclass(frozen=True)
class Ledger:
    """What this clone has purged, and how far it has got with removing the text.

    It keeps purged entries from coming back, so it is flushed, and a failure to write it is an error.
    A corrupt ledger makes the clone clean itself again.
    """

    ids: frozenset[int] = frozenset()
    """The ids purged from this clone, which may never have been pushed."""
    cleaned_epoch: int = 0
    is_unfinished: bool = False

    @classmethod
    def read(cls, repository: Repository) -> "Ledger":
        try:
            stored = json.loads((repository.state_dir / _LEDGER).read_bytes())
            return cls(
                frozenset(map(int, stored["ids"])), int(stored["cleaned_epoch"]), stored["is_unfinished"]
            )
        except FileNotFoundError:
            return cls()
        except (ValueError, TypeError, KeyError):
            return cls(is_unfinished=True)

    def write(self, repository: Repository) -> None:
        repository.state_dir.mkdir(exist_ok=True)
        replace_flushed(
            repository.state_dir / _LEDGER, json.dumps(vars(self) | {"ids": sorted(self.ids)}).encode()
        )
        flush(repository.state_dir)


def replace_other_refs(repository: Repository, replacement: Callable[[str], str], *, skipping: str) -> None:
    """Points each ref and stash at its commit's replacement, except the branch and what tracks the remote's."""
    root = repository.root
    excluded_refs = (repository.branch_ref, repository.tracking_ref, _STASH)
    for line in git(root, "for-each-ref", "--format=%(refname) %(symref)").splitlines():
        ref, _, is_alias = line.partition(" ")
        if is_alias or ref in excluded_refs or ref.startswith(skipping):
            continue
        commit = try_git(root, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}").text.strip()
        if commit and (new := replacement(commit)) != commit:
            git(root, "update-ref", ref, new)
    if repository.resolve(_STASH):
        stashes = git(root, "rev-list", "--walk-reflogs", _STASH, "--").split()[::-1]
        if (new_stashes := list(map(replacement, stashes))) != stashes:
            git(root, "update-ref", "-d", _STASH)
            for stash in new_stashes:
                git(root, "update-ref", "--create-reflog", "-m", "Kept through a purge", _STASH, stash)


def prune_unreachable(repository: Repository) -> list[Path]:
    """Removes git's records of recent operations, and then every object that no ref needs.

    Returns the old packs that git could not remove, which it does not count as a failure.
    """
    repository.check_writable()
    git_dir = repository.git_dir
    for pattern in _LEFTOVER_FILES:
        for file in git_dir.glob(pattern):
            file.unlink(missing_ok=True)
    for folder in _LEFTOVER_FOLDERS:
        remove_tree(git_dir / folder)
    # The stash is a reflog too, and is a person's work.
    for log in files_under(git_dir / "logs"):
        if log.is_file() and log != git_dir / "logs" / _STASH:
            log.write_bytes(b"")
    # git's index remembers the sides of conflicts that were resolved, and `gc` would keep those.
    git(repository.root, "update-index", "--clear-resolve-undo")
    keep_nothing = ("-c", "gc.bigPackThreshold=0", "-c", "gc.cruftPacks=false", "-c", "pack.packSizeLimit=0")
    with repository.objects.packs_closed():
        # git skips a pack whose index an earlier attempt removed.
        for pack in _pack_files(git_dir):
            if not pack.with_suffix(".idx").exists():
                remove_tree(pack, ignore_errors=True)
        before = _pack_files(git_dir)
        git(repository.root, *keep_nothing, "gc", "--quiet", "--force", "--prune=now")
    after = _pack_files(git_dir)
    # The single new pack has an old one's name if it has the same objects.
    return sorted(before & after) if len(after) > 1 else []


def _pack_files(git_dir: Path) -> set[Path]:
    """The pack files, except those that a partial clone keeps apart."""
    packs = git_dir.glob("objects/pack/*.pack")
    return {pack for pack in packs if not pack.with_suffix(".promisor").exists()}
