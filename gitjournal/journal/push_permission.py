"""Checks a push against the team's policy, as in the pre-receive hook of a self-hosted remote.

A commit is attributed to its signer, or to the user who pushed it, and never to its author field.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from gitjournal.git import committing, history, hooks
from gitjournal.git.objects import Change
from gitjournal.git.purges import purges_in
from gitjournal.git.repository import Repository
from gitjournal.git.tree_merge import merge_commits
from gitjournal.journal.purged_history import purge_refusals
from gitjournal.journal.write_permission import past_policies, policy_at
from gitjournal.records import permissions
from gitjournal.records.manifest import Manifest, try_parse_manifest
from gitjournal.records.paths import JOURNAL_BRANCH, MANIFEST, id_of_path, is_record_path
from gitjournal.records.permissions import Actor
from gitjournal.records.text import excerpt


def refusals(
    repository: Repository, old: str | None, new: str, policy: Manifest, pusher: str | None
) -> list[str]:
    """Why moving a branch from `old` to its descendant `new` breaks the policy: each commit, and all together."""
    if not policy.has_policy:
        return []
    return list(dict.fromkeys(_CommitChecker(repository, policy, pusher, old).refusals(new)))


class _CommitChecker:
    """Checks the commits after `old` under one policy. `pusher` is the login that the host reports."""

    def __init__(self, repository: Repository, policy: Manifest, pusher: str | None, old: str | None) -> None:
        self._repository = repository
        self._policy = policy
        self._login = pusher
        self._old = old

    def refusals(self, new: str) -> list[str]:
        """The reasons to refuse the commits up to `new`. Their combined change is checked only if each passes."""
        reasons: list[str] = []
        commits = history.all_commits(self._repository, new, [self._old])
        fingerprints = committing.signers(self._repository.objects, commits)
        actors: defaultdict[str, list[Actor]] = defaultdict(list)
        last_actor: list[Actor] = []
        for commit in commits:
            actor = self.actor(fingerprints[commit])
            if isinstance(actor, str):
                reasons.append(actor)
                continue
            last_actor = [actor]
            for path, change in self._own_changes(commit).items():
                if reason := self._refusal([actor], path, change):
                    reasons.append(f"{commit[:10]}: {reason}")
                else:
                    actors[path].append(actor)
        combined = self._repository.objects.changes(self._old, new)
        reasons += self._duplicate_id_refusals(new, combined)
        if reasons:
            return reasons
        for path, change in combined.items():
            # Several merge bases can bring in a change that no new commit makes.
            if reason := self._refusal(actors.get(path, last_actor), path, change):
                reasons.append(f"all commits together: {reason}")
        return reasons

    def _duplicate_id_refusals(self, new: str, changes: Mapping[str, Change]) -> Iterator[str]:
        """Refuses a new file that has a record's id, since it can hide the record and so get round any rule."""
        added = [path for path, change in changes.items() if is_record_path(path) and not change.old]
        ids = {id_of_path(path): path for path in added}
        if self._policy.rules and ids:
            for path in filter(is_record_path, history.paths_at(self._repository, new)):
                if (other := ids.get(id_of_path(path), path)) != path:
                    yield f"{excerpt(other, 100)} has the id of {excerpt(path, 100)}, and an id names one file"

    def actor(self, fingerprint: str | None) -> Actor | str:
        """Who made a commit that has this signature, or why their commits are refused."""
        pusher = permissions.signed_in(self._policy, self._login) if self._login else None
        if self._login and not pusher:
            return f"{excerpt(self._login)} is not a member of this journal, and only members may write"
        if pusher and (reason := permissions.role_refusal(pusher)):
            return reason
        if signer := permissions.signer(self._policy, fingerprint):
            return permissions.role_refusal(signer) or signer
        if fingerprint and (not pusher or self._policy.require_signatures or self._was_listed(fingerprint)):
            return f"the key {fingerprint} is revoked or unknown, and only members' keys may sign"
        if self._policy.require_signatures:
            return "a commit is not signed, and require_signatures asks for a member's SSH key"
        return pusher or "a commit is not signed and the host names no pusher, and only members may write"

    def _refusal(self, actors: Iterable[Actor], path: str, change: Change) -> str | None:
        """Why the change is refused, or None if any of the actors may make it."""
        old, new = map(self._repository.objects.content, change)
        reason = None
        for actor in actors:
            if (reason := permissions.refusal(self._policy, actor, path, old, new)) is None:
                break
        return reason

    def _own_changes(self, commit: str) -> Mapping[str, Change]:
        """What a commit itself changed: for a merge, how it differs from the merge that we would make.

        `git merge -s ours` shows no diff, yet undoes the other side.
        """
        repository, objects = self._repository, self._repository.objects
        data = objects.commit(commit)
        if len(data.parents) != 2:
            changes: dict[str, Change] = {}
            for parent in data.parents or [None]:
                changes |= objects.changes(parent, commit)
            return changes
        first, second = data.parents
        changes = objects.tree_changes(merge_commits(repository, first, second).tree, data.tree)
        # A file that cannot be merged takes the remote's side, which may be either parent.
        if changes and self._old and not history.is_ancestor(repository, second, self._old):
            mirrored = objects.tree_changes(merge_commits(repository, second, first).tree, data.tree)
            return min(changes, mirrored, key=len)
        return changes

    def _was_listed(self, fingerprint: str) -> bool:
        return any(permissions.signer(policy, fingerprint) for policy in self._earlier_policies)

    @cached_property
    def _earlier_policies(self) -> list[Manifest]:
        return list(past_policies(self._repository, self._old)) if self._old else []


class Update(NamedTuple):
    """One branch's move in a push. None stands for a branch that is not there."""

    old: str | None
    new: str | None
    branch: str


class PreReceive:
    """Checks the updates of one push to the journal's branch and its reviewed branch."""

    def __init__(self, bare: Path, repository: Repository, pusher: str | None) -> None:
        self._repository = repository
        self._pusher = pusher
        heads, default = hooks.branch_heads(bare), hooks.default_branch(bare)
        # The default comes before `journal`, so that nobody can change the choice by adding a branch.
        default_is_journal = repository.objects.read_file(heads.get(default), MANIFEST) is not None
        self._branch = hooks.pinned_branch(bare) or (default if default_is_journal else JOURNAL_BRANCH)
        self._head = heads.get(self._branch)
        self._policy = policy_at(repository, self._head) if self._head else Manifest()

    def refusals(self, update: Update) -> Iterator[str]:
        old, new, branch = update
        is_working, review = branch == self._branch, self._policy.review
        if self._head is None:
            return
        if not is_working and not (review and branch == review.branch):
            if branch == JOURNAL_BRANCH and old is None:
                yield f"this journal is on {self._branch}, and a branch named {JOURNAL_BRANCH} would draw joiners away"
        elif new is None:
            yield f"the branch {branch} may not be deleted"
        elif old and not history.is_ancestor(self._repository, old, new):
            yield from filter(None, [self._force_push_refusal(new, is_working)])
        else:
            yield from refusals(self._repository, old, new, self._policy, self._pusher)
            if is_working and old:
                yield from self._state_refusals(old, new)

    def _force_push_refusal(self, new: str, is_working: bool) -> str | None:
        objects, policy = self._repository.objects, self._policy
        manifest = objects.read_file(new, MANIFEST)
        after = try_parse_manifest(manifest)
        is_purge = after and after.epoch > policy.epoch if is_working else policy.epoch > 0
        if not is_purge:
            return "a force-push is refused: published history is only added to, except by a manager's purge"
        if not policy.has_policy:
            return None
        checker = _CommitChecker(self._repository, policy, self._pusher, self._head)
        actor = checker.actor(committing.signers(objects, [new])[new])
        if isinstance(actor, str):
            return actor
        if not actor.is_manager:
            return f"a force-push is refused: only managers may purge, and {actor} is none"
        return permissions.refusal(policy, actor, MANIFEST, b"", manifest) if is_working else None

    def _state_refusals(self, old: str, new: str) -> Iterator[str]:
        objects = self._repository.objects
        if not any(try_parse_manifest(objects.read_file(commit, MANIFEST)) for commit in (old, new)):
            yield f"{MANIFEST} cannot be read, so the journal is closed to writes until a manager fixes it"
        yield from purge_refusals(self._repository, old, new, purges_in(self._repository, [old, new]))
