"""Quarantines corrupt objects, and rebuilds a history whose objects are lost.

The sources are the clone's files, a fresh clone and the commits that can still be read. The clone stays where
it is, so its settings, hooks and hand edits are kept, and so are the locks of servers.
"""

import hashlib
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from itertools import chain, combinations, islice
from pathlib import Path

from gitjournal.errors import Damaged
from gitjournal.git import damage, history
from gitjournal.git.command import Timeouts, git, try_git
from gitjournal.git.committing import read_identity, store_commit
from gitjournal.git.damage import Quarantine
from gitjournal.git.disk import files_under, flush, read_if_exists, remove_tree, replace_file
from gitjournal.git.objects import CommitData, blob_name
from gitjournal.git.purges import Ledger, purges_in, stated_epoch
from gitjournal.git.remote import Remote, RemoteFailure
from gitjournal.git.repair.metadata import overwrite_ref, rebuild_index, staged_tree
from gitjournal.git.repository import REMOTE, REVIEWED_REF, SET_ASIDE, Repository
from gitjournal.git.skipped_files import SkippedFiles
from gitjournal.git.transaction import Transaction
from gitjournal.git.worktree import NotAFile
from gitjournal.records.manifest import Manifest, try_parse_manifest
from gitjournal.records.paths import MANIFEST, id_of_path

_CACHES = ("info/commit-graph", "info/commit-graphs", "pack/multi-pack-index")

_MAX_TRIES_PER_TREE = 30


def quarantine_corrupt(repository: Repository, quarantine: Quarantine) -> bool:
    """Moves out what cannot be read, since git would trust it and never fetch or write it again."""
    folder = repository.git_dir / "objects"
    loose = list(_corrupt_loose_objects(folder))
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
    with tempfile.TemporaryDirectory(dir=repository.state_dir / "pending") as name:
        folder = Path(name)
        git(folder, "init", "--quiet", "--template=")
        # The clone's configuration says how to reach the remote.
        shutil.copyfile(repository.git_dir / "config", folder / ".git/config")
        try_git(folder, "config", "--unset-all", f"remote.{REMOTE}.partialCloneFilter")
        with closing(Repository(folder)) as fresh:
            fresh.configure("fetch.unpackLimit", "1")
            reviewed = [review] if review and repository.resolve(REVIEWED_REF) else []
            heads = Remote(fresh, timeouts).fetch_branches(repository.branch, *reviewed)
        packs = repository.git_dir / "objects/pack"
        packs.mkdir(exist_ok=True)
        # git finds a pack by its index, so the index is moved last.
        for file in (*folder.glob(".git/objects/pack/*.pack"), *folder.glob(".git/objects/pack/*.idx")):
            replace_file(file, packs / file.name)
        flush(packs)
    repository.objects.reopen()
    return heads.get(repository.branch)


def _store_staged_files(repository: Repository) -> None:
    """Stores again the files that are as git's index lists them, and the trees that it describes."""
    for line in try_git(repository.root, "ls-files", "--stage", "-z").text.split("\0")[:-1]:
        status, _, path = line.partition("\t")
        with suppress(NotAFile):
            data = repository.worktree.read(path)
            # A hand edit has not been checked for secrets, and stays out of the store.
            if data is not None and (blob := blob_name(data)) in status and not repository.objects.has(blob):
                repository.objects.put_blob(data)
    staged_tree(repository)


def _corrupt_loose_objects(folder: Path) -> Iterator[Path]:
    for file in files_under(folder):
        if not file.match(f"objects/??/{'?' * 38}"):
            continue
        try:
            name = hashlib.sha1(zlib.decompress(file.read_bytes()), usedforsecurity=False).hexdigest()
        except FileNotFoundError:
            continue
        except zlib.error:
            name = ""
        if name != file.parent.name + file.name:
            yield file


def rebuild_history(
    repository: Repository, fetch_fresh: Callable[[], str | None], quarantine: Quarantine, *, by_doctor: bool
) -> bool:
    """Makes every ref lead to complete commits, and returns whether that took more than copying objects.

    Raises `Damaged` if shared history is lost and cannot be fetched: it must never be recreated.
    """
    _store_staged_files(repository)
    if is_history_complete(repository):
        return False
    manifest_on_disk = try_parse_manifest(read_if_exists(repository.root / MANIFEST)) or Manifest()
    tracking_head = repository.resolve(repository.tracking_ref)
    try:
        remote_head = fetch_fresh()
    except RemoteFailure as error:
        if not (tracking_head and damage.is_complete(repository, tracking_head)):
            raise error if by_doctor else _needs_doctor(repository) from None
        remote_head = None
    if is_history_complete(repository):
        return False
    if tracking_head and not damage.is_complete(repository, tracking_head):
        tracking_head = None
    shared_head = remote_head or tracking_head
    # Files from before a purge that this clone missed must not be mistaken for unpushed work.
    missed_purge = stated_epoch(repository, shared_head) > manifest_on_disk.epoch and tracking_head in (
        None,
        remote_head,
    )
    # Both cases remove files from the clone, and after a purge the next sync deletes the quarantined copies.
    if (missed_purge or repository.unfinished_action) and not by_doctor:
        raise _needs_doctor(repository)

    refs = repository.refs_under("refs")
    quarantine.keep(
        "refs.txt", "".join(f"{name} {ref}\n" for ref, name in refs.items()).encode(errors="replace")
    )
    rewriter = _Rewriter(repository, [tip for tip in (remote_head, tracking_head) if tip])
    old = refs.pop(repository.branch_ref, None)
    rewritten = rewriter.rewrite(old) if old else ()
    tip = rewritten[0] if rewritten else None
    if shared_head and tip != old and (rewriter.has_gap or missed_purge):
        tip = None
    if not tip and shared_head:
        tip = _reset_to_shared(repository, shared_head, quarantine, missed_purge)
    tip = tip or _new_root_commit(repository)
    overwrite_ref(repository, repository.branch_ref, tip)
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
    return True


def is_history_complete(repository: Repository) -> bool:
    """Whether HEAD names a commit, and every ref has all its objects."""
    return (
        not any(damage.damaged_refs(repository))
        and damage.is_complete(repository)
        and bool(repository.head())
    )


def _needs_doctor(repository: Repository) -> Damaged:
    return Damaged(f"Part of the history in {repository.root} is damaged or missing.")


class _Rewriter:
    """Rewrites commits to skip those that are lost. What a lost one changed goes into the next."""

    def __init__(self, repository: Repository, shared: list[str]) -> None:
        self._repository = repository
        self._signs = read_identity(repository.root).signs
        self._replacements: dict[str, tuple[str, ...]] = {
            commit: (commit,) for tip in shared for commit in history.all_commits(repository, tip, ())
        }
        self._logged_parent = {
            new: old
            for ref in ("HEAD", repository.branch_ref)
            for old, new, _ in reversed(damage.reflog(repository.git_dir, ref))
            if old.strip("0")
        }
        self._is_complete = cache(self._check_complete)
        self.has_gap = False
        """Whether a lost commit's parent is unknown."""

    def is_usable(self, commit: str) -> bool:
        objects = self._repository.objects
        return objects.is_readable(commit) and self._is_complete(True, objects.commit(commit).tree)

    def rewrite(self, tip: str) -> tuple[str, ...]:
        """The commit that replaces this one. For a lost commit, those that replace its parents."""
        path, entered = [tip], {tip}
        while path:
            commit = path[-1]
            parents = () if commit in self._replacements else self._parents(commit)
            # `entered` guards against cycles in the reflog.
            if pending := next(
                (parent for parent in parents if parent not in self._replacements and parent not in entered),
                None,
            ):
                path.append(pending)
                entered.add(pending)
            elif path.pop() not in self._replacements:
                replacements = tuple(
                    dict.fromkeys(new for parent in parents for new in self._replacements.get(parent, ()))
                )
                if replacements and not self.is_usable(commit):
                    self._recompute_tree(commit, replacements[0], path)
                self._replacements[commit] = (
                    (self._reparent(commit, replacements),) if self.is_usable(commit) else replacements
                )
        return self._replacements[tip]

    def _parents(self, commit: str) -> tuple[str, ...]:
        if self._repository.objects.is_readable(commit):
            return self._repository.objects.commit(commit).parents
        if parent := self._logged_parent.get(commit):
            return (parent,)
        self.has_gap = True
        return ()

    def _reparent(self, commit: str, parents: tuple[str, ...]) -> str:
        data = self._repository.objects.commit(commit)
        if data.parents == parents:
            return commit
        return store_commit(self._repository, replace(data, parents=parents), sign=self._signs)[0]

    def _recompute_tree(self, commit: str, parent: str, descendants: list[str]) -> None:
        """Looks for a lost tree as its parent's plus a few later changes.

        Only the tree's hash tells which of those changes have this commit's author and date.
        """
        objects = self._repository.objects
        later = next(filter(self.is_usable, reversed(descendants)), None)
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
    holds_local_work = ref.startswith((SET_ASIDE, "refs/heads/"))
    replacements = rewriter.rewrite(commit) if holds_local_work else ()
    if ref.startswith(SET_ASIDE):
        with suppress(Damaged):
            for change in history.changes_of(repository, commit).values():
                if change.new and objects.is_readable(change.new.blob):
                    quarantine.keep(f"set-aside/{change.new.blob}.yaml", objects.blob(change.new.blob))
        if not (rewriter.is_usable(commit) and objects.commit(replacements[0]).parents):
            replacements = ()
    if replacements:
        overwrite_ref(repository, ref, replacements[0])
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
    no_index = {"GIT_INDEX_FILE": str(Transaction(repository).scratch / "no-index")}
    for path in git(repository.root, "ls-files", "--others", "-z", variables=no_index).split("\0")[:-1]:
        with suppress(NotAFile):
            if (data := repository.worktree.read(path)) is not None:
                files[path] = data
    return files
