"""In-memory catalogs: the journal at an earlier time, and a preview of the newest records during the first build."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from gitjournal.catalog import file_history
from gitjournal.catalog.database import SCHEMA, Catalog, MemoryCatalog
from gitjournal.catalog.intake import Intake, is_storable_record
from gitjournal.git import history
from gitjournal.git.history import Touch, read_blobs
from gitjournal.git.objects import EXECUTABLE, REGULAR, TreeFile
from gitjournal.git.purges import Ledger, Purges, purges_of
from gitjournal.git.repository import REVIEWED_REF, Repository
from gitjournal.git.skipped_files import SkippedFiles
from gitjournal.progress import no_progress
from gitjournal.records import times
from gitjournal.records.manifest import try_parse_manifest
from gitjournal.records.paths import ENTRIES, FLAGS, MANIFEST, id_of_path
from gitjournal.records.record import try_parse_record
from gitjournal.records.trailers import ImportSubject

# The files whose own date and first commit may lie on different sides of the cutoff, allowing a day for time zones.
_MAYBE_BACKDATED = """SELECT path, origins.blob, CASE WHEN files.blob = origins.blob THEN timestamp END, commit_name
    FROM (SELECT path, commit_name, min(rowid) FROM touches GROUP BY path) JOIN origins USING (path)
        LEFT JOIN files USING (path)
    WHERE time > ?1 - 86400
        AND (files.blob IS NOT origins.blob OR CAST(strftime('%s', timestamp) AS INTEGER) <= ?1 + 86400)"""
# Without an origin, a file is not committed, or came with a merge or the edge of a shallow clone.
_ADDED_LATER = """SELECT path, id FROM origins LEFT JOIN files USING (path) WHERE time > ?1
    UNION ALL SELECT path, id FROM files WHERE path NOT IN (SELECT path FROM origins)
        AND CAST(strftime('%s', timestamp) AS INTEGER) > ?1"""
# A file that was removed and added again has a touch that is neither its first nor an edit.
_MAYBE_CHANGED = """SELECT path, mode, blob FROM (
    SELECT path FROM edits WHERE id NOT IN (SELECT id FROM purged) GROUP BY id, path HAVING max(time) > ?1
        OR count(*) + 1 < (SELECT count(*) FROM touches WHERE touches.id = edits.id AND touches.path = edits.path)
) LEFT JOIN origins USING (path) WHERE coalesce(time, 0) <= ?1"""

_PREVIEW_COMMITS = 5_000
_PREVIEW_FILES_PER_KIND = 150


class PastCatalog(MemoryCatalog):
    """The records as of a Unix time, judged by the commits' author dates.

    A text that has not changed since keeps its document number. A changed text gets a new number.
    """

    def __init__(self, present: Catalog, repository: Repository, cutoff: int) -> None:
        super().__init__(repository)
        present.copy_into(self.memory)
        self.copied_version = self.version()
        with self.memory:
            _Rollback(self.memory, repository, no_progress).roll_back_to(cutoff)


class _Rollback(Intake):
    """Undoes the changes after a cutoff time, in a copy of the catalog."""

    def roll_back_to(self, cutoff: int) -> None:
        objects = self._repository.objects
        tree = objects.tree_of(self._column("SELECT head FROM meta")[0])
        versions = {
            path: objects.file_at(tree, path) for path in self._column("SELECT path FROM uncommitted")
        }
        self._backdate_imports(cutoff)
        versions |= self._earlier_versions(cutoff)
        self._remove_later_files(cutoff)
        added_later = set(self._column("SELECT path FROM later"))
        purged = {record_id for (record_id,) in self._execute("SELECT id FROM purged")}
        versions = {
            path: file if file and file.mode in (REGULAR, EXECUTABLE) else None
            for path, file in versions.items()
            if path not in added_later and id_of_path(path) not in purged
        }
        contents = read_blobs(self._repository, {file.blob for file in versions.values() if file})
        for path, file in versions.items():
            record = file and try_parse_record(contents[file.blob], path)
            self._put_file(path, file.blob if file and record else None, record, file)
        file_history.update_listing_times(self._database, self._repository)
        self._execute("UPDATE meta SET changes = changes + 1")

    def _backdate_imports(self, cutoff: int) -> None:
        """Makes each imported file count from its own date. Its commit has the date of the newest file in it."""
        objects = self._repository.objects

        @cache
        def is_import(commit: str) -> bool:
            subject = ImportSubject.parse(objects.commit(commit).message)
            return subject is not None and not subject.is_update

        rows = [row for row in self._execute(_MAYBE_BACKDATED, (cutoff,)) if is_import(row[3])]
        first_versions = read_blobs(self._repository, {blob for _, blob, stamp, _ in rows if not stamp})
        for path, blob, stamp, _ in rows:
            if not stamp and (record := try_parse_record(first_versions[blob], path)):
                stamp = record.timestamp
            if stamp:
                written = int(times.local_time(stamp).timestamp())
                self._execute("UPDATE origins SET time = ? WHERE path = ?", (written, path))

    def _remove_later_files(self, cutoff: int) -> None:
        """Bulk-deletes the files added after the cutoff, and lists them in the table `later`."""
        execute = self._execute
        execute(f"CREATE TEMP TABLE later AS {_ADDED_LATER}", (cutoff,))
        execute("DELETE FROM files WHERE path IN (SELECT path FROM later)")
        execute(
            "DELETE FROM ratings WHERE path IN (SELECT path FROM rating_commits WHERE time > ?)", (cutoff,)
        )
        is_later = "id IN (SELECT id FROM later)"
        execute(f"INSERT INTO retired (number) SELECT number FROM entries WHERE {is_later}")
        execute(f"DELETE FROM entries WHERE {is_later}")
        # An earlier file may have the same id.
        for (record_id,) in execute(f"SELECT id FROM files WHERE {is_later}").fetchall():
            self._update_entry(record_id, {})

    def _earlier_versions(self, cutoff: int) -> dict[str, TreeFile | None]:
        """The version at the cutoff of each file that has changed since. Also deletes later rewordings."""
        first_versions: dict[str, TreeFile | None] = {}
        rows: list[tuple[int, str]] = []
        for path, mode, blob in self._execute(_MAYBE_CHANGED, (cutoff,)):
            first_versions[path] = TreeFile(mode, blob) if blob else None
            query = "SELECT rowid, commit_name FROM touches WHERE id = ? AND path = ? ORDER BY rowid"
            rows += self._execute(query, (id_of_path(path), path)).fetchall()[1 if blob else 0 :]
        touches: dict[str, list[Touch]] = defaultdict(list)
        commits = dict.fromkeys(commit for _, commit in sorted(rows))
        for touch in history.touches_of(self._repository, commits):
            touches[touch.path].append(touch)
        versions = {}
        for path, first in first_versions.items():
            file, later = _version_at(cutoff, first, touches[path])
            for touch in later:
                versions[path] = file
                query = "DELETE FROM rewordings WHERE path = ? AND time = ? AND email = ?"
                self._execute(query, (path, touch.time, touch.email))
        return versions

    def _modified_time(self, path: str) -> float:
        """Always 0: the working file's time does not apply to an earlier version."""
        return 0


def _version_at(
    cutoff: int, first: TreeFile | None, touches: Sequence[Touch]
) -> tuple[TreeFile | None, list[Touch]]:
    """One file's version at the cutoff, and the changes that came later. `touches` has parents first.

    A change to a later version is later too, whatever its clock said. Of changes that were made side by side,
    their merge counts if it holds nothing later, and otherwise the one that was made last.
    """
    file, made_at = first, 0
    versions_by_cutoff = {first}
    later: list[Touch] = []
    for touch in touches:
        old, new = touch.change
        if not later and old and old not in versions_by_cutoff:
            # Only a merge makes a version that no change did.
            file = old
            versions_by_cutoff.add(old)
        if touch.time > cutoff or (later and old not in versions_by_cutoff):
            later.append(touch)
            continue
        versions_by_cutoff.add(new)
        if old == file or touch.time >= made_at:
            file, made_at = new, touch.time
    return file, later


def preview_catalog(repository: Repository, head: str) -> MemoryCatalog | None:
    """The newest entries and flags that the latest commits added, so that each has its true author.

    None if the journal ever required signatures, since only the whole history tells which records are verified.
    """
    objects, tree = repository.objects, repository.objects.tree_of(head)
    policy_commits = history.all_commits_changing(repository, MANIFEST, head)
    policy_changes = list(history.touches_of(repository, policy_commits, within=[MANIFEST]))
    versions = {objects.file_at(tree, MANIFEST), *(file for touch in policy_changes for file in touch.change)}
    manifests = (try_parse_manifest(objects.content(file)) for file in versions if file)
    if not all(manifest and not manifest.require_signatures for manifest in manifests):
        return None
    catalog = MemoryCatalog(repository)
    SCHEMA.create(catalog.memory)
    with catalog.memory:
        _PreviewIntake(catalog.memory, repository, no_progress).fill(head, policy_changes)
    return catalog


def _newest_paths(repository: Repository, tree: str | None, kind: str) -> list[str]:
    """The records of the latest days. Folders are named by date."""
    objects = repository.objects
    paths: list[str] = []
    pending = [(tree, "", kind)]
    while pending and len(paths) < _PREVIEW_FILES_PER_KIND:
        parent, prefix, name = pending.pop()
        if folder := objects.folder_at(parent, name):
            # Dates are pushed last, so they are popped first.
            names = sorted(objects.names_in(folder), key=lambda child: (child.isdigit(), child))
            pending += ((folder, f"{prefix}{name}/", child) for child in names)
        elif is_storable_record(path := prefix + name):
            paths.append(path)
    return paths


class _PreviewIntake(Intake):
    def fill(self, head: str, policy_changes: list[Touch]) -> None:
        repository, objects = self._repository, self._repository.objects
        tree = objects.tree_of(head)
        paths = {path for kind in (ENTRIES, FLAGS) for path in _newest_paths(repository, tree, kind)}
        months = {"/".join(path.split("/")[:3]) for path in paths}
        commits = history.latest_commits(repository, head, _PREVIEW_COMMITS)
        touches = list(history.touches_of(repository, commits, within=[MANIFEST, *months]))
        purges = purges_of(repository, [touch.commit for touch in policy_changes])
        self._store_purges(purges | Purges(Ledger.read(repository).ids))
        added_paths = paths.intersection(touch.path for touch in touches if touch.is_addition)
        self._store_touches([touch for touch in touches if touch.path in added_paths])
        self._map_all_names()
        reviewed = objects.tree_of(repository.resolve(REVIEWED_REF))
        skipped = SkippedFiles(repository, head)
        for path in sorted(added_paths):
            if approved := objects.file_at(reviewed, path):
                self._insert("reviewed", path, approved.blob)
            if not skipped.reason(path, file := objects.file_at(tree, path)):
                self._read_file(path, file, skip_unchanged=False)
        file_history.update_listing_times(self._database, repository)
