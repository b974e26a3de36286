"""What a process keeps open between calls (clones, checkouts, the model), and each call's access to it."""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

from gitjournal.catalog.database import Catalog
from gitjournal.catalog.entries import Entries
from gitjournal.codebase.citations.checking import CheckCache
from gitjournal.codebase.repository import derived_folder
from gitjournal.errors import JournalError, disk_errors
from gitjournal.git.checkout import Checkout
from gitjournal.git.disk import stamp_of
from gitjournal.git.index_file import file_count
from gitjournal.git.repository import Repository, same_remote
from gitjournal.git.roots import project_root
from gitjournal.journal import opening
from gitjournal.journal.clone import Clone
from gitjournal.journal.locating import locate_team
from gitjournal.journal.settings import Settings, with_user_config
from gitjournal.journal.spaces import Spaces
from gitjournal.progress import Progress, no_progress
from gitjournal.records.manifest import github_repository
from gitjournal.search.model_loader import ModelLoader
from gitjournal.sync.background import BackgroundSync

# A smaller journal is read completely within a second.
_MIN_FILES_FOR_PREVIEW = 2_000
_READER_THREAD = "gitjournal-reader"
_log = logging.getLogger(__name__)


class _PreviewClone(Clone):
    """Has only the newest records. It is read in place of a large clone whose catalog is still empty."""

    def __init__(self, full_clone: Clone, catalog: Catalog) -> None:
        super().__init__(full_clone.repository, full_clone.settings, full_clone.model)
        self.catalog, self.all_entries = catalog, Entries(catalog)

    def refresh(self, progress: Progress = no_progress) -> None:
        """Updates nothing, since a preview is rebuilt when the branch moves."""
        self.check_not_sparse()


def read_on_a_thread(clone: Clone) -> None:
    """Fills the catalog on a background thread. Servers pass this as `read_later`."""

    def read() -> None:
        # The next call that needs the whole catalog reports any error.
        with suppress(JournalError), disk_errors():
            clone.run_with_repair(clone.refresh)

    if not any(thread.name == _READER_THREAD for thread in threading.enumerate()):
        threading.Thread(target=read, name=_READER_THREAD, daemon=True).start()


class Closable(Protocol):
    def close(self) -> None: ...


class OpenCheckout:
    """A checkout, with the indexes and caches that were opened for it."""

    def __init__(self, root: Path, home: Path) -> None:
        self.checkout = Checkout(root)
        self.findings = CheckCache(self.checkout, lambda: derived_folder(home, self.checkout))
        self.cache: dict[Callable[..., Any], Closable] = {}
        self._state = self._current_state()

    @property
    def is_current(self) -> bool:
        """False once the checkout was removed or replaced, or its git configuration has changed."""
        return self._state == self._current_state() and not self.checkout.has_dubious_owner

    def close(self) -> None:
        while self.cache:
            self.cache.popitem()[1].close()

    def _current_state(self) -> Hashable:
        common_dir = self.checkout.common_dir
        return self.checkout.root.exists(), common_dir and stamp_of(common_dir / "config")


class Resources:
    """Opens each clone and checkout on first use, and decides nothing about which to use. Thread-safe."""

    def __init__(
        self,
        settings: Settings,
        *,
        long_running: bool = False,
        read_later: Callable[[Clone], None] | None = None,
        is_passive: bool = False,
    ) -> None:
        """`read_later` fills a clone's catalog in the background, so that lists can answer from a preview.

        A long-running process syncs and indexes each clone that it opens, unless it `is_passive`.
        """
        self._starts_threads = long_running and not is_passive
        self.long_running = long_running
        self.model = ModelLoader(settings.model, settings.home / "models")
        self.started = time.monotonic()
        self.lock = threading.RLock()
        self._home = settings.home
        self._read_later = read_later
        self._previews: dict[Repository, tuple[str, Clone | None]] = {}
        self._preview_lock = threading.Lock()
        self._clones: dict[tuple[Path, opening.Opener], Clone] = {}
        self._checkouts: dict[Path, OpenCheckout] = {}
        self._replaced: list[OpenCheckout] = []

    def close(self) -> None:
        with self.lock:
            while self._clones:
                self._clones.popitem()[1].close()
            for checkout in (*self._checkouts.values(), *self._replaced):
                checkout.close()

    def checkout(self, root: Path) -> OpenCheckout:
        with self.lock:
            cached = self._checkouts.get(root)
            if cached and cached.is_current:
                return cached
            # A call on another thread may still use the checkout being replaced, so close only earlier ones.
            while self._replaced:
                self._replaced.pop().close()
            for other_root, opened in list(self._checkouts.items()):
                if not opened.is_current:
                    self._replaced.append(self._checkouts.pop(other_root))
            return self._checkouts.setdefault(root, OpenCheckout(root, self._home))

    def clone(
        self, path: Path, opener: opening.Opener, settings: Settings, *, runs_for_other_process: bool
    ) -> Clone:
        """The clone at `path`, as a caller with these settings uses it.

        Its background sync follows the latest settings of this process, and never those of a call for another process.
        """
        settings = Spaces(self._home).settings_for(settings, path)
        with self.lock:
            clone = cached = self._clones.get((path, opener))
            if clone is None or not clone.repository.is_present:
                folder = self._replacement_folder(cached.repository) if cached else path
                notices: list[str] = []
                repository = opener(settings, folder, notices)
                clone = self._clones[path, opener] = Clone(repository, settings, self.model)
                clone.pending_notices += notices
                if cached:
                    cached.close()
            if not runs_for_other_process:
                clone.settings = settings
        clone.check_health()
        with self.lock:
            if self._starts_threads and not clone.background_sync:
                clone.expect_watching()
                threading.Thread(
                    target=self._keep_warm, args=[clone], name="gitjournal-warm", daemon=True
                ).start()
                clone.background_sync = BackgroundSync(clone)
        return clone.with_settings(settings)

    def preview_of(self, clone: Clone) -> Clone | None:
        """Starts filling a large clone's empty catalog, and returns a preview to read in the meantime."""
        if self._read_later and (preview := self._preview(clone)):
            self._read_later(clone)
            return preview.with_settings(clone.settings)
        return None

    def _preview(self, clone: Clone) -> Clone | None:
        """The clone's preview, which is kept while it is needed. None if the clone itself should be read."""
        repository = clone.repository
        with self._preview_lock:
            index_file = repository.git_dir / "index"
            is_ready = clone.catalog.is_filled() or file_count(index_file) < _MIN_FILES_FOR_PREVIEW
            if is_ready or (head := repository.head()) is None:
                self._previews.pop(repository, None)
                return None
            if repository not in self._previews or self._previews[repository][0] != head:
                # Imported late, since most commands never need it.
                from gitjournal.catalog.snapshots import preview_catalog

                catalog = preview_catalog(repository, head)
                self._previews[repository] = head, _PreviewClone(clone, catalog) if catalog else None
            return self._previews[repository][1]

    def _replacement_folder(self, old: Repository) -> Path:
        """The folder of the clone that took a deleted one's place. Raises `CloneDeleted` until there is one."""
        if (old.git_dir / "HEAD").is_file():
            return old.root
        url = old.remote_url
        for space in Spaces(self._home).all():
            if url and same_remote(url, space.remote) and space.branch == old.setting("gitjournal.branch"):
                return space.path
        raise old.deleted()

    def _keep_warm(self, clone: Clone) -> None:
        # Build the preview first, since it is much slower during a full read. A later call reports any error.
        with suppress(Exception):
            if self._read_later:
                self._preview(clone)
        try:
            with disk_errors():
                clone.keep_warm()
        except JournalError as error:
            _log.warning("%s", error)


_Cached = TypeVar("_Cached", bound=Closable)


class CallContext:
    """Resolves the checkout and the journal from the settings, each once. Thread-safe.

    A process that serves many calls makes a new one for each with `for_call`.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        long_running: bool = False,
        read_later: Callable[[Clone], None] | None = None,
        resources: Resources | None = None,
        runs_for_other_process: bool = False,
    ) -> None:
        self._settings = settings
        self._rereads_config = resources is not None
        self.runs_for_other_process = runs_for_other_process
        """Whether it runs for another process, and so must not consume this process's pending notices."""
        self.read_later = read_later
        """Brings a clone's catalog up to date in the background. Contexts from `for_call` have none."""
        self._resources = resources or Resources(settings, long_running=long_running, read_later=read_later)
        self._clones: dict[tuple[Path, opening.Opener], Clone] = {}
        self.long_running = self._resources.long_running
        self.model = self._resources.model
        self.started = self._resources.started
        self.preview_of = self._resources.preview_of

    def for_call(
        self, settings: Settings | None = None, *, runs_for_other_process: bool = False
    ) -> "CallContext":
        """A new context on the same open resources, with the user's config file as it is now."""
        settings = settings or self._settings
        return CallContext(settings, resources=self._resources, runs_for_other_process=runs_for_other_process)

    @cached_property
    def settings(self) -> Settings:
        """Raises `Misconfigured` if the config file can no longer be read."""
        with disk_errors():
            return with_user_config(self._settings) if self._rereads_config else self._settings

    def close(self) -> None:
        """Closes the resources, also for every other context that shares them."""
        self._resources.close()

    @cached_property
    def team_path(self) -> Path:
        """The folder of the team journal in use. Raises `NoTeamJournal` or `UncertainJournal`."""
        with disk_errors():
            return locate_team(self.settings, lambda root: self._resources.checkout(root).checkout)

    @property
    def personal_path(self) -> Path:
        return self.settings.personal or self.settings.home / "personal"

    def open_team(self, space: str | None = None) -> Clone:
        with disk_errors():
            path = Spaces(self.settings.home).named(space).path if space else self.team_path
            return self._open(path, opening.open_team)

    def open_personal(self) -> Clone:
        with disk_errors():
            return self._open(self.personal_path, opening.open_personal)

    @property
    def checkout(self) -> Checkout:
        """The user's code, or else the current folder."""
        return self._open_checkout.checkout

    @property
    def findings(self) -> CheckCache:
        return self._open_checkout.findings

    @property
    def derived_folder(self) -> Path:
        """Where the checkout's indexes are stored."""
        return derived_folder(self.settings.home, self.checkout)

    def cached(self, make: Callable[["CallContext"], _Cached]) -> _Cached:
        """The result of `make`, cached per checkout. It stays open between calls."""
        cache = self._open_checkout.cache
        with self._resources.lock:
            if make not in cache:
                cache[make] = make(self)
            return cast(_Cached, cache[make])

    @cached_property
    def project_on_github(self) -> str | None:
        """The `owner/repo` of the code checkout, if its remote is on GitHub."""
        url = self.checkout.remote_url or ""
        try:
            return github_repository(url) if "github.com" in url else None
        except ValueError:
            return None

    @cached_property
    def _open_checkout(self) -> OpenCheckout:
        return self._resources.checkout(project_root(self.settings.project or self.settings.folder))

    def _open(self, path: Path, opener: opening.Opener) -> Clone:
        clone = self._resources.clone(
            path, opener, self.settings, runs_for_other_process=self.runs_for_other_process
        )
        cached = self._clones.get((path, opener))
        # A call keys its state by `Clone` object, so return the same object each time.
        if cached is None or cached.repository is not clone.repository:
            cached = self._clones[path, opener] = clone
        return cached
