"""Commands that raise, list and resolve flags."""

from typing import Any

import click

from gitjournal.cli import render
from gitjournal.cli.operation_options import Option, options
from gitjournal.cli.shared_options import complete_from
from gitjournal.cli.terminal import IdPrefix, Terminal, command
from gitjournal.cli.text import one_line, text_or_stdin
from gitjournal.operations.flags import list_flags, pass_flag, resolve_flag
from gitjournal.records import vocabulary


@command("flag", example='blocker "The migration blocks the deploy" --to bob')
@click.argument("flag_type", metavar="TYPE", shell_complete=complete_from(vocabulary.DEFAULT_FLAG_TYPES))
@click.argument("message")
@options(
    pass_flag,
    "target_user link issue_number pr_number entry_id cites tags",
    target_user=Option(help="Who should act: a name, or me."),
    link=Option(metavar="URL", help="A related page."),
    entry_id=Option("--entry", "ID"),
)
def flag(terminal: Terminal, message: str, **fields: Any) -> None:
    """Ask for a teammate's attention.

    TYPE is blocker, needs_review, help_requested or fyi, unless your team has its own.
    """
    answer = terminal.run(pass_flag, message=text_or_stdin(message), **fields)
    terminal.show(answer, f"Flagged {answer['entry']['id']}.")


@command("flags", example="--to bob", reads=True)
@options(list_flags, "status", status=Option(help="open (the default), resolved or all."))
@click.option("--all", "everything", is_flag=True, help="The same as --status all.")
@options(list_flags, "flag_type target_user limit offset")
def flags(terminal: Terminal, status: str | None, everything: bool, **arguments: Any) -> None:
    """List open flags."""
    page = terminal.run(list_flags, status="all" if everything else status, **arguments)
    when_empty = "No such flags." if status or everything else "No open flags."
    terminal.show(page, render.listing(map(render.entry, page["flags"]), when_empty, page["next_offset"]))


@command("resolve", example='7710 "Reordered in PR 88"')
@click.argument("flag_id", metavar="ID", type=IdPrefix)
@click.argument("note", required=False)
def resolve(terminal: Terminal, flag_id: int, note: str | None) -> None:
    """Close a flag, with a note on how it was settled."""
    answer = terminal.run(resolve_flag, flag_id=flag_id, resolution=note)
    already = f"{flag_id} was already resolved by {one_line(answer.get('resolved_by') or 'someone')}."
    terminal.show(answer, already if answer["already_resolved"] else f"Resolved {flag_id}.")
