"""Moves the working branch, its files and git's index together, so that a crash leaves all or nothing.

The order is: objects, an intent file, files, index, ref. Moving the ref is the commit point. A process that
finds a leftover intent file makes the files and the index match the ref again. git's index is therefore never
behind the ref, which would make the user's next plain commit drop the entry.
"""

import json
import os
import re
import secrets
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from gitjournal.errors import Conflict, JournalError
from gitjournal.git import index_file, locks
from gitjournal.git.command import git
from gitjournal.git.disk import (
    NewFile,
    flush,
    make_folders,
    remove_file,
    remove_tree,
    replace_file,
    replace_flushed,
    stamp_of,
)
from gitjournal.git.objects import SUBMODULE, Change, Signature, TreeFile, path_bytes
from gitjournal.git.repository import SET_ASIDE, STATE, Repository
from gitjournal.git.skipped_files import SkippedFiles, disk_changes

_WRITE_LOCK_SECONDS = 120.0
_NO_OBJECT = "0" * 40
_INTENT = re.compile(rb'\[(?:null|"([0-9a-f]{40})"), "([0-9a-f]{40})"\]')


class UncommittedEdit(Conflict):
    """A write would overwrite a person's edit that is not committed."""

    def __init__(self, root: Path, path: str) -> None:
        super().__init__(
            f"{path} in {root} has an edit that is not committed, and it would be overwritten.",
            "Run `gitjournal sync` to commit it (first fix what `gitjournal check` reports), or "
            f"`gitjournal doctor --discard {shlex.quote(path)}` to discard it; then try again.",
        )


@contextmanager
def transaction(repository: Repository, seconds: float = _WRITE_LOCK_SECONDS) -> Iterator["Transaction"]:
    """Holds the clone's write lock, after recovering any write that a crash interrupted."""
    repository.check_present()
    with write_lock(repository.git_dir, seconds):
        current = Transaction(repository)
        current.recover()
        yield current


@contextmanager
def write_lock(git_dir: Path, seconds: float = _WRITE_LOCK_SECONDS) -> Iterator[None]:
    """Holds the write lock of a clone that may be too damaged for a `transaction`."""
    scratch = git_dir / STATE / "pending"
    make_folders(git_dir, scratch)
    with locks.exclusively(git_dir / STATE / "write.lock", seconds, "writing to this journal"):
        locks.release_abandoned(git_dir, scratch)
        yield


def recover_if_abandoned(repository: Repository) -> None:
    """Recovers an interrupted write if the write lock is free.

    This is for readers, which must neither wait for a writer nor fail because recovery has to wait.
    """
    with suppress(JournalError, OSError):
        if any(Transaction(repository).scratch.iterdir()):
            with transaction(repository, seconds=0):
                pass


class Transaction:
    """The changes to refs and files that need the clone's write lock. Create it with `transaction`."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._objects = repository.objects
        self._worktree = repository.worktree
        self.scratch = repository.state_dir / "pending"
        """The folder for temporary files and the intent file. Empty unless a write is running or was interrupted."""
        self._intent = self.scratch / "intent"

    def move_branch(self, old: str | None, new: str, who: Signature, reason: str) -> None:
        """Moves the working branch from `old` to `new`, with its files and git's index.

        Raises `UncommittedEdit`.
        """
        repository = self._repository
        changes, skipped = disk_changes(repository, old, new)
        with self._git_lock("index"):
            repository.check_writable()
            for path, change in changes.items():
                if not self._is_unedited(path, change) and path not in self._lost_paths:
                    raise UncommittedEdit(repository.root, path)
            intent = NewFile(self._intent, json.dumps([old, new]).encode())
            ref_draft = NewFile(self.scratch / "ref", f"{new}\n".encode())
            try:
                self._check_out(
                    {path: change.new for path, change in changes.items()}, {}, [intent, ref_draft]
                )
                self._index_skipped(skipped, new)
                self._swap_ref(repository.branch_ref, old, new, ref_draft.path)
            except BaseException:
                # If this fails too, as on a full disk, the intent file stays and the next call tries again.
                with suppress(JournalError, OSError):
                    remove_file(ref_draft.path)
                    self._reset_to_ref()
                raise
            remove_file(self._intent)
        self._log_move(old, new, who, reason)

    def move_branch_only(self, old: str, new: str, who: Signature, reason: str) -> None:
        """Moves the working branch and git's index, and leaves the files on disk as they are."""
        changes, skipped = disk_changes(self._repository, old, new)
        with self._git_lock("index"):
            self._repository.check_writable()
            self._update_index({}, {path: change.new for path, change in changes.items()})
            self._index_skipped(skipped, new)
            self._swap_ref(self._repository.branch_ref, old, new)
        self._log_move(old, new, who, reason)

    def restore_files(self, files: Mapping[str, TreeFile]) -> None:
        """Writes committed files to disk and to git's index, over whatever is there."""
        with self._git_lock("index"):
            self._check_out(files, {})

    def _swap_ref(self, ref: str, old: str | None, new: str, draft: Path | None = None) -> None:
        """Moves a ref if it is still at `old`, and otherwise raises `Busy`. `draft` is its new file, if flushed.

        It follows git's own protocol: dulwich's swap takes a lock file that nobody could claim after a crash.
        """
        target = self._repository.git_dir / ref
        with self._git_lock(ref, draft or f"{new}\n".encode()) as lock:
            if self._repository.resolve(ref) != old:
                raise locks.Busy(f"Another git program has just moved {ref}.", "Try again.")
            replace_file(lock, target)
        with suppress(FileNotFoundError):
            flush(target.parent)

    def set_ref(self, ref: str, new: str) -> None:
        if (old := self._repository.resolve(ref)) != new:
            self._swap_ref(ref, old, new)
            if ref.startswith(SET_ASIDE):
                self._record_for_repair(ref, new)

    def _record_for_repair(self, ref: str, commit: str) -> None:
        """Records a ref's commit for repairs. A reflog line would keep the commit from being pruned.

        git removes the empty reflog together with the ref, which distinguishes a deleted ref from a lost one.
        """
        git_dir = self._repository.git_dir
        for file, text in ((git_dir / STATE / ref, commit), (git_dir / "logs" / ref, "")):
            make_folders(git_dir, file.parent)
            file.write_text(text, "ascii")

    def delete_ref(self, ref: str) -> None:
        """Deletes a ref through git, since it may be packed. This is rare, and only ever on request."""
        git(self._repository.root, "update-ref", "-d", ref)

    def discard_edit(self, path: str) -> None:
        """Puts a file back as it was last committed, or removes it if it never was."""
        with self._git_lock("index"):
            tree = self._objects.tree_of(self._repository.head())
            self._check_out({path: self._objects.file_at(tree, path)}, {})

    def recover(self) -> None:
        """Removes a crashed process's temporary files, and makes the files and index match the ref again."""
        for leftover in self.scratch.iterdir():
            # Without an intent file, what an unfinished write left stays as a hand edit, and nothing is lost.
            if leftover != self._intent or self.has_corrupt_intent():
                remove_tree(leftover)
        if self._intent.exists():
            with self._git_lock("index"):
                self._reset_to_ref()

    def has_corrupt_intent(self) -> bool:
        """Whether there is an intent file that does not name two commits of this clone."""
        try:
            match = _INTENT.fullmatch(self._intent.read_bytes())
        except OSError:
            return self._intent.is_dir()
        return not match or not all(
            self._objects.is_readable(commit.decode()) for commit in match.groups() if commit
        )

    def _reset_to_ref(self) -> None:
        old, new = json.loads(self._intent.read_bytes())
        tree = self._objects.tree_of(self._repository.head())
        unedited: dict[str, TreeFile | None] = {}
        edited_since: dict[str, TreeFile | None] = {}
        changes, skipped = disk_changes(self._repository, old, new)
        at_head = SkippedFiles(self._repository, self._repository.head())
        for path, change in changes.items():
            file = self._objects.file_at(tree, path)
            if at_head.reason(path, file):
                skipped.add(path)
                file = None
            if self._is_unedited(path, change):
                unedited[path] = file
            else:
                edited_since[path] = file
        self._check_out(unedited, edited_since)
        self._index_skipped(skipped, self._repository.head())
        remove_file(self._intent)

    @cached_property
    def _lost_paths(self) -> set[str]:
        """Files that went missing in bulk. They hold no edit, so they must not block the team's changes."""
        return self._worktree.many_lost_paths()

    def _index_skipped(self, paths: set[str], commit: str | None) -> None:
        """Lists skipped files in git's index as absent on purpose, so that `git add -A` does not delete them."""
        if paths:
            skipped, tree = SkippedFiles(self._repository, commit), self._objects.tree_of(commit)
            files = {path: self._objects.file_at(tree, path) for path in paths}
            self._update_index(
                {}, files, {path for path, file in files.items() if skipped.reason(path, file)}
            )

    def _is_unedited(self, path: str, change: Change) -> bool:
        if change.old is None and self._worktree.holds(path, None):
            return True
        return self._worktree.holds(path, *map(self._objects.content, change))

    def _check_out(
        self,
        files: Mapping[str, TreeFile | None],
        index_only: Mapping[str, TreeFile | None],
        first: Sequence[NewFile] = (),
    ) -> None:
        contents = {path: self._objects.content(file) or b"" for path, file in files.items()}
        self._worktree.update(
            {path: (contents[path], file.mode) if file else None for path, file in files.items()},
            self.scratch,
            first,
        )
        # Reading a file back, git would turn a CRLF that someone committed into LF, and so stage a change.
        on_disk = {
            path: file
            for path, file in files.items()
            if file and file.mode != SUBMODULE and b"\r\n" not in contents[path]
        }
        self._update_index(
            on_disk, {path: file for path, file in files.items() if path not in on_disk} | {**index_only}
        )

    def _update_index(
        self,
        on_disk: Mapping[str, TreeFile],
        from_objects: Mapping[str, TreeFile | None],
        absent: Collection[str] = (),
    ) -> None:
        if not on_disk and not from_objects:
            return
        root, index = self._repository.root, self._repository.git_dir / "index"
        was_valid = stamp_of(index) == self._repository.valid_index_stamp
        if not from_objects and (updated := index_file.with_files(index, self._worktree, on_disk)):
            replace_flushed(index, updated, scratch=self.scratch)
        else:
            # We hold git's index lock, so git works on a hard link to the index, which then replaces it.
            temporary = self.scratch / f"index-{secrets.token_hex(8)}"
            with suppress(FileNotFoundError):
                os.link(index, temporary)
            try:
                edit_index(root, temporary, on_disk, from_objects, absent)
                flush(temporary)
                replace_file(temporary, index)
            finally:
                remove_file(temporary)
        if was_valid:
            self._repository.valid_index_stamp = stamp_of(index)

    def _git_lock(self, name: str, content: bytes | Path = b"") -> AbstractContextManager[Path]:
        return locks.git_lock(self._repository.git_dir, self.scratch, name, content)

    def _log_move(self, old: str | None, new: str, who: Signature, reason: str) -> None:
        """Appends the move to the reflogs. A failure here does not fail the write."""
        line = f"{old or _NO_OBJECT} {new} {who.name} <{who.email}> {who.time} +0000\tgitjournal: {reason}\n"
        for ref in ("HEAD", self._repository.branch_ref):
            log = self._repository.git_dir / "logs" / ref
            with suppress(OSError):
                make_folders(self._repository.git_dir, log.parent)
                with log.open("ab") as file:
                    file.write(line.encode())


def edit_index(
    root: Path,
    index: Path,
    on_disk: Collection[str],
    from_objects: Mapping[str, TreeFile | None],
    absent: Collection[str],
) -> None:
    """Has git update an index file, and mark the `absent` paths as intentionally missing from disk."""
    variables = {"GIT_INDEX_FILE": str(index)}

    def update(lines: Iterable[str], *options: str) -> None:
        listed = path_bytes("".join(f"{line}\0" for line in lines))
        git(root, "update-index", "-z", *options, stdin=listed, variables=variables)

    if from_objects:
        lines = (
            f"{file.mode:o} {file.blob}\t{path}" if file else f"0 {_NO_OBJECT}\t{path}"
            for path, file in from_objects.items()
        )
        update(lines, "--index-info")
    if on_disk:
        # Given a path, git records the file's size and time, so `git status` need not read it again.
        update(on_disk, "--add", "--replace", "--stdin")
    if absent:
        indexed = git(root, "ls-files", "-z", variables=variables).split("\0")
        update((path for path in indexed if path in absent), "--skip-worktree", "--stdin")
