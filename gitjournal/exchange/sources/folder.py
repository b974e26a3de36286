"""Detects the format of a path and reads it. In a folder, each note may come from a different program."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gitjournal.calls.call import Call
from gitjournal.errors import InvalidInput, NotFound
from gitjournal.exchange.incoming import Source
from gitjournal.exchange.sources import plain_notes
from gitjournal.exchange.sources.formats import NoteKind, PathFormat, all_formats_of_type, unsupported
from gitjournal.exchange.sources.note import SUFFIXES, Note, read_note, why_private
from gitjournal.exchange.sources.path_rules import RULE_FOLDERS
from gitjournal.git.checkout import why_ignored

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
    files = sorted(_walk_files(folder, open_errors))
    notes = list(filter(_is_note, files))
    notices = [
        f"{folder / name} is hidden, and is read only if you import it by that name."
        for name in _HIDDEN_SOURCES
        if not open_errors and (folder / name).is_dir()
    ]
    if not notes and not open_errors:
        raise InvalidInput(
            f"{folder} holds no Markdown files, nor notes in plain text.",
            " ".join(["Give a folder of notes, or a database or export by its file name.", *notices]),
        )
    source = _read_files(folder, notes, call)
    source.notices += notices
    # `.embedding` files are private-journal-mcp's search index.
    others = [file for file in sorted({*files} - {*notes}) if file.suffix != ".embedding"]
    source.unsupported = [file.relative_to(folder).as_posix() for file in others]
    source.skipped += [(error.filename, f"it cannot be opened: {error.strerror}") for error in open_errors]
    return source


def _read_files(folder: Path, files: list[Path], call: Call) -> Source:
    """Reads each note in its format, and names the source after the format with the most items."""
    source, ignored = Source(""), why_ignored(files, folder)
    by_kind: dict[NoteKind, list[Note]] = {kind: [] for kind in all_formats_of_type(NoteKind)}
    plain: list[Note] = []
    by_name = {}
    for done, file in enumerate(files):
        if done % 200 == 199:
            call.progress("Reading files", done, len(files))
        with source.reading(name := file.relative_to(folder).as_posix()):
            by_name[name] = note = read_note(file, name)
            note.why_private, note.why_ignored = why_private(note), ignored.get(file, "")
            next((notes for kind, notes in by_kind.items() if kind.recognises(note)), plain).append(note)
    parts = [
        plain_notes.from_notes(plain),
        *(kind.read(notes, call) for kind, notes in by_kind.items() if notes),
    ]
    source.kind = max(parts, key=lambda part: len(part.items) + len(part.skipped)).kind
    for part in parts:
        source.items += part.items
        source.skipped += part.skipped
        source.notices += part.notices
    # A note's marks count whichever format read it.
    for item in source.items:
        if item.name in by_name:
            note = by_name[item.name]
            item.why_ignored = note.why_ignored
            if note.why_private and not item.is_private:
                item.is_private, item.why_private = True, note.why_private
    return source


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


ANY_FOLDER = PathFormat(30, lambda path, _: path.is_dir(), read_folder)
SINGLE_NOTE = PathFormat(70, _is_single_note, lambda path, call: _read_files(path.parent, [path], call))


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
            if path.is_file() and (reason := why_ignored([path], path.parent).get(path)):
                for item in source.items:
                    item.why_ignored = reason
            return source
    raise unsupported(path)
