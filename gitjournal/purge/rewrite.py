"""Rewrites history without purged records, and moves a clone's unpushed work onto the new history."""

import stat
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import cache

from gitjournal.errors import Conflict, Misconfigured, PermissionDenied, SyncFailed
from gitjournal.git import history
from gitjournal.git.committing import store_commit
from gitjournal.git.history import file_versions
from gitjournal.git.objects import TreeFile, blob_name
from gitjournal.git.purges import Ledger, Purges, discard_edits, purges_in
from gitjournal.git.repository import Repository
from gitjournal.git.transaction import Transaction, transaction
from gitjournal.journal.clone import Clone
from gitjournal.journal.merging import PURGED_SUBJECT, Replay, unshared_commits
from gitjournal.journal.purged_history import ids_in_history, with_renames_and_copies
from gitjournal.journal.writing import writing
from gitjournal.progress import Progress, no_progress
from gitjournal.records import trailers
from gitjournal.records.fields import with_settings
from gitjournal.records.manifest import try_parse_manifest
from gitjournal.records.paths import MANIFEST, id_of_path
from gitjournal.records.record import holds_text, purge_tombstone
from gitjournal.records.usage_file import USAGE, format_counts, parse_counts, without_entries


class RemoteMissedPurge(SyncFailed):
    """The remote was put back to how it was before a purge, as from a backup."""

    def __init__(self, record_id: int) -> None:
        super().__init__(
            "The remote holds history from before a purge, and merging would bring the purged text back.",
            f"A manager runs `gitjournal purge {record_id}` again, which keeps what was written since.",
        )


def follow_purge(clone: Clone, current: Transaction, ours: str, theirs: str, notices: list[str]) -> bool:
    """Moves to the remote's history if a purge lies between it and ours. False if they can be merged."""
    repository = clone.repository
    local = clone.purges
    remote = purges_in(repository, [theirs], ours)
    if (remote | local) != local or ids_in_history(repository, local.ids, ours, theirs):
        replay_without_purged(clone, current, theirs, local | remote, notices)
        return True
    if local.epoch:
        our_ids = purges_in(repository, [ours], theirs).ids
        if missed := ids_in_history(repository, our_ids, theirs, ours):
            raise RemoteMissedPurge(min(missed))
    return False


def drop_unpushed_purged(clone: Clone, notices: list[str]) -> None:
    """Takes purged text out of the commits that wait to be pushed, as after a plain pull of old history."""
    repository, purges = clone.repository, clone.purges
    theirs = repository.resolve(repository.tracking_ref)
    if theirs and ids_in_history(repository, purges.ids, repository.resolve(repository.branch_ref), theirs):
        with transaction(repository) as current:
            replay_without_purged(clone, current, theirs, purges, notices)
        clone.record_change()


def replay_without_purged(
    clone: Clone, current: Transaction, theirs: str, purges: Purges, notices: list[str]
) -> None:
    """Replays unpushed commits on `theirs`, without their changes to purged records. A merge would keep those."""
    repository = clone.repository
    ours = repository.resolve(repository.branch_ref) or theirs
    versions = file_versions(repository, history.all_commits(repository, ours, [theirs]))
    ids = with_renames_and_copies(repository, versions, purges.ids)
    replay = Replay(clone, notices, ids)
    tip = replay.onto(theirs, unshared_commits(clone, theirs, ours))
    ledger = Ledger.read(repository)
    replace(ledger, ids=ledger.ids | (ids - purges.ids), is_unfinished=True).write(repository)
    discard_purged_edits(repository, ids)
    replay.finish(current, ours, tip)
    if tip != theirs:
        notices.append("The journal's history was rewritten by a purge. Your unpushed work was kept.")


def discard_purged_edits(repository: Repository, ids: set[int]) -> None:
    """Drops uncommitted edits to purged records, which would block the checkout and keep the text."""
    if edited := [path for path in repository.worktree.uncommitted_paths() if id_of_path(path) in ids]:
        discard_edits(repository, edited)


def restore_purges(clone: Clone, notices: list[str]) -> None:
    """Commits the epoch and the tombstones again where a teammate's plain git has undone them.

    Our own reads go by history, but plain git would show the purged text, and a remote's hook reads the epoch.
    """
    repository, purges = clone.repository, clone.purges
    # Leave it to a teammate who has permission.
    with suppress(PermissionDenied, Conflict, Misconfigured):
        if clone.manifest.epoch < purges.epoch:
            with writing(clone, notices) as writer:
                writer.change_settings({"epoch": purges.epoch}, "Restore the epoch of the last purge")
        tombstones = {
            path: purge_tombstone(record_id).to_yaml()
            for record_id in purges.ids
            for path in clone.all_entries.paths_of(record_id)
            if holds_text(repository.objects.read_file(repository.head(), path))
        }
        if tombstones:
            with writing(clone, notices) as writer:
                writer.commit(tombstones, "Delete purged text that came back")


class HistoryRewrite:
    """Copies commits without the purged records, keeping their parents, authors and times. Copies are unsigned."""

    def __init__(
        self, repository: Repository, paths: Collection[str], progress: Progress = no_progress
    ) -> None:
        self._repository = repository
        self._objects = repository.objects
        self._progress = progress
        self._tombstones = {path: blob_name(purge_tombstone(id_of_path(path)).to_yaml()) for path in paths}
        self._copies: dict[str, str] = {}
        self._ids = set(map(id_of_path, paths))
        self._month_without_counts = cache(self._copy_month)
        self._file_without_counts = cache(self._copy_counts)

    @property
    def count(self) -> int:
        """How many commits differ from their copies."""
        return sum(old != new for old, new in self._copies.items())

    def copy_of(self, head: str) -> str:
        """The commit that replaces `head` in the new history. No ref moves."""
        commits = history.all_commits(self._repository, head, [])
        for done, commit in enumerate(commits):
            if done % 200 == 0:
                self._progress("Rewriting history", done, len(commits))
            if commit not in self._copies:
                self._copies[commit] = self._copy(commit)
        return self._copies[head]

    def _copy(self, commit: str) -> str:
        objects, data = self._objects, self._objects.commit(commit)
        files: dict[str, TreeFile | None] = {
            path: None
            for path, tombstone in self._tombstones.items()
            if (file := objects.file_at(data.tree, path)) and file.blob != tombstone
        }
        usage = objects.folder_at(data.tree, USAGE)
        for month in objects.names_in(usage):
            if (old := objects.folder_at(usage, month)) and (
                new := self._month_without_counts(month, old)
            ) != old:
                files[f"{USAGE}/{month}"] = TreeFile(stat.S_IFDIR, new)
        manifest = objects.read_file(commit, MANIFEST)
        if (
            manifest
            and b"signatures" in manifest.lower()
            and (policy := try_parse_manifest(manifest))
            and policy.require_signatures
        ):
            # Copies are unsigned, so the new history requires signatures only from its last commit on.
            files[MANIFEST] = objects.put_blob(with_settings(manifest, {"require_signatures": None}))
        parents = tuple(dict.fromkeys(self._copies.get(parent, parent) for parent in data.parents))
        if not files and parents == data.parents:
            return commit
        message = data.message
        parent_tree = objects.tree_of(next(iter(data.parents), None))
        # Replace the message of a commit that changed a purged record, since its subject quotes the entry.
        if any(
            objects.file_at(parent_tree, path) != objects.file_at(data.tree, path)
            for path in self._tombstones
        ):
            kept_trailers = [
                f"{key}: {value}"
                for key in (trailers.PURGES, trailers.REPLAYS)
                for value in trailers.values(message, key)
            ]
            message = "\n".join([PURGED_SUBJECT, "", *kept_trailers])
        tree = objects.put_tree(data.tree, files) if files else data.tree
        copy = replace(data, tree=tree, parents=parents, message=trailers.add_replay_trailer(message, commit))
        return store_commit(self._repository, copy, sign=False)[0]

    def _copy_month(self, month: str, tree: str) -> str:
        """One month's folder of usage counts, without the purged records."""
        changed = {
            name: copy
            for name in self._objects.names_in(tree)
            if (file := self._objects.file_at(tree, name))
            and (copy := self._file_without_counts(month, file)) != file
        }
        return self._objects.put_tree(tree, changed) if changed else tree

    def _copy_counts(self, month: str, file: TreeFile) -> TreeFile:
        data = self._objects.content(file) or b""
        if not any(b"%d" % record_id in data for record_id in self._ids):
            return file
        return self._objects.put_blob(format_counts(without_entries(parse_counts(data, month), self._ids)))
