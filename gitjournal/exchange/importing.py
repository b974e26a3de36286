"""Imports a source's records into a journal: adds the new ones and updates those imported earlier."""

import re
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from gitjournal.calls.call import Call
from gitjournal.catalog.file_history import EDITED_AT, EDITED_BY
from gitjournal.errors import InvalidInput, JournalError, PermissionDenied, SecretDetected
from gitjournal.exchange.incoming import (
    ALREADY_THERE,
    SKIPPED,
    UNSUPPORTED,
    Incoming,
    Report,
    Skipped,
    Source,
)
from gitjournal.exchange.reimport import (
    ALREADY_IMPORTED,
    OTHER_VERSION_KEPT,
    Match,
    compute_update,
    match_entries,
)
from gitjournal.git import history
from gitjournal.git.checkout import Checkout
from gitjournal.git.transaction import UncommittedEdit
from gitjournal.journal.clone import Clone
from gitjournal.journal.writing import Batch, Writer
from gitjournal.records.paths import Placement, derived_id
from gitjournal.records.record import Record, parse_record
from gitjournal.records.text import quoted
from gitjournal.records.yaml_files import BadFile

BATCH_RECORDS = 5000
# Each batch rewrites git's whole index, so a huge source takes larger ones.
_MAX_BATCHES = 20
# The pause between batches. It is much longer than a waiting writer's retry interval, so that writer gets the lock.
_PAUSE_SECONDS = 0.05
# From this many records on, the answer does not wait for the catalog.
_MIN_RECORDS_TO_READ_LATER = 2000
_MAX_PRIVACY_WARNINGS = 10
_DELETED_HERE_REASON = "it was deleted here, and stays so"


@dataclass(frozen=True)
class Options:
    dry_run: bool = False
    share: bool = False
    """Whether the user allows private records to go to a team."""
    limit: int | None = None


class _Step(NamedTuple):
    """An item whose record has its final id, and the entry that an earlier import made of it."""

    item: Incoming
    match: Match | None
    has_other_id: bool


def is_private(source: Source) -> bool:
    return {item.is_private for item in source.items if isinstance(item, Incoming)} == {True}


def why_private(source: Source) -> str:
    """Why a source is private, as ` (reasons)`. Empty if its format is always private."""
    reasons = dict.fromkeys(item.why_private for item in source.items if isinstance(item, Incoming))
    return f" ({'; '.join(reasons)})" if reasons and all(reasons) else ""


def shared_before(call: Call, source: Source) -> list[str]:
    """Warnings for notes that are now private or ignored, but that an earlier import added to this journal."""
    items = [item for item in source.items if isinstance(item, Incoming)]
    if not any((item.is_private or item.why_ignored) and item.origin for item in items):
        return []
    warnings = []
    for position, match in match_entries(call.clone, items).items():
        item = items[position]
        entry = call.clone.all_entries.get(match.entry.id) if item.is_private or item.why_ignored else None
        if entry and not entry.record.deleted:
            warnings.append(
                f"{quoted(item.name, 200)} is {'private' if item.is_private else 'ignored by git'}, "
                f"but the team has an earlier version of it. `gitjournal purge {entry.id}` removes that for good."
            )
    if len(warnings) > _MAX_PRIVACY_WARNINGS:
        return [
            *warnings[:_MAX_PRIVACY_WARNINGS],
            f"The same applies to {len(warnings) - _MAX_PRIVACY_WARNINGS:,} more private notes.",
        ]
    return warnings


def import_source(call: Call, source: Source, options: Options) -> Report:
    """Adds a source's new records to the journal, updates those that changed, and reports on each.

    A dry run does everything except commit, so it gives the same report as a real import.
    """
    report = Report()
    importable = []
    for item in source.items:
        if isinstance(item, Skipped):
            report.note(SKIPPED, *item)
        elif call.personal:
            importable.append(item)
        elif item.is_never_shared:
            report.note(
                SKIPPED, item.name, f"{_private_reason(item)}; a person can import it with --personal"
            )
        elif item.is_private and not options.share:
            how = "a person can import it with `gitjournal import`, and --personal or --share"
            report.note(SKIPPED, item.name, f"{_private_reason(item)}; {how}")
        elif item.why_ignored and not options.share:
            how = "a person can import it with `gitjournal import`, and --share or --personal"
            report.note(SKIPPED, item.name, f"{item.why_ignored}; {how}")
        else:
            importable.append(_prepare_for_team(item))
    for name in source.unsupported:
        report.note(UNSUPPORTED, name, "it is not a note; a database or export is imported by its own name")
    if not (call.personal or options.share):
        call.notices.extend(shared_before(call, source))
    call.clone.write_check.check_may_write()
    _Import(call, options, report).run(_plan_steps(call.clone, importable, report), source.kind)
    return report


class _Import:
    """Writes in batches, between which other writers get the lock."""

    def __init__(self, call: Call, options: Options, report: Report) -> None:
        self._call = call
        self._clone = call.clone
        self._options = options
        self._report = report
        self._placement = Placement(history.paths_at(call.clone.repository, "HEAD"))
        self._known_ids: set[int] = set()
        self._has_ancestor = cache(Checkout.has_ancestor)

    def run(self, steps: list[_Step], kind: str) -> None:
        size = max(BATCH_RECORDS, len(steps) // _MAX_BATCHES + 1)
        if len(steps) > size:
            # A batch makes a commit for each of its authors.
            steps = sorted(steps, key=lambda step: step.item.author or "")
        last_commit = None
        for start in range(0, len(steps), size):
            self._call.progress("Importing", start, len(steps))
            time.sleep(_PAUSE_SECONDS if start else 0)
            # Each step has its own id, so no batch needs the catalog to know the earlier ones.
            with self._call.writing(after=last_commit) as writer:
                batch = Batch(writer)
                self._known_ids = self._clone.all_entries.known_ids()
                for step in steps[start : start + size]:
                    self._import_item(writer, batch, step)
                if not self._options.dry_run:
                    batch.commit(kind)
            last_commit = writer.last_commit or last_commit
        read_later = self._call.context.read_later
        if last_commit and read_later and self._report.written >= _MIN_RECORDS_TO_READ_LATER:
            self._clone.unread_import = last_commit
            read_later(self._clone)
        else:
            # The commits are already made, so a full disk must not turn them into an error.
            with suppress(JournalError, OSError):
                self._clone.record_change()

    def _import_item(self, writer: Writer, batch: Batch, step: _Step) -> None:
        name, report = step.item.name, self._report
        try:
            if step.match:
                self._update(writer, batch, step.item, step.match)
            else:
                self._add(batch, step)
        except BadFile as error:
            report.note(SKIPPED, name, error.cause)
        except SecretDetected as error:
            report.note(
                SKIPPED, name, f"{error.cause}; if it is no secret, a person can import with --allow-secret"
            )
        except (InvalidInput, PermissionDenied, UncommittedEdit) as error:
            report.note(SKIPPED, name, error.message)

    def _check_limit(self) -> None:
        if self._report.written == self._options.limit:
            raise BadFile("it is past the limit; import again for the next ones")

    def _add(self, batch: Batch, step: _Step) -> None:
        item, record, repository = step.item, step.item.record, self._clone.repository
        if item.is_deleted:
            raise BadFile(_deleted_in_source_reason(self._clone, item))
        if item.id in self._known_ids and (reason := _why_already_there(self._clone, item.id, record)):
            self._report.note(ALREADY_THERE, item.name, reason)
            return
        self._check_limit()
        path = self._placement.place(item.id, record.timestamp, is_flag=record.flag_type is not None)
        if not record.content.strip():
            raise BadFile("it has no text")
        if (repository.root / (folder := path.partition("/")[0])).is_file():
            raise BadFile(f"{folder} is a file where a folder belongs; remove it")
        if not repository.worktree.holds(path, None):
            raise BadFile(f"{path} is in the way, and cannot be read; repair or remove it")
        batch.add(path, record.to_yaml(), item.author, record.timestamp, _trailers(item))
        adjustments = list(item.adjustments)
        if step.has_other_id:
            adjustments.append("another entry has its name or id and other text, so both are kept")
        self._report.note_imported(item.name, adjustments, item.fallbacks)

    def _update(self, writer: Writer, batch: Batch, item: Incoming, match: Match) -> None:
        entry = self._clone.all_entries.get(item.id)
        if entry is None or entry.record.deleted:
            self._report.note(ALREADY_THERE, item.name, _DELETED_HERE_REASON)
            return
        if item.is_deleted and not (item.record.status and entry.record.status):
            raise BadFile(_deleted_in_source_reason(self._clone, item))
        current = writer.committed(entry)
        update = compute_update(current, item, match, self._has_ancestor)
        if update.record:
            self._check_limit()
            batch.change(entry.path, update.record.to_yaml(), current.to_yaml(), _trailers(item))
        self._report.note(update.outcome, item.name, update.reason)


def _trailers(item: Incoming) -> list[str]:
    return item.origin.file.place.trailers(item.id) if item.origin else []


def _deleted_in_source_reason(clone: Clone, item: Incoming) -> str:
    entry = clone.all_entries.get(item.id)
    if entry is None or entry.record.deleted:
        return "it is deleted in the source"
    return f"it is deleted in the source; `gitjournal delete {entry.id}` removes what an earlier import made of it"


def _private_reason(item: Incoming) -> str:
    return f"it is private ({item.why_private})" if item.why_private else "it is private"


def _prepare_for_team(item: Incoming) -> Incoming:
    reason = _private_reason(item) if item.why_private else item.why_ignored
    if reason:
        item = replace(item, adjustments=[*item.adjustments, f"{reason}, and --share gives it away"])
    # Project marks contain local paths, which must not reach the team.
    if isinstance(item.record.project, Mapping):
        return replace(item, record=replace(item.record, project=None))
    return item


def _plan_steps(clone: Clone, items: list[Incoming], report: Report) -> list[_Step]:
    """Assigns each item an id: that of its earlier entry, its own, or a new one if its own is taken."""
    matches = match_entries(clone, items)
    matched = [(items[position], match.entry.id, match) for position, match in sorted(matches.items())]
    taken = {record_id: item.record for item, record_id, _ in matched}
    known_ids = clone.all_entries.known_ids()
    unmatched: list[tuple[Incoming, int, Match | None]] = []
    for item in _owners_first(
        clone, [item for position, item in enumerate(items) if position not in matches]
    ):
        record_id = _free_id(clone, item, taken, known_ids)
        if record_id in taken:
            report.note(ALREADY_THERE, item.name, "it appears twice in the source")
            continue
        taken[record_id] = item.record
        unmatched.append((item, record_id, None))
    final_ids = {item.id: record_id for item, record_id, _ in reversed([*matched, *unmatched])}
    steps = []
    for item, record_id, match in (*matched, *unmatched):
        links = tuple(replace(link, to=final_ids.get(link.to, link.to)) for link in item.record.links)
        if match and match.entry.versions:
            # Only an import of both ends can tell that a link has gone.
            earlier = Record.from_fields(match.entry.versions[-1].fields).links
            links += tuple(link for link in earlier if link.to not in taken and link not in links)
        record = replace(item.record, id=record_id, links=links)
        steps.append(_Step(replace(item, id=record_id, record=record), match, record_id != item.id))
    return steps


def _free_id(clone: Clone, item: Incoming, taken: Mapping[int, Record], known_ids: set[int]) -> int:
    """The item's id, or one derived from it, that neither this import nor the journal uses for other text."""
    record_id = item.id
    while True:
        if record_id in taken:
            if taken[record_id].content == item.record.content:
                return record_id
        elif record_id not in known_ids or not _is_id_taken(clone, record_id, item.record):
            return record_id
        record_id = derived_id(f"{record_id}\n{item.record.content}")


def _owners_first(clone: Clone, items: list[Incoming]) -> list[Incoming]:
    """Orders the items so that, of several that want one id, the one that got it last time gets it again."""
    id_counts = Counter(item.id for item in items)

    def is_owned_by_other(item: Incoming) -> bool:
        owner = clone.all_entries.get(item.id) if id_counts[item.id] > 1 else None
        return owner is not None and not owner.record.deleted and owner.record.content != item.record.content

    return sorted(items, key=is_owned_by_other)


def _is_id_taken(clone: Clone, record_id: int, record: Record) -> bool:
    """Whether the journal uses this id for a different entry.

    The first version counts too, since an entry that was rewritten or deleted here is still that entry.
    """
    current = clone.all_entries.get(record_id)
    if current and _is_same_entry(current.record, record):
        return False
    for path, commit in clone.all_entries.touches(record_id)[-1:]:
        with suppress(BadFile):
            first = parse_record(clone.repository.objects.read_file(commit, path) or b"")
            return not (first.deleted or _is_same_entry(first, record))
    return current is not None and not current.record.deleted


def _is_same_entry(stored: Record, incoming: Record) -> bool:
    """Whether two records with one id are the same entry: they share their millisecond, or most of their words."""
    if stored.content == incoming.content:
        return True
    # Notes made from one template have one name and most words in common, and neither may be lost.
    if incoming.unknown.keys() & {"source_file", "source_item"} and incoming.id is None:
        return stored.content.split() == incoming.content.split()
    if stored.timestamp and stored.timestamp == incoming.timestamp and not stored.timestamp.endswith(".000Z"):
        return True
    old, new = (set(re.findall(r"\w+", record.content.casefold())) for record in (stored, incoming))
    return (old <= new and bool(old)) or 3 * len(old & new) > 2 * len(old | new)


def _why_already_there(clone: Clone, record_id: int, record: Record) -> str | None:
    current = clone.all_entries.get(record_id)
    if current is None or current.record.deleted:
        return _DELETED_HERE_REASON if current or clone.all_entries.touches(record_id, 1) else None
    # A hand-written file leaves these to its path and history, and its export spells them out.
    implied = {name: getattr(record, name) for name in ("id", "timestamp", "author", "entry_type")}
    last_edit = {key: record.unknown[key] for key in (EDITED_BY, EDITED_AT) if key in record.unknown}
    implied["unknown"] = {**current.record.unknown, **last_edit}
    if current.record.kind == record.kind and replace(current.record, **implied) == record:
        return ALREADY_IMPORTED
    return OTHER_VERSION_KEPT
