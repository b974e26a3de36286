"""Keeps glibc's allocator from holding on to freed memory, which was a tenth of a server's."""

import ctypes
import sys

_M_ARENA_MAX = -8
_LIBC = ctypes.CDLL(None) if sys.platform == "linux" else None


def use_one_heap() -> None:
    """Call this before threads start, since each would get a heap of its own."""
    if mallopt := getattr(_LIBC, "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)


def release_freed_memory() -> None:
    if malloc_trim := getattr(_LIBC, "malloc_trim", None):
        malloc_trim(0)
