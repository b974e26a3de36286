"""Decides where each list of a page ends, so that an open page keeps its rows when it is loaded again.

A page carries the keys of its rows, and its script sends them back with a refresh, an action or "Show more".
"""

import zlib
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Generic, NamedTuple, TypeVar
from urllib.parse import parse_qsl, urlencode

T = TypeVar("T")

_MAX_ROWS = 500
# Follows the last key of a list that is shown whole. Such a list also shows what is added at its end.
_END = "end"


def first_of(items: Sequence[T]) -> Callable[[int], Sequence[T]]:
    """The `fetch` of a list that is in memory."""
    return lambda limit: items[:limit]


class ListPage(NamedTuple, Generic[T]):
    """The first items of a list, and its total length."""

    shown: Sequence[T]
    total: int


class Rows:
    def __init__(self, header: str) -> None:
        self._before = {name: keys.split() for name, keys in parse_qsl(header)}
        self._now: dict[str, list[str]] = {}

    def __str__(self) -> str:
        """The header with which this page asks for its next version."""
        return urlencode({name: " ".join(keys[-_MAX_ROWS:]) for name, keys in self._now.items()})

    def cut(
        self,
        name: str,
        size: int,
        fetch: Callable[[int], Sequence[T]],
        key: Callable[[T], object] = attrgetter("id"),
        *,
        at_least: int = 0,
        keeps_order: bool = False,
    ) -> list[T]:
        """Return a list's items up to the last one that the open page shows, or else its first `size`.

        `fetch` returns the first so many items of the list. Unless the list `keeps_order`, a missing row may have
        moved down, so it is looked for further on.
        """
        before = self._before.get(name, [])
        if before == [_END]:
            before = []
        held = set(before)
        wanted = set(before[-1:]) if keeps_order else held
        limit, max_limit = max(min(len(before), _MAX_ROWS - 1), size) + 1, max(_MAX_ROWS, 2 * size)
        while True:
            items = fetch(limit)
            keys = [f"{zlib.crc32(str(key(item)).encode()):x}" for item in items]
            # The last item that was asked for only tells whether the list goes on.
            keys = keys[:-1] if len(items) == limit else [*keys, _END]
            if wanted.issubset(keys) or _END in keys or limit == max_limit:
                break
            limit = min(limit * 3, max_limit)
        end = max((index for index, row in enumerate(keys, 1) if row in held), default=size)
        end = min(max(end, at_least), limit - 1)
        self._now[name] = keys if end >= len(items) else keys[:end]
        return list(items[:end])

    def has_more(self, name: str) -> bool:
        return _END not in self._now[name]
