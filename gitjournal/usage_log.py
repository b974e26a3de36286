"""Appends to a clone's local log of how its entries are used: a file for each UTC day, and a line for each use.

A hook's process imports this, so it imports nothing slow. Concurrent processes need no lock, since each only appends.
"""

import os
import time

_MAX_BYTES_PER_DAY = 256 * 1024


def today() -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(time.time()))


def oldest_month() -> str:
    """The first month whose counts are kept, which is this month of last year."""
    day = today()
    return f"{int(day[:4]) - 1}{day[4:7]}"


def record(folder: str, **ids_by_kind: list[int]) -> None:
    """Counts one use of each entry. It never raises, since a count matters less than the work that is counted."""
    lines = "".join(f"{entry_id} {kind}\n" for kind, ids in ids_by_kind.items() for entry_id in ids)
    if not lines:
        return
    file = os.path.join(folder, today())
    try:
        if not os.path.exists(file):
            _start_day(folder)
        with open(file, "ab", buffering=0) as log:
            if log.tell() < _MAX_BYTES_PER_DAY:
                log.write(lines.encode())
    except OSError:
        return


def _start_day(folder: str) -> None:
    from contextlib import suppress

    # Not `makedirs`, which would bring back the folders of a deleted clone.
    with suppress(FileExistsError):
        os.mkdir(folder)
    for day in os.listdir(folder):
        if day < oldest_month():
            with suppress(FileNotFoundError):
                os.remove(os.path.join(folder, day))
