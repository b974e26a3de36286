"""Decides where each list of a page ends, so that an open page keeps its rows when it is loaded again.

A page carries the keys of its rows, and its script sends them back with a refresh, an action or "Show more".
"""

import zlib
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import TypeVar
from urllib.parse import parse_qsl, urlencode

from starlette.requests import Request

from gitjournal.errors import InvalidInput

T = TypeVar("T")

_MAX_KEYS = 500
# Follows the last key of a list that is shown whole. Such a list also shows what is added at its end.
_END = "end"


class ShownRows(list[T]):
    """The first items of a list. "Show more" asks for more of them by the list's name."""

    name: str
    total: int | None
    has_more: bool


class Rows:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._before = {name: keys.split() for name, keys in parse_qsl(request.headers.get("x-rows", ""))}
        self._now: dict[str, list[str]] = {}

    def __str__(self) -> str:
        """The header with which this page asks for its next version."""
        return urlencode({name: " ".join(keys[-_MAX_KEYS:]) for name, keys in self._now.items()})

    def first(
        self,
        name: str,
        default_size: int,
        source: Sequence[T] | Callable[[int], Sequence[T]],
        key: Callable[[T], object] = attrgetter("id"),
        total: int | None = None,
    ) -> ShownRows[T]:
        """Return as many items as the address asks for, and all up to the last one that the open page shows.

        `source` is the list, or a function that returns its first so many items.
        """
        size = self._size(name, default_size)
        before = self._before.get(name, [])
        held = set() if before == [_END] else set(before)
        limit = max(len(held), size) + 1
        while True:
            items = source(limit) if callable(source) else source[:limit]
            keys = [f"{zlib.crc32(str(key(item)).encode()):x}" for item in items]
            # The last item that was asked for only tells whether the list goes on.
            keys = keys[:-1] if len(items) == limit else [*keys, _END]
            # A missing row may have moved down, so it is looked for further on.
            if held.issubset(keys) or _END in keys or limit >= size + _MAX_KEYS:
                break
            limit = min(limit * 3, size + _MAX_KEYS)
        end = max((index for index, row in enumerate(keys, 1) if row in held), default=size)
        # Only a user's action fills a list up again.
        if self._request.headers.get("x-console") != "refresh":
            end = max(end, size)
        shown = ShownRows(items[:end])
        shown.name, shown.has_more = name, end < len(items)
        shown.total = total if callable(source) else len(source)
        self._now[name] = keys[:end] if shown.has_more else keys
        return shown

    def _size(self, name: str, default: int) -> int:
        typed = self._request.query_params.get(f"{name}_shown") or str(default)
        if not (typed.isdecimal() and len(typed) < 7):
            raise InvalidInput(
                f"`{name}_shown` must be a number below a million.", "Take it out of the address."
            )
        return max(int(typed), 1)
