"""The files in which clones share counts: `usage/<month>/<clone>.yaml`.

A year of them has too many lines for a YAML parser, so they are read line by line, and other lines are ignored.
"""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from datetime import date
from itertools import groupby

SHOWN, HELD, ANSWERED, OVERRIDDEN, ASKED = KINDS = ("shown", "held", "answered", "overridden", "asked")
USAGE = "usage"
SHARE_SUBJECT = "Share usage counts"

Counts = Counter[tuple[str, int, str]]
"""By day, entry id and kind of use."""

_LINE = re.compile(r"^(?:(\d{4}-\d\d-\d\d):|  (\d{15}): \{(.*)\})", re.MULTILINE | re.ASCII)
_COUNT = re.compile(rf"({'|'.join(KINDS)}): ([1-9]\d{{0,8}})\b", re.ASCII)


def is_day(text: str) -> bool:
    with suppress(ValueError):
        return date.fromisoformat(text).isoformat() == text
    return False


def parse_counts(data: bytes | None, month: str) -> Counts:
    """The counts of a file that is in this month's folder."""
    counts = Counts()
    day = ""
    for heading, entry_id, fields in _LINE.findall((data or b"").decode("utf-8-sig", "replace")):
        if heading:
            day = heading if heading[:7] == month and is_day(heading) else ""
        elif day:
            for kind, count in _COUNT.findall(fields):
                counts[day, int(entry_id), kind] = int(count)
    return counts


def format_counts(counts: Counts) -> bytes:
    lines = []
    for day, keys_of_day in groupby(sorted(counts), lambda key: key[0]):
        lines.append(f"{day}:\n")
        for entry_id, keys in groupby(keys_of_day, lambda key: key[1]):
            lines.append(f"  {entry_id}: {{{', '.join(f'{key[2]}: {counts[key]}' for key in keys)}}}\n")
    return "".join(lines).encode()


def without_entries(counts: Counts, ids: Collection[int]) -> Counts:
    return Counts({key: count for key, count in counts.items() if key[1] not in ids})
