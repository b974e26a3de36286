"""The sync status that a clone's processes share: the last result, whether a push is due, and retry delays."""

import random
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NotRequired, TypedDict

from gitjournal import messages
from gitjournal.errors import JournalError
from gitjournal.git import history
from gitjournal.git.refusals import FailureKind, RemoteFailure
from gitjournal.git.repository import Repository
from gitjournal.journal import merging
from gitjournal.journal.clone import Clone
from gitjournal.records import times
from gitjournal.records.secret_scan import redact
from gitjournal.sync import pacing

DUE_FILE = "push-due"
_PUSHED_FILE = "has-pushed"
_MAX_BACK_OFF_SECONDS = 120.0
_MIN_SECONDS_BEFORE_EARLY_RETRY = 5.0


class SyncFailure(TypedDict):
    kind: str
    message: str
    remedy: str
    since: str


class SyncState(TypedDict):
    state: str
    automatic: bool
    remote: str | None
    branch: NotRequired[str]
    unpushed: int
    lastSuccess: str | None
    setAside: NotRequired[int]
    waitsForTurn: NotRequired[bool]
    failure: NotRequired[SyncFailure]


class Sharing(TypedDict, total=False):
    shared: bool
    sharing: str
    """Why it is not shared."""
    remember: str
    """`/remember` paragraphs for the entries that cannot be pushed."""


def record_success(clone: Clone) -> None:
    clone.state("sync").write({"lastSuccess": times.now()})


def record_failure(clone: Clone, error: JournalError) -> None:
    state = clone.state("sync").read()
    failure = {
        "kind": str(error.kind if isinstance(error, RemoteFailure) else FailureKind.BLOCKED),
        "message": redact(error.message),
        "remedy": error.suggestion,
        "since": state.get("failure", {}).get("since") or times.now(),
    }
    # A message's values would keep a secret that its redacted text has lost.
    message = error.message if error.message == failure["message"] else ""
    templates = {"message": messages.to_json(message), "remedy": messages.to_json(error.suggestion)}
    clone.state("sync").write(state | {"failure": failure, "templates": templates})


def failure_messages(clone: Clone) -> list[str]:
    """The last failure's message and remedy, in the form that can be translated. Empty if sync is not failing."""
    state = clone.state("sync").read()
    failure, templates = state.get("failure"), state.get("templates", {})
    keys = ("message", "remedy") if failure else ()
    return [messages.from_json(templates.get(key, ""), state["failure"][key]) for key in keys]


def record_fetch(clone: Clone) -> None:
    """Clears the last failure after a successful fetch. A refused push is kept while commits are unpushed."""
    if not (failure := last_failure(clone)):
        return
    if not has_unpushed(clone.repository):
        record_success(clone)
    elif failure["kind"] == FailureKind.OFFLINE:
        state = clone.state("sync")
        state.write({key: value for key, value in state.read().items() if key != "failure"})


def last_failure(clone: Clone) -> SyncFailure | None:
    return clone.state("sync").read().get("failure") if clone.repository.remote_url else None


def is_refused(clone: Clone) -> bool:
    """Whether the last sync failed because the remote refuses this user or this branch."""
    failure = last_failure(clone)
    return failure is not None and failure["kind"] in (FailureKind.DENIED, FailureKind.REJECTED)


def record_push(clone: Clone) -> None:
    with suppress(OSError):
        (clone.repository.state_dir / _PUSHED_FILE).touch()


def has_ever_pushed(clone: Clone) -> bool:
    return (clone.repository.state_dir / _PUSHED_FILE).exists()


def has_unpushed(repository: Repository) -> bool:
    return repository.resolve(repository.branch_ref) != repository.resolve(repository.tracking_ref)


def is_shared(repository: Repository, path: str, blob: str) -> bool:
    """Whether the remote had this version of the file at the last fetch or push."""
    objects = repository.objects
    remote_file = objects.file_at(objects.tree_of(repository.resolve(repository.tracking_ref)), path)
    return remote_file is not None and remote_file.blob == blob


def is_commit_shared(repository: Repository, commit: str) -> bool:
    """Whether the remote has this commit, or what it changed under a replayed one."""
    theirs = repository.resolve(repository.tracking_ref)
    if theirs and history.is_ancestor(repository, commit, theirs):
        return True
    tree = repository.objects.tree_of(theirs)
    changes = history.changes_of(repository, commit)
    return all(repository.objects.file_at(tree, path) == change.new for path, change in changes.items())


def sharing(clone: Clone, *, shared: bool, in_background: bool = False) -> Sharing:
    """The keys of an answer that say whether a write is shared, and if not, why."""
    if shared:
        return {"shared": True}
    if not clone.repository.remote_url:
        why = "this journal has no remote"
    elif failure := last_failure(clone):
        cause = "the remote refuses the push" if is_refused(clone) else "sync is failing"
        why = f"{cause} ({failure['kind']})"
    elif not in_background and not has_unpushed(clone.repository):
        return {"shared": False, "sharing": "The remote rejected it, and it was set aside."}
    elif in_background and clone.settings.sync and pacing.is_holding(clone):
        why = "many teammates are writing, so it is pushed within a minute"
    elif (in_background or clone.settings.push_later) and clone.settings.sync:
        why = "it is being pushed in the background"
    else:
        why = "run `gitjournal sync` or team_sync"
    return {"shared": False, "sharing": f"Saved here, and not shared yet: {why}."}


def describe(clone: Clone) -> SyncState:
    """The state of sync, as answers give it."""
    repository = clone.repository
    if not repository.remote_url:
        return {"state": "no_remote", "automatic": False, "remote": None, "unpushed": 0, "lastSuccess": None}
    state = clone.state("sync").read()
    head = repository.resolve(repository.branch_ref)
    unpushed = _count_unpushed(repository, repository.resolve(repository.tracking_ref), head) if head else 0
    failure = state.get("failure")
    described: SyncState = {
        "state": failure["kind"] if failure else "pending" if unpushed else "synced",
        "automatic": clone.settings.sync,
        "remote": repository.remote_url,
        "branch": repository.branch,
        "unpushed": unpushed,
        "lastSuccess": state.get("lastSuccess"),
        "setAside": len(repository.refs_under(merging.PREFIX)),
    }
    if clone.settings.sync and not failure and pacing.is_holding(clone):
        described["waitsForTurn"] = True
    return {**described, "failure": failure} if failure else described


def format_state(sync: SyncState) -> str:
    if sync["state"] == "no_remote":
        return "no remote: nothing is shared"
    parts = [f"failing ({sync['state']})"] if "failure" in sync else []
    if count := sync["unpushed"]:
        noun = "commit" if count == 1 else "commits"
        delay = ", to be pushed within a minute" if "waitsForTurn" in sync else ""
        parts.append(f"{count} unpushed {noun}{delay}")
    else:
        parts.append("nothing to push")
    last = sync["lastSuccess"]
    parts.append(f"last synced {times.local_text(last, 'seconds')}" if last else "never synced")
    if sync["setAside"]:
        parts.append(f"{sync['setAside']} set aside")
    if not sync["automatic"]:
        parts.append("automatic sync is off")
    return "; ".join(parts)


@lru_cache(maxsize=4)
def _count_unpushed(repository: Repository, theirs: str | None, ours: str) -> int:
    return len(history.commits_between(repository, theirs, ours))


def mark_push_due(clone: Clone) -> None:
    """Records in a file that a push is due, so that it is retried even if this process is killed.

    Writes made with sync off are not marked, so a command that only reads does not push them.
    """
    with suppress(OSError):
        (clone.repository.state_dir / DUE_FILE).touch()


def is_push_due(clone: Clone) -> bool:
    return (clone.repository.state_dir / DUE_FILE).exists() and has_unpushed(clone.repository)


def unmark_if_pushed(clone: Clone) -> None:
    if not has_unpushed(clone.repository):
        with suppress(OSError):
            (clone.repository.state_dir / DUE_FILE).unlink()
            # Another process may have committed and marked since the first check.
            if has_unpushed(clone.repository):
                mark_push_due(clone)


def push_later(clone: Clone) -> None:
    """Hands a push that is due to a process that outlives this one, if the front end can start one."""
    with suppress(JournalError, OSError):
        if clone.settings.push_later and is_push_due(clone):
            clone.settings.push_later(clone)


def back_off_seconds(interval: float, failures: int) -> float:
    """How long to wait after failures. It has jitter, so that clones do not all return to a host at once."""
    longest = max(interval, _MAX_BACK_OFF_SECONDS)
    return min(longest, min(interval, 2.0) * 2.0 ** min(failures, 16)) * random.uniform(0.5, 1)


class BackOff:
    """A growing wait after each failure, which any process's call on the clone cuts short."""

    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self.failures = 0
        self._failed_at = self._retry_at = 0.0
        self._activity_at_failure = 0.0

    def record_failure(self, interval: float = 2.0) -> None:
        self.failures += 1
        self._failed_at = time.monotonic()
        self._retry_at = self._failed_at + back_off_seconds(interval, self.failures)
        self._activity_at_failure = pacing.last_activity(self._state_dir)

    def reset(self) -> None:
        self.failures = 0

    def seconds_left(self) -> float:
        if not self.failures:
            return 0.0
        retry_at = self._retry_at
        if pacing.last_activity(self._state_dir) != self._activity_at_failure:
            retry_at = min(retry_at, self._failed_at + _MIN_SECONDS_BEFORE_EARLY_RETRY)
        return max(0.0, retry_at - time.monotonic())
