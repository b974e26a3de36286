"""Work that follows a write in a long-running process, and that the caller need not wait for."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

# Python runs one thread at a time, so work that began at once would hold up the answer.
_DELAY_SECONDS = 0.1
_log = logging.getLogger(__name__)


class Postponed:
    """Runs jobs in order, on a thread, once no more have been added for a moment. Thread-safe."""

    def __init__(self) -> None:
        self._jobs: deque[Callable[[], object]] = deque()
        self._due = 0.0
        self._thread: threading.Thread | None = None
        self._changed = threading.Condition()

    def add(self, job: Callable[[], object]) -> None:
        with self._changed:
            self._jobs.append(job)
            self._due = time.monotonic() + _DELAY_SECONDS
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="gitjournal-postponed", daemon=True)
                self._thread.start()
            self._changed.notify()

    def close(self) -> None:
        """Drops the jobs that have not begun, and waits for the one that has."""
        with self._changed:
            self._jobs.clear()
            self._changed.notify()
            thread = self._thread
        if thread:
            thread.join()

    def _run(self) -> None:
        while job := self._next_job():
            try:
                job()
            except Exception:  # noqa: BLE001 - the next call meets the same problem, and reports it
                _log.info("Work that follows a write failed.", exc_info=True)

    def _next_job(self) -> Callable[[], object] | None:
        with self._changed:
            while self._jobs and (seconds := self._due - time.monotonic()) > 0:
                self._changed.wait(seconds)
            if self._jobs:
                return self._jobs.popleft()
            self._thread = None
            return None
