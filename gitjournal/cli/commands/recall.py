"""The `why` and `recall` commands, which show what the team knows about code or a topic."""

from typing import Any, cast

import click

from gitjournal.calls.entry_view import EntryView
from gitjournal.cli import render
from gitjournal.cli.operation_options import Option, options
from gitjournal.cli.terminal import Terminal, command
from gitjournal.cli.text import indented, text_or_stdin
from gitjournal.operations.recall import recall, recall_for_files
from gitjournal.recall.answer import Recalled
from gitjournal.recall.source import SHORT_HASH, Result
from gitjournal.records import times


@command("why", example='src/pay.py:10-24 --about "rounding of totals"', reads=True)
@click.argument("paths", metavar="[PATH[:LINES]]...", nargs=-1)
@options(
    recall,
    "query limit as_of",
    query=Option("--about", help="A question, a task or an error message. `-` reads standard input."),
    limit=Option(help="The most results to show."),
    as_of=Option(help="What was known on a day, or at a commit or tag of the code."),
)
def why(terminal: Terminal, paths: tuple[str, ...], query: str | None, **arguments: Any) -> None:
    """Show what notes, decision records and commits say about some code or a topic.

    It gives the few best results that are still current, or nothing. To browse all journal entries that match some
    words, use `search`; to list all that cite or mention a file, use `recall`.

    It needs no journal. With no path and no --about, it asks about the files changed on this branch.
    """
    query = query and text_or_stdin(query)
    answer = terminal.run(recall, paths=paths, query=query, **arguments)
    terminal.show(answer, format_recalled(answer))
    if query or answer["results"]:
        return
    if not paths:
        terminal.hint(
            'That is for the files changed on this branch, if any. Name a file, or use --about "…".'
        )
    elif not any("." in path or "/" in path for path in paths):
        terminal.hint('To ask in words, use --about "…".')


def format_recalled(answer: Recalled) -> str:
    results = map(_format_result, answer["results"])
    if not answer.get("partial"):
        return render.listing(results, "The team has recorded nothing on this.")
    note = render.dim("Older history is still being indexed, so asking again may find more.")
    return render.paragraphs(render.listing(results, "Nothing found yet."), note)


def _format_result(result: Result) -> str:
    if result["source"] == "journal":
        text = render.entry(cast(EntryView, {"resolved": "resolution" in result, **result}), None)
    else:
        text = _format_commit_or_decision(result)
    contradictions = [f"contradicts {entry_id}" for entry_id in result.get("contradicts", ())]
    return f"{text}\n  {render.dim('; '.join([result['matched'], *contradictions]))}"


def _format_commit_or_decision(result: Result) -> str:
    is_commit = result["source"] == "commit"
    status = "reverted" if "reverted_by" in result else result.get("status")
    header = render.colored(
        (str(result["id"])[: SHORT_HASH if is_commit else None], "cyan"),
        ("commit" if is_commit else "decision record", "magenta"),
        (result["author"], None),
        (times.local_day(result["timestamp"]), None),
        (status, "green" if status == "accepted" else "yellow"),
        (result.get("prUrl"), "blue"),
    )
    title = result.get("title") or ""
    text = result["content"] if title in result["content"][:300] else f"{title}\n{result['content']}"
    return f"{header}\n{indented(text)}"


@command("recall", example="src/pay.py", reads=True)
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@options(recall_for_files, "stale_only limit offset", stale_only=Option("--stale"))
def recall_command(terminal: Terminal, **arguments: Any) -> None:
    """List all journal entries that cite or mention files.

    It shows whether the cited code has changed, and by default takes the files changed on this branch. For only the
    best results, with commits and decision records, use `why`; to find entries by their words, use `search`.
    """
    answer = terminal.run(recall_for_files, **arguments)
    when_empty = "Nothing is stale." if arguments["stale_only"] else "Nothing cites or mentions those files."
    terminal.show(answer, render.entry_list(answer, answer.get("hint", when_empty)))
