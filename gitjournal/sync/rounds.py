"""One round of sync: fetch, merge, push, and again if someone else pushed first.

Unpushed commits are replayed on the remote's head only when the remote rejects a change, or after a purge. An unpushed
merge commit is replaced by the next merge, so they do not pile up.

Files are merged by path, with no rename detection: git can take a removed flag and a similar new one for a rename, and
resolve the wrong flag.
"""

import random
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

from gitjournal.errors import JournalError, disk_errors
from gitjournal.git import history
from gitjournal.git.command import Timeouts
from gitjournal.git.locks import SYNC_LOCK, exclusively
from gitjournal.git.remote import FailureKind, Remote, RemoteFailure
from gitjournal.git.repository import REVIEWED_REF
from gitjournal.git.transaction import Transaction, recover_if_abandoned, transaction
from gitjournal.git.tree_merge import TreeMerge, merge_commits
from gitjournal.journal import merging
from gitjournal.journal.clone import Clone, check_format
from gitjournal.journal.opening import check_is_journal
from gitjournal.journal.purged_history import abort_refused_merge
from gitjournal.journal.writing import make_commit
from gitjournal.messages import Message
from gitjournal.purge.cleanup import clean_if_due
from gitjournal.purge.rewrite import drop_unpushed_purged, follow_purge, restore_purges
from gitjournal.records.manifest import Manifest, try_parse_manifest
from gitjournal.records.paths import MANIFEST
from gitjournal.records.usage_file import SHARE_SUBJECT
from gitjournal.sync import pacing, remote_branch, sync_state, usage_sharing
from gitjournal.sync.rejected_push import RejectedPush, hold_back_deletions
from gitjournal.sync.review import apply_merged_proposals

_MERGE_MESSAGE = "Merge the team's changes"
_MAX_RACES = 40
_MAX_PAUSE_SECONDS = 20.0
_LOCK_WAIT_SECONDS = 45.0
# More than a hook allows its sync, so that no hook waits for counts to be pushed.
_MIN_SECONDS_TO_SHARE_USAGE = 3.0


@dataclass
class Synced:
    """The number of commits that a round pulled and pushed, not counting merges, and its notices."""

    pulled: int = 0
    pushed: int = 0
    notices: list[str] = field(default_factory=list)


def sync_lock(clone: Clone, timeouts: Timeouts) -> AbstractContextManager[None]:
    """Returns the lock that serializes all sync rounds and pushes on this clone."""
    seconds = min(_LOCK_WAIT_SECONDS, timeouts.seconds_left())
    return exclusively(clone.repository.state_dir / SYNC_LOCK, seconds, "syncing this journal")


def pull_fetched(clone: Clone, theirs: str, notices: list[str]) -> None:
    """Merges the remote's head, and pushes nothing. The caller holds the sync lock."""
    _Round(clone, Timeouts(), Synced(notices=notices)).pull(theirs)


def sync(
    clone: Clone,
    timeouts: Timeouts,
    *,
    push_first: bool = False,
    is_paced: bool = False,
    is_requested: bool = False,
) -> Synced:
    """Runs one round for a clone that has a remote, and records the result.

    Writes go on meanwhile: the write lock is never held across the network.
    `push_first` tries a push before fetching, which saves a connection if nobody else has pushed.
    `is_paced` skips the push while notes are held. A push that fails is retried in the background.
    `is_requested` shares new usage counts even if that was already done today.
    """
    if sync_state.has_unpushed(clone.repository):
        sync_state.mark_push_due(clone)
    synced = Synced()
    try:
        with sync_lock(clone, timeouts), _recording_result(clone, timeouts, synced), disk_errors():
            _Round(clone, timeouts, synced).run(
                push_first=push_first, is_paced=is_paced, is_requested=is_requested
            )
    except JournalError:
        if not clone.background_sync:
            sync_state.push_later(clone)
        raise
    _notify_synced(clone, synced)
    return synced


@contextmanager
def _recording_result(clone: Clone, timeouts: Timeouts, synced: Synced) -> Iterator[None]:
    try:
        yield
    except JournalError as error:
        if not timeouts.seconds_left():
            error.suggestion = Message(
                "It may only be slow: `gitjournal sync` waits longer. Else check your network."
            )
        # A fetch that hit our own deadline says nothing about the remote.
        if timeouts.seconds_left() or sync_state.has_unpushed(clone.repository):
            sync_state.record_failure(clone, error)
        raise
    if synced.pushed:
        sync_state.record_push(clone)
    sync_state.record_success(clone)
    sync_state.unmark_if_pushed(clone)


def pull(clone: Clone, timeouts: Timeouts) -> Synced:
    """Fetches and merges without pushing. A failure is not recorded in the sync state."""
    synced = Synced()
    with sync_lock(clone, timeouts), disk_errors():
        sync_round = _Round(clone, timeouts, synced)
        sync_round.prepare()
        sync_round.fetch_and_merge()
        sync_state.record_fetch(clone)
    _notify_synced(clone, synced)
    return synced


def _notify_synced(clone: Clone, synced: Synced) -> None:
    if synced.pulled or synced.pushed:
        pacing.record_activity(clone)
    if clone.settings.after_sync:
        clone.settings.after_sync(clone)


class _Round:
    """The steps of one round. Their counts and notices go into `synced`."""

    def __init__(self, clone: Clone, timeouts: Timeouts, synced: Synced) -> None:
        self._clone = clone
        self._repository = clone.repository
        self._remote = Remote(clone.repository, timeouts)
        self._timeouts = timeouts
        self._synced = synced
        self._notices = synced.notices

    def prepare(self) -> None:
        recover_if_abandoned(self._repository)
        # Before the network, so that nothing purged is ever pushed, and so that this is done offline too.
        abort_refused_merge(self._repository)
        drop_unpushed_purged(self._clone, self._notices)
        clean_if_due(self._clone)
        if sync_state.has_unpushed(self._repository):
            restore_purges(self._clone, self._notices)
        hold_back_deletions(self._clone, self._notices)

    def run(self, *, push_first: bool, is_paced: bool, is_requested: bool) -> None:
        self.prepare()
        has_pushed = push_first and self._try_push_first()
        for attempt in range(1, _MAX_RACES + 1):
            started = time.monotonic()
            try:
                if attempt > 1 or not has_pushed:
                    self._pull_and_push(is_paced)
                self._share_usage(is_requested)
                return
            except RemoteFailure as failure:
                if failure.kind is not FailureKind.LOST_RACE or attempt == _MAX_RACES:
                    raise
            # Competing clones need a window of one attempt each, so widen it with every lost race.
            longest = min((time.monotonic() - started) * attempt, _MAX_PAUSE_SECONDS)
            time.sleep(random.uniform(0, min(longest, self._timeouts.seconds_left() / 2)))

    def _try_push_first(self) -> bool:
        """Pushes without a fetch if that is likely to work, and says whether it did."""
        last_fetched = self._repository.resolve(self._repository.tracking_ref)
        if not last_fetched or last_fetched == self._head() or pacing.is_team_busy(self._clone):
            return False
        try:
            self._push(last_fetched, self._head())
        except RemoteFailure as failure:
            if failure.kind in (FailureKind.OFFLINE, FailureKind.DENIED):
                raise
            return False
        return True

    def fetch_and_merge(self) -> str | None:
        """Fetches and merges, and returns the remote's head."""
        repository = self._repository
        review = self._clone.manifest.review
        heads = self._remote.fetch_branches(repository.branch, *([review.branch] if review else []))
        theirs = heads.get(repository.branch) or remote_branch.follow_rename(
            self._clone, self._remote, self._notices
        )
        if theirs and not theirs == self._head() == repository.resolve(repository.tracking_ref):
            self.pull(theirs)
        if review_now := self._clone.manifest.review:
            heads = heads if review_now == review else self._remote.fetch_branches(review_now.branch)
            self._pull_review(heads.get(review_now.branch))
        elif repository.resolve(REVIEWED_REF):
            # Review was turned off, so nothing counts as reviewed any more.
            with transaction(repository) as current:
                current.delete_ref(REVIEWED_REF)
        clean_if_due(self._clone)
        hold_back_deletions(self._clone, self._notices)
        return theirs

    def _pull_and_push(self, is_paced: bool) -> None:
        theirs = self.fetch_and_merge()
        if (ours := self._head()) == theirs or (is_paced and pacing.is_holding(self._clone)):
            return
        try:
            self._push(theirs, ours)
        except RemoteFailure as failure:
            if failure.kind is not FailureKind.REJECTED or theirs is None:
                raise
            self._timeouts.use_grace()
            rejected = RejectedPush(self._clone, self._remote, theirs, self._notices)
            self._synced.pushed += rejected.run(ours)

    def _share_usage(self, is_requested: bool) -> None:
        head = self._head()
        is_pushed = head == self._repository.resolve(self._repository.tracking_ref)
        if not is_pushed or self._timeouts.seconds_left() < _MIN_SECONDS_TO_SHARE_USAGE:
            return
        if commit := usage_sharing.push_counts(
            self._clone, self._remote, head, self._notices, is_requested=is_requested
        ):
            self._synced.pushed += 1
            self.pull(commit)

    def _push(self, theirs: str | None, ours: str) -> None:
        if theirs:
            self._remote.push(ours)
        else:
            self._remote.create(ours)
        self._synced.pushed += len(history.commits_between(self._repository, theirs, ours))
        with transaction(self._repository) as current:
            current.set_ref(self._repository.tracking_ref, ours)

    def pull(self, theirs: str) -> None:
        """Brings their commit into the working branch: by fast-forward, by merge, or after a purge by replay."""
        clone, repository = self._clone, self._repository
        with transaction(repository) as current:
            current.set_ref(repository.tracking_ref, theirs)
            if (ours := self._head()) == theirs:
                return
            bases = history.merge_bases(repository, ours, [theirs])
            if bases == [ours]:
                current.move_branch(ours, theirs, clone.identity.committer(), "sync")
            elif follow_purge(clone, current, ours, theirs, self._notices):
                clone.record_change()
                return
            elif bases == [theirs]:
                return
            else:
                merge = self._merge(current, ours, theirs, bases)
                # If the merge commit is ever lost, a repair reads its second parent from the reflog.
                current.move_branch(ours, merge, clone.identity.committer(), f"merge {theirs}")
        pulled = history.commits_between(repository, ours, theirs)
        if clone.manifest.share_usage:
            # Counts are nobody's writing, so they neither speed up polling nor make the team busy.
            pulled = [
                name for name in pulled if repository.objects.commit(name).message.strip() != SHARE_SUBJECT
            ]
        pacing.record_pulled(clone, pulled)
        self._synced.pulled += len(pulled)
        clone.record_change()
        restore_purges(clone, self._notices)

    def _pull_review(self, reviewed: str | None) -> None:
        if reviewed is None:
            return
        if reviewed != self._repository.resolve(REVIEWED_REF):
            with transaction(self._repository) as current:
                current.set_ref(REVIEWED_REF, reviewed)
        apply_merged_proposals(self._clone, reviewed, self._notices)

    def _merge(self, current: Transaction, ours: str, theirs: str, bases: list[str]) -> str:
        clone, repository = self._clone, self._repository
        repository.check_writable()
        if not bases:
            check_is_journal(repository, theirs)
        # A broken manifest must not stop sync, which is how its repair arrives.
        check_format(try_parse_manifest(repository.objects.read_file(theirs, MANIFEST)) or Manifest())
        merge = merge_commits(repository, ours, theirs)
        author = clone.identity.author(clone.author_name())
        parents = (self._parent_of_replaceable_merge(ours, theirs, merge) or ours, theirs)
        commit = make_commit(clone, merge.tree, parents, author, _MERGE_MESSAGE, self._notices)
        if merge.displaced:
            tree = repository.objects.put_tree(merge.tree, merge.displaced)
            merging.set_aside_change(repository, current, tree, (commit,), author, merge.reason)
        return commit

    def _parent_of_replaceable_merge(self, ours: str, theirs: str, merge: TreeMerge) -> str | None:
        """Our side of the unpushed merge at our head, if the new merge can replace that merge.

        This keeps merge commits from piling up while a push is held.
        """
        repository, head_commit = self._repository, self._repository.objects.commit(ours)
        if len(head_commit.parents) != 2 or head_commit.message.strip() != _MERGE_MESSAGE:
            return None
        our_parent, their_parent = head_commit.parents
        if not history.is_ancestor(repository, their_parent, theirs):
            return None
        if history.is_ancestor(repository, our_parent, theirs):
            return None
        return our_parent if merge_commits(repository, our_parent, theirs) == merge else None

    def _head(self) -> str:
        head = self._repository.resolve(self._repository.branch_ref)
        if head is None:
            raise JournalError(
                f"The branch {self._repository.branch} is missing from {self._repository.root}.",
                "Run `gitjournal doctor --fix`, which brings it back.",
            )
        return head
