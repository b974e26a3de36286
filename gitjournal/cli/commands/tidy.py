"""The `tidy` command: lists entries that need attention, or resolves them interactively."""

import shlex
import sys
from collections.abc import Sequence
from typing import Any

import click
from click import style

from gitjournal.cli import render
from gitjournal.cli.operation_options import page_options
from gitjournal.cli.shared_options import complete_from
from gitjournal.cli.terminal import Terminal, command
from gitjournal.cli.text import one_line, pluralize, printable
from gitjournal.errors import JournalError
from gitjournal.operations import findings
from gitjournal.operations import tidy as tools
from gitjournal.operations.tidy import CallView, Findings, FindingView

_KEY_ALIASES = {"\r": "s", "\n": "s", " ": "s", "": "q"}
_NO_FINDINGS = "Nothing needs a look."


@command("tidy", reads=True)
@click.option("--kind", metavar="KIND", shell_complete=complete_from(findings.KINDS), help="Only this kind.")
@click.option("--list", "only_list", is_flag=True, help="Print the findings, as in a pipe, and ask nothing.")
@click.option("--dismiss", multiple=True, metavar="KEY", help="Dismiss this finding for the team. Repeat it.")
@page_options
def tidy(terminal: Terminal, only_list: bool, dismiss: tuple[str, ...], **arguments: Any) -> None:
    """Find wrong, stale and unused notes, duplicates and other problems.

    At a terminal it asks about each finding, and one key settles it. Otherwise it lists them and changes nothing.

    Example: gitjournal tidy --kind stale
    """
    if dismiss:
        _dismiss(terminal, dismiss)
        return
    page = terminal.run(tools.tidy, **arguments)
    can_ask = sys.stdin.isatty() and sys.stdout.isatty() and "remote" not in terminal.flags
    if only_list or terminal.as_json or not can_ask or not page["findings"]:
        terminal.show(page, lambda result: _format_report(terminal, page))
    else:
        terminal.show(page, _format_totals)
        _resolve_interactively(terminal, page)


def _format_totals(page: Findings) -> str:
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in page["totals"].items())
    return f"{pluralize(sum(page['totals'].values()), 'finding')}: {kinds}." if kinds else _NO_FINDINGS


def _format_report(terminal: Terminal, page: Findings) -> str:
    # The suggested commands repeat --team or --space, so that they act on the same journal.
    journal_options = "".join(
        f" --{name} {shlex.quote(terminal.flags[name])}"
        for name in ("team", "space")
        if name in terminal.flags
    )

    def format_with_commands(finding: FindingView) -> str:
        dismiss_command = f"gitjournal tidy --dismiss {finding['key']}"
        if "personal" in terminal.flags:
            dismiss_command += " --personal"
        choices = [
            *((call["does"], call["command"]) for call in _remedy_calls(finding)),
            ("dismiss", dismiss_command),
        ]
        lines = (
            f"{style(one_line(description) + ':', dim=True)} {_printable_command(command_line + journal_options)}"
            for description, command_line in choices
        )
        return "\n".join([_format_finding(finding), *lines])

    more = [f"For more, add --offset {page['next_offset']}."] if page["next_offset"] else []
    return "\n\n".join([_format_totals(page), *map(format_with_commands, page["findings"]), *more])


def _printable_command(command_line: str) -> str:
    """Unlike `one_line`, it keeps the spaces inside a quoted word."""
    return printable(command_line).replace("\n", "\ufffd")


def _format_finding(finding: FindingView) -> str:
    lines = [f"{style(finding['kind'], fg='yellow', bold=True)}: {one_line(finding['reason'])}"]
    lines += map(render.entry, finding["entries"])
    if finding["entries"] and (unshown := len(finding["ids"]) - len(finding["entries"])):
        lines.append(style(f"and {unshown} more", dim=True))
    return "\n".join(lines)


def _remedy_calls(finding: FindingView) -> list[CallView]:
    return [finding["call"], *finding["other_calls"]]


def _resolve_interactively(terminal: Terminal, page: Findings) -> None:
    # Imported late, since a plain list needs no other operation.
    from gitjournal.registry.tools import OPERATIONS

    changed_ids: set[int] = set()
    has_postponed = False
    for number, finding in enumerate(page["findings"], 1):
        if finding["entries"] and changed_ids.intersection(finding["ids"]):
            # An earlier answer may have settled this finding, or made its remedies outdated.
            has_postponed = True
            continue
        calls = {str(digit): call for digit, call in enumerate(_remedy_calls(finding), 1)}
        terminal.echo(f"\n[{number}/{page['count']}] {_format_finding(finding)}")
        for digit, call in calls.items():
            terminal.echo(f"{render.heading(digit)} {one_line(call['does'])}")
        terminal.echo(
            f"{render.heading('d')} dismiss   {render.heading('s')} skip   {render.heading('q')} quit"
        )
        key = _read_key([*calls, "d", "s", "q"])
        if key == "q":
            return
        try:
            if key == "d":
                _dismiss(terminal, [finding["key"]])
            elif key in calls:
                answer = terminal.run(OPERATIONS[calls[key]["tool"]], **calls[key]["arguments"])
                terminal.show(answer, lambda _: "Done. `gitjournal undo` takes it back.")
                changed_ids.update(finding["ids"] if finding["entries"] else ())
        except JournalError as error:
            terminal.echo(style("not done: ", fg="red") + printable(error), err=True)
    if has_postponed or page["next_offset"]:
        terminal.hint("\nThere may be more. Run it again.")


def _read_key(keys: Sequence[str]) -> str:
    """Waits for one of these keys. Enter and the space bar skip, and the end of input quits."""
    while True:
        try:
            key = click.getchar().lower()
        except EOFError:
            return "q"
        key = _KEY_ALIASES.get(key, key)
        if key in keys:
            return key


def _dismiss(terminal: Terminal, keys: Sequence[str]) -> None:
    answer = terminal.run(tools.dismiss_findings, keys=list(keys))
    terminal.show(answer, lambda result: f"Dismissed {pluralize(len(result['dismissed']), 'finding')}.")
