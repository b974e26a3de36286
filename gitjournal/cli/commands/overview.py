"""Commands for links between entries, their graph, statistics and tags."""

from collections.abc import Mapping
from typing import Any

import click

from gitjournal.cli import render
from gitjournal.cli.operation_options import Option, options
from gitjournal.cli.terminal import IdPrefix, Terminal, command
from gitjournal.cli.text import count_entries, one_line
from gitjournal.operations.links import link_entries, visualize_relationships
from gitjournal.operations.statistics import get_statistics, list_tags, merge_tags

_BAR_WIDTH = 30


@command("link", example="4839 2081 --type supersedes")
@click.argument("from_entry_id", metavar="FROM", type=IdPrefix)
@click.argument("to_entry_id", metavar="TO", type=IdPrefix)
@options(
    link_entries,
    "relationship_type description remove",
    relationship_type=Option("--type", "TYPE", "Such as implements or supersedes."),
    remove=Option(help="Take the link away."),
)
def link(terminal: Terminal, **arguments: Any) -> None:
    """Link one entry to another."""
    answer = terminal.run(link_entries, **arguments)
    if "removed" in answer:
        outcome = "Removed" if answer["removed"] else "There was no such link"
    else:
        outcome = "Already linked" if answer["duplicate"] else "Linked"
    terminal.show(answer, f"{outcome}: {one_line(render.format_link(answer['relationship']))}")


@command("graph", example="4839 --depth 3", reads=True)
@click.argument("entry_id", metavar="[ID]", type=IdPrefix, required=False)
@options(
    visualize_relationships,
    "tag depth limit",
    tag=Option(metavar="TAG"),
    limit=Option(help="The most entries to draw."),
)
def graph(terminal: Terminal, **arguments: Any) -> None:
    """Print linked entries as a Mermaid diagram."""
    answer = terminal.run(visualize_relationships, **arguments)
    terminal.show(answer, str(answer["mermaid"]))


@command("stats", example="--by month", reads=True)
@options(get_statistics, "group_by", group_by=Option("--by", "PERIOD", "day, week (the default) or month."))
def stats(terminal: Terminal, group_by: str | None) -> None:
    """Count entries by type, author, tag and period."""
    answer = terminal.run(get_statistics, group_by=group_by)
    period = answer["group_by"]
    charts = {
        "Types": answer["entryTypes"],
        "Authors": {row["author"]: row["count"] for row in answer["authors"][:20]},
        "Tags": {row["name"]: row["count"] for row in answer["topTags"]},
        f"By {period}": {row["period"]: row["count"] for row in answer["entriesByPeriod"][:12]},
    }
    total = f"{count_entries(answer['totalEntries'])}, {answer['periodEntries']:,} this {period}"
    blocks = (f"{render.heading(title)}\n{_bar_chart(counts)}" for title, counts in charts.items() if counts)
    terminal.show(answer, render.paragraphs(total, *blocks))


@command("tags", example="--merge arch architecture", reads=True)
@click.option("--merge", nargs=2, metavar="OLD NEW", help="Replace one tag with another everywhere.")
def tags(terminal: Terminal, merge: tuple[str, str] | None) -> None:
    """List the tags in use."""
    if merge:
        merged = terminal.run(merge_tags, source_tag=merge[0], target_tag=merge[1])
        terminal.show(merged, f"Changed {count_entries(merged['entriesUpdated'])}.")
    else:
        answer = terminal.run(list_tags)
        terminal.show(answer, _bar_chart({tag["name"]: tag["count"] for tag in answer["tags"]}) or "No tags.")


def _bar_chart(counts: Mapping[str, int]) -> str:
    largest = max(counts.values(), default=1)
    return render.table(
        (one_line(name)[:40], f"{'█' * max(1, count * _BAR_WIDTH // largest)} {count:,}")
        for name, count in counts.items()
    )
