"""Keeps glibc's allocator from holding on to freed memory, which was a tenth of a server's."""

import ctypes
import sys
import threading
import time

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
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
    # Larger blocks go back to the system when freed. Left alone, glibc raises both limits once a model has loaded.
    libc.mallopt(_M_MMAP_THRESHOLD, 1 << 20)
    libc.mallopt(_M_TRIM_THRESHOLD, 4 << 20)
    threading.Thread(target=trim, name="gitjournal-heap", daemon=True).start()
