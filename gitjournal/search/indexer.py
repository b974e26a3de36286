"""Keeps the segments in step with the documents and the model, in memory and on disk."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from gitjournal.catalog.documents import DocumentSource, Version
from gitjournal.progress import Progress, no_progress
from gitjournal.search.keywords import Keywords
from gitjournal.search.model import Model
from gitjournal.search.model_loader import ModelLoader
from gitjournal.search.segments import GenerationChanged, Pause, SegmentSet, Store, no_pause
from gitjournal.search.snapshot import IndexState, Snapshot
from gitjournal.search.vectors import Vectors

# A builder that takes longer may be a suspended process, and building beside it does no harm.
_MAX_LOCK_WAIT_SECONDS = 120
_DEBOUNCE_SECONDS = 1.0
_SLICE_SECONDS = 0.0004
_MIN_BACKLOG_TO_SAVE = 32

_log = logging.getLogger(__name__)


class Indexer:
    """The index of one source. It is thread-safe, and each snapshot has what any process has written before it.

    `folder` is disposable, and may be shared with other processes.
    """

    def __init__(self, folder: Path, source: DocumentSource, model: ModelLoader) -> None:
        self.folder = folder
        self._source = source
        self._model = model
        self._store = Store(folder)
        # Queries run one at a time, since they share caches. Builders never take this lock.
        self._query_lock = threading.Lock()
        self._snapshot: Snapshot | None = None
        self._state_lock = threading.Lock()
        self._state: IndexState | None = None
        self._thread: _IndexingThread | None = None

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        """The index as it is now. Other queries wait meanwhile."""
        with self._query_lock:
            yield self._current_snapshot()

    def update(self, progress: Progress = no_progress) -> int:
        """Puts everything on disk, with vectors if the model is ready. Returns the number of live documents."""
        # Only a server has other threads to yield to.
        self._repair_and_build(progress, _yielding_pause(lambda: False) if self._thread else no_pause)
        with self.snapshot() as snapshot:
            return snapshot.keywords.count

    def update_until(self, must_stop: Callable[[], bool]) -> None:
        """Like `update`, but ends soon after `must_stop` returns True. Finished segments are kept."""
        with suppress(_Stopped):
            self._repair_and_build(no_progress, _yielding_pause(must_stop))

    def rebuild(self, progress: Progress = no_progress) -> int:
        """Discards the index, then builds it as `update` does."""
        with self._store.build_lock(_MAX_LOCK_WAIT_SECONDS):
            self._store.remove(self._store.names())
            self._forget_segments()
        return self.update(progress)

    def start_background(self) -> None:
        """Loads the model and leaves large builds to a thread, so that no query waits for either."""
        with self._query_lock:
            if self._thread is None:
                self._thread = _IndexingThread(self._build_unless_busy)
                self._model.when_ready(self._thread.wake)
        self._model.start()

    def wake(self, *, urgent: bool = False) -> None:
        """Tells the background thread, if there is one, that the source changed."""
        if thread := self._thread:
            thread.wake(urgent=urgent)

    def close(self) -> None:
        with self._query_lock:
            if self._thread:
                self._thread.stop()
            self._thread = self._snapshot = None
            self._forget_segments()

    def _current_snapshot(self) -> Snapshot:
        if self._thread:
            # Retries a load that failed.
            self._model.start()
        if self._store.mapped_file_changed():
            self._forget_segments()
        state, snapshot = self._current_state(), self._snapshot
        if snapshot and snapshot.state is state and not snapshot.partial and self.folder.is_dir():
            return snapshot
        last = state.version.last_number
        try:
            for segment_set in state.segment_sets:
                segment_set.catch_up(last)
        except GenerationChanged:
            return self._current_snapshot()
        if not self._thread and last:
            unsaved = max(segment_set.unsaved_count(last) for segment_set in state.segment_sets)
            if unsaved >= min(last, _MIN_BACKLOG_TO_SAVE):
                self._build_unless_busy(no_pause)
        self._snapshot = Snapshot(state, self._source)
        self.wake(urgent=self._snapshot.partial)
        return self._snapshot

    def _current_state(self) -> IndexState:
        """The same object for as long as nothing changes."""
        with self._state_lock:
            version, model = self._source.version(), self._model.ready()
            if not self._state or self._state.version != version or self._state.model is not model:
                self._state = self._next_state(self._state, version, model)
            return self._state

    def _next_state(self, old: IndexState | None, version: Version, model: Model | None) -> IndexState:
        """Reuses the segments unless the source was recreated or has shrunk."""
        generation = version.generation
        if old and old.version.generation == generation and old.version.last_number <= version.last_number:
            retirements, keywords, vectors = old.retirements, old.keywords, old.vectors
        else:
            retirements, vectors = np.empty(0, np.intp), None
            keywords = SegmentSet(Keywords(), self._store, self._source, generation)
        if version.retirements > len(retirements):
            newer = self._source.retired_since(len(retirements))
            retirements = np.concatenate([retirements, np.array(newer, np.intp)])
        if model and not vectors:
            vectors = SegmentSet(Vectors(model), self._store, self._source, generation)
        return IndexState(version, retirements, model, keywords, vectors)

    def _forget_segments(self) -> None:
        with self._state_lock:
            self._state = None

    def _build_unless_busy(self, pause: Pause) -> bool:
        """Builds what is missing, or returns False if another builder, in any process, is running."""
        with self._store.build_lock(timeout=0) as acquired:
            if acquired:
                self._build(no_progress, pause)
            return acquired

    def _repair_and_build(self, progress: Progress, pause: Pause) -> None:
        """Waits for other builders, then builds what is missing or damaged on disk."""
        with self._store.build_lock(_MAX_LOCK_WAIT_SECONDS):
            for segment_set in self._current_state().segment_sets:
                segment_set.recheck_disk()
            self._build(progress, pause)

    def _build(self, progress: Progress, pause: Pause) -> None:
        state = self._current_state()
        try:
            for segment_set in state.segment_sets:
                segment_set.build(state.retired, progress, pause)
        except GenerationChanged:
            self._build(progress, pause)


class _Stopped(Exception):
    """A build was told to stop."""


def _yielding_pause(must_stop: Callable[[], bool]) -> Pause:
    """A `Pause` that hands over the GIL far more often than Python would.

    Another thread gives up the GIL at each system call, and by default waits 5 ms to get it back.
    """
    slice_end = 0.0

    def pause() -> None:
        nonlocal slice_end
        if time.perf_counter() >= slice_end:
            if must_stop():
                raise _Stopped
            time.sleep(0)
            slice_end = time.perf_counter() + _SLICE_SECONDS

    return pause


class _IndexingThread:
    """Keeps a server's index on disk: it builds at once, and again whenever it is woken."""

    def __init__(self, try_build: Callable[[Pause], bool]) -> None:
        self._requested, self._urgent, self._stop = threading.Event(), threading.Event(), threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=[try_build], name="gitjournal-index", daemon=True
        )
        self._thread.start()

    def wake(self, *, urgent: bool = False) -> None:
        if urgent:
            self._urgent.set()
        self._requested.set()

    def stop(self) -> None:
        self._stop.set()
        self.wake(urgent=True)
        self._thread.join()

    def _run(self, try_build: Callable[[Pause], bool]) -> None:
        while not self._stop.is_set():
            try:
                if not try_build(_yielding_pause(self._stop.is_set)):
                    self._requested.set()
            except _Stopped:
                return
            except Exception:  # noqa: BLE001 - the thread must outlive a failing catalog; queries report that
                _log.info("Indexing failed, and is tried again at the next change.", exc_info=True)
            self._requested.wait()
            # Writes come in bursts, and queries do not wait for the disk.
            self._urgent.wait(_DEBOUNCE_SECONDS)
            self._requested.clear()
            self._urgent.clear()
