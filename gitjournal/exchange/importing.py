"""Imports a source's records into a journal: adds the new ones and updates those imported earlier."""

import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from gitjournal.calls.call import Call
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.file_history import EDITED_AT, EDITED_BY
from gitjournal.errors import InvalidInput, JournalError, PermissionDenied, SecretDetected
from gitjournal.exchange import incoming, reimport
from gitjournal.exchange.incoming import ALREADY_THERE, SKIPPED, Incoming, Report, Source, Updatable
from gitjournal.git import history
from gitjournal.git.transaction import UncommittedEdit
from gitjournal.journal.clone import Clone
from gitjournal.journal.writing import Batch, Writer
from gitjournal.records.paths import Placement, derived_id
from gitjournal.records.record import Record, try_parse_record
from gitjournal.records.text import quoted, unique_words
from gitjournal.records.yaml_files import BadFile

BATCH_RECORDS = 5000
# Each batch rewrites git's whole index, so a huge source takes larger ones.
_MAX_BATCHES = 20
# The pause between batches. It is much longer than a waiting writer's retry interval, so that writer gets the lock.
_PAUSE_SECONDS = 0.05
# From this many records on, the answer does not wait for the catalog.
_MIN_RECORDS_TO_READ_LATER = 2000
_MAX_PRIVACY_WARNINGS = 10


def why_all_private(source: Source) -> str | None:
    """None unless each item is private. Then ` (reasons)`, or nothing if the format is always private."""
    if {item.is_private for item in source.items} != {True}:
        return None
    reasons = dict.fromkeys(item.why_private for item in source.items)
    return f" ({'; '.join(reasons)})" if all(reasons) else ""


def shared_before(call: Call, source: Source) -> list[str]:
    """Warnings for notes that are now private or ignored, but that an earlier import added to this journal."""
    if not any(item.is_private or item.why_ignored for item in source.items):
        return []
    warnings = [
        f"{quoted(item.name, 200)} is {'private' if item.is_private else 'ignored by git'}, "
        f"but the team has an earlier version of it. `gitjournal purge {earlier.id}` removes that for good."
        for item, earlier in reimport.match_entries(call.clone, source.items).items()
        if (item.is_private or item.why_ignored) and _live_entry(call.clone, earlier.id)
    ]
    if more := warnings[_MAX_PRIVACY_WARNINGS:]:
        warnings[_MAX_PRIVACY_WARNINGS:] = [f"The same applies to {len(more):,} more private notes."]
    return warnings


def import_source(
    call: Call, source: Source, *, dry_run: bool, share: bool = False, limit: int | None = None
) -> Report:
    """Adds a source's new records to the journal, updates those that changed, and reports on each.

    A dry run does everything except commit, so it gives the same report as a real import.
    """
    if not (call.personal or share):
        call.notices.extend(shared_before(call, source))
    call.clone.write_check.check_may_write()
    items = []
    for item in source.items:
        with source.reading(item.name):
            items.append(item if call.personal else _for_team(item, share))
    report = Report()
    for name, reason in source.skipped:
        report.note(SKIPPED, name, reason)
    for name in source.unsupported:
        reason = "it is not a note; a database or export is imported by its own name"
        report.note(incoming.UNSUPPORTED, name, reason)
    _Import(call, items, report, limit).write(source.kind, dry_run)
    return report


def _for_team(item: Incoming, share: bool) -> Incoming:
    """Prepares an item for a team's journal. Raises `BadFile` if it is held back."""
    private = f"it is private ({item.why_private})" if item.why_private else "it is private"
    reason = private if item.is_private else item.why_ignored
    if item.is_never_shared:
        raise BadFile(f"{private}; a person can import it with --personal")
    if reason and not share:
        raise BadFile(f"{reason}; a person can import it with `gitjournal import`, and --personal or --share")
    if item.why_private or item.why_ignored:
        item.adjustments.append(f"{reason}, and --share gives it away")
    # Project marks contain local paths, which must not reach the team.
    if isinstance(item.record.project, Mapping):
        item.record = replace(item.record, project=None)
    return item


class _Import:
    def __init__(self, call: Call, items: list[Incoming], report: Report, limit: int | None) -> None:
        self._call, self._clone, self._report, self._limit = call, call.clone, report, limit
        self._placement = Placement(history.paths_at(call.clone.repository, "HEAD"))
        self._known_ids = call.clone.all_entries.known_ids()
        self._matches = reimport.match_entries(call.clone, items)
        self._items = self._assign_ids(items)

    def _assign_ids(self, items: list[Incoming]) -> list[Incoming]:
        """Gives each record its id: that of its earlier entry, its own, or a new one if its own is taken."""
        by_id = {self._matches[item].id: item for item in items if item in self._matches}
        # Of several items that want one id, the one that got it last time gets it again.
        for item in _owners_first(self._clone, [item for item in items if item not in self._matches]):
            record_id = item.id
            while self._is_for_other_text(record_id, item, by_id):
                record_id = derived_id(f"{record_id}\n{item.record.content}")
            if by_id.setdefault(record_id, item) is not item:
                self._report.note(ALREADY_THERE, item.name, "it appears twice in the source")
            elif record_id != item.id:
                item.adjustments.append("another entry has its name or id and other text, so both are kept")
        final_ids = {item.id: record_id for record_id, item in reversed(by_id.items())}
        for record_id, item in by_id.items():
            links = [replace(link, to=final_ids.get(link.to, link.to)) for link in item.record.links]
            if (earlier := self._matches.get(item)) and earlier.versions:
                # Only an import of both ends can tell that a link has gone.
                old_links = Record.from_fields(earlier.versions[-1].fields).links
                links += [link for link in old_links if link.to not in by_id and link not in links]
            item.id, item.record = record_id, replace(item.record, id=record_id, links=tuple(links))
        return list(by_id.values())

    def _is_for_other_text(self, record_id: int, item: Incoming, by_id: Mapping[int, Incoming]) -> bool:
        """Whether this import or the journal uses the id for a different entry."""
        if record_id in by_id:
            return by_id[record_id].record.content != item.record.content
        if record_id not in self._known_ids:
            return False
        current = _live_entry(self._clone, record_id)
        if current and _is_same_entry(current.record, item):
            return False
        # The first version counts too, since an entry that was rewritten or deleted here is still that entry.
        for path, commit in self._clone.all_entries.touches(record_id)[-1:]:
            if first := try_parse_record(self._clone.repository.objects.read_file(commit, path), path):
                return not (first.deleted or _is_same_entry(first, item))
        return current is not None

    def write(self, kind: str, dry_run: bool) -> None:
        """Writes in batches, between which other writers get the lock."""
        items, last_commit = self._items, None
        size = max(BATCH_RECORDS, len(items) // _MAX_BATCHES + 1)
        if len(items) > size:
            # A batch makes a commit for each of its authors.
            items.sort(key=lambda item: item.record.author or "")
        for start in range(0, len(items), size):
            self._call.progress("Importing", start, len(items))
            time.sleep(_PAUSE_SECONDS if start else 0)
            # Each item has its own id, so no batch needs the catalog to know the earlier ones.
            with self._call.writing(after=last_commit) as writer:
                batch = Batch(writer)
                self._known_ids = self._clone.all_entries.known_ids()
                for item in items[start : start + size]:
                    outcome, *reasons = self._try_item(writer, batch, item)
                    self._report.note(outcome, item.name, *reasons)
                if not dry_run:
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

    def _try_item(self, writer: Writer, batch: Batch, item: Incoming) -> tuple[str, ...]:
        """Adds the item's change to the batch, and returns its outcome and reasons."""
        try:
            return self._import_item(writer, batch, item)
        except BadFile as error:
            return SKIPPED, error.cause
        except SecretDetected as error:
            return SKIPPED, f"{error.cause}; if it is no secret, a person can import with --allow-secret"
        except (InvalidInput, PermissionDenied, UncommittedEdit) as error:
            return SKIPPED, error.message

    def _import_item(self, writer: Writer, batch: Batch, item: Incoming) -> tuple[str, ...]:
        is_known, earlier = item.id in self._known_ids, self._matches.get(item)
        entry = _live_entry(self._clone, item.id) if is_known else None
        if item.is_deleted and not (earlier and entry and entry.record.status and item.record.status):
            advice = f"; `gitjournal delete {item.id}` removes what an earlier import made of it"
            raise BadFile(f"it is deleted in the source{advice if entry else ''}")
        if entry is None:
            if earlier or (is_known and self._was_deleted(item.id)):
                return ALREADY_THERE, "it was deleted here, and stays so"
            self._add(batch, item)
            return incoming.IMPORTED, *item.adjustments
        if not (earlier and isinstance(item, Updatable)):
            return ALREADY_THERE, _why_already_there(entry.record, item.record)
        current = writer.committed(entry)
        outcome, reason, updated = reimport.compute_update(current, item, earlier.versions)
        if updated:
            self._check_limit()
            batch.change(entry.path, updated.to_yaml(), current.to_yaml(), item.file.place.trailers(item.id))
        return outcome, reason

    def _was_deleted(self, record_id: int) -> bool:
        return bool(self._clone.all_entries.get(record_id) or self._clone.all_entries.touches(record_id, 1))

    def _check_limit(self) -> None:
        if self._report.written == self._limit:
            raise BadFile("it is past the limit; import again for the next ones")

    def _add(self, batch: Batch, item: Incoming) -> None:
        self._check_limit()
        record, repository = item.record, self._clone.repository
        path = self._placement.place(item.id, record.timestamp, is_flag=record.flag_type is not None)
        if not record.content.strip():
            raise BadFile("it has no text")
        if (repository.root / (folder := path.partition("/")[0])).is_file():
            raise BadFile(f"{folder} is a file where a folder belongs; remove it")
        if not repository.worktree.holds(path, None):
            raise BadFile(f"{path} is in the way, and cannot be read; repair or remove it")
        trailers = item.file.place.trailers(item.id) if isinstance(item, Updatable) else []
        batch.add(path, record.to_yaml(), item.commit_author or record.author, record.timestamp, trailers)
        self._report.counts.update(item.fallbacks)
        self._report.counts[incoming.DATE_OF_IMPORT] += record.timestamp is None
        self._report.counts[incoming.AUTHOR_IS_IMPORTER] += record.author is None


def _live_entry(clone: Clone, entry_id: int) -> Entry | None:
    entry = clone.all_entries.get(entry_id)
    return None if entry is None or entry.record.deleted else entry


def _owners_first(clone: Clone, items: list[Incoming]) -> list[Incoming]:
    id_counts = Counter(item.id for item in items)

    def is_owned_by_other(item: Incoming) -> bool:
        owner = _live_entry(clone, item.id) if id_counts[item.id] > 1 else None
        return owner is not None and owner.record.content != item.record.content

    return sorted(items, key=is_owned_by_other)


def _is_same_entry(stored: Record, item: Incoming) -> bool:
    """Whether two records with one id are the same entry: they share their millisecond, or most of their words."""
    is_same_text = stored.content.split() == item.record.content.split()
    # Notes made from one template have one name and most words in common, and neither may be lost.
    if is_same_text or isinstance(item, Updatable):
        return is_same_text
    if (stamp := stored.timestamp) and stamp == item.record.timestamp and not stamp.endswith(".000Z"):
        return True
    old, new = unique_words(stored.content), unique_words(item.record.content)
    return (old <= new and bool(old)) or 3 * len(old & new) > 2 * len(old | new)


def _why_already_there(current: Record, record: Record) -> str:
    # A hand-written file leaves these to its path and history, and its export spells them out.
    implied = {name: getattr(record, name) for name in ("id", "timestamp", "author", "entry_type")}
    last_edit = {key: record.unknown[key] for key in (EDITED_BY, EDITED_AT) if key in record.unknown}
    implied["unknown"] = {**current.unknown, **last_edit}
    is_same = current.kind == record.kind and replace(current, **implied) == record
    return reimport.ALREADY_IMPORTED if is_same else reimport.OTHER_VERSION_KEPT
