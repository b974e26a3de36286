"""Commands for importing, exporting, backing up and restoring a journal."""

import shlex
import sys
from dataclasses import asdict
from typing import Any

import click

from gitjournal.cli import render
from gitjournal.cli.operation_options import Option, options
from gitjournal.cli.settings import absolute
from gitjournal.cli.terminal import Terminal, command
from gitjournal.cli.text import count_entries, one_line, printable
from gitjournal.exchange import incoming, tools
from gitjournal.journal import backups
from gitjournal.records import times

_FOLDER_FORMATS = ("markdown-folder", "private-journal")
_FORMATS = click.Choice(("json", "markdown", *_FOLDER_FORMATS), case_sensitive=False)
_MAX_LISTED_NAMES = 20
_OUTCOME_LABELS = {incoming.IMPORTED: "new", incoming.CONFLICTS: "conflict"}
_FALLBACKS = {
    incoming.DATE_FROM_GIT: "No date stated, so that of the file's first commit",
    incoming.DATE_OF_IMPORT: "No date found, so that of the import",
    incoming.AUTHOR_FROM_GIT: "No author stated, so whoever first committed the file",
    incoming.AUTHOR_IS_IMPORTER: "No author found, so you",
}


@command("import", example="data/team.db --dry-run")
@click.argument("source")
@click.option("--dry-run", is_flag=True, help="Only list each file with what would become of it.")
@click.option("--share", is_flag=True, help="Give the team a private source, or files that git ignores.")
def import_(terminal: Terminal, source: str, dry_run: bool, share: bool) -> None:
    """Bring in another journal, an export, or a folder of notes.

    SOURCE may be notes in Markdown or plain text, agents' path rules, a memory.jsonl, beads' issues.jsonl,
    a database or export of memory-journal, a .private-journal folder, or an export of gitjournal.
    A private source goes to your personal journal, and with --personal any source does.
    """
    if share and "personal" in terminal.flags:
        raise click.UsageError("Give --share or --personal, not both.")
    if not source.strip():
        raise click.UsageError("SOURCE is empty. Name a file or folder; `.` is the current one.")
    answer = terminal.run(tools.import_path, source=str(absolute(source)), dry_run=dry_run, share=share)
    files = "\n".join(map(_format_file, answer.get("files", ())))
    terminal.show(answer, render.paragraphs(files, _format_totals(answer)))


def _format_file(file: incoming.FileView) -> str:
    outcome = _OUTCOME_LABELS.get(file["outcome"], file["outcome"]).replace("_", " ")
    reasons = f"  {render.dim('; '.join(file['reasons']))}" if file["reasons"] else ""
    return f"{outcome:<13}  {one_line(file['name'])}{reasons}"


def _format_totals(answer: tools.Imported) -> str:
    verb = "Would import" if answer["dry_run"] else "Imported"
    lines = [
        f"{verb} {count_entries(answer['imported'])} from {answer['source']} into the {answer['journal']} journal.",
        *(f"  {_FALLBACKS[name]}: {count:,}" for name, count in answer["fallbacks"].items()),
    ]
    for outcome in ("updated", "conflicts", "adjusted", "already_there", "skipped", "unsupported"):
        if answer[outcome] or outcome in ("adjusted", "already_there", "skipped"):
            lines.append(render.heading(f"{outcome.replace('_', ' ').capitalize()}: {answer[outcome]:,}"))
        for group in answer["details"]:
            if group["outcome"] == outcome and not answer["dry_run"]:
                names = group["records"][:_MAX_LISTED_NAMES]
                more = f", and {group['count'] - len(names):,} more" if group["count"] > len(names) else ""
                lines.append(f"  {group['count']:,} × {one_line(group['reason'])}")
                lines.append(f"    {render.dim(', '.join(names) + more)}")
    return "\n".join(lines)


@command("export", example="--output journal.json")
@click.option("--format", type=_FORMATS, help="By default json, or what the name of --output implies.")
@click.option("--output", "-o", metavar="PATH", help="The file or folder to write; by default it is printed.")
@options(
    tools.export_path,
    "tags entry_type start_date end_date",
    tags=Option(help="Only entries with any of these tags."),
    entry_type=Option(help="Only this entry type."),
)
def export(terminal: Terminal, output: str | None, **arguments: Any) -> None:
    """Write out every entry, as JSON or Markdown."""
    if output is not None and not output.strip():
        raise click.UsageError("--output is empty. Name a file or folder, or leave it out.")
    output = str(absolute(output)) if output and output != "-" else None
    if output is None and arguments["format"] in _FOLDER_FORMATS:
        raise click.UsageError(f"--format {arguments['format']} needs a folder: add --output PATH.")
    answer = terminal.run(tools.export_path, output=output, **arguments)
    if output or terminal.as_json:
        terminal.show(answer, f"Exported {count_entries(answer['count'])} to {one_line(output)}")
        return
    data = printable(answer["data"]) if sys.stdout.isatty() else answer["data"]
    # As bytes, since click would strip what looks like a colour code, and Windows would add to line ends.
    click.echo(data.encode(), nl=False)
    for notice in answer.get("notices", ()):
        click.echo(f"note: {one_line(notice)}", err=True)


@command("backup", example="before-cleanup")
@click.argument("name", required=False)
@click.option("--list", "list_only", is_flag=True, help="List the backups instead.")
def backup(terminal: Terminal, name: str | None, list_only: bool) -> None:
    """Save the journal and its history as a git bundle."""
    if list_only and name:
        raise click.UsageError("Give NAME or --list, not both.")
    if list_only:
        answer = terminal.run(tools.list_backups)
        lines = (
            f"{times.local_text(file['createdAt'])}  {file['sizeBytes']:>13,} bytes  {one_line(file['path'])}"
            for file in answer["backups"]
        )
        terminal.show(answer, "\n".join(lines) or "No backups yet.")
    else:
        saved = terminal.run(tools.backup, name=name)
        terminal.show(saved, f"Saved {one_line(saved['path'])}")


@command("restore", example="old.bundle restored --remote git@github.com:acme/memory.git", refuses="personal")
@click.argument("bundle")
@click.argument("path")
@click.option("--remote", metavar="URL", help="The remote that the restored journal is to be pushed to.")
@click.option("--policy-from", metavar="CLONE|URL|backup", help="Where to get the current members and rules.")
def restore(terminal: Terminal, bundle: str, path: str, remote: str | None, policy_from: str | None) -> None:
    """Verify a backup and write it to a new folder, under the team's current policy."""
    folder = absolute(path)
    terminal.progress("Restoring", 0, 0)
    restored = backups.restore(terminal.settings, absolute(bundle), folder, remote, policy_from)
    quoted = shlex.quote(str(folder))
    share_command = f"gitjournal --team {quoted} sync" if remote else f"gitjournal init {quoted} --remote URL"
    rows = [("Folder", str(folder))]
    if restored.personal:
        rows += [("To use it", f"Move it to {terminal.settings.home / 'personal'}")]
    else:
        rows += [("Policy from", restored.policy_from), ("To share it", share_command)]
    terminal.report(f"Restored.\n{render.table(rows)}", path=str(folder), **asdict(restored))
