"""Automatic sync: a thread in long-running processes, a short push after a write, and a fetch before a read."""

import logging
import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from weakref import WeakSet

from filelock import FileLock

from gitjournal.errors import JournalError
from gitjournal.git.command import Timeouts
from gitjournal.git.locks import is_held, try_lock
from gitjournal.git.packing import pack_if_large, run_auto_gc
from gitjournal.journal.clone import Clone
from gitjournal.records import times
from gitjournal.records.text import excerpt
from gitjournal.sync import pacing, rounds, sync_state

Report = Callable[[rounds.Synced | JournalError], None]

_log = logging.getLogger(__name__)
_POLLER_LOCK = "poller.lock"
_COMMAND_SECONDS = 5.0
_REJECTED_PUSH_SECONDS = 25.0
_CLOSING_SECONDS = 4.0
_FIRST_PUSH_SECONDS = 3.0
_TICK_SECONDS = 0.25
_ANSWER_SECONDS = 0.01
_checked_for_due_push: WeakSet[Clone] = WeakSet()
# Two seconds in total, including the time to stop git.
_FETCH_SECONDS = 1.8
_FRESH_SECONDS = 15.0


def is_automatic(clone: Clone) -> bool:
    """Whether this clone syncs automatically."""
    repository = clone.repository
    return clone.settings.sync and repository.remote_url is not None and not repository.is_personal


def is_polled(clone: Clone) -> bool:
    """Whether some process is polling the remote."""
    return is_held(clone.repository.state_dir / _POLLER_LOCK)


def record_call(clone: Clone) -> None:
    """Tells background sync that the clone is in use, and starts a push that is due if no process is polling."""
    pacing.record_activity(clone)
    # A command may run several operations, and needs to start only one push.
    if clone.background_sync or clone in _checked_for_due_push:
        return
    _checked_for_due_push.add(clone)
    with suppress(JournalError, OSError):
        if sync_state.is_push_due(clone) and not is_polled(clone):
            sync_state.push_later(clone)


def push_now(clone: Clone, notices: list[str], seconds: float = _COMMAND_SECONDS) -> None:
    """Tries for a few seconds to sync after a write. A failure raises nothing, since the write is saved."""

    def sync() -> rounds.Synced:
        timeouts = Timeouts(grace_seconds=_REJECTED_PUSH_SECONDS).end_within(seconds)
        return rounds.sync(clone, timeouts, push_first=True)

    if is_automatic(clone):
        with suppress(JournalError):
            notices += clone.run_with_repair(sync).notices
    pack_if_large(clone.repository)
    if clone.settings.sync:
        run_auto_gc(clone.repository)


class BackgroundSync:
    """The thread that syncs a clone.

    Each process pushes its own writes. One process per clone also polls, and pushes what the others left unpushed.
    """

    def __init__(self, clone: Clone, report: Report = lambda outcome: None) -> None:
        self._clone = clone
        self._report = report
        self._poller = FileLock(clone.repository.state_dir / _POLLER_LOCK, thread_local=False)
        self._wake = threading.Event()
        self._is_requested = False
        self._has_waited_for_push = False
        self._timeouts = Timeouts()
        self._closing = False
        self._closing_deadline = float("inf")
        self._back_off = sync_state.BackOff(clone.repository.state_dir)
        self._last_round = float("-inf")
        self._changes_at_last_size_check = clone.changes
        self.first_round = threading.Event()
        self._thread = threading.Thread(target=self._run, name="gitjournal-sync", daemon=True)
        self._wake.set()
        self._thread.start()

    def push_soon(self) -> None:
        if is_automatic(self._clone):
            sync_state.mark_push_due(self._clone)
        self._wake.set()

    def wait_for_first_push(self) -> bool:
        """Waits briefly, once, if the clone has never pushed, so that a write's answer can report a refusal.

        Returns whether it waited.
        """
        clone = self._clone
        if self._has_waited_for_push or sync_state.has_ever_pushed(clone) or pacing.is_holding(clone):
            return False
        deadline = time.monotonic() + _FIRST_PUSH_SECONDS
        while self._has_unpushed() and not sync_state.last_failure(clone) and time.monotonic() < deadline:
            time.sleep(0.02)
        self._has_waited_for_push = True
        return is_automatic(clone)

    @property
    def seconds_to_next_round(self) -> float:
        if self._back_off.failures:
            return self._back_off.seconds_left()
        return max(0.0, self._last_round + pacing.interval(self._clone) - time.monotonic())

    def close(self) -> None:
        self._closing_deadline = time.monotonic() + _CLOSING_SECONDS
        self._closing = True
        # A client gives its server little time to stop, and the last push below may fail.
        sync_state.push_later(self._clone)
        # Cancel a running poll unless there is something to push.
        self._timeouts.end_within(_CLOSING_SECONDS if self._has_unpushed() else 0)
        self._wake.set()
        self._thread.join(_CLOSING_SECONDS + 1)

    def _has_unpushed(self) -> bool:
        repository = self._clone.repository
        with suppress(JournalError, OSError):
            return repository.is_present and is_automatic(self._clone) and sync_state.has_unpushed(repository)
        return False

    def _run(self) -> None:
        while not self._closing and self._clone.repository.is_present:
            if self._wake.wait(_TICK_SECONDS):
                self._is_requested = True
                # Python runs one thread at a time, so starting at once would hold up the write's answer.
                time.sleep(_ANSWER_SECONDS)
            self._wake.clear()
            try:
                if not self._closing:
                    self._sync_and_pack_if_due()
            except JournalError as error:
                self._handle_failure(error)
            except Exception:  # noqa: BLE001
                # If the thread died, syncing would stop silently.
                _log.exception("Background sync failed")
                time.sleep(random.uniform(6, 12))
            self.first_round.set()
        with suppress(JournalError, OSError):
            if self._has_unpushed():
                rounds.sync(self._clone, Timeouts(deadline=self._closing_deadline), push_first=True)
        self._poller.release()

    def _sync_and_pack_if_due(self) -> None:
        if not self._is_requested and self._back_off.seconds_left():
            return
        self._clone.check_health()
        if self._clone.run_with_repair(lambda: is_automatic(self._clone) and self._is_due()):
            self._is_requested = False
            self._run_round()
        if self._clone.changes != self._changes_at_last_size_check:
            self._changes_at_last_size_check = self._clone.changes
            pack_if_large(self._clone.repository)
            run_auto_gc(self._clone.repository)

    def _is_due(self) -> bool:
        pause = pacing.interval(self._clone)
        if not pacing.is_holding(self._clone):
            if self._is_requested:
                return True
            if sync_state.has_unpushed(self._clone.repository):
                pause = 0
        if not self._back_off.failures and time.monotonic() < self._last_round + pause - _TICK_SECONDS / 2:
            return False
        return self._poller.is_locked or try_lock(self._poller)

    def _run_round(self) -> None:
        started = time.monotonic()
        self._timeouts = Timeouts(deadline=self._closing_deadline)
        push_first = not self._back_off.failures
        synced = self._clone.run_with_repair(
            lambda: rounds.sync(self._clone, self._timeouts, push_first=push_first, is_paced=True)
        )
        pacing.count_poll(self._clone, started - self._last_round)
        self._back_off.reset()
        self._last_round = started
        self._clone.pending_notices += [
            notice for notice in synced.notices if notice not in self._clone.pending_notices
        ]
        self._report(synced)

    def _handle_failure(self, error: JournalError) -> None:
        self._is_requested = False
        self._back_off.record_failure(pacing.interval(self._clone))
        # Another process may have what this one lacks, such as the SSH agent.
        self._poller.release()
        self._report(error)


def fetch_if_old(clone: Clone) -> None:
    """Pulls from the remote unless that was done recently, and leaves a notice if it fails.

    A failure is cached as long as a success, so a series of commands waits only once.
    """
    if not needs_fetch(clone):
        return
    last_fetch = clone.state("fetched").read()
    if not _is_fresh(clone, last_fetch.get("at", 0)):
        last_fetch = {"problem": _fetch(clone), "at": time.time()}
        clone.state("fetched").write(last_fetch)
    if problem := last_fetch.get("problem"):
        clone.pending_notices.append(
            f"The team's latest news may be missing, since it could not be fetched: {problem} "
            "`gitjournal sync` waits longer."
        )
    record_call(clone)


def needs_fetch(clone: Clone) -> bool:
    """Whether a command has to fetch, since no sync or fetch has just succeeded."""
    if not is_automatic(clone) or _is_fresh(clone, _last_synced(clone)):
        return False
    last_fetch = clone.state("fetched").read()
    return bool(last_fetch.get("problem")) or not _is_fresh(clone, last_fetch.get("at", 0))


def _is_fresh(clone: Clone, moment: float) -> bool:
    return 0 <= time.time() - moment < (pacing.fixed_interval(clone) or _FRESH_SECONDS)


def _fetch(clone: Clone) -> str:
    """Pulls from the remote. Returns the error message, or an empty string on success."""
    timeouts = Timeouts().end_within(_FETCH_SECONDS)
    try:
        clone.pending_notices += clone.run_with_repair(lambda: rounds.pull(clone, timeouts)).notices
    except JournalError as error:
        return excerpt(error.message, 240)
    return ""


def _last_synced(clone: Clone) -> float:
    with suppress(ValueError):
        return times.parse_time(clone.state("sync").read().get("lastSuccess", "")).timestamp()
    return 0
