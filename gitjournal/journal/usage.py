"""How often entries are used: this clone's own logs, added to the counts that other clones have shared."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from gitjournal import usage_log
from gitjournal.git import history
from gitjournal.git.disk import StateFile, read_if_exists, replace_flushed
from gitjournal.git.objects import REGULAR
from gitjournal.git.repository import Repository
from gitjournal.journal.clone import Clone
from gitjournal.messages import Message
from gitjournal.records.usage_file import HELD, KINDS, OVERRIDDEN, SHOWN, USAGE, Counts, is_day, parse_counts
from gitjournal.triggers.index import Stamp, stamp_of

SHAREABLE_LOGS = "usage"
PRIVATE_LOGS = "usage-private"
"""What was counted while the user had opted out. No process shares it, whatever its own settings."""
_LOG_FOLDERS = (SHAREABLE_LOGS, PRIVATE_LOGS)
_MAX_CACHED_STEPS = 6
_LOG_LINE = re.compile(rf"^(\d{{15}}) ({'|'.join(KINDS)})$", re.MULTILINE | re.ASCII)


_Row = tuple[str, str, Sequence[int], Sequence[int]]
"""A day and a kind of use, with the ids of the entries and their counts."""


@dataclass
class EntryUse:
    counts: Counter[str] = field(default_factory=Counter)
    """By kind of use. A note that held an action or answered an error also counts as shown."""
    shown_days: set[str] = field(default_factory=set)
    last_used: str = ""
    """The last UTC day with a use of any kind, including that someone asked and found it."""
    holds: list[tuple[str, str, int]] = field(default_factory=list)
    """The day, kind and count of its holds and overrides, so that those before an edit can be left out."""

    @property
    def last_shown(self) -> str | None:
        return max(self.shown_days, default=None)

    def copy(self) -> "EntryUse":
        return EntryUse(self.counts.copy(), self.shown_days.copy(), self.last_used, self.holds.copy())


@dataclass(frozen=True, eq=False)
class Usage:
    """Cached and shared between calls, so readers must not change it."""

    is_shared: bool
    """Whether the team's counts are included."""
    entries: dict[int, EntryUse] = field(default_factory=dict)
    days: dict[str, Counter[str]] = field(default_factory=dict)

    @property
    def source(self) -> str:
        """A sentence that says whose counts these are."""
        if self.is_shared:
            return Message("These are the counts that the team shares.")
        return Message("These are the counts of this machine alone.")

    @property
    def since(self) -> str | None:
        """The first UTC day with a count."""
        return min(self.days, default=None)


_NO_USAGE = {is_shared: Usage(is_shared) for is_shared in (False, True)}


class _Shared(NamedTuple):
    """Some months of the shared counts."""

    repository: Repository
    trees: tuple[tuple[str, str], ...]
    own_name: str | None
    purged: frozenset[int]


def log_folder(clone: Clone) -> str:
    """Where `usage_log.record` counts for this clone."""
    return str(clone.repository.state_dir / (SHAREABLE_LOGS if clone.settings.usage else PRIVATE_LOGS))


def read_usage(clone: Clone) -> Usage:
    """The counts of this clone, and of the team if it shares them, without those of purged entries.

    Each step is cached and those that change most often come last, so a new count does not add up the year again.
    """
    usage, purged = _NO_USAGE[clone.manifest.share_usage], frozenset(clone.purges.ids)
    own_name = clone.state("usage").read().get("file")
    months = shared_months(clone) if usage.is_shared else {}
    logs = sorted((log, stamp_of(str(log))) for log in _logs(clone, *_LOG_FOLDERS))
    this_month = usage_log.today()[:7]
    for first, end in ((usage_log.oldest_month(), this_month), (this_month, "~")):
        trees = tuple(item for item in months.items() if first <= item[0] < end and item[0] <= this_month)
        shared = _Shared(clone.repository, trees, own_name, purged)
        own_logs = tuple((log, stamp) for log, stamp in logs if first <= log.name < end)
        usage = _with_own(_with_others(usage, shared), shared, own_logs)
    return usage


def todays_log_stamps(clone: Clone) -> list[Stamp]:
    """Values that change whenever a use is counted in this clone."""
    state_dir, today = clone.repository.state_dir, usage_log.today()
    return [stamp_of(str(state_dir / folder_name / today)) for folder_name in _LOG_FOLDERS]


def logged_counts(clone: Clone, folder_name: str) -> Counts:
    return _parse_logs(log for log in _logs(clone, folder_name) if log.name >= usage_log.oldest_month())


def shared_months(clone: Clone) -> dict[str, str]:
    """The tree of each month's folder at HEAD."""
    objects = clone.repository.objects
    top = objects.folder_at(objects.tree_of(clone.repository.head()), USAGE)
    months = (name for name in objects.names_in(top) if is_day(f"{name}-01"))
    return {month: tree for month in months if (tree := objects.folder_at(top, month))}


def own_shared_counts(repository: Repository, month: str, tree: str | None, name: str | None) -> Counts:
    objects = repository.objects
    return parse_counts(objects.content(objects.file_at(tree, name)) if name else None, month)


def forget_counts(clone: Clone, ids: Collection[int]) -> None:
    """Removes these entries from the local logs."""
    starts = tuple(b"%d " % entry_id for entry_id in ids)
    for log in _logs(clone, *_LOG_FOLDERS):
        lines = (read_if_exists(log) or b"").splitlines(keepends=True)
        if len(kept := [line for line in lines if not line.startswith(starts)]) < len(lines):
            replace_flushed(log, b"".join(kept))


def _logs(clone: Clone, *folder_names: str) -> list[Path]:
    state_dir = clone.repository.state_dir
    return [log for name in folder_names for log in (state_dir / name).glob("*") if is_day(log.name)]


def _parse_logs(logs: Iterable[Path]) -> Counts:
    counts = Counts()
    for log in logs:
        lines = _LOG_LINE.findall((read_if_exists(log) or b"").decode(errors="replace"))
        counts.update((log.name, int(entry_id), kind) for entry_id, kind in lines)
    return counts


@lru_cache(maxsize=_MAX_CACHED_STEPS)
def _with_others(usage: Usage, shared: _Shared) -> Usage:
    return _plus(usage, (row for month, tree in shared.trees for row in _rows_of_others(shared, month, tree)))


@lru_cache(maxsize=_MAX_CACHED_STEPS)
def _with_own(usage: Usage, shared: _Shared, logs: tuple[tuple[Path, Stamp], ...]) -> Usage:
    shareable, private = (
        _parse_logs(log for log, _ in logs if log.parent.name == name) for name in _LOG_FOLDERS
    )
    for month, tree in shared.trees:
        # The file repeats the logs, so the larger count is taken and not the sum.
        shareable |= own_shared_counts(shared.repository, month, tree, shared.own_name)
    return _plus(usage, _as_rows([shareable, private], shared.purged))


def _rows_of_others(shared: _Shared, month: str, tree: str) -> list[_Row]:
    """One month of the other clones' counts. It is cached in a file, since past months rarely change."""
    repository, objects = shared.repository, shared.repository.objects
    # Named without the year, so that the caches do not pile up. Two Januaries are kept at once, hence the parity.
    cache = StateFile(repository.derived_dir, f"usage-month.{int(month[:4]) % 2}{month[4:]}")
    version = f"rows of {month} {tree} {shared.own_name} {len(shared.purged)}"
    cached = cache.read()
    text = cached.get("summary", "").encode(errors="replace")
    # A checksum finds damage in far less time than checking the shape of each row.
    if cached.get("version") == version and cached.get("checksum") == crc32(text):
        return list(json.loads(text))
    files = (objects.file_at(tree, name) for name in objects.names_in(tree) if name != shared.own_name)
    blobs = [file.blob for file in files if file and file.mode == REGULAR]
    contents = history.read_blobs(repository, blobs)
    rows = _as_rows((parse_counts(contents[blob], month) for blob in blobs), shared.purged)
    text = json.dumps(rows).encode()
    cache.write({"version": version, "summary": text.decode(), "checksum": crc32(text)})
    return rows


def _as_rows(all_counts: Iterable[Counts], purged: Collection[int]) -> list[_Row]:
    totals: defaultdict[tuple[str, str], Counter[int]] = defaultdict(Counter)
    for counts in all_counts:
        for (day, entry_id, kind), count in counts.items():
            if entry_id not in purged:
                totals[day, kind][entry_id] += count
    return [(day, kind, list(by_id), list(by_id.values())) for (day, kind), by_id in totals.items()]


def _plus(usage: Usage, rows: Iterable[_Row]) -> Usage:
    """A new `Usage` with the rows added. It shares the entries that they do not mention."""
    changed: dict[int, EntryUse] = {}
    days = {day: counts.copy() for day, counts in usage.days.items()}
    for day, kind, ids, counts in rows:
        days.setdefault(day, Counter())[kind] += sum(counts)
        for entry_id, count in zip(ids, counts, strict=True):
            if not (use := changed.get(entry_id)):
                earlier = usage.entries.get(entry_id)
                use = changed[entry_id] = earlier.copy() if earlier else EntryUse()
            use.counts[kind] += count
            use.last_used = max(day, use.last_used)
            if kind == SHOWN:
                use.shown_days.add(day)
            elif kind in (HELD, OVERRIDDEN):
                use.holds.append((day, kind, count))
    return Usage(usage.is_shared, usage.entries | changed, days)
