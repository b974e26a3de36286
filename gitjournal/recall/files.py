"""Finds the entries that cite or mention files, following renames. It also opens the checkout's commit index."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.codebase.citations.citing import parse_citation
from gitjournal.codebase.paths_in_text import files_in_text
from gitjournal.codebase.symbols import outline_of, own_name
from gitjournal.codebase.tested_files import tested_file, tested_names
from gitjournal.errors import InvalidInput
from gitjournal.git.worktree import folders_of
from gitjournal.records.citation import Citation
from gitjournal.records.paths import MANIFEST

if TYPE_CHECKING:
    from gitjournal.codebase.history.commit_index import CommitIndex

MAX_MENTIONED_PATHS = 50
MAX_PATHS = 500
_MAX_PATHS_IN_PROMPT = 20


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
        for entry in _select_all(call, replace(scope, citing=cited), count):
            if len(entries) >= count:
                break
            if _cites_asked_path(call, entry, cited, paths, stale_only):
                entries[entry.id] = entry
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


def _cites_asked_path(
    call: Call, entry: Entry, cited: set[str], paths: Sequence[str], stale_only: bool
) -> bool:
    matching = [
        citation
        for citation in entry.record.citations
        if citation.path in cited
        and call.citations.project.is_cited_by(citation)
        and _covers(call, citation, paths)
    ]
    if stale_only:
        return not entry.successors and any(
            call.citations.check(citation).is_stale(entry.record.content) for citation in matching
        )
    return bool(matching)


def _covers(call: Call, citation: Citation, paths: Sequence[str]) -> bool:
    """Whether a citation is of one of these paths, under its present name or an earlier one."""
    cited = citation.path or ""

    def covers_any(names: Collection[str]) -> bool:
        if citation.glob:
            return citation.glob_covers(names)
        return is_among(cited, names) or any(is_among(name, [cited]) for name in names)

    if covers_any(paths):
        return True
    renamed = [path for path in paths if covers_any(call.citations.earlier_names(path))]
    return bool(renamed) and call.citations.follows_rename(citation, renamed)


def with_vacated_names(call: Call, paths: Sequence[str]) -> list[str]:
    """The paths and their earlier names. A name that another file has taken since means that file."""
    earlier = sorted(with_earlier_names(call, paths).difference(paths))
    return [*paths, *(path for path in earlier if not os.path.lexists(call.context.checkout.root / path))]


def with_earlier_names(call: Call, paths: Iterable[str]) -> set[str]:
    return {name for path in paths for name in call.citations.earlier_names(path)}


def is_among(path: str, places: Iterable[str]) -> bool:
    """Whether a path is one of these files or folders, or lies inside one."""
    return any(
        path.startswith(place.removeprefix("./")) if place.endswith("/") else path == place
        for place in places
    )


def mentioning(
    call: Call, paths: Sequence[str], scope: Filter, cited: list[Entry], count: int
) -> list[Entry]:
    """The entries that name one of these paths, or its file where no other folder is written before it."""
    root, search = call.context.checkout.root, call.clone.search
    # A bare word that names no file, such as "for", is not a path.
    typed = [path for path in paths if "/" in path or "." in path or os.path.lexists(root / path)]
    if not (names := set(with_vacated_names(call, typed[:MAX_MENTIONED_PATHS])) - {"./"}):
        return []
    citing_ids = {entry.id for entry in cited}

    def find() -> list[Entry]:
        if not call.context.long_running:
            search.update(call.progress)
        base_names = {name.rstrip("/").rpartition("/")[2] for name in names}
        if not (numbers := {number for name in base_names for number in search.naming(name)}):
            return []
        mention = _mention_pattern(names)
        entries = _select_all(call, replace(scope, numbers=numbers), 2 * count)
        others = (entry for entry in entries if entry.id not in citing_ids)
        return list(islice((entry for entry in others if mention.search(entry.record.content)), count))

    return call.clone.catalog.in_one_generation(find)


def _mention_pattern(paths: Collection[str]) -> re.Pattern[str]:
    ends = {
        path[len(folder) + 1 :] for path in paths if not path.endswith("/") for folder in folders_of(path)
    }
    spellings = sorted({*paths, *(end for end in ends if "/" in end or "." in end)})
    any_of = "|".join(
        re.escape(path) + ("" if path.endswith("/") else r"(?![\w-]|\.\w)") for path in spellings
    )
    return re.compile(rf"(?:(?<![\w./-])|(?<=\./))(?:{any_of})")


def _select_all(call: Call, selection: Filter, batch_size: int) -> Iterator[Entry]:
    """The selected entries, read only as they are needed."""
    offset = 0
    while batch := call.entries.select(selection, batch_size, offset):
        yield from batch
        offset += batch_size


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
