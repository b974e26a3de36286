"""Looks for damage in a clone, before each call and after a failure, and starts a repair if there is any."""

import re
import traceback
from collections.abc import Iterator
from pathlib import Path

from gitjournal.errors import Damaged, JournalError
from gitjournal.git import damage, locks
from gitjournal.git.disk import stamp_of
from gitjournal.git.packing import clear_abandoned_locks
from gitjournal.git.remote import RemoteFailure
from gitjournal.git.repository import REVIEWED_REF, SET_ASIDE, Repository, check_usable
from gitjournal.git.transaction import Transaction
from gitjournal.journal.locating import is_clone_of_journal

_SIGNS_OF_DAMAGE = re.compile(
    r"corrupt|object file .* is empty|inflate|bad (object|tree|revision|index|signature)|index file"
    r"|(unable to|could not|cannot|failed to) (read|parse|unpack) (?!from remote|username|password)"
    r"|invalid (object|revision|sha1)|not a (valid|tree|git repo)|missing (blob|tree|commit|object)|packfile"
    r"|did not send all necessary|nonexistent object|commit-graph|packed-refs|could not lock config",
    re.IGNORECASE,
)


def may_be_damage(error: Exception) -> bool:
    """Whether a failure is worth a search for damage in git's files."""
    if not isinstance(error, JournalError):
        # dulwich may raise any kind of error for a truncated file.
        modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__))
        return any(name.startswith(("dulwich.", "gitjournal.git.")) for name in modules)
    return isinstance(error, Damaged) or (
        (isinstance(error, RemoteFailure) or type(error) is JournalError)
        and bool(_SIGNS_OF_DAMAGE.search(error.message))
    )


def damage_before_opening(root: Path) -> Iterator[str]:
    """The damaged files that keep a journal's clone from being opened."""
    if is_clone_of_journal(root):
        check_usable(root)
        yield from damage.damaged_files(root / ".git")


def damage_after_opening(repository: Repository) -> Iterator[str]:
    """The damage that a few small reads find in an open clone."""
    yield from damage.damaged_refs(repository)
    if not damage.is_index_valid(repository) and repository.head():
        yield "git's index"
    if Transaction(repository).has_corrupt_intent():
        yield "the record of an interrupted write"


def repair_before_opening(root: Path, home: Path) -> list[str]:
    """Repairs a clone that could not be opened otherwise, and returns notices of that."""
    return _repair(root, home, check_objects=False) if any(damage_before_opening(root)) else []


def _repair(root: Path, home: Path, *, check_objects: bool) -> list[str]:
    # Imported late, since damage is rare and every command opens a clone.
    from gitjournal.journal.repair import Repair

    return Repair(root, home).run(check_objects=check_objects)


class DamageMonitor:
    """Watches one open clone. Each method returns notices of what was repaired, or raises `Damaged`."""

    def __init__(self, repository: Repository, home: Path) -> None:
        self._repository = repository
        self._home = home
        self._stamps: dict[Path, tuple[int, ...]] = {}
        """The files that are watched, as they were when the clone was last found healthy."""

    def before_call(self) -> list[str]:
        """Compares a few files with their last healthy state, and looks closer only if they differ."""
        repository, git_dir = self._repository, self._repository.git_dir
        repository.check_present()
        last = self._stamps
        stamps = {file: stamp_of(file) for file in last}
        changed = {file for file in last if stamps[file] != last[file]}
        if stamps and repository.state_dir.is_dir() and (not changed or self._is_valid_write(changed)):
            self._stamps = stamps
            return []
        notices = repair_before_opening(repository.root, self._home)
        self._check_not_deleted()
        refs = (repository.branch_ref, repository.tracking_ref, REVIEWED_REF, SET_ASIDE)
        watched = [git_dir / name for name in ("HEAD", "config", "packed-refs", "index", *refs)]
        # Taken first, so that what changes during the check is checked again.
        stamps = {file: stamp_of(file) for file in (*watched, *(git_dir / SET_ASIDE).glob("*"))}
        if not repository.state_dir.is_dir() or any(damage_after_opening(repository)):
            notices += self._repair(check_objects=False)
        damage.back_up_config(git_dir)
        clear_abandoned_locks(repository)
        self._stamps = stamps
        return notices

    def _is_valid_write(self, changed: set[Path]) -> bool:
        """Whether only the index and refs have changed, and are intact. That needs no full check."""
        repository, git_dir = self._repository, self._repository.git_dir
        # The branch is always read: its file may have been made and lost again since the last call.
        refs = (changed - {git_dir / "index"}) | {git_dir / repository.branch_ref}
        are_valid = all(ref.parent != git_dir and damage.is_ref_valid(ref) for ref in refs)
        return are_valid and damage.is_index_valid(repository)

    def after_failure(self) -> list[str]:
        """Also reads every object, and restores those that are lost."""
        self._check_not_deleted()
        locks.wait_until_idle(locks.auto_removable(locks.lock_files(self._repository.git_dir)))
        self._stamps = {}
        return self._repair(check_objects=True) + self.before_call()

    def _repair(self, *, check_objects: bool) -> list[str]:
        objects = self._repository.objects
        # Windows cannot move a pack that is open.
        objects.reopen()
        try:
            return _repair(self._repository.root, self._home, check_objects=check_objects)
        finally:
            self._check_not_deleted()
            objects.reopen()

    def _check_not_deleted(self) -> None:
        repository = self._repository
        if not (repository.is_present and is_clone_of_journal(repository.root)):
            raise repository.deleted()
