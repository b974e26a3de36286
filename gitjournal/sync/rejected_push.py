"""Removes changes from the unpushed commits so that the rest can be pushed.

These are changes that the remote rejects for their content, and mass deletions made with plain git.
"""

from collections.abc import Collection
from dataclasses import replace

from gitjournal.git import history
from gitjournal.git.objects import Change, Signature, TreeFile
from gitjournal.git.refusals import FailureKind, Objection, RemoteFailure
from gitjournal.git.remote import Remote
from gitjournal.git.repository import Repository
from gitjournal.git.transaction import transaction
from gitjournal.git.worktree import is_blank
from gitjournal.journal import hand_edits
from gitjournal.journal.clone import Clone
from gitjournal.journal.merging import Replay, unshared_commits
from gitjournal.journal.write_permission import policy_at
from gitjournal.journal.writing import make_commit
from gitjournal.records.paths import new_id, path_for
from gitjournal.records.record import Record
from gitjournal.records.secret_scan import redact
from gitjournal.records.trailers import ALLOWS_DELETIONS, add_replay_trailer, values

_PROBE_SUBJECT = "Check that the remote takes pushes"
_PLAIN_SUBJECT = "Save a change"


class RejectedPush:
    """Bisects to find the rejected commits, and pushes the others. Safe to interrupt and repeat."""

    def __init__(self, clone: Clone, remote: Remote, theirs: str, notices: list[str]) -> None:
        self._clone = clone
        self._objects = clone.repository.objects
        self._remote = remote
        self._notices = notices
        self._replay = Replay(clone, notices)
        self._start = self._tip = theirs
        self._pushed = 0
        self._handled = 0
        """How many commits, from the oldest, are pushed or left out."""

    def run(self, ours: str) -> int:
        """Pushes what the remote accepts and sets aside what it rejects. Returns the number of commits pushed.

        Raises `RemoteFailure` for any other refusal, and the commits from that one on then wait.
        """
        commits = unshared_commits(self._clone, self._tip, ours)
        try:
            self._push(commits)
        except RemoteFailure:
            # Otherwise each round would repeat the same search, with a probe each time.
            if self._handled or self._tip != self._start:
                self._finish(ours, commits[self._handled :])
            raise
        self._finish(ours, [])
        return self._pushed

    def _finish(self, ours: str, waiting: list[str]) -> None:
        repository = self._clone.repository
        with transaction(repository) as current:
            current.set_ref(repository.tracking_ref, self._tip)
            head = repository.resolve(repository.branch_ref) or ours
            written_meanwhile = history.commits_between(repository, ours, head)
            self._replay.finish(current, head, self._replay.onto(self._tip, waiting + written_meanwhile))
        self._clone.record_change()

    def _push(self, commits: list[str]) -> None:
        refusal = self._try_push(commits)
        if refusal and refusal.objection is Objection.IDENTITY:
            refusal = self._try_push([self._recreate(commit) for commit in commits])
        if refusal and refusal.objection is Objection.UNKNOWN and len(commits) == 1:
            refusal = self._diagnose_refusal(commits[0])
        if refusal is None:
            return
        if refusal.objection is Objection.IDENTITY:
            raise refusal
        if len(commits) > 1:
            self._push(commits[: len(commits) // 2])
            self._push(commits[len(commits) // 2 :])
        else:
            self._replay.leave_out(commits[0], f"The remote rejected it: {redact(refusal.detail)}")
            self._handled += 1

    def _try_push(self, commits: list[str]) -> RemoteFailure | None:
        """Pushes the commits, and returns the refusal if it may be about them. Any other failure is raised."""
        if (tip := self._replay.onto(self._tip, commits)) != self._tip:
            try:
                self._remote.push(tip)
            except RemoteFailure as failure:
                if failure.kind is not FailureKind.REJECTED or failure.objection is Objection.ANY_PUSH:
                    raise
                return failure
            self._tip = tip
            self._pushed += len(commits)
        self._handled += len(commits)
        return None

    def _diagnose_refusal(self, commit: str) -> RemoteFailure | None:
        """Investigates an unrecognized refusal, and returns it only if the commit's files caused it.

        A probe by the same author, which adds only a tombstone for an unused id, rules out the branch, the
        author, the signature and a remote that takes no file. Offering the commit again rules out a transient
        error, and offering it under a plain subject rules out its message.
        """
        unused_id = new_id()
        tombstone = Record(id=unused_id, deleted=True).to_yaml()
        files = {path_for(unused_id, None, is_flag=False): tombstone}
        author = self._current_author(commit)
        tree = self._objects.put_tree(self._objects.tree_of(self._tip), files)
        probe = make_commit(self._clone, tree, (self._tip,), author, _PROBE_SUBJECT, self._notices)
        self._remote.push(probe)
        self._tip = probe
        refusal = self._try_push([self._recreate(commit)])
        if refusal and refusal.objection is Objection.UNKNOWN:
            return self._try_push([self._recreate(commit, _PLAIN_SUBJECT)])
        return refusal

    def _recreate(self, commit: str, subject: str | None = None) -> str:
        """Recreates the commit with this user's current e-mail address and signing settings."""
        data = self._objects.commit(commit)
        original_subject, newline, body = data.message.partition("\n")
        message = add_replay_trailer((subject or original_subject) + newline + body, commit)
        author = self._current_author(commit)
        return make_commit(self._clone, data.tree, data.parents, author, message, self._notices)

    def _current_author(self, commit: str) -> Signature:
        data, identity = self._objects.commit(commit), self._clone.identity
        is_own = data.author.name == identity.name
        return replace(data.author, email=identity.committer().email) if is_own else data.author


def hold_back_deletions(clone: Clone, notices: list[str]) -> None:
    """Removes a mass deletion that nobody allowed from the unpushed commits.

    The files stay missing on disk, so the deletion becomes an uncommitted edit.
    """
    repository = clone.repository
    while True:
        ours, theirs = repository.resolve(repository.branch_ref), repository.resolve(repository.tracking_ref)
        if not ours or not theirs or ours == theirs:
            return
        lost = _unapproved_deletions(repository, theirs, ours)
        if not hand_edits.is_mass_deletion(lost):
            return
        with transaction(repository) as current:
            if repository.resolve(repository.branch_ref) == ours:
                new_tip = _without_deletions(clone, theirs, ours, lost, notices)
                current.move_branch_only(ours, new_tip, clone.identity.committer(), "hold back deletions")
                break
    clone.record_change()


def _unapproved_deletions(repository: Repository, theirs: str, ours: str) -> dict[str, TreeFile]:
    """The files that unpushed commits lose, whether the remote has them or an earlier one of those added them."""
    objects = repository.objects
    bases = history.merge_bases(repository, ours, [theirs])
    epochs = (policy_at(repository, tip).epoch for tip in (ours, theirs))
    # Across a purge, shared commits look unpushed. The round checks again once it has caught up.
    if not bases or (bases != [theirs] and len(set(epochs)) > 1):
        return {}
    changes = objects.changes(bases[0], ours)
    last_commits = {touch.path: touch.commit for touch in history.touches(repository, theirs, ours)}
    for path, commit in last_commits.items():
        if values(objects.commit(commit).message, ALLOWS_DELETIONS):
            changes.pop(path, None)
        elif path not in changes or not changes[path].old:
            before = objects.file_at(objects.tree_of(history.first_parent(repository, commit)), path)
            changes[path] = Change(before, objects.file_at(objects.tree_of(ours), path))
    return hand_edits.lost_in(repository, changes) if hand_edits.is_mass_deletion(changes) else {}


def _without_deletions(
    clone: Clone, theirs: str, ours: str, lost: Collection[str], notices: list[str]
) -> str:
    """Recreates the unpushed commits so that each keeps its parents' version of the lost files. Returns the new tip."""
    objects = clone.repository.objects
    copies: dict[str, str] = {}
    for commit in history.all_commits(clone.repository, ours, [theirs]):
        data = objects.commit(commit)
        parents = tuple(dict.fromkeys(copies.get(parent, parent) for parent in data.parents))
        restored_files = {
            path: change.old
            for parent in reversed(parents)
            for path, change in objects.changes(parent, commit).items()
            if path in lost and change.old and is_blank(objects.content(change.new))
        }
        if restored_files or parents != data.parents:
            tree = objects.put_tree(data.tree, restored_files)
            if restored_files and len(parents) == 1 and tree == objects.tree_of(parents[0]):
                copies[commit] = parents[0]
            else:
                copies[commit] = make_commit(clone, tree, parents, data.author, data.message, notices)
    return copies.get(ours, ours)
