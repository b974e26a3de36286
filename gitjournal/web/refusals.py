"""The changes that the remote has refused, for the sync page and for withdrawing the notices of their success."""

from functools import lru_cache
from typing import NamedTuple

from gitjournal.git import history
from gitjournal.git.repository import SET_ASIDE, Repository
from gitjournal.journal.clone import Clone
from gitjournal.records import trailers
from gitjournal.sync import sync_state

_MAX_UNPUSHED = 50


class Refusal(NamedTuple):
    reason: str
    commits: list[str]
    """The `replay_hash` of each commit. A replayed commit also has those of its originals."""


def refusals(clone: Clone) -> list[Refusal]:
    """List each set-aside change, and the unpushed commits if the remote refuses every push."""
    repository = clone.repository
    refused = [_set_aside(repository, commit) for commit in repository.refs_under(SET_ASIDE).values()]
    head = repository.resolve(repository.branch_ref)
    if head and sync_state.is_refused(clone) and (failure := sync_state.last_failure(clone)):
        unpushed = _unpushed(repository, repository.resolve(repository.tracking_ref), head)
        refused.append(Refusal(failure["message"], unpushed))
    return refused


@lru_cache(maxsize=1_024)
def _set_aside(repository: Repository, commit: str) -> Refusal:
    data = repository.objects.commit(commit)
    return Refusal(data.message.strip(), _hashes(repository, list(data.parents[1:])))


@lru_cache(maxsize=4)
def _unpushed(repository: Repository, theirs: str | None, ours: str) -> list[str]:
    return _hashes(repository, history.commits_between(repository, theirs, ours)[-_MAX_UNPUSHED:])


def _hashes(repository: Repository, commits: list[str]) -> list[str]:
    messages = (repository.objects.commit(commit).message for commit in commits)
    originals = [value for message in messages for value in trailers.values(message, trailers.REPLAYS)]
    return [*map(trailers.replay_hash, commits), *originals]
