"""Rewrites history without purged records, and moves a clone's unpushed work onto the new history."""

import stat
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from gitjournal.errors import Conflict, Misconfigured, PermissionDenied, SyncFailed
from gitjournal.git import history
from gitjournal.git.history import file_versions
from gitjournal.git.objects import SYMLINK, TreeFile, blob_name
from gitjournal.git.packing import BulkCommit, put_commits
from gitjournal.git.purges import Ledger, Purges, purges_in
from gitjournal.git.repository import Repository
from gitjournal.git.skipped_files import name_problem
from gitjournal.git.transaction import Transaction, transaction
from gitjournal.journal.clone import Clone
from gitjournal.journal.merging import PURGED_SUBJECT, Replay, unshared_commits
from gitjournal.journal.purged_history import ids_in_history, with_renames_and_copies
from gitjournal.journal.writing import writing
from gitjournal.records import trailers
from gitjournal.records.fields import with_settings
from gitjournal.records.manifest import try_parse_manifest
from gitjournal.records.paths import MANIFEST, id_of_path
from gitjournal.records.record import holds_text, purge_tombstone
from gitjournal.records.usage_file import USAGE, format_counts, parse_counts, without_entries

_File = bytes | TreeFile | None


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
    discard_purged_edits(repository, current, ids)
    replay.finish(current, ours, tip)
    if tip != theirs:
        notices.append("The journal's history was rewritten by a purge. Your unpushed work was kept.")


def discard_purged_edits(repository: Repository, current: Transaction, ids: set[int]) -> None:
    """Drops uncommitted edits to purged records, which would block the checkout and keep the text."""
    for path in repository.worktree.uncommitted_paths():
        if id_of_path(path) in ids:
            current.discard_edit(path)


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

    def __init__(self, repository: Repository, paths: Collection[str]) -> None:
        self._repository = repository
        self._objects = repository.objects
        self._tombstones = {path: blob_name(purge_tombstone(id_of_path(path)).to_yaml()) for path in paths}
        self._copies: dict[str, str] = {}
        self._ids = set(map(id_of_path, paths))

    @property
    def count(self) -> int:
        """How many commits differ from their copies."""
        return sum(old != new for old, new in self._copies.items())

    def copy_of(self, head: str) -> str:
        """The commit that replaces `head` in the new history. No ref moves."""
        names = [name for name in history.all_commits(self._repository, head, []) if name not in self._copies]
        copies: list[BulkCommit] = []
        positions: dict[str, int] = {}
        for commit in history.read_commits(self._repository, names):
            parents = [positions.get(parent, self._copies.get(parent, parent)) for parent in commit.parents]
            files = {path: self._cleaned(path, file) for path, file in commit.files.items()}
            if parents == commit.parents and files == commit.files:
                self._copies[commit.name] = commit.name
                continue
            positions[commit.name] = len(copies)
            changes, message = self._changes(commit.name, files), self._message(commit)
            copies.append(BulkCommit(parents, changes, message, commit.author, commit.committer))
        self._copies |= zip(positions, put_commits(self._repository, copies), strict=True)
        return self._copies[head]

    def _changes(self, commit: str, files: dict[str, _File]) -> dict[str, _File]:
        """A commit's cleaned changes, in a form that fast-import applies correctly."""
        if not any(
            name_problem(path) or (isinstance(file, TreeFile) and file.mode == SYMLINK)
            for path, file in files.items()
        ):
            # Removals go first, since a folder may take the place of a file.
            return dict(sorted(files.items(), key=lambda item: item[1] is not None))
        # Newer versions of git refuse some names and links, so start from the tree that already has them.
        return {"": TreeFile(stat.S_IFDIR, self._objects.commit(commit).tree)} | {
            path: cleaned
            for path, (_, file) in self._objects.changes(None, commit).items()
            if (cleaned := self._cleaned(path, file)) != file
        }

    def _message(self, commit: history.LoggedCommit) -> str:
        message = commit.message
        # Replace the message of a commit that changed a purged record, since its subject quotes the entry.
        if commit.files.keys() & self._tombstones.keys():
            kept_trailers = [
                f"{key}: {value}"
                for key in (trailers.PURGES, trailers.REPLAYS)
                for value in trailers.values(message, key)
            ]
            message = "\n".join([PURGED_SUBJECT, "", *kept_trailers])
        return trailers.add_replay_trailer(message, commit.name)

    def _cleaned(self, path: str, file: TreeFile | None) -> _File:
        """What the new history has in place of this version of a file."""
        if file and path in self._tombstones:
            return file if file.blob == self._tombstones[path] else None
        if path == MANIFEST:
            data = self._objects.content(file) or b""
            if (policy := try_parse_manifest(data)) and policy.require_signatures:
                # Copies are unsigned, so the new history requires signatures only from its last commit on.
                return with_settings(data, {"require_signatures": None})
        elif path.startswith(f"{USAGE}/") and path.count("/") == 2:
            data = self._objects.content(file) or b""
            if any(b"%d" % record_id in data for record_id in self._ids):
                return format_counts(without_entries(parse_counts(data, path.split("/")[1]), self._ids))
        return file
