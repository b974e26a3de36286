"""Keeps glibc's allocator from holding on to freed memory, which was a tenth of a server's."""

import ctypes
import sys
import threading
import time

_M_ARENA_MAX = -8
_TRIM_SECONDS = 2.0


def keep_heap_small() -> None:
    """Call this before other threads start, since each would get a heap of its own."""
    libc = ctypes.CDLL(None) if sys.platform == "linux" else None
    if libc is None or not hasattr(libc, "malloc_trim"):
        return

    def trim() -> None:
        while True:
            time.sleep(_TRIM_SECONDS)
            libc.malloc_trim(0)

    libc.mallopt(_M_ARENA_MAX, 1)
    threading.Thread(target=trim, name="gitjournal-heap", daemon=True).start()
