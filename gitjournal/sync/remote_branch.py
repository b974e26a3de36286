"""Keeps a clone on the journal's branch: follows a rename on the remote, and returns to it locally.

A missing branch is not pushed back automatically. If it was renamed, that would split the team in two.
"""

from contextlib import suppress
from dataclasses import replace

from gitjournal.errors import InvalidInput, SyncFailed
from gitjournal.git import cloning, history
from gitjournal.git.command import Timeouts, git
from gitjournal.git.committing import read_identity
from gitjournal.git.damage import Quarantine
from gitjournal.git.disk import read_if_exists, remove_tree
from gitjournal.git.objects import REGULAR
from gitjournal.git.remote import Branches, Remote
from gitjournal.git.repository import UNFINISHED, Repository
from gitjournal.git.transaction import Transaction, transaction
from gitjournal.git.worktree import NotAFile
from gitjournal.journal import merging
from gitjournal.journal.clone import Clone
from gitjournal.journal.spaces import Spaces
from gitjournal.messages import Message
from gitjournal.records.paths import BINDING, JOURNAL_BRANCH, MANIFEST
from gitjournal.records.text import excerpt

_MAX_NAMED = 5
_INCOMING = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD")
_AUTOSTASHES = ("MERGE_AUTOSTASH", "rebase-merge/autostash", "rebase-apply/autostash")


def follow_rename(clone: Clone, remote: Remote, notices: list[str]) -> str | None:
    """Moves the clone to its branch's new name, and returns the head there, or None if it is to be created.

    Only the branch that a newcomer would join is followed: any other may be somebody's copy.
    Raises `SyncFailed` if that branch does not hold this journal.
    """
    repository = clone.repository
    branches = remote.branches()
    if repository.branch in branches.heads:
        return remote.fetch()
    if not is_lost(clone, branches):
        return None
    name = JOURNAL_BRANCH if JOURNAL_BRANCH in branches.heads else branches.default or min(branches.heads)
    # If our branch was `journal`, the default branch is probably code, so fetch it only if we know its head.
    if repository.branch != JOURNAL_BRANCH or repository.objects.has(branches.heads[name]):
        head = remote.fetch_branches(name).get(name)
        if head and _is_this_journal(repository, head):
            _switch_branch(clone, name, notices)
            return head
    raise branch_gone(repository, branches)


def is_lost(clone: Clone, branches: Branches) -> bool:
    """Whether the remote once had the clone's branch, and now has only others. An empty remote is refilled."""
    repository = clone.repository
    # `git fetch --prune` removes the tracking ref.
    was_shared = repository.resolve(repository.tracking_ref) or clone.state("sync").read().get("lastSuccess")
    return bool(was_shared and branches.heads and repository.branch not in branches.heads)


def branch_gone(repository: Repository, branches: Branches) -> SyncFailed:
    """The error for a branch that is lost. It names first the branches whose heads we know."""
    names = sorted(branches.heads, key=lambda name: (not repository.objects.has(branches.heads[name]), name))
    listed = ", ".join(excerpt(name, 40) for name in names[:_MAX_NAMED])
    more = f" and {len(names) - _MAX_NAMED:,} more" if names[_MAX_NAMED:] else ""
    return SyncFailed(
        Message(
            "The branch {branch} was renamed or deleted on {remote_url}, which now has {listed}{more}.",
            branch=repository.branch,
            remote_url=repository.remote_url,
            listed=listed,
            more=more,
        ),
        Message(
            "Run `gitjournal sync --branch NAME` with its new name. If it was deleted by mistake, `gitjournal "
            "sync --branch {branch}` puts it back.",
            branch=repository.branch,
        ),
    )


def choose(clone: Clone, name: str, notices: list[str]) -> None:
    """Moves the clone to another branch of the same journal, or puts its own branch back on the remote.

    The caller holds the sync lock.
    """
    repository, remote = clone.repository, Remote(clone.repository, Timeouts())
    heads = remote.branches().heads
    if name == repository.branch:
        last_known_head = repository.resolve(repository.tracking_ref) or repository.head()
        if last_known_head and name not in heads:
            remote.create(last_known_head)
        return
    head = remote.fetch_branches(name).get(name) if name in heads else None
    if not (head and _is_this_journal(repository, head)):
        raise InvalidInput(
            f"{remote.url} has no branch {excerpt(name)!r} that holds this journal.",
            "Ask your team for the name of the journal's branch.",
        )
    _switch_branch(clone, name, notices)


def _is_this_journal(repository: Repository, commit: str) -> bool:
    has_manifest = repository.objects.read_file(commit, MANIFEST) is not None
    return has_manifest and bool(history.merge_bases(repository, commit, [repository.branch_ref]))


def _switch_branch(clone: Clone, name: str, notices: list[str]) -> None:
    repository, former = clone.repository, clone.repository.branch
    with transaction(repository) as current:
        repository.check_writable()
        cloning.rename_branch(repository, current, name)
    spaces = Spaces(clone.settings.home)
    if space := spaces.at(repository.root):
        spaces.add(replace(space, branch=name, former_branch=former))
    notices.append(
        f"The journal's branch is now {excerpt(name)}, no longer {former}, and this clone has followed it. "
        f"Correct any {BINDING} or workflow that names the old one."
    )


def return_to_branch(repository: Repository, quarantine: Quarantine) -> list[str]:
    """Aborts an unfinished merge or rebase, checks out the journal's branch, and returns notices of that.

    Every uncommitted file is copied to `quarantine` first.
    """
    action, branch = repository.unfinished_action, repository.checked_out_branch
    if not action and branch == repository.branch:
        return []
    objects, worktree = repository.objects, repository.worktree
    notices = []
    with transaction(repository) as current:
        head = repository.head()
        if head and not repository.resolve(repository.branch_ref):
            current.set_ref(repository.branch_ref, head)
        tip = repository.resolve(repository.branch_ref)
        edits = _hand_edits(repository, quarantine)
        if head and tip and branch != repository.branch and not history.is_ancestor(repository, head, tip):
            if branch:
                notices.append(f"The commits of {branch} stay on that branch, and are not shared.")
            elif _set_aside_detached(repository, current, head, tip):
                notices.append("What was committed off the branch is set aside: see `gitjournal set-aside`.")
        no_hooks = f"core.hooksPath={current.scratch}"
        git(repository.root, "-c", no_hooks, "checkout", "--quiet", "--force", repository.branch, "--")
        for name in (*UNFINISHED, *_INCOMING, "MERGE_AUTOSTASH", "sequencer"):
            remove_tree(repository.git_dir / name)
        for path, (before, data) in edits.items():
            if objects.read_file(tip, path) not in (before, data):
                notices.append(
                    f"Your edit of {path} does not fit the branch, and is in {quarantine.folder / 'files'}."
                )
            else:
                worktree.update({path: None if data is None else (data, REGULAR)}, current.scratch)
    done = f"Aborted the {action}." if action else f"Went back to the branch {repository.branch}."
    return [done, *notices]


def _hand_edits(
    repository: Repository, quarantine: Quarantine
) -> dict[str, tuple[bytes | None, bytes | None]]:
    """Each file that a person changed, before and after. What git brought in or left in conflict is not theirs."""
    objects, head = repository.objects, repository.head()
    edits = {}
    for stash in _commits_named_in(repository, _AUTOSTASHES):
        for path, change in history.changes_of(repository, stash).items():
            edits[path] = (objects.content(change.old), objects.content(change.new))
            quarantine.keep(f"files/{path}.stashed", edits[path][1] or b"")
    incoming: set[str] = set()
    for commit in _commits_named_in(repository, _INCOMING):
        bases = history.merge_bases(repository, commit, [head] if head else [])
        incoming.update(objects.changes(bases[0] if bases else None, commit))
        incoming.update(history.changes_of(repository, commit))
    for path in repository.worktree.uncommitted_paths():
        with suppress(NotAFile):
            if (data := repository.worktree.read(path)) is not None:
                quarantine.keep(f"files/{path}", data)
            if not (repository.unfinished_action and path in incoming):
                edits[path] = (objects.read_file(head, path), data)
    return edits


def _commits_named_in(repository: Repository, files: tuple[str, ...]) -> list[str]:
    words = (word for name in files for word in (read_if_exists(repository.git_dir / name) or b"").split())
    return [
        word.decode() for word in words if len(word) == 40 and repository.objects.is_readable(word.decode())
    ]


def _set_aside_detached(repository: Repository, current: Transaction, head: str, tip: str) -> bool:
    """Sets aside the files that only a detached HEAD has, and says whether there were any."""
    objects, theirs = repository.objects, repository.resolve(repository.tracking_ref)
    branch_tips = [commit for commit in (tip, theirs) if commit]
    base = next(iter(history.merge_bases(repository, head, branch_tips)), tip)
    detached_files = {
        path: change.new
        for path, change in objects.changes(base, head).items()
        if objects.file_at(objects.tree_of(tip), path) != change.new
    }
    if detached_files:
        tree = objects.put_tree(objects.tree_of(base), detached_files)
        committer, reason = read_identity(repository.root).committer(), "It was committed on a detached HEAD."
        merging.set_aside_change(repository, current, tree, (base, head), committer, reason)
    return bool(detached_files)
