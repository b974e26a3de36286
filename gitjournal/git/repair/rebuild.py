"""Quarantines corrupt objects, and rebuilds a history whose objects are lost.

The sources are the clone's files, a fresh clone and the commits that can still be read. The clone stays where
it is, so its settings, hooks and hand edits are kept, and so are the locks of servers.
"""

import hashlib
import re
import shutil
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain, combinations, islice
from pathlib import Path

from gitjournal.errors import Damaged
from gitjournal.git import damage, history
from gitjournal.git.command import Timeouts, git, try_git
from gitjournal.git.committing import read_identity, store_commit
from gitjournal.git.damage import Quarantine
from gitjournal.git.disk import files_under, flush, remove_tree, replace_file
from gitjournal.git.objects import CommitData, blob_name
from gitjournal.git.purges import Ledger, purges_in, stated_epoch
from gitjournal.git.remote import Remote
from gitjournal.git.repair.metadata import overwrite_ref, rebuild_index, staged_tree, temporary_index
from gitjournal.git.repository import REMOTE, REVIEWED_REF, SET_ASIDE, Repository, temporary_repository
from gitjournal.git.skipped_files import SkippedFiles
from gitjournal.git.transaction import Transaction
from gitjournal.git.tree_merge import merge_commits
from gitjournal.git.worktree import NotAFile
from gitjournal.records.paths import MANIFEST, id_of_path

_CACHES = ("info/commit-graph", "info/commit-graphs", "pack/multi-pack-index")
_LOGGED_MERGE = re.compile("^gitjournal: merge ([0-9a-f]{40})$")
_MAX_TRIES_PER_TREE = 30


def quarantine_corrupt(repository: Repository, quarantine: Quarantine) -> bool:
    """Moves out what cannot be read, since git would never fetch or write it again. Says whether there was any."""
    folder = repository.git_dir / "objects"
    loose = [
        file for file in files_under(folder) if file.match(f"objects/??/{'?' * 38}") and _is_corrupt(file)
    ]
    for file in loose:
        quarantine.take(file)
    packs = [
        pack
        for pack in folder.glob("pack/pack-*.pack")
        if try_git(repository.root, "verify-pack", str(pack)).status != 0 and pack.exists()
    ]
    for pack in packs:
        data = pack.read_bytes()
        for part in list(pack.parent.glob(f"{pack.stem}.*")):
            quarantine.take(part)
        try_git(repository.root, "-c", "core.fsync=objects", "unpack-objects", "-q", "-r", stdin=data)
    for index in folder.glob("pack/pack-*.idx"):
        if not index.with_suffix(".pack").exists():
            quarantine.take(index)
    # These only make git quicker, and may list commits that are gone.
    for name in _CACHES:
        remove_tree(folder / name)
    repository.objects.reopen()
    return bool(loose or packs)


def clone_again(repository: Repository, timeouts: Timeouts, review: str | None) -> str | None:
    """Clones the remote afresh, takes its objects, and returns its head. Raises `RemoteFailure`.

    A fetch would not do: it asks only for what lies beyond the commits that the clone claims to have.
    """
    if not repository.remote_url:
        return None
    with temporary_repository(repository.state_dir / "pending") as fresh:
        # The clone's configuration says how to reach the remote.
        shutil.copyfile(repository.git_dir / "config", fresh.git_dir / "config")
        try_git(fresh.root, "config", "--unset-all", f"remote.{REMOTE}.partialCloneFilter")
        fresh.configure("fetch.unpackLimit", "1")
        reviewed = [review] if review and repository.resolve(REVIEWED_REF) else []
        heads = Remote(fresh, timeouts).fetch_branches(repository.branch, *reviewed)
        # Windows cannot move a pack that is open.
        fresh.close()
        packs = repository.git_dir / "objects/pack"
        packs.mkdir(exist_ok=True)
        # git finds a pack by its index, so the index is moved last.
        for file in (*fresh.git_dir.glob("objects/pack/*.pack"), *fresh.git_dir.glob("objects/pack/*.idx")):
            replace_file(file, packs / file.name)
        flush(packs)
    repository.objects.reopen()
    return heads.get(repository.branch)


def store_staged_files(repository: Repository) -> None:
    """Stores again the files that are as git's index lists them, and the trees that it describes."""
    for line in try_git(repository.root, "ls-files", "--stage", "-z").text.split("\0")[:-1]:
        status, _, path = line.partition("\t")
        with suppress(NotAFile):
            data = repository.worktree.read(path)
            # A hand edit has not been checked for secrets, and stays out of the store.
            if data is not None and (blob := blob_name(data)) in status and not repository.objects.has(blob):
                repository.objects.put_blob(data)
    staged_tree(repository)


def _is_corrupt(loose_object: Path) -> bool:
    try:
        name = hashlib.sha1(zlib.decompress(loose_object.read_bytes()), usedforsecurity=False).hexdigest()
    except FileNotFoundError:
        return False
    except zlib.error:
        return True
    return name != loose_object.parent.name + loose_object.name


def complete_tracking_head(repository: Repository) -> str | None:
    """The remote's head as last fetched, if the clone still has all of its history."""
    head = repository.resolve(repository.tracking_ref)
    return head if head and damage.is_complete(repository, head) else None


def rebuild_history(
    repository: Repository, remote_head: str | None, quarantine: Quarantine, *, missed_purge: bool
) -> None:
    """Makes every ref lead to complete commits. `missed_purge` says that the files may hold purged records."""
    refs = repository.refs_under("refs")
    listed = "".join(f"{commit} {ref}\n" for ref, commit in refs.items())
    quarantine.keep("refs.txt", listed.encode(errors="replace"))
    tracking_head = complete_tracking_head(repository)
    shared_head = remote_head or tracking_head
    rewriter = _Rewriter(repository, [tip for tip in (remote_head, tracking_head) if tip])
    old = refs.pop(repository.branch_ref, None)
    tip = rewriter.rewrite(old) if old else None
    if shared_head and (not tip or (tip != old and (rewriter.has_gap or missed_purge))):
        tip = _reset_to_shared(repository, shared_head, quarantine, missed_purge)
    overwrite_ref(repository, repository.branch_ref, tip or _new_root_commit(repository))
    for ref, commit in refs.items():
        if not damage.is_complete(repository, commit):
            _rewrite_ref(repository, rewriter, ref, commit, quarantine)
    if shared_head and not tracking_head:
        overwrite_ref(repository, repository.tracking_ref, shared_head)
    if not repository.head() or not damage.is_complete(repository, "HEAD"):
        overwrite_ref(repository, "HEAD", f"ref: {repository.branch_ref}")
    for ref in ("HEAD", repository.branch_ref):
        if (log := repository.git_dir / "logs" / ref).exists():
            quarantine.take(log)
    rebuild_index(repository)


def is_history_complete(repository: Repository) -> bool:
    """Whether HEAD names a commit, and every ref has all its objects."""
    has_valid_refs = not any(damage.damaged_refs(repository))
    return has_valid_refs and damage.is_complete(repository) and bool(repository.head())


class _Rewriter:
    """Rewrites commits to skip those that are lost. What a lost one changed goes into the next.

    A lost merge is made again, or the teammates' changes that it brought in would count as this user's.
    """

    def __init__(self, repository: Repository, shared: list[str]) -> None:
        self._repository = repository
        self._identity = read_identity(repository.root)
        self._replacements: dict[str, tuple[str, ...]] = {
            commit: (commit,) for tip in shared for commit in history.all_commits(repository, tip, ())
        }
        self._logged_parents = {
            new: (old, *_LOGGED_MERGE.findall(reason))
            for ref in ("HEAD", repository.branch_ref)
            for old, new, reason in reversed(damage.reflog(repository.git_dir, ref))
            if old.strip("0")
        }
        self._is_complete = cache(self._check_complete)
        self.has_gap = False
        """Whether a lost commit's parent is unknown."""

    def is_usable(self, commit: str) -> bool:
        objects = self._repository.objects
        return objects.is_readable(commit) and self._is_complete(True, objects.commit(commit).tree)

    def rewrite(self, tip: str) -> str | None:
        """The commit that replaces this one. For a lost commit that is no merge, that of its parent."""
        replacements = self._replacements
        commits = history.parents_first(tip, self._parents, replacements)
        for position, commit in enumerate(commits):
            parents = tuple(
                dict.fromkeys(new for parent in self._parents(commit) for new in replacements.get(parent, ()))
            )
            if parents and not self.is_usable(commit):
                self._recompute_tree(commit, parents[0], commits[position:])
            if self.is_usable(commit):
                replacements[commit] = (self._reparent(commit, parents),)
            else:
                replacements[commit] = (self._merge_again(*parents),) if len(parents) == 2 else parents
        return next(iter(replacements[tip]), None)

    def _parents(self, commit: str) -> tuple[str, ...]:
        if self._repository.objects.is_readable(commit):
            return self._repository.objects.commit(commit).parents
        if parents := self._logged_parents.get(commit):
            return parents
        self.has_gap = True
        return ()

    def _reparent(self, commit: str, parents: tuple[str, ...]) -> str:
        data = self._repository.objects.commit(commit)
        if data.parents == parents:
            return commit
        return store_commit(self._repository, replace(data, parents=parents), sign=self._identity.signs)[0]

    def _merge_again(self, ours: str, theirs: str) -> str:
        tree, who = merge_commits(self._repository, ours, theirs).tree, self._identity.committer()
        data = CommitData(tree, (ours, theirs), who, who, "Merge again after a repair\n")
        return store_commit(self._repository, data, sign=self._identity.signs)[0]

    def _recompute_tree(self, commit: str, parent: str, later_commits: list[str]) -> None:
        """Looks for a lost tree as its parent's plus a few later changes.

        Only the tree's hash tells which of those changes have this commit's author and date.
        """
        objects = self._repository.objects
        later = next(filter(self.is_usable, later_commits), None)
        if not (later and objects.is_readable(commit)):
            return
        base, changes = objects.tree_of(parent), objects.changes(parent, later)
        guesses = chain.from_iterable(combinations(changes, size) for size in (1, 2, 3))
        for paths in islice(guesses, _MAX_TRIES_PER_TREE):
            if objects.put_tree(base, {path: changes[path].new for path in paths}) == objects.tree_of(commit):
                self._is_complete.cache_clear()
                return

    def _check_complete(self, is_tree: bool, name: str) -> bool:
        objects = self._repository.objects
        children = objects.tree_children(name) if is_tree and objects.is_readable(name) else []
        return objects.is_readable(name) and all(self._is_complete(*child) for child in children)


def _rewrite_ref(
    repository: Repository, rewriter: _Rewriter, ref: str, commit: str, quarantine: Quarantine
) -> None:
    objects = repository.objects
    new = rewriter.rewrite(commit) if ref.startswith((SET_ASIDE, "refs/heads/")) else None
    if ref.startswith(SET_ASIDE):
        with suppress(Damaged):
            for change in history.changes_of(repository, commit).values():
                if change.new and objects.is_readable(change.new.blob):
                    quarantine.keep(f"set-aside/{change.new.blob}.yaml", objects.blob(change.new.blob))
        if not (new and rewriter.is_usable(commit) and objects.commit(new).parents):
            new = None
    if new:
        overwrite_ref(repository, ref, new)
    else:
        git(repository.root, "update-ref", "--no-deref", "-d", ref)


def _reset_to_shared(repository: Repository, shared: str, quarantine: Quarantine, missed_purge: bool) -> str:
    """Finds the shared commit that the files are closest to, so that only this user's work differs from it."""
    objects, worktree = repository.objects, repository.worktree
    files = _files_on_disk(repository)
    blobs = {path: blob_name(data) for path, data in files.items()}
    shared_versions = set()
    commit: str | None = shared
    base = shared
    distance = min_distance = 0
    while commit:
        for path, change in history.changes_of(repository, commit).items():
            old, new = (file and file.blob for file in change)
            shared_versions.add((path, new))
            # Going back past this commit makes a file differ from the disk, or match it.
            distance += int(old != blobs.get(path)) - int(new != blobs.get(path))
        commit = history.first_parent(repository, commit)
        if commit and distance < min_distance and not missed_purge:
            base, min_distance = commit, distance
    scratch = Transaction(repository).scratch
    skipped = SkippedFiles(repository, base)
    base_files = {path: change.new for path, change in objects.changes(None, base).items() if change.new}
    if missed_purge:
        local_work = _new_records(repository, shared, blobs, {path for path, _ in shared_versions})
    else:
        local_work = {path for path, blob in blobs.items() if (path, blob) not in shared_versions}
    for path in sorted({*blobs, *base_files} - local_work):
        file, blob = base_files.get(path), blobs.get(path)
        if file and file.blob == blob:
            continue
        if blob:
            quarantine.keep(f"files/{path}", files[path])
            worktree.remove(path)
        if file and not skipped.reason(path, file):
            worktree.update({path: (objects.content(file) or b"", file.mode)}, scratch)
    return base


def _new_records(
    repository: Repository, shared: str, paths: Iterable[str], shared_paths: set[str]
) -> set[str]:
    """The files that cannot be purged records: named by an id that was neither shared nor purged."""
    purges = purges_in(repository, [shared])
    if purges.epoch < stated_epoch(repository, shared):
        return set()
    used_ids = {*map(id_of_path, shared_paths), *purges.ids, *Ledger.read(repository).ids}
    return {
        path
        for path in paths
        if path.endswith(f"/{id_of_path(path)}.yaml") and id_of_path(path) not in used_ids
    }


def _new_root_commit(repository: Repository) -> str:
    objects = repository.objects
    who = read_identity(repository.root).committer()
    files = _files_on_disk(repository)
    tree = objects.put_tree(
        None, {path: files[path] for path in (MANIFEST, ".gitattributes") if path in files}
    )
    return objects.put_commit(CommitData(tree, (), who, who, "Start the journal again from its files\n"))


def _files_on_disk(repository: Repository) -> dict[str, bytes]:
    files = {}
    no_index = {"GIT_INDEX_FILE": str(temporary_index(repository))}
    for path in git(repository.root, "ls-files", "--others", "-z", variables=no_index).split("\0")[:-1]:
        with suppress(NotAFile):
            if (data := repository.worktree.read(path)) is not None:
                files[path] = data
    return files
