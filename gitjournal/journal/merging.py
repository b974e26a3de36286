"""Replays commits, and sets aside local changes that cannot be applied."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from gitjournal.git import history
from gitjournal.git.objects import Change, CommitData, Signature
from gitjournal.git.repository import SET_ASIDE, Repository
from gitjournal.git.transaction import Transaction
from gitjournal.git.tree_merge import merge_trees
from gitjournal.journal.clone import Clone
from gitjournal.journal.revisions import time_of
from gitjournal.journal.writing import make_commit
from gitjournal.records.merge import merge_records
from gitjournal.records.paths import id_of_path
from gitjournal.records.record import try_parse_record
from gitjournal.records.trailers import REPLAYS, add_replay_trailer, replay_hash

PREFIX = SET_ASIDE
PURGED_SUBJECT = "Change a record that was later purged"


@dataclass(frozen=True)
class SetAside:
    """A local change that could not stay on the working branch, kept under its own ref.

    The ref names a commit whose difference from its first parent is the change, and whose message is the
    reason. A second parent, if any, is the commit in which the change was first made.
    """

    ref: str
    commit: str
    reason: str
    subject: str
    author: str
    at: str
    changes: dict[str, Change]

    @property
    def name(self) -> str:
        return self.ref.rpartition("/")[2]


def set_aside_change(
    repository: Repository,
    current: Transaction,
    tree: str,
    parents: tuple[str, ...],
    author: Signature,
    reason: str,
) -> None:
    """Sets aside the difference between `tree` and the first parent."""
    commit = repository.objects.put_commit(CommitData(tree, parents, author, author, f"{reason}\n"))
    # Named by the change itself, so that repeating an interrupted sync does not duplicate it.
    current.set_ref(f"{PREFIX}/{tree[:8]}", commit)


def all_set_aside(repository: Repository) -> list[SetAside]:
    """The changes that are set aside, newest first."""
    set_aside = []
    for ref, name in repository.refs_under(PREFIX).items():
        commit = repository.objects.commit(name)
        changes = repository.objects.changes(commit.parents[0], name)
        if len(commit.parents) > 1:
            subject = repository.objects.commit(commit.parents[1]).message.partition("\n")[0]
        else:
            subject = ", ".join(changes).partition("\n")[0]
        reason, author = commit.message.strip(), commit.author
        set_aside.append(SetAside(ref, name, reason, subject, author.name, time_of(author), changes))
    return sorted(set_aside, key=lambda change: change.at, reverse=True)


def unshared_commits(clone: Clone, theirs: str, ours: str) -> list[str]:
    """Our commits that the remote has neither as they are nor replayed, parents first."""
    replayed = history.trailers(clone.repository, REPLAYS, theirs)
    commits = history.commits_between(clone.repository, theirs, ours)
    return [commit for commit in commits if replay_hash(commit) not in replayed]


class Replay:
    """Recreates local commits on the remote's head when they cannot be merged, and sets aside those that fail."""

    def __init__(self, clone: Clone, notices: list[str], purged: Collection[int] = ()) -> None:
        """Starts a replay that drops all changes to the records whose ids are in `purged`."""
        self._purged = purged
        self._clone = clone
        self._repository = clone.repository
        self._notices = notices
        self.left_out: dict[str, str] = {}
        """The reason for each commit that is to be set aside."""
        self._before_left_out: dict[str, str | None] = {}

    def leave_out(self, commit: str, reason: str) -> None:
        """Marks a commit to be set aside by `finish`."""
        self.left_out[commit] = reason
        for path in history.changes_of(self._repository, commit):
            self._before_left_out.setdefault(path, history.first_parent(self._repository, commit))

    def onto(self, tip: str, commits: Iterable[str]) -> str:
        """Replays the commits on `tip`, and returns the new tip. No ref moves."""
        for commit in commits:
            tip = self._replay_commit(tip, commit)
        return tip

    def finish(self, current: Transaction, old: str, new: str) -> None:
        """Sets aside the commits that were left out, then moves the branch."""
        lost = self._repository.objects.changes(old, new)
        for commit, reason in self.left_out.items():
            # Nothing is lost if a later edit replaced this one and was accepted.
            if lost.keys() & history.changes_of(self._repository, commit).keys():
                data = self._repository.objects.commit(commit)
                set_aside_change(
                    self._repository, current, data.tree, (data.parents[0], commit), data.author, reason
                )
        current.move_branch(old, new, self._clone.identity.committer(), "replay")

    def _replay_commit(self, tip: str, commit: str) -> str:
        objects, data = self._repository.objects, self._repository.objects.commit(commit)
        changes = history.changes_of(self._repository, commit)
        dropped = {path: change.new for path, change in changes.items() if id_of_path(path) in self._purged}
        if data.parents == (tip,) and not dropped:
            return commit
        if not data.parents:
            return tip
        # If an edit builds on a commit that was left out, apply its whole file: the edit may remove a secret.
        versions_before_left_out = {
            path: objects.file_at(objects.tree_of(self._before_left_out[path]), path)
            for path, change in changes.items()
            if path in self._before_left_out and not self._applies_alone(path, change, tip)
        }
        if dropped:
            data = replace(data, message=PURGED_SUBJECT)
            self._notices.append("An unpushed change of yours to a purged entry was dropped with it.")
        base = objects.put_tree(objects.tree_of(data.parents[0]), versions_before_left_out | dropped)
        merge = merge_trees(objects, base, data.tree, objects.tree_of(tip))
        if merge.reasons:
            self.left_out[commit] = merge.reason
        if merge.tree == objects.tree_of(tip):
            return tip
        message = add_replay_trailer(data.message, commit)
        return make_commit(self._clone, merge.tree, (tip,), data.author, message, self._notices)

    def _applies_alone(self, path: str, change: Change, tip: str) -> bool:
        objects = self._repository.objects
        versions = (*map(objects.content, change), objects.read_file(tip, path))
        old, new, current = (try_parse_record(data, path) for data in versions)
        if current is None:
            return False
        merged = merge_records(old, new, current)
        return merged is not None and merged.conflicts == current.conflicts
