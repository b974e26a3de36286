"""Commands that raise, list and resolve flags."""

from typing import Any

import click

from gitjournal.cli import render
from gitjournal.cli.operation_options import Option, options
from gitjournal.cli.shared_options import complete_from
from gitjournal.cli.terminal import Terminal, command
from gitjournal.cli.text import one_line, text_or_stdin
from gitjournal.operations.flags import Resolved, list_flags, pass_flag, resolve_flag
from gitjournal.records import vocabulary


@command("flag")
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

    Example: gitjournal flag blocker "The migration blocks the deploy" --to bob
    """
    answer = terminal.run(pass_flag, message=text_or_stdin(message), **fields)
    terminal.show(answer, lambda result: f"Flagged {result['entry']['id']}.")


@command("flags", reads=True)
@options(list_flags, "status", status=Option(help="open (the default), resolved or all."))
@click.option("--all", "everything", is_flag=True, help="The same as --status all.")
@options(list_flags, "flag_type target_user limit offset")
def flags(terminal: Terminal, status: str | None, everything: bool, **arguments: Any) -> None:
    """List open flags.

    Example: gitjournal flags --to bob
    """
    answer = terminal.run(list_flags, status="all" if everything else status, **arguments)
    when_empty = "No such flags." if status or everything else "No open flags."
    terminal.show(
        answer,
        lambda result: render.listing(result["flags"], render.entry, when_empty, result["next_offset"]),
    )


@command("resolve")
@click.argument("flag_id", metavar="ID")
@click.argument("note", required=False)
def resolve(terminal: Terminal, flag_id: str, note: str | None) -> None:
    """Close a flag, with a note on how it was settled.

    Example: gitjournal resolve 7710 "Reordered in PR 88"
    """
    answer = terminal.run(resolve_flag, flag_id=terminal.full_id(flag_id), resolution=note)
    terminal.show(answer, _format_resolved)


def _format_resolved(answer: Resolved) -> str:
    if answer["already_resolved"]:
        return (
            f"{answer['entry']['id']} was already resolved by {one_line(answer['resolved_by'] or 'someone')}."
        )
    return f"Resolved {answer['entry']['id']}."
