"""Finds the entries that cite or mention files, following renames. It also opens the checkout's commit index."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.codebase.citations.citing import parse_citation
from gitjournal.codebase.citations.project import earlier_names
from gitjournal.codebase.paths_in_text import files_in_text
from gitjournal.codebase.symbols import outline_of, own_name
from gitjournal.codebase.tested_files import tested_file, tested_names
from gitjournal.errors import InvalidInput, JournalError, disk_errors
from gitjournal.git.worktree import folders_of
from gitjournal.records.citation import Citation
from gitjournal.records.paths import MANIFEST

if TYPE_CHECKING:
    from gitjournal.codebase.history.commit_index import CommitIndex

MAX_MENTIONED_PATHS = 50
MAX_PATHS = 500
_MAX_PATHS_IN_PROMPT = 20
_MAX_PATHS_IN_HISTORY = 20


def parse_places(call: Call, typed: Collection[str]) -> list[Citation]:
    """The files, folders and lines that someone named, by their paths from the project's root."""
    if len(typed) > MAX_PATHS:
        raise InvalidInput(
            f"There are {len(typed):,} paths, and the limit is {MAX_PATHS}.", "Give their folder."
        )
    folder = call.context.settings.folder
    places = (parse_citation(call.citations.project, folder, text) for text in typed if text.strip())
    return [place for place in places if place.path]


def find_places_in_prompt(call: Call, prompt: str) -> list[Citation]:
    """The files that a prompt names, and that the project has."""
    places = files_in_text(prompt, call.context.checkout.root, call.context.settings.folder)
    return list({(place.path, place.lines): place for place in places}.values())[:_MAX_PATHS_IN_PROMPT]


def files_tested_by(call: Call, paths: Sequence[str]) -> dict[str, str]:
    """The file that each test among these paths is for, with that test. Files among the paths are left out."""
    if not (tests := [path for path in paths if tested_names(path)]):
        return {}
    # Listing the checkout is slow, so it is done only if a note could come of it.
    cited_names = {path.rpartition("/")[2] for path in call.entries.cited_paths()}
    tests = [test for test in tests if tested_names(test) & cited_names][:MAX_MENTIONED_PATHS]
    files = call.context.checkout.files_under("./") if tests else []
    return {path: test for test in tests if (path := tested_file(test, files)) and path not in paths}


def citing(
    call: Call, paths: Sequence[str], scope: Filter, count: int, *, stale_only: bool = False
) -> list[Entry]:
    """The entries that cite these files, then those that cite a folder above them; each part newest first."""
    if not call.entries.cited_paths() or not paths:
        return []
    names = with_earlier_names(call, paths)
    moved = [] if stale_only else _citing_symbols_moved_in(call, paths, scope, count)
    entries = {entry.id: entry for entry in moved}
    for cited in cited_paths_for(call, names):
        offset = 0
        while len(entries) < count and (
            batch := call.entries.select(replace(scope, citing=cited), count, offset)
        ):
            offset += count
            entries |= {
                entry.id: entry for entry in batch if _cites_asked_path(call, entry, cited, names, stale_only)
            }
    return sorted(entries.values(), key=lambda entry: bool(entry.successors))


def cited_paths_for(call: Call, names: set[str]) -> tuple[set[str], set[str]]:
    """The cited paths that are among these or inside them, and the cited folders above them."""
    all_cited = call.entries.cited_paths()
    folders = tuple(name.removeprefix("./") for name in names if name.endswith("/"))
    direct = {path for path in all_cited if path in names or path.startswith(folders)}
    above = {"./", *(f"{folder}/" for name in names for folder in folders_of(name))} - direct
    return direct, above.intersection(all_cited)


def _citing_symbols_moved_in(call: Call, paths: Sequence[str], scope: Filter, count: int) -> list[Entry]:
    """The entries that cite a symbol in another file, from which it has moved to one of these."""
    cited = [(path, own_name(symbol)) for path, symbol in call.entries.cited_symbols() if path not in paths]
    if not cited:
        return []
    origins = set()
    for path in paths[:MAX_MENTIONED_PATHS]:
        data = call.context.checkout.read(path) or b""
        # Parsing is slow, so the names are first looked for as text.
        if named := [(origin, name) for origin, name in cited if name.encode(errors="replace") in data]:
            defined = {own_name(symbol.name) for symbol in outline_of(path, data).symbols}
            origins |= {origin for origin, name in named if name in defined}
    entries = call.entries.select(replace(scope, citing=origins), count) if origins else []
    return [
        entry
        for entry in entries
        if any(
            citation.symbol and call.citations.check(citation).path in paths
            for citation in entry.record.citations
        )
    ]


def _cites_asked_path(call: Call, entry: Entry, cited: set[str], asked: set[str], stale_only: bool) -> bool:
    matching = [
        citation
        for citation in entry.record.citations
        if citation.path in cited
        and (not citation.glob or citation.glob_covers(asked))
        and call.citations.project.is_cited_by(citation)
    ]
    if stale_only:
        return not entry.successors and any(
            call.citations.check(citation).is_stale(entry.record.content) for citation in matching
        )
    return bool(matching)


def with_earlier_names(call: Call, paths: Iterable[str]) -> set[str]:
    names = call.citations.earlier_names
    paths = list(paths)
    asked = set(paths) - names.keys()
    from_history = (
        _names_in_history(call, asked)
        if call.context.long_running and 0 < len(asked) <= _MAX_PATHS_IN_HISTORY
        else {}
    )
    names |= {path: from_history.get(path) or earlier_names(path, call.citations.renames) for path in asked}
    return {name for path in paths for name in names[path]}


def _names_in_history(call: Call, paths: Collection[str]) -> dict[str, list[str] | None]:
    """What a server's index of commits knows, which avoids a `git status` and a search for renames."""
    # NumPy and Whoosh take long to import.
    from gitjournal.codebase.history.ranking import committed_names

    with suppress(JournalError), disk_errors():
        if (index := commit_index(call.context)) and (reach := index.follow()):
            return {
                path: committed_names(index, reach, path) or _names_if_committed(call, path) for path in paths
            }
    return {}


def _names_if_committed(call: Call, path: str) -> list[str] | None:
    """A file that HEAD has was not renamed since, which spares a `git status`."""
    project = call.citations.project
    if path.endswith("/") or path not in project.checkout.files_under(path, project.head):
        return None
    return earlier_names(path, project.committed_renames)


def mentioning(
    call: Call, paths: Sequence[str], scope: Filter, cited: list[Entry], count: int
) -> list[Entry]:
    """The entries that name one of these paths, or its file where no other folder is written before it."""
    return call.clone.catalog.in_one_generation(lambda: _mentioning(call, paths, scope, cited, count))


def _mentioning(
    call: Call, paths: Sequence[str], scope: Filter, cited: list[Entry], count: int
) -> list[Entry]:
    # A bare word that names no file, such as "for", is not a path.
    typed = [
        path
        for path in paths
        if "/" in path or "." in path or os.path.lexists(call.context.checkout.root / path)
    ]
    names = sorted(with_earlier_names(call, typed[:MAX_MENTIONED_PATHS]) - {"./"})
    if not names:
        return []
    if not call.context.long_running:
        call.clone.search.update(call.progress)
    suffixes = {
        suffix
        for name in names
        for suffix in _path_suffixes(name)
        if "/" in suffix or "." in suffix or suffix == name
    }
    numbers = {number for name in set(map(_base_name, names)) for number in call.clone.search.naming(name)}
    if not numbers:
        return []
    any_of = "|".join(
        re.escape(suffix) + ("" if suffix.endswith("/") else r"(?![\w-]|\.\w)") for suffix in sorted(suffixes)
    )
    mention = re.compile(rf"(?:(?<![\w./-])|(?<=\./))(?:{any_of})")
    citing_ids = {entry.id for entry in cited}
    entries: list[Entry] = []
    offset = 0
    while len(entries) < count and (
        batch := call.entries.select(replace(scope, numbers=numbers), 2 * count, offset)
    ):
        offset += 2 * count
        entries += [
            entry for entry in batch if entry.id not in citing_ids and mention.search(entry.record.content)
        ]
    return entries


def _path_suffixes(path: str) -> list[str]:
    if path.endswith("/"):
        return [path]
    return [path, *(path[len(folder) + 1 :] for folder in folders_of(path))]


def _base_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def commit_index(context: CallContext) -> "CommitIndex | None":
    """None if history is off, or the user is not in a code checkout.

    A journal's own commits are not indexed: their subjects quote entries that have since been changed or deleted.
    """
    checkout = context.checkout
    if not context.settings.history or not checkout.head() or (checkout.root / MANIFEST).is_file():
        return None
    return context.cached(_open_commit_index)


def _open_commit_index(context: CallContext) -> "CommitIndex":
    # NumPy and Whoosh take long to import.
    from gitjournal.codebase.history.commit_index import CommitIndex

    return CommitIndex(context.checkout, lambda: context.derived_folder, context.model)
