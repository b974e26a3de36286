"""Commands that show which entries are used, and that turn the sharing of counts on or off."""

from collections.abc import Iterable

from gitjournal.cli import render
from gitjournal.cli.terminal import Terminal, command, command_group
from gitjournal.cli.text import one_line
from gitjournal.operations.usage import Totals, UsageReport, get_usage, share_usage

_MAX_ROWS = 10
_COLUMNS = tuple(Totals.__annotations__)

usage = command_group("usage", "See which entries are used, and share the counts with the team.", "show")


@command("show", usage, reads=True, refuses="personal")
def show(terminal: Terminal) -> None:
    """List the most used entries, those never used, and totals by week."""
    report = terminal.run(get_usage)
    terminal.show(report, _format_report(report))


@command("enable", usage, refuses="personal")
def enable(terminal: Terminal) -> None:
    """Have the team's clones share counts for each entry and day."""
    text = "Clones now share counts for each entry and day. To opt out, set `usage: off` in your config.yaml."
    terminal.show(terminal.run(share_usage, enabled=True), text)


@command("disable", usage, refuses="personal")
def disable(terminal: Terminal) -> None:
    """Stop sharing counts. Each clone still counts for itself."""
    text = "Clones no longer share counts. Those already shared stay in the journal's usage/ folder, unread."
    terminal.show(terminal.run(share_usage, enabled=False), text)


def _format_report(report: UsageReport) -> str:
    scope, since = "the team" if report["team"] else "this machine", report["since"]
    summary = f"Counts from {scope}, since {since}." if since else "Nothing is counted yet."
    if not report["team"]:
        summary += " `gitjournal usage enable` adds the team's."
    elif report["opted_out"]:
        summary += " You have opted out, so yours are not shared."
    blocks = [summary]
    labels = {entry["id"]: f"{entry['id']}  {one_line(entry['summary'])}" for entry in report["entries"]}
    if used := [entry for entry in report["entries"] if any(map(entry.get, _COLUMNS))][:_MAX_ROWS]:
        blocks.append(_format_table("Most used", ((entry, labels[entry["id"]]) for entry in used)))
    if never := report["never_used"]:
        title = f"Never used: {len(never):,}{', of which the oldest' if never[_MAX_ROWS:] else ''}"
        blocks.append("\n".join([render.heading(title), *(labels[key] for key in never[:_MAX_ROWS])]))
    if weeks := report["weeks"][:_MAX_ROWS]:
        blocks.append(_format_table("By week", ((week, week["week"]) for week in weeks)))
    return "\n\n".join(blocks)


def _format_table(title: str, rows: Iterable[tuple[Totals, str]]) -> str:
    lines = [render.heading(title), " ".join(f"{name:>6}" for name in _COLUMNS)]
    for totals, label in rows:
        cells = (f"{totals.get(name):>{max(6, len(name))}}" for name in _COLUMNS)
        lines.append(f"{' '.join(cells)}  {label}")
    return "\n".join(lines)
