"""Decides how often a clone polls and pushes, to limit the load on the host.

Polling is fast while someone is active, within a daily budget.

A team is busy when more teammates have written recently than the six pushes a minute that GitHub recommends.
A server then holds new notes for up to a minute. Any other change is pushed at once, with the held notes.
"""

import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from gitjournal.errors import JournalError
from gitjournal.git import history
from gitjournal.git.objects import Change
from gitjournal.git.repository import Repository, is_local
from gitjournal.journal.clone import Clone
from gitjournal.records.paths import is_record_path
from gitjournal.records.record import try_parse_record
from gitjournal.records.text import mentioned_in

HOLD_SECONDS = 60.0
_RECENT_SECONDS = 120.0
_MAX_UNPACED_WRITERS = 6
_MAX_COMMITS_READ = 100
_MAX_HELD_NOTES = 100
_FOLDER_SECONDS = 2.0
_ACTIVE_SECONDS = 4.5
_REDUCED_SECONDS = 15.0
_IDLE_SECONDS = 60.0
_ACTIVE_FOR_SECONDS = 300.0
# Polls in a day beyond the 1,440 of an idle one. Together they stay under the 5,760 of a steady 15 s.
_MAX_EXTRA_POLLS = 4_300
_MAX_EXTRA_POLLS_AT_FULL_SPEED = 3_700
_ACTIVE_FILE = "active"


def record_pulled(clone: Clone, commits: list[str]) -> None:
    """Records when the authors of these commits last wrote. The caller holds the sync lock."""
    last_write_times = _recent_writers(clone, time.time())
    for commit in commits[-_MAX_COMMITS_READ:]:
        author = clone.repository.objects.commit(commit).author
        last_write_times[author.name] = author.time
    clone.state("writers").write(last_write_times)


def is_team_busy(clone: Clone, now: float | None = None) -> bool:
    """Whether many teammates have written lately. Always false for a local remote."""
    writers = _recent_writers(clone, now or time.time())
    return len(writers) > _MAX_UNPACED_WRITERS and not is_local(clone.repository.remote_url or "")


def is_holding(clone: Clone, now: float | None = None) -> bool:
    """Whether there are unpushed commits, and they are being held to batch them."""
    repository, now = clone.repository, now or time.time()
    ours, theirs = repository.resolve(repository.branch_ref), repository.resolve(repository.tracking_ref)
    if not (ours and theirs and is_team_busy(clone, now)):
        return False
    since = _held_since(repository, theirs, ours)
    # A time ahead of now is from before the clock was set back.
    return since is not None and 0 <= now - since < HOLD_SECONDS


def _recent_writers(clone: Clone, now: float) -> dict[str, int]:
    stored = clone.state("writers").read()
    # A teammate's clock may be ahead of ours.
    return {
        name: at for name, at in stored.items() if isinstance(at, int) and abs(now - at) < _RECENT_SECONDS
    }


@lru_cache(maxsize=4)
def _held_since(repository: Repository, theirs: str, ours: str) -> int | None:
    """The time of the oldest unpushed commit, or None unless all that is unpushed may wait."""
    changes = repository.objects.changes(theirs, ours)
    if not 0 < len(changes) <= _MAX_HELD_NOTES:
        return None
    if not all(_is_new_note(repository, path, change) for path, change in changes.items()):
        return None
    commits = history.commits_between(repository, theirs, ours)
    return min((repository.objects.commit(commit).author.time for commit in commits), default=None)


def _is_new_note(repository: Repository, path: str, change: Change) -> bool:
    """Whether a change only adds a note that is addressed to nobody. A reply is a note with a link."""
    if change.old or not is_record_path(path):
        return False
    if not (record := try_parse_record(repository.objects.content(change.new), path)):
        return False
    is_task = record.flag_type or record.is_handoff or record.todo_status
    names_someone = record.target_user or record.assignee or mentioned_in(record.content)
    return not (is_task or names_someone or record.links)


def record_activity(clone: Clone) -> None:
    """Tells whichever process polls that the user or the team has just done something."""
    with suppress(OSError):
        (clone.repository.state_dir / _ACTIVE_FILE).touch()


def last_activity(state_dir: Path) -> float:
    """The time of the last `record_activity` in any process, or 0."""
    with suppress(OSError):
        return (state_dir / _ACTIVE_FILE).stat().st_mtime
    return 0.0


def fixed_interval(clone: Clone) -> float | None:
    """The seconds between polls, if the user chose them or the remote is a folder, where a poll costs nothing."""
    if clone.settings.interval_ms:
        return clone.settings.interval_ms / 1000
    with suppress(JournalError):
        if is_local(clone.repository.remote_url or ""):
            return _FOLDER_SECONDS
    return None


def interval(clone: Clone, now: float | None = None) -> float:
    """The seconds from the last poll to the next."""
    if fixed := fixed_interval(clone):
        return fixed
    now = now or time.time()
    if abs(now - last_activity(clone.repository.state_dir)) >= _ACTIVE_FOR_SECONDS:
        return _IDLE_SECONDS
    extra = _extra_polls_today(clone, now)
    # In a busy team every poll is followed by a fetch, which doubles the host's reads.
    if extra < _MAX_EXTRA_POLLS_AT_FULL_SPEED and not is_team_busy(clone, now):
        return _ACTIVE_SECONDS
    return _REDUCED_SECONDS if extra < _MAX_EXTRA_POLLS else _IDLE_SECONDS


def count_poll(clone: Clone, seconds_since_last: float, now: float | None = None) -> None:
    """Charges a poll to the clone's daily budget, in proportion to how much earlier than an idle poll it ran."""
    if seconds_since_last >= _IDLE_SECONDS or fixed_interval(clone):
        return
    now = now or time.time()
    extra = _extra_polls_today(clone, now) + 1 - seconds_since_last / _IDLE_SECONDS
    clone.state("polls").write({"day": _day(now), "extra": extra})


def _extra_polls_today(clone: Clone, now: float) -> float:
    state = clone.state("polls").read()
    return float(state.get("extra", 0)) if state.get("day") == _day(now) else 0


def _day(now: float) -> str:
    """The local date, so that each morning starts with a full budget."""
    return time.strftime("%Y-%m-%d", time.localtime(now))
