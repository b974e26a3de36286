"""An open journal: its repository, its indexes, and who is using it."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Protocol, Self, TypeVar

from gitjournal.catalog.database import Catalog
from gitjournal.catalog.entries import Entries
from gitjournal.catalog.file_watcher import Watcher
from gitjournal.errors import JournalError, Misconfigured, disk_errors
from gitjournal.git import skipped_files
from gitjournal.git.committing import UNKNOWN, Identity, commit_safe, global_config_stamp, read_identity
from gitjournal.git.disk import StateFile, remove_tree
from gitjournal.git.purges import Ledger, Purges
from gitjournal.git.repository import Repository
from gitjournal.git.transaction import recover_if_abandoned
from gitjournal.git.worktree import NotAFile
from gitjournal.journal.damage_monitor import DamageMonitor, may_be_damage
from gitjournal.journal.postponed import Postponed
from gitjournal.journal.settings import Settings
from gitjournal.journal.trigger_index import TriggerIndex
from gitjournal.journal.write_permission import WriteCheck
from gitjournal.messages import Message
from gitjournal.progress import Progress, no_progress
from gitjournal.records import limits
from gitjournal.records.file_check import is_journal_file
from gitjournal.records.manifest import FORMAT, Manifest, parse_manifest
from gitjournal.records.paths import MANIFEST
from gitjournal.records.people import is_me
from gitjournal.records.yaml_files import BadFile
from gitjournal.search.model_loader import ModelLoader

if TYPE_CHECKING:
    from gitjournal.search.engine import SearchIndex

T = TypeVar("T")

_IDENTITY_SECONDS = 30.0


def check_format(manifest: Manifest) -> None:
    """Raises unless this release can write the journal's format."""
    if manifest.format > FORMAT:
        raise Misconfigured(
            Message(
                "This journal has format {format}, and this gitjournal writes only format {supported}.",
                format=manifest.format,
                supported=FORMAT,
            ),
            Message("Upgrade gitjournal. Nothing was changed."),
        )


class BackgroundSyncing(Protocol):
    """The thread that syncs a clone in a long-running process."""

    first_round: threading.Event

    @property
    def seconds_to_next_round(self) -> float: ...

    def push_soon(self) -> None: ...

    def wait_for_first_push(self) -> bool: ...

    def close(self) -> None: ...


class Clone:
    """One open journal. Thread-safe: locks are taken in the order sync, write, refresh, search index, catalog."""

    # `settings` is outside `__dict__`, which `with_settings` shares.
    __slots__ = ("__dict__", "__weakref__", "settings")

    def __init__(self, repository: Repository, settings: Settings, model: ModelLoader) -> None:
        self.repository = repository
        self.settings = settings
        self.model = model
        self.catalog = Catalog(repository)
        self.all_entries = Entries(self.catalog)
        """Includes entries that are hidden from the caller. Use `Call.entries` for anything in an answer."""
        self.triggers = TriggerIndex(repository, self.catalog, settings.home)
        self.changes = 0
        """Counts how often this process has moved the branch."""
        self.unread_import: str | None = None
        """The last commit of an import that was left for the catalog to read later."""
        self.background_sync: BackgroundSyncing | None = None
        self.postponed = Postponed()
        self.has_briefed = False
        self.pending_notices: list[str] = []
        """Notices to add to the next answer."""
        self.announced: set[str] | None = None
        """The keys of the inbox items that this process need not announce."""
        self._monitor = DamageMonitor(repository, settings.home)
        self._watcher = Watcher(repository.root)
        # Held until the watcher's paths are in the catalog, since no other caller is told of them.
        self._refresh_lock = threading.Lock()
        self._search: SearchIndex | None = None
        self._search_lock = threading.Lock()
        self._identity: tuple[float, tuple[int, ...], Identity] | None = None
        self._write_check: tuple[object, WriteCheck] | None = None

    def with_settings(self, settings: Settings) -> Self:
        """This same open journal, for a caller with other settings. Everything else is shared."""
        clone = object.__new__(type(self))
        clone.__dict__, clone.settings = self.__dict__, settings
        return clone

    def close(self) -> None:
        self.postponed.close()
        if self.background_sync:
            self.background_sync.close()
        self._watcher.close()
        if self._search:
            self._search.close()
        self.catalog.close()
        self.repository.close()

    def check_health(self) -> None:
        """Runs a quick check and any repair. Raises if the clone was deleted, or only `doctor --fix` can help."""
        self.run_with_repair(lambda: self.pending_notices.extend(self._monitor.before_call()))

    def repair_after(self, error: Exception) -> bool:
        """Repairs the clone if a failure may come from damage, and says whether to try again."""
        self.repository.check_present()
        if may_be_damage(error):
            with disk_errors():
                notices = self._monitor.after_failure()
            self.pending_notices += notices
            if notices:
                return True
        elif isinstance(error, JournalError | BrokenPipeError):
            return False
        # A wrong value in the catalog can cause any error. If the check fails too, the first error is reported.
        with suppress(Exception):
            if self.catalog.discard_if_damaged():
                return True
        # Another process may have done the repair. But a programming error would only happen again.
        return isinstance(error, JournalError)

    def run_with_repair(self, work: Callable[[], T]) -> T:
        """Runs `work`. If that fails because of damage, repairs the clone and runs it once more."""
        try:
            with disk_errors():
                return work()
        except Exception as error:
            if not self.repair_after(error):
                raise
        with disk_errors():
            return work()

    def expect_watching(self) -> None:
        """Makes each call look for hand edits, until another thread has started `watch`."""
        self._watcher.is_starting = True

    def keep_warm(self) -> None:
        """Starts watching for hand edits and building the search index, for a long-running process."""
        self.watch()
        self.search.start_background()

    def watch(self) -> None:
        """Starts watching for hand edits, and brings the catalog up to date."""
        self._watcher.start()
        self.run_with_repair(self.refresh)

    def refresh(self, progress: Progress = no_progress) -> None:
        """Brings the catalog up to date with commits and hand edits."""
        recover_if_abandoned(self.repository)
        self.check_not_sparse()
        with self._refresh_lock, self.triggers.updating():
            if (touched := self._watcher.take()) is None:
                self.catalog.scan(progress)
            else:
                self.catalog.refresh(touched or None, progress)

    def record_change(self) -> None:
        """Updates the indexes after this process has moved the branch."""
        with self.triggers.updating():
            self.catalog.refresh()
        self.changes += 1
        if self._search:
            self._search.wake()

    @property
    def search(self) -> "SearchIndex":
        # Imported late: NumPy and Whoosh would double the time of commands that do not search.
        from gitjournal.search.engine import SearchIndex

        with self._search_lock:
            if self._search is None:
                self._search = SearchIndex(self.repository.derived_dir / "search", self.catalog, self.model)
            return self._search

    @property
    def purges(self) -> Purges:
        """What the branch's history and this clone's own ledger say was purged."""
        # An import purges nothing, so its push need not wait for the catalog.
        if self.unread_import is None or self.unread_import != self.repository.head():
            self.catalog.refresh()
        return self.catalog.purges() | Purges(Ledger.read(self.repository).ids)

    def discard_indexes(self) -> None:
        """Removes the catalog and the other indexes, also those of other releases. They are built again."""
        self.triggers.discard()
        self.catalog.discard()
        remove_tree(self.repository.derived_dir)

    def state(self, name: str) -> StateFile:
        """The file in which this clone keeps one kind of local state."""
        return StateFile(self.repository.state_dir, name)

    @property
    def manifest(self) -> Manifest:
        return self.read_manifest()[0]

    def check_not_sparse(self) -> None:
        """Raises if a sparse checkout leaves out files of the journal, since answers would silently lack them."""
        excluded = skipped_files.sparse_excluded_paths(self.repository)
        if missing := next(filter(is_journal_file, excluded), None):
            raise Misconfigured(
                Message(
                    "{root} is a sparse checkout that leaves out files of the journal, such as {missing}. Nothing was "
                    "deleted.",
                    root=self.repository.root,
                    missing=missing,
                ),
                Message(
                    "Run `git sparse-checkout disable` there, or `gitjournal join URL` for a whole clone."
                ),
            )

    def check_open_to_writes(self) -> None:
        manifest, problem = self.read_manifest()
        if problem:
            raise Misconfigured(
                Message(
                    "{path} cannot be read, so the journal is closed to writes: {problem}.",
                    path=self.repository.root / MANIFEST,
                    problem=problem,
                ),
                Message(
                    "Fix that file and run `gitjournal sync`. Where the journal has roles, a manager must do that."
                ),
            )
        check_format(manifest)

    @property
    def identity(self) -> Identity:
        cached, stamp = self._identity, self.repository.config_stamp + global_config_stamp()
        if cached is None or cached[1] != stamp or time.monotonic() - cached[0] > _IDENTITY_SECONDS:
            cached = self._identity = (time.monotonic(), stamp, read_identity(self.repository.root))
        return cached[2]

    @property
    def write_check(self) -> WriteCheck:
        objects = self.repository.objects
        identity = self.identity
        cached = self._write_check
        trusted = self.catalog.trusted_policy()
        manifest = objects.file_at(objects.tree_of(self.repository.head()), MANIFEST)
        state = (manifest, self._identity, trusted, self.settings.author)
        if cached is None or cached[0] != state:
            check = WriteCheck.of(self.repository, identity, self.settings.author, trusted)
            cached = self._write_check = (state, check)
        return cached[1]

    def author_name(self, given: str | None = None) -> str:
        given = None if is_me(given or "") else given
        named = commit_safe(given or "") or commit_safe(self.settings.author or "")
        return named or self.identity.name or UNKNOWN

    def read_manifest(self) -> tuple[Manifest, str | None]:
        """The team's settings from the working tree; or the defaults, and why the file cannot be read."""
        with suppress(NotAFile):
            if (data := self.repository.worktree.read(MANIFEST, limits.MAX_FILE_BYTES + 1)) is not None:
                return _manifest_or_problem(data)
        return Manifest(), "it is missing"


@lru_cache(maxsize=16)
def _manifest_or_problem(data: bytes) -> tuple[Manifest, str | None]:
    try:
        return parse_manifest(data), None
    except BadFile as error:
        return Manifest(), str(error)
