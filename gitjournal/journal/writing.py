"""Validates changes and commits them: `Writer` for one commit, and `Batch` for an import by many authors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, partial
from typing import Any

from gitjournal.catalog.entries import Entry
from gitjournal.errors import InvalidInput, JournalError, SecretDetected
from gitjournal.git.committing import UNKNOWN, store_commit
from gitjournal.git.objects import CommitData, Signature, blob_name
from gitjournal.git.packing import put_trees
from gitjournal.git.purges import Purges
from gitjournal.git.transaction import Transaction, UncommittedEdit, transaction
from gitjournal.journal.blocks import check_agent_change
from gitjournal.journal.clone import Clone
from gitjournal.journal.purged_history import abort_refused_merge
from gitjournal.journal.write_permission import WriteCheck
from gitjournal.messages import Message
from gitjournal.records import limits, times
from gitjournal.records.fields import with_settings
from gitjournal.records.file_check import epoch_problem, refuse_secrets
from gitjournal.records.manifest import parse_manifest
from gitjournal.records.paths import MANIFEST, avoid_blocking_files, id_of_path, new_id, path_for
from gitjournal.records.record import Record, holds_text, parse_record
from gitjournal.records.text import excerpt
from gitjournal.records.trailers import ALLOWS_SECRET, VOUCHES, ImportSubject
from gitjournal.records.yaml_files import BadFile

# With this many files, running git to write a pack is faster than flushing each object.
_MIN_FILES_FOR_PACK = 50


def make_commit(
    clone: Clone,
    tree: str,
    parents: tuple[str, ...],
    author: Signature,
    message: str,
    notices: list[str],
    committer: Signature | None = None,
) -> str:
    """Stores a commit by this committer, signed if they sign, without moving the branch."""
    identity = clone.identity
    data = CommitData(tree, parents, author, committer or identity.committer(), message.rstrip("\n") + "\n")
    commit, unsigned_because = store_commit(clone.repository, data, sign=identity.signs)
    if unsigned_because:
        notices.append(
            f"The change is saved, but its commit is unsigned: {excerpt(unsigned_because, 160)} "
            "Fix your commit signing, so that it needs no prompt; `gitjournal doctor` tries it."
        )
    return commit


def vouch_trailers(entries: Iterable[Entry]) -> list[str]:
    """The trailers by which a signed commit vouches for these entries."""
    return [f"{VOUCHES}: {entry.blob} {entry.path}" for entry in entries if entry.path.isprintable()]


@contextmanager
def writing(clone: Clone, notices: list[str], after: str | None = None) -> Iterator["Writer"]:
    """Yields a `Writer`. Within the block no other gitjournal process writes, and the catalog is current.

    `after` is the caller's last commit. While that is the head, the catalog may lack the caller's own changes.
    """
    with transaction(clone.repository) as current:
        abort_refused_merge(clone.repository)
        clone.repository.check_writable()
        clone.check_open_to_writes()
        if after is None or after != clone.repository.head():
            clone.catalog.refresh()
        yield Writer(clone, current, notices)


class Writer:
    """Checks and commits changes, under the write lock."""

    def __init__(self, clone: Clone, current: Transaction, notices: list[str]) -> None:
        self.clone = clone
        self._transaction = current
        self._notices = notices
        self._allowed_secrets: set[str] = set()
        self.last_commit: str | None = None
        self.via: str | None = None
        """The agent client that new records name."""
        self.is_agent = False
        """Whether an agent asked for the change. A hand edit that its server commits is a person's."""
        self.may_postpone_intake = False
        """Whether the catalog may take in a commit after the call, as it would one that plain git made."""

    @cached_property
    def _write_check(self) -> WriteCheck:
        return self.clone.write_check

    @cached_property
    def _purges(self) -> Purges:
        return self.clone.catalog.purges()

    def committed(self, entry: Entry) -> Record:
        """The record to build an edit on. It is read from git, which keeps unknown keys just as written."""
        repository = self.clone.repository
        data = repository.objects.read_file(repository.head(), entry.path)
        if data is None or not (blob_name(data) == entry.blob or repository.worktree.holds(entry.path, data)):
            raise UncommittedEdit(repository.root, entry.path)
        return parse_record(data, entry.path)

    def add(self, record: Record, subject: str, author: str | None = None) -> Entry:
        return self.add_all([record], subject, author)[0]

    def add_all(self, records: Iterable[Record], subject: str, author: str | None = None) -> list[Entry]:
        """Gives each record an id, a time and an author, and commits them together."""
        name, timestamp = self.clone.author_name(author), times.now()
        objects = self.clone.repository.objects
        records_by_path = {}
        tree = objects.tree_of(self.clone.repository.head())
        for record in records:
            record_id = new_id()
            while self.clone.all_entries.get(record_id):
                record_id = new_id()
            path = path_for(record_id, timestamp, is_flag=record.flag_type is not None)
            path = avoid_blocking_files(path, partial(objects.file_at, tree))
            records_by_path[path] = replace(
                record, id=record_id, timestamp=timestamp, author=name, via=record.via or self.via
            )
        blobs = self.commit(
            {path: record.to_yaml() for path, record in records_by_path.items()}, subject, name
        )
        return [
            self._as_committed(Entry(id_of_path(path), path, blobs[path], name, None, timestamp, record))
            for path, record in records_by_path.items()
        ]

    def rewrite(self, entry: Entry, record: Record, subject: str, author: str | None = None) -> Entry:
        """Commits a new version of an entry, unless nothing differs."""
        if record == self.committed(entry):
            return entry
        blob = self.commit({entry.path: record.to_yaml()}, subject, author)[entry.path]
        return self._as_committed(replace(entry, blob=blob, record=record, is_reviewed=False))

    def change_settings(self, changes: Mapping[str, Any], subject: str) -> None:
        """Sets keys of `gitjournal.yaml`, or removes those that are empty."""
        repository = self.clone.repository
        # Starting from what managers signed also reverts any unsigned changes.
        before = self.clone.catalog.trusted_policy() or repository.objects.read_file(
            repository.head(), MANIFEST
        )
        data = with_settings(before or b"", changes)
        try:
            parse_manifest(data)
        except BadFile as error:
            raise InvalidInput(
                f"{MANIFEST} was not changed: {error.cause}.", "Correct that, then try again."
            ) from None
        self.commit({MANIFEST: data}, subject)

    def vouch(self, entries: Sequence[Entry], subject: str) -> None:
        """Puts this manager's signature on entries, in a commit that changes no file."""
        clone = self.clone
        head = clone.repository.head() or ""
        self._write_check.check_manager("vouch for entries")
        who = clone.identity.author(clone.author_name())
        tree = clone.repository.objects.commit(head).tree
        message = "\n".join([subject, "", *vouch_trailers(entries)])
        self.advance(head, make_commit(clone, tree, (head,), who, message, self._notices), subject)
        clone.record_change()

    def undoes_purge(self, path: str, data: bytes | None, old: bytes | None) -> str | None:
        """Describes how this change would undo a purge, or returns None."""
        if path == MANIFEST:
            return epoch_problem(data, old)
        if id_of_path(path) in self._purges.ids and holds_text(data):
            return f"the record {id_of_path(path)} was purged"
        return None

    def check_change(self, path: str, data: bytes | None, old: bytes | None) -> None:
        """Raises if this change is not allowed. Called for every write, before any git object is stored."""
        if data and len(data) > limits.MAX_FILE_BYTES:
            raise InvalidInput(f"{path} would pass the limit of 1 MiB for a file.", "Split it into several.")
        self._write_check.check(path, old, data)
        if self.is_agent:
            check_agent_change(self.clone.all_entries, self.clone.manifest, path, old, data)
        if problem := self.undoes_purge(path, data, old):
            raise InvalidInput(
                f"Nothing was saved: {problem}.", Message("A purge is final. Write a new entry instead.")
            )
        try:
            refuse_secrets(data, old)
        except SecretDetected:
            if not self.clone.settings.allow_secrets:
                raise
            self._allowed_secrets.add(path)

    def commit(
        self,
        files: Mapping[str, bytes | None],
        subject: str,
        author: str | None = None,
        trailers: Sequence[str] = (),
    ) -> dict[str, str]:
        """Sets these files, or removes them where None. Returns the new blob of each that is set."""
        clone, objects = self.clone, self.clone.repository.objects
        head = clone.repository.head()
        edits = {}
        for path, data in files.items():
            old = objects.read_file(head, path)
            self.check_change(path, data, old)
            if data is not None and old is not None:
                edits[path] = data
        who = clone.identity.author(clone.author_name(author))
        subject = excerpt(subject, 100)
        committer = clone.identity.committer()
        if clone.identity.name is None:
            # Otherwise the commit would not record who really made it.
            committer = replace(committer, name=clone.author_name())
        # To sign a commit, git must be able to read its tree.
        with nullcontext() if clone.identity.signs else objects.batch():
            if len(edits) == len(files) >= _MIN_FILES_FOR_PACK:
                (tree,) = put_trees(clone.repository, head, [edits])
            else:
                tree = objects.put_tree(objects.tree_of(head), files)
            is_changed = tree != objects.tree_of(head)
            commit = self.stage(head, tree, who, subject, files, trailers, committer) if is_changed else None
        if commit:
            self.advance(head, commit, subject)
            if who.name == UNKNOWN:
                self._notices.append(
                    "The change is saved under the author `unknown`, since git has no name for you. "
                    "Set TEAM_AUTHOR to your name, or give git a user.name."
                )
            # Only the catalog can say under which name another committer appears, and what is verified.
            needs_catalog = who.name != committer.name or self._write_check.policy.require_signatures
            if self.may_postpone_intake and not needs_catalog:
                clone.postponed.add(clone.record_change)
            else:
                # The commit is saved. Reporting an error now would make the caller write it again.
                with suppress(JournalError, OSError):
                    clone.record_change()
        return {path: blob_name(data) for path, data in files.items() if data is not None}

    def stage(
        self,
        parent: str | None,
        tree: str,
        who: Signature,
        subject: str,
        paths: Iterable[str],
        trailers: Sequence[str] = (),
        committer: Signature | None = None,
    ) -> str:
        """Stores a commit of files that passed `check_change`, without moving the branch."""
        allowed = [f"{ALLOWS_SECRET}: {id_of_path(path)}" for path in paths if path in self._allowed_secrets]
        message = "\n".join([subject, "", *allowed, *trailers])
        return make_commit(
            self.clone, tree, (parent,) if parent else (), who, message, self._notices, committer
        )

    def advance(self, head: str | None, commit: str, reason: str) -> None:
        """Moves the branch to a staged commit."""
        self._transaction.move_branch(head, commit, self.clone.identity.committer(), reason)
        self.last_commit = commit

    def _as_committed(self, entry: Entry) -> Entry:
        # As in `commit`, a catalog that fails now must not fail the write.
        with suppress(JournalError, OSError):
            if cataloged := self.clone.all_entries.get(entry.id):
                entry = replace(entry, committer=cataloged.committer, edits=cataloged.edits)
        if not self._write_check.policy.require_signatures:
            return entry
        return replace(entry, is_verified=self.clone.all_entries.is_version_verified(entry.path, entry.blob))


@dataclass
class _Commit:
    author: str
    files: dict[str, bytes] = field(default_factory=dict)
    newest: str = ""
    trailers: list[str] = field(default_factory=list)


class Batch:
    """Collects new and changed files, then commits them together."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._own_name = writer.clone.author_name()
        self._additions: dict[tuple[str, bool], _Commit] = {}
        self._changes = _Commit(self._own_name)

    def add(
        self, path: str, data: bytes, author: str | None, timestamp: str | None, trailers: Sequence[str]
    ) -> None:
        """Adds a file at a free path. If `Writer.check_change` raises, the batch is as before."""
        self._writer.check_change(path, data, None)
        author = author or self._own_name
        # Undated files get a commit of their own, since they take their time from it.
        commit = self._additions.setdefault((author, timestamp is not None), _Commit(author))
        commit.files[path] = data
        commit.newest = max(commit.newest, timestamp or "")
        commit.trailers += trailers

    def change(self, path: str, data: bytes, old: bytes, trailers: Sequence[str]) -> None:
        """Replaces a file, in the name of whoever imports. Raises as `add` does."""
        self._writer.check_change(path, data, old)
        self._changes.files[path] = data
        self._changes.trailers += trailers

    def commit(self, origin: str) -> None:
        """Makes one commit for each author, dated as their newest file. The branch moves once, so this is atomic."""
        writer, clone = self._writer, self._writer.clone
        ordered = sorted(self._additions.values(), key=lambda commit: (commit.newest or "~", commit.author))
        if self._changes.files:
            ordered.append(self._changes)
        if not ordered:
            return
        head = tip = clone.repository.head()
        trees = put_trees(clone.repository, head, [commit.files for commit in ordered])
        for commit, tree in zip(ordered, trees, strict=True):
            who = clone.identity.author(commit.author)
            if commit.newest:
                written = int(datetime.fromisoformat(commit.newest).timestamp())
                who = replace(who, time=max(1, min(written, who.time)), offset=0)
            subject = excerpt(str(ImportSubject(len(commit.files), origin, commit is self._changes)), 100)
            tip = writer.stage(tip, tree, who, subject, commit.files, commit.trailers)
        assert tip is not None
        writer.advance(head, tip, f"Import from {origin}")
