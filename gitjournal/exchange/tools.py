"""The tools and command-line operations for export, import and backup, and the folders that tools may use."""

import os
import re
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, NotRequired

from gitjournal.calls.arguments import Arg
from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.declaration import Answer, Effect, Offer, Scope, operation
from gitjournal.calls.entry_arguments import NO_FILTERS, ListFilters
from gitjournal.errors import Conflict, InvalidInput, Misconfigured, NotFound, PermissionDenied
from gitjournal.exchange import exporting, importing
from gitjournal.exchange.incoming import ReportView
from gitjournal.git.cloning import write_bundle
from gitjournal.git.worktree import is_safe_path
from gitjournal.journal.backups import SUFFIX, backup_files, backup_folder
from gitjournal.records import limits, times
from gitjournal.records.text import excerpt
from gitjournal.sync.background import push_now

# Windows takes these names for devices, whatever follows the dot.
_BACKUP_NAME = re.compile(
    r"(?!(?:con|prn|aux|nul|com\d|lpt\d) *(?:\.|$))(?!.*\.\.)\w[\w .-]{0,59}", re.IGNORECASE
)

_Folder = Annotated[str, Arg("A folder in the project.", maximum=limits.MAX_LINK_CHARACTERS)]
_Limit = Annotated[int | None, Arg("At most this many; default all.", minimum=1)]
_MAX_NAMED = 10
_MAX_LISTED = 100


def _allowed_folder(context: CallContext, typed: str) -> Path:
    """Resolves a typed path, with its links and `..`, and refuses it unless a tool may use that folder.

    A relative path starts at the project.
    """
    if not typed.strip():
        raise InvalidInput("The folder's path is empty.", "Name a folder; `.` is the project itself.")
    project = context.checkout.root.resolve()
    # Many clients start a server in the home folder or at the root, which makes neither a project.
    is_project = project != project.parent and not Path.home().resolve().is_relative_to(project)
    roots = [root.resolve() for root in context.settings.io_roots]
    if is_project:
        roots.insert(0, project)
    if not roots:
        raise PermissionDenied(
            "This server runs in no project, so it may use no folder.",
            "Ask the user to start it with --project PATH, or to name folders in ALLOWED_IO_ROOTS.",
        )
    try:
        folder = (roots[0] / Path(typed).expanduser()).resolve()
    except (ValueError, RuntimeError):
        raise InvalidInput(f"{excerpt(typed)!r} is not a usable path.", "Give another folder.") from None
    if not any(folder.is_relative_to(root) for root in roots):
        raise PermissionDenied(
            f"{excerpt(typed, 200)!r} leads outside the folders that tools may use: {', '.join(map(str, roots))}.",
            "Give a folder inside one of them, or ask the user to add it to ALLOWED_IO_ROOTS.",
        )
    if not all(map(is_safe_path, folder.parts[1:])) or any(map(_is_git_dir, (folder, *folder.parents))):
        raise PermissionDenied(f"{excerpt(typed, 200)!r} leads into git's own files.", "Give another folder.")
    return folder


def _is_git_dir(folder: Path) -> bool:
    # Unlike `Path.exists`, this does not raise for a name that is too long.
    return all(os.path.lexists(folder / name) for name in ("HEAD", "objects", "refs"))


class BackupView(Answer):
    filename: str
    path: str
    sizeBytes: int
    createdAt: str


def _backup_view(file: Path) -> BackupView:
    stat = file.stat()
    created = times.stamp(datetime.fromtimestamp(stat.st_mtime, UTC))
    return {"filename": file.name, "path": str(file), "sizeBytes": stat.st_size, "createdAt": created}


class Exported(Answer):
    count: int
    total: int
    format: NotRequired[str]
    data: NotRequired[str]
    output: NotRequired[str]
    output_dir: NotRequired[str]


class Imported(ReportView):
    source: str
    dry_run: bool


class BackupList(Answer):
    backups: list[BackupView]
    total: int
    backupsDirectory: str


@operation("team_export_entries", "team")
def export_entries(
    call: Call,
    format: Annotated[str, Arg("The form of data.", (exporting.JSON, exporting.MARKDOWN))] = exporting.JSON,
    filters: Annotated[
        ListFilters, Offer("start_date end_date entry_type tags project_number reviewed_only")
    ] = NO_FILTERS,
    limit: Annotated[int, Arg("How many to give.", minimum=1, maximum=5000)] = 100,
) -> Exported:
    """Give the newest entries in full, as one JSON or Markdown text."""
    entry_filter = filters.with_archived().for_catalog(call)
    entries = call.entries.select(entry_filter, limit)
    data = exporting.as_text(entries, format, personal=call.personal)
    return {"format": format, "data": data, "count": len(entries), "total": call.entries.count(entry_filter)}


@operation("team_export_markdown", "team", Effect.ADDS)
def export_markdown(
    call: Call,
    output_dir: _Folder,
    filters: Annotated[ListFilters, Offer("start_date end_date tags reviewed_only")] = NO_FILTERS,
    limit: _Limit = None,
) -> Exported:
    """Write entries to a folder, one Markdown file each."""
    folder = _allowed_folder(call.context, output_dir)
    entry_filter = filters.with_archived().for_catalog(call)
    entries = call.entries.select(entry_filter, limit or -1)
    exporting.write(call, entries, exporting.MARKDOWN_FOLDER, folder)
    return {"output_dir": str(folder), "count": len(entries), "total": call.entries.count(entry_filter)}


@operation("team_import_markdown", "team", Effect.ADDS)
def import_markdown(
    call: Call,
    source_dir: _Folder,
    dry_run: Annotated[bool, Arg("Only report what would happen.")] = False,
    limit: _Limit = None,
) -> Imported:
    """Add a folder of Markdown notes to the team's journal. A repeat updates the edited ones."""
    # The readers are imported late, since every server loads this module and few import anything.
    from gitjournal.exchange.sources.folder import read_folder

    folder = _allowed_folder(call.context, source_dir)
    if not folder.is_dir():
        raise NotFound(f"{folder} is not a folder.", "Give a folder that holds Markdown files.")
    call.check_same_project(folder)
    source = read_folder(folder, call)
    if (why := importing.why_all_private(source)) is not None and not call.personal:
        advice = "The user can run `gitjournal import` on it, which puts them in the personal journal."
        raise PermissionDenied(
            f"{folder} holds private notes{why}, and this tool would publish them to the team.",
            " ".join([advice, *importing.shared_before(call, source)]),
        )
    report = importing.import_source(call, source, dry_run=dry_run, limit=limit)
    answer: Imported = {"source": source.kind, "dry_run": dry_run, **report.answer(_MAX_NAMED)}
    if not dry_run:
        return answer
    if len(files := report.files()) > _MAX_LISTED:
        call.notices.append(
            f"`files` has the first {_MAX_LISTED} of {len(files):,}; `gitjournal import --dry-run` lists all."
        )
    return {**answer, "files": files[:_MAX_LISTED]}


@operation("team_backup", "team", Effect.ADDS)
def backup(call: Call, name: Annotated[str | None, Arg("Its name; default the time.")] = None) -> BackupView:
    """Save the journal and its history as a git bundle."""
    if name is None:
        kind = "personal" if call.clone.repository.is_personal else "team"
        name = f"{kind}-backup-{times.now().replace(':', '-')}"
    if not _BACKUP_NAME.fullmatch(stem := name.removesuffix(SUFFIX)):
        raise InvalidInput(
            f"{excerpt(name)!r} cannot be a backup's name.",
            "Give a plain name with no folder: up to 60 letters, digits, spaces, dots, hyphens and underscores.",
        )
    file = backup_folder(call.clone) / (stem + SUFFIX)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        draft = Path(scratch, "draft")
        write_bundle(call.clone.repository, draft)
        try:
            # Unlike a rename, a link never replaces what is there.
            file.hardlink_to(draft)
        except FileExistsError:
            raise Conflict(f"The backup {file} already exists.", "Give another name, or none.") from None
    return _backup_view(file)


@operation("team_list_backups", "team")
def list_backups(call: Call) -> BackupList:
    """List backups, newest first."""
    backups = [_backup_view(file) for file in backup_files(call.clone)]
    return {"backups": backups, "total": len(backups), "backupsDirectory": str(backup_folder(call.clone))}


# The next two serve the command line only, so they accept any path and have no limit.
@operation("import_path", None, Effect.ADDS, Scope.BOTH)
def import_path(
    call: Call,
    source: Annotated[str, Arg("An absolute path.", is_prose=True)],
    dry_run: Annotated[bool, Arg("Only report what would happen.")] = False,
    share: Annotated[bool, Arg("Give private records to the team.")] = False,
) -> Imported:
    """Import whatever the path is. A private source goes to the personal journal."""
    from gitjournal.exchange.sources.folder import read_source

    if not source.strip():
        raise InvalidInput("The path to import is empty.", "Name a file or folder; `.` is the current one.")
    parsed = read_source(Path(source), call)
    call.notices.extend(parsed.notices)
    if (why := importing.why_all_private(parsed)) is not None and not (call.personal or share):
        call.notices.append(
            f"This source is private{why}, so it is for your personal journal. --share gives it to the team."
        )
        # Someone with no team has shared nothing.
        with suppress(Misconfigured):
            call.notices.extend(importing.shared_before(call, parsed))
        call = call.on_personal()
    call.check_same_project(Path(source))
    # A teammate may have imported this already, and edited it since.
    push_now(call.clone, call.notices)
    report = importing.import_source(call, parsed, dry_run=dry_run, share=share)
    journal = exporting.PERSONAL if call.personal else exporting.TEAM
    answer: Imported = {"source": parsed.kind, "journal": journal, "dry_run": dry_run, **report.answer(None)}
    return {**answer, "files": report.files()} if dry_run else answer


@operation("export_path", None, Effect.ADDS)
def export_path(
    call: Call,
    output: Annotated[str | None, Arg("An absolute path; omit to get the text.", is_prose=True)] = None,
    format: Annotated[str | None, Arg("By default, what the path implies.", exporting.FORMATS)] = None,
    filters: Annotated[ListFilters, Offer("tags entry_type start_date end_date")] = NO_FILTERS,
) -> Exported:
    """Export entries, oldest first, with the private notes of every project."""
    if output is not None and not output.strip():
        raise InvalidInput("The path to write is empty.", "Name a file or folder, or leave it out.")
    form = format or (_implied_format(Path(output)) if output else exporting.JSON)
    entries = call.clone.all_entries.select(filters.with_archived().for_catalog(call))[::-1]
    answer: Exported = {"format": form, "count": len(entries), "total": len(entries)}
    if output is None:
        return {**answer, "data": exporting.as_text(entries, form, personal=call.personal)}
    exporting.write(call, entries, form, Path(output))
    return {**answer, "output": output}


def _implied_format(output: Path) -> str:
    by_suffix = {".json": exporting.JSON, ".md": exporting.MARKDOWN}
    if output.name == exporting.PRIVATE_FOLDER:
        return exporting.PRIVATE_JOURNAL
    if output.is_dir() or not output.suffix:
        return exporting.MARKDOWN_FOLDER
    if output.suffix.lower() not in by_suffix:
        raise InvalidInput(f"The name {output.name} does not tell which format you want.", "Add --format.")
    return by_suffix[output.suffix.lower()]
