"""Repairs a damaged clone, and keeps its unpushed work. Every repair has the same steps:

1. Restore git's configuration and HEAD, and point damaged refs at their last known commits.
2. Quarantine corrupt objects, and rebuild the history if any are lost.
3. Rebuild git's index, and finish or undo an interrupted write.
"""

import time
from contextlib import closing, suppress
from pathlib import Path

from gitjournal.errors import Damaged
from gitjournal.git import damage
from gitjournal.git.cloning import set_remote
from gitjournal.git.command import Timeouts, try_git
from gitjournal.git.disk import read_if_exists, remove_file
from gitjournal.git.hooks import install_merge_driver
from gitjournal.git.purges import stated_epoch
from gitjournal.git.remote import RemoteFailure
from gitjournal.git.repair import metadata, rebuild
from gitjournal.git.repository import PERSONAL, Repository
from gitjournal.git.transaction import Transaction, write_lock
from gitjournal.journal.locating import is_clone_of_journal
from gitjournal.journal.spaces import Spaces
from gitjournal.records.manifest import Manifest, try_parse_manifest
from gitjournal.records.paths import MANIFEST

_MAX_FETCH_SECONDS = 20.0
_DELETION_POLL_SECONDS = 0.25


class Repair:
    """One repair of the clone at `root`. `by_doctor` also allows slow steps, and steps that move the user's files."""

    def __init__(self, root: Path, home: Path, *, by_doctor: bool = False) -> None:
        self._root = root
        self._home = home
        self._by_doctor = by_doctor
        self._manifest = try_parse_manifest(read_if_exists(root / MANIFEST)) or Manifest()
        self._repaired: list[str] = []
        self.quarantine = damage.Quarantine(root / ".git")
        self.rebuilt_history = False

    def run(self, *, check_objects: bool) -> list[str]:
        """Returns a notice if anything was repaired. Raises `Damaged` if only `doctor --fix` can help."""
        git_dir = self._root / ".git"
        if not self._by_doctor:
            _wait_for_deletion(self._root)
        if not is_clone_of_journal(self._root):
            return []
        with write_lock(git_dir):
            for name in damage.damaged_files(git_dir):
                space = Spaces(self._home).at(self._root)
                metadata.restore_file(git_dir, name, space.branch if space else None, self.quarantine)
                self._repaired.append(name)
            with closing(Repository(self._root)) as repository:
                if "config" in self._repaired and not repository.setting("gitjournal.branch"):
                    self._set_up_again(repository)
                if repository.setting("gitjournal.branch") or (self._root / MANIFEST).is_file():
                    self._repair_contents(repository, check_objects)
        names = ", ".join(self._repaired)
        notices = [f"This clone was damaged, and is repaired. Corrupt or missing: {names}."] if names else []
        if self.rebuilt_history:
            notices.append(
                "Rebuilt the clone's history from all of it that could be read or fetched. Files whose commits "
                f"were lost count as hand edits. The old branches are listed in {self.quarantine.folder}."
            )
        return notices

    def _set_up_again(self, repository: Repository) -> None:
        """Configures a clone that has lost its settings, from what is known of it outside `.git`."""
        space = Spaces(self._home).at(self._root)
        if not space and (self._manifest.personal or self._root == self._home / "personal"):
            repository.configure(PERSONAL, "true")
        repository.configure("gitjournal.branch", (space and space.branch) or repository.branch)
        if space and space.remote:
            set_remote(repository, space.remote, repository.branch)
        install_merge_driver(repository)

    def _repair_contents(self, repository: Repository, check_objects: bool) -> None:
        refs = list(damage.damaged_refs(repository))
        for ref in refs:
            metadata.restore_ref(repository, ref)
        self._repaired += refs
        if check_objects or refs or not damage.is_index_valid(repository):
            self._repair_objects(repository, bool(refs))
        if not damage.is_index_valid(repository) and repository.head():
            # An index made from HEAD would lose the other side of an unfinished merge. Doctor aborts the merge.
            if (action := repository.unfinished_action) and not self._by_doctor:
                raise Damaged(f"git's index in {repository.root} was damaged in the middle of a {action}.")
            metadata.rebuild_index(repository, only_if_damaged=True)
            self._repaired.append("git's index")
        if (current := Transaction(repository)).has_corrupt_intent():
            current.recover()
            self._repaired.append("the record of an interrupted write")

    def _repair_objects(self, repository: Repository, had_damaged_refs: bool) -> None:
        has_errors = damage.fsck_error(repository)
        were_corrupt = has_errors and rebuild.quarantine_corrupt(repository, self.quarantine)
        # A clone before its first commit has no history to rebuild.
        has_history = self._by_doctor or had_damaged_refs or has_errors or repository.head()
        if were_missing := has_history and not rebuild.is_history_complete(repository):
            self._restore_history(repository)
        if were_corrupt or were_missing:
            self._repaired.append("git objects")
        # The reflogs and the index may still name lost objects that no ref needs.
        if has_errors and damage.fsck_error(repository):
            try_git(repository.root, "reflog", "expire", "--stale-fix", "--expire=never", "--all")
            if self._by_doctor and damage.fsck_error(repository):
                metadata.rebuild_index(repository)

    def _restore_history(self, repository: Repository) -> None:
        """Takes lost objects from the files, and then from the remote. Commits are rewritten only if that fails."""
        rebuild.store_staged_files(repository)
        if rebuild.is_history_complete(repository):
            return
        needs_doctor = Damaged(f"Part of the history in {repository.root} is damaged or missing.")
        timeouts = Timeouts() if self._by_doctor else Timeouts().end_within(_MAX_FETCH_SECONDS)
        review = self._manifest.review
        try:
            remote_head = rebuild.clone_again(repository, timeouts, review.branch if review else None)
        except RemoteFailure as failure:
            # Shared history must never be recreated.
            if not rebuild.complete_tracking_head(repository):
                raise failure if self._by_doctor else needs_doctor from None
            remote_head = None
        if rebuild.is_history_complete(repository):
            return
        tracking_head = rebuild.complete_tracking_head(repository)
        # Files from before a purge that this clone missed must not be mistaken for unpushed work.
        is_past_purge = stated_epoch(repository, remote_head or tracking_head) > self._manifest.epoch
        missed_purge = is_past_purge and tracking_head in (None, remote_head)
        # Both cases remove files from the clone, and after a purge the next sync deletes the quarantined copies.
        if (missed_purge or repository.unfinished_action) and not self._by_doctor:
            raise needs_doctor
        rebuild.rebuild_history(repository, remote_head, self.quarantine, missed_purge=missed_purge)
        self.rebuilt_history = True
        # This file names commits that may be gone.
        remove_file(repository.state_dir / "briefed.json")


def _wait_for_deletion(root: Path) -> None:
    """Waits while files keep vanishing. A clone that is being deleted looks damaged, but must not be repaired."""

    def names() -> set[Path]:
        with suppress(FileNotFoundError):
            return {*root.glob(".git/*"), *root.glob(".git/objects/*")}
        return set()

    while True:
        before = names()
        time.sleep(_DELETION_POLL_SECONDS)
        if before <= names():
            return
