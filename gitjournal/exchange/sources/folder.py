"""Detects the format of a path and reads it. In a folder, each note may come from a different program."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gitjournal.calls.call import Call
from gitjournal.errors import InvalidInput, NotFound
from gitjournal.exchange.incoming import Incoming, Skipped, Source, marked_ignored
from gitjournal.exchange.sources import plain_notes
from gitjournal.exchange.sources.formats import NoteKind, PathFormat, all_formats_of_type, unsupported
from gitjournal.exchange.sources.note import SUFFIXES, Note, read_note, why_private
from gitjournal.exchange.sources.path_rules import RULE_FOLDERS
from gitjournal.git.checkout import why_ignored
from gitjournal.records.yaml_files import BadFile

_TEXT_FOR_PROGRAMS = re.compile(
    r"(.*[-_.])?(requirements|constraints)([-_.](dev|tests?|docs?|lock|ci|prod))?\.txt"
    r"|(cmakelists|cmakecache|robots|licen[cs]e|copying|notice|runtime|top_level|entry_points)\.txt",
    re.IGNORECASE,
)
_HIDDEN_SOURCES = (*RULE_FOLDERS, ".beads", ".private-journal")
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')


def read_folder(folder: Path, call: Call) -> Source:
    """Reads every note below a folder, apart from hidden ones and those in `node_modules`."""
    open_errors: list[OSError] = []
    is_note = {file: _is_note(file) for file in sorted(_walk_files(folder, open_errors))}
    files = [file for file in is_note if is_note[file]]
    hidden_notices = [
        f"{folder / name} is hidden, and is read only if you import it by that name."
        for name in _HIDDEN_SOURCES
        if not open_errors and (folder / name).is_dir()
    ]
    if not files and not open_errors:
        raise InvalidInput(
            f"{folder} holds no Markdown files, nor notes in plain text.",
            " ".join(["Give a folder of notes, or a database or export by its file name.", *hidden_notices]),
        )
    source = _read_files(folder, files, call)
    source.notices += hidden_notices
    source.unsupported += [
        file.relative_to(folder).as_posix()
        for file in is_note
        # `.embedding` files are private-journal-mcp's search index.
        if not is_note[file] and file.suffix != ".embedding"
    ]
    source.items += [
        Skipped(error.filename, f"it cannot be opened: {error.strerror}") for error in open_errors
    ]
    return source


def _read_files(folder: Path, files: list[Path], call: Call) -> Source:
    """Reads each note in its format, and names the source after the format with the most items."""
    by_kind: dict[NoteKind, list[Note]] = {kind: [] for kind in all_formats_of_type(NoteKind)}
    plain: list[Note] = []
    unreadable: list[Skipped] = []
    by_name: dict[str, Note] = {}
    ignored = why_ignored(files, folder)
    for done, file in enumerate(files):
        if done % 200 == 199:
            call.progress("Reading files", done, len(files))
        name = file.relative_to(folder).as_posix()
        try:
            note = read_note(file, name)
        except BadFile as error:
            unreadable.append(Skipped(name, error.cause))
        else:
            by_name[name] = note = replace(
                note, why_private=why_private(note), why_ignored=ignored.get(file, "")
            )
            next((notes for kind, notes in by_kind.items() if kind.recognises(note)), plain).append(note)
    sources = [
        Source("Markdown notes", plain_notes.from_notes(plain)),
        *(kind.read(notes, call) for kind, notes in by_kind.items() if notes),
    ]
    return Source(
        max(sources, key=lambda source: len(source.items)).kind,
        [*(_apply_privacy(item, by_name) for source in sources for item in source.items), *unreadable],
        [notice for source in sources for notice in source.notices],
    )


def _apply_privacy(item: Incoming | Skipped, notes: dict[str, Note]) -> Incoming | Skipped:
    """Copies the note's private and ignored marks to the item, whichever format read it."""
    if isinstance(item, Skipped) or (note := notes.get(item.name)) is None:
        return item
    if note.why_private and not item.is_private:
        item = replace(item, is_private=True, why_private=note.why_private)
    return replace(item, why_ignored=note.why_ignored)


def _is_note(file: Path) -> bool:
    if file.suffix.lower() != ".txt" or not file.is_file():
        return file.suffix.lower() in SUFFIXES
    with suppress(OSError), file.open("rb") as opened:
        return not _TEXT_FOR_PROGRAMS.fullmatch(file.name) and _is_single_note(file, opened.read(200))
    return True


def _is_single_note(path: Path, start: bytes) -> bool:
    # JSON that was saved as text may be an export of private notes.
    suffix = path.suffix.lower()
    return suffix in SUFFIXES and not (suffix == ".txt" and _JSON_START.match(start))


def _walk_files(folder: Path, open_errors: list[OSError]) -> Iterator[Path]:
    for above, folders, names in os.walk(folder, onerror=open_errors.append):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        if Path(above).name == "logseq":
            # Logseq keeps old and deleted pages there.
            folders[:] = [name for name in folders if name not in ("bak", "version-files")]
        yield from (Path(above, name) for name in names if not name.startswith("."))


ANY_FOLDER = PathFormat(try_order=30, recognises=lambda path, _: path.is_dir(), read=read_folder)
SINGLE_NOTE = PathFormat(
    try_order=70,
    recognises=_is_single_note,
    read=lambda path, call: _read_files(path.parent, [path], call),
)


def read_source(path: Path, call: Call) -> Source:
    """Reads a file or folder in the first format that recognises it."""
    start = b""
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(200)
    elif not path.is_dir():
        raise NotFound(f"There is no file or folder {path}.", "Check the path.")
    for path_format in all_formats_of_type(PathFormat):
        if path_format.recognises(path, start):
            source = path_format.read(path, call)
            # Folder readers have already checked whether git ignores each file.
            if path.is_file():
                source.items = marked_ignored(source.items, why_ignored([path], path.parent).get(path, ""))
            return source
    raise unsupported(path)
