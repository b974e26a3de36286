"""Commands for adding, showing, editing, rating, deleting, searching and archiving entries."""

from typing import Any

import click

from gitjournal.cli import render
from gitjournal.cli.operation_options import Option, options, page_options
from gitjournal.cli.terminal import Terminal, command
from gitjournal.cli.text import (
    count_entries,
    open_editor,
    save_draft_on_error,
    text_or_editor,
    text_or_stdin,
)
from gitjournal.operations.archive import Archived, archive_entries
from gitjournal.operations.entries import (
    Updated,
    create_entry,
    delete_entry,
    get_entry,
    get_recent,
    update_entry,
)
from gitjournal.operations.ratings import Rated, rate_entry
from gitjournal.operations.search import search as team_search
from gitjournal.operations.search import semantic_search
from gitjournal.records.rating import RATINGS, WITHDRAWN
from gitjournal.records.record import FILTERS, INPUTS

_INPUTS = " ".join(INPUTS)
_FILTERS = " ".join(name for name in FILTERS if name != "project_number")


@command("add")
@click.argument("text", required=False)
@options(
    create_entry,
    f"entry_type tags significance_type cites parent_id supersedes {_INPUTS} issue_number pr_number",
    significance_type=Option("--significance", "KIND", "Such as decision or lesson_learned."),
    parent_id=Option("--reply-to", "ID", "The entry that it answers."),
)
def add(terminal: Terminal, text: str | None, **fields: Any) -> None:
    """Save an entry. TEXT may be `-`, for standard input; without it, your editor opens.

    Example: gitjournal add "Orders move to a queue" --type project_decision --tag orders
    """
    content = text_or_editor(text)
    with save_draft_on_error(content if text is None else None):
        answer = terminal.run(create_entry.for_people(), content=content, **fields)
    terminal.show(answer, render.added)


@command("show", reads=True)
@click.argument("entry_id", metavar="ID")
@page_options
def show(terminal: Terminal, entry_id: str, **page: int | None) -> None:
    """Print an entry or flag in full. The first digits of an ID are enough.

    Its replies, steps and links come a page at a time.

    Example: gitjournal show 4839
    """
    terminal.show(terminal.run(get_entry, entry_id=terminal.full_id(entry_id), **page), render.whole_entry)


@command("edit")
@click.argument("entry_id", metavar="ID")
@click.argument("text", required=False)
@click.option("--content", metavar="TEXT", help="The same as TEXT.")
@options(
    update_entry,
    f"entry_type tags cites supersedes target_user {_INPUTS}",
    tags=Option(help="Replaces all its tags; '' removes them."),
    cites=Option(help="Replaces its citations."),
    target_user=Option(help="Whom a flag or hand-off is for, or none."),
    expires=Option(help="The last day on which it holds, or none."),
)
def edit(terminal: Terminal, entry_id: str, text: str | None, content: str | None, **changes: Any) -> None:
    """Change an entry. Given only an ID, it opens the text in your editor.

    Example: gitjournal edit 4839 "Retry 5 times" --tag orders,retries
    """
    full_id = terminal.full_id(entry_id)
    if text is None:
        text = content
    if text is None and changes["entry_type"] is None and not any(changes.values()):
        answer = _edit_in_editor(terminal, full_id)
    else:
        text = text and text_or_stdin(text)
        answer = terminal.run(update_entry.for_people(), entry_id=full_id, content=text, **changes)
    terminal.show(answer, lambda result: f"Saved {full_id}." if result["changed"] else "Nothing changed.")


def _edit_in_editor(terminal: Terminal, entry_id: int) -> Updated:
    entry = terminal.call().live_entry(entry_id)
    content = open_editor(entry.record.content)
    with save_draft_on_error(content):
        return terminal.run(update_entry, entry_id=entry_id, content=content, revision=entry.revision)


@command("delete")
@click.argument("entry_id", metavar="ID")
def delete(terminal: Terminal, entry_id: str) -> None:
    """Remove an entry for everyone. Its text stays in git history.

    Example: gitjournal delete 4839
    """
    answer = terminal.run(delete_entry, entry_id=terminal.full_id(entry_id))
    terminal.show(answer, lambda result: str(result["message"]))


@command("rate")
@click.argument("entry_id", metavar="ID")
@click.argument("rating", type=click.Choice(RATINGS, case_sensitive=False))
@click.argument("note", required=False)
def rate(terminal: Terminal, entry_id: str, rating: str, note: str | None) -> None:
    """Say that an entry helped, or is wrong. `none` withdraws your rating.

    A wrong entry is not delivered automatically until it is edited. NOTE may be `-`, for standard input.

    Example: gitjournal rate 4839 wrong "We moved to pnpm in March"
    """
    full_id = terminal.full_id(entry_id)
    answer = terminal.run(rate_entry, entry_id=full_id, rating=rating, note=note and text_or_stdin(note))
    terminal.show(answer, _format_rated)


def _format_rated(answer: Rated) -> str:
    entry_id, rating = answer["entry_id"], answer["rating"]
    done = f"Withdrew your rating of {entry_id}." if rating == WITHDRAWN else f"Rated {entry_id}: {rating}."
    stopped = " It is not delivered automatically while anyone rates this version wrong."
    return (done if answer["changed"] else "Nothing changed.") + (stopped if answer["stopped"] else "")


@command("recent", reads=True)
@options(get_recent, "limit offset sort_by", sort_by=Option(help="timestamp or importance."))
def recent(terminal: Terminal, **arguments: Any) -> None:
    """List the newest entries.

    Example: gitjournal recent -n 5
    """
    answer = terminal.run(get_recent, **arguments)
    terminal.show(answer, lambda result: render.entry_list(result, 'No entries. Add one: gitjournal add "…"'))


@command("search", reads=True)
@click.argument("words", metavar="[QUERY]", nargs=-1)
@click.option("--semantic", is_flag=True, help="By meaning alone: no word need be shared.")
@options(
    team_search,
    f"tags entry_type author {_FILTERS} reviewed_only include_archived start_date end_date "
    "sort_by as_of limit offset",
    sort_by=Option(help="relevance, timestamp or importance."),
    as_of=Option(help="The journal on a day, or at a commit or tag of the code."),
)
def search(terminal: Terminal, words: tuple[str, ...], semantic: bool, **filters: Any) -> None:
    """Find journal entries by words and filters, best first.

    "Double quotes" in the query mean a phrase. It lists weak matches and superseded entries too. For only the best
    current results, with commits and decision records, use `why`; to list the entries about a file, use `recall`.

    Example: gitjournal search why is checkout slow --since 2026-01-01
    """
    if semantic and filters["sort_by"]:
        raise click.UsageError("--semantic always sorts by similarity; leave out --sort.")
    if semantic and filters["as_of"]:
        raise click.UsageError("--semantic searches only today's journal; leave out --semantic or --as-of.")
    given_filters = {name: value for name, value in filters.items() if value is not None}
    if words and not filters["sort_by"]:
        # Load the model while git checks for updates and hand edits.
        terminal.context.model.start()
    tool = semantic_search if semantic else team_search
    answer = terminal.run(tool, query=" ".join(words), **given_filters)
    terminal.show(answer, lambda result: render.entry_list(result, "Nothing found."))
    if "hint" in answer and not terminal.as_json:
        semantic_could_help = not (semantic or answer["keywords_only"] or filters["as_of"])
        terminal.hint(f"{answer['hint']} Try --semantic." if semantic_could_help else answer["hint"])


@command("archive")
@click.argument("entry_ids", metavar="ID...", nargs=-1, required=True)
@options(
    archive_entries,
    "replaced_by restore dry_run",
    replaced_by=Option(metavar="ID", help="The entry to keep. It gains their tags, links and citations."),
    restore=Option(help="Bring archived or expired entries back."),
)
def archive(terminal: Terminal, entry_ids: tuple[str, ...], **arguments: Any) -> None:
    """Take entries out of recall and lists. `show` and `search --archived` still find them.

    Example: gitjournal archive 4839 7710 --replaced-by 9052
    """
    ids = [terminal.full_id(prefix) for prefix in entry_ids]
    terminal.show(terminal.run(archive_entries, entry_ids=ids, **arguments), _format_archived)


def _format_archived(answer: Archived) -> str:
    verb, ids = ("restore", answer["restored"]) if "restored" in answer else ("archive", answer["archived"])
    action = f"Would {verb}" if answer.get("dry_run") else f"{verb.capitalize()}d"
    replacement = f", replaced by {answer['replaced_by']}" if "replaced_by" in answer else ""
    return "\n".join(
        [f"{action} {count_entries(len(ids))}{replacement}.", *(f"  {entry_id}" for entry_id in ids)]
    )
