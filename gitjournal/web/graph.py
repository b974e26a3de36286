"""The graph page. Each cluster of linked entries is laid out as a tree that grows to the right."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from starlette.responses import Response

from gitjournal.calls.entry_arguments import ListFilters
from gitjournal.catalog.entries import Entry, Relationship
from gitjournal.catalog.filters import EVERYTHING
from gitjournal.operations.entries import complete_id
from gitjournal.operations.links import neighbourhood
from gitjournal.web.rendering import render
from gitjournal.web.timeline import tag_counts
from gitjournal.web.visit import Visit

CARD_WIDTH, CARD_HEIGHT = 232, 68
_COLUMN, _ROW = CARD_WIDTH + 138, CARD_HEIGHT + 12
_CURVE_WIDTH = 40
_MARGIN = 4
_MAX_DRAWN = 60


class Card(NamedTuple):
    entry: Entry
    x: int
    y: int


class Arrow(NamedTuple):
    link: Relationship
    line: str
    head: str
    """The arrowhead's SVG path. It is kept off a card's right edge, which several lines share."""
    label_at: tuple[int, int] | None
    """Only the links of the tree have room for a label."""


class Cluster(NamedTuple):
    cards: list[Card]
    arrows: list[Arrow]
    width: int
    height: int


def clusters(entries: Sequence[Entry], links: Sequence[Relationship], focus: int | None) -> list[Cluster]:
    """Lay out each cluster. Its root is the focus, or else the entry that needs the fewest columns."""
    unplaced = {entry.id: entry for entry in entries}
    links = [link for link in links if link.from_entry_id != link.to_entry_id]
    neighbours: defaultdict[int, list[int]] = defaultdict(list)
    for start, finish, _, _ in links:
        neighbours[start].append(finish)
        neighbours[finish].append(start)
    for ids in neighbours.values():
        ids.sort(key=lambda entry_id: unplaced[entry_id].timestamp)
    laid_out_clusters = []
    for entry in entries:
        if entry.id in unplaced and entry.id in neighbours:
            members = {entry_id: unplaced.pop(entry_id) for entry_id in _shortest_paths(entry.id, neighbours)}
            trees = [_shortest_paths(root, neighbours) for root in ([focus] if focus in members else members)]
            narrowest = min(trees, key=lambda tree: max(map(len, tree.values())))
            laid_out_clusters.append(_lay_out_cluster(narrowest, members, links))
    return laid_out_clusters


def _shortest_paths(root: int, neighbours: Mapping[int, list[int]]) -> dict[int, tuple[int, ...]]:
    """Return the shortest path to each entry, so that no link skips a column and passes behind a card."""
    routes: dict[int, tuple[int, ...]] = {root: (root,)}
    reached = [root]
    for current in reached:
        for other in neighbours[current]:
            if other not in routes:
                routes[other] = (*routes[current], other)
                reached.append(other)
    return routes


def _lay_out_cluster(
    routes: Mapping[int, tuple[int, ...]], entries: Mapping[int, Entry], links: Sequence[Relationship]
) -> Cluster:
    cards: list[Card] = []

    def place(route: tuple[int, ...], row: int) -> int:
        """Place a subtree, and return the first free row below it."""
        position, next_row = len(cards), row
        for child in routes.values():
            if child[:-1] == route:
                next_row = place(child, next_row)
        # Centre the card on its subtree, but keep it near the top of a tall one.
        y = row * _ROW + min(max(0, next_row - row - 1), 7) * _ROW // 2
        cards.insert(position, Card(entries[route[-1]], _MARGIN + (len(route) - 1) * _COLUMN, _MARGIN + y))
        return max(next_row, row + 1)

    place(next(iter(routes.values())), 0)
    card_by_id = {card.entry.id: card for card in cards}
    edges_to_label = {frozenset(route[-2:]) for route in routes.values()}
    arrows = []
    for link in links:
        if link.from_entry_id in card_by_id:
            start, finish = card_by_id[link.from_entry_id], card_by_id[link.to_entry_id]
            ends = frozenset(link[:2])
            arrows.append(_arrow(link, start, finish, ends in edges_to_label))
            edges_to_label.discard(ends)
    width = max(card.x for card in cards) + CARD_WIDTH + _CURVE_WIDTH
    return Cluster(cards, arrows, width, max(card.y for card in cards) + CARD_HEIGHT + _MARGIN)


def _arrow(link: Relationship, start: Card, finish: Card, is_labelled: bool) -> Arrow:
    first, second = sorted((start, finish), key=lambda card: card.x)
    y1, y2 = (card.y + CARD_HEIGHT // 2 + (0 if is_labelled else 16) for card in (first, second))
    left, right = first.x + CARD_WIDTH, second.x
    if first.x == second.x:
        curve_x = left + _CURVE_WIDTH
        return Arrow(
            link, f"M{left} {y1}C{curve_x} {y1} {curve_x} {y2} {left + 7} {y2}", f"M{left + 7} {y2}h-6", None
        )
    # The line bends beside the left card, and leaves a straight run for the label.
    line = f"M{left} {y1}C{left + 34} {y1} {left + 14} {y2} {left + 48} {y2}H{right}"
    head = f"M{right - 7} {y2}h6" if start is first else f"M{left + 56} {y2}h-6"
    return Arrow(link, line, head, (right - 10, y2 - 8) if is_labelled else None)


def graph_page(visit: Visit) -> Response:
    call, tag = visit.call, visit.query.get("tag")
    focus = complete_id(call, visit.query["entry"]) if visit.query.get("entry") else None
    tag_filter = ListFilters(tags=[tag] if tag else None, include_archived=True).for_catalog(call)
    seeds = [focus] if focus else call.entries.linked_ids(tag_filter, _MAX_DRAWN + 1)
    # A tag's entries are drawn with what they link to, which may lack the tag.
    subgraph = neighbourhood(call, seeds, EVERYTHING, 1 if tag and not focus else _MAX_DRAWN, _MAX_DRAWN)
    return render(
        visit,
        "graph",
        focus=focus,
        card_width=CARD_WIDTH,
        card_height=CARD_HEIGHT,
        clusters=clusters(subgraph.entries, subgraph.links, focus),
        is_cut=subgraph.is_cut,
        undrawn=subgraph.undrawn,
        tags=tag_counts(call, EVERYTHING),
    )
