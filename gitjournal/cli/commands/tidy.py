"""The `tidy` command: lists entries that need attention, or resolves them interactively."""

import shlex
import sys
from collections.abc import Sequence
from typing import Any

import click

from gitjournal.cli import render
from gitjournal.cli.operation_options import options
from gitjournal.cli.shared_options import complete_from
from gitjournal.cli.terminal import Terminal, command
from gitjournal.cli.text import one_line, pluralize, printable
from gitjournal.errors import JournalError
from gitjournal.operations import findings
from gitjournal.operations import tidy as tools
from gitjournal.operations.tidy import Findings, FindingView

_KEY_ALIASES = {"\r": "s", "\n": "s", " ": "s", "": "q"}


@command("tidy", example="--kind stale", reads=True)
@click.option("--kind", metavar="KIND", shell_complete=complete_from(findings.KINDS), help="Only this kind.")
@click.option("--list", "only_list", is_flag=True, help="Print the findings, as in a pipe, and ask nothing.")
@click.option("--dismiss", multiple=True, metavar="KEY", help="Dismiss this finding for the team. Repeat it.")
@options(tools.tidy, "limit offset")
def tidy(terminal: Terminal, only_list: bool, dismiss: tuple[str, ...], **arguments: Any) -> None:
    """Find wrong, stale and unused notes, duplicates and other problems.

    At a terminal it asks about each finding, and one key settles it. Otherwise it lists them and changes nothing.
    """
    if dismiss:
        _dismiss(terminal, dismiss)
        return
    page = terminal.run(tools.tidy, **arguments)
    can_ask = sys.stdin.isatty() and sys.stdout.isatty() and "remote" not in terminal.flags
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in page["totals"].items())
    totals = (
        f"{pluralize(sum(page['totals'].values()), 'finding')}: {kinds}."
        if kinds
        else "Nothing needs a look."
    )
    if can_ask and page["findings"] and not (only_list or terminal.as_json):
        terminal.show(page, totals)
        _resolve_interactively(terminal, page)
    else:
        blocks = (_format_with_commands(terminal, finding) for finding in page["findings"])
        more = f"For more, add --offset {page['next_offset']}." if page["next_offset"] else None
        terminal.show(page, render.paragraphs(totals, *blocks, more))


def _format_with_commands(terminal: Terminal, finding: FindingView) -> str:
    flags = terminal.flags
    # The commands repeat --team or --space, so that they act on the same journal.
    journal = "".join(f" --{name} {shlex.quote(flags[name])}" for name in ("team", "space") if name in flags)
    dismiss = f"gitjournal tidy --dismiss {finding['key']}{' --personal' if 'personal' in flags else ''}"
    remedies = [(call["does"], call["command"]) for call in (finding["call"], *finding["other_calls"])]
    lines = [_format_finding(finding)]
    for description, command_line in [*remedies, ("dismiss", dismiss)]:
        # Not `one_line`, which would change the spaces inside a quoted word.
        shown = printable(command_line + journal).replace("\n", "\ufffd")
        lines.append(f"{render.dim(f'{description}:')} {shown}")
    return "\n".join(lines)


def _format_finding(finding: FindingView) -> str:
    lines = [f"{click.style(finding['kind'], fg='yellow', bold=True)}: {one_line(finding['reason'])}"]
    lines += map(render.entry, finding["entries"])
    if finding["entries"] and (unshown := len(finding["ids"]) - len(finding["entries"])):
        lines.append(render.dim(f"and {unshown} more"))
    return "\n".join(lines)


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
        calls = {str(digit): call for digit, call in enumerate([finding["call"], *finding["other_calls"]], 1)}
        terminal.echo(f"\n[{number}/{page['count']}] {_format_finding(finding)}")
        for digit, call in calls.items():
            terminal.echo(f"{render.heading(digit)} {one_line(call['does'])}")
        terminal.echo("   ".join(f"{render.heading(word[0])} {word}" for word in ("dismiss", "skip", "quit")))
        key = _read_key([*calls, "d", "s", "q"])
        if key == "q":
            return
        try:
            if key == "d":
                _dismiss(terminal, [finding["key"]])
            elif key in calls:
                answer = terminal.run(OPERATIONS[calls[key]["tool"]], **calls[key]["arguments"])
                terminal.show(answer, "Done. `gitjournal undo` takes it back.")
                changed_ids.update(finding["ids"] if finding["entries"] else ())
        except JournalError as error:
            terminal.echo(click.style("not done: ", fg="red") + printable(error), err=True)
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
    terminal.show(answer, f"Dismissed {pluralize(len(answer['dismissed']), 'finding')}.")
