"""Turns typed paths, line ranges, symbols and URLs into citations of the user's checkout."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from gitjournal.codebase.citations.project import MAX_FOLDER_FILES, Project, Text
from gitjournal.codebase.symbols import (
    MAX_PARSED_BYTES,
    Symbol,
    language_of,
    outline_of,
    own_name,
    stored_form,
)
from gitjournal.errors import InvalidInput
from gitjournal.git.checkout import MAX_FILE_BYTES
from gitjournal.messages import Message, Sentences, message_of
from gitjournal.records import limits
from gitjournal.records.citation import Citation, Lines, lines_text
from gitjournal.records.limits import clean_tags
from gitjournal.records.text import excerpt, quoted

_MAX_LISTED = 10
_MAX_COMPARED = 5_000

_PATH_HINT = Message(
    "Give a path from the project's root, such as src/pay.py:10-24, src/pay.py#total or docs/, or a URL."
)


def _find_symbol(path: str, data: bytes, typed: str, at: Lines | None) -> Symbol:
    """The one symbol of this name. `at` chooses among several, such as overloads."""
    shown = excerpt(path, 200)
    by_lines = Message("Give lines instead, as in {path}:10-24.", path=shown)
    if language_of(path, data) is None:
        raise InvalidInput(Message("Symbols cannot be read in the language of {path}.", path=shown), by_lines)
    if len(data) > MAX_PARSED_BYTES:
        limit = MAX_PARSED_BYTES // 2**20
        problem = Message("{path} is past the limit of {max} MiB for symbols.", path=shown, max=limit)
        raise InvalidInput(problem, by_lines)
    outline, name, typed = outline_of(path, data), stored_form(path, typed), quoted(typed)
    candidates = outline.matching(name)
    if not candidates:
        if close := _similar_symbols(name, outline.symbols):
            offer = Message("Close to it: {symbols}.", symbols=_format_symbols(close))
        else:
            offer = Message("It has: {symbols}.", symbols=_format_symbols(outline.symbols))
        problem = Message("{path} has no symbol {typed}.", path=shown, typed=typed)
        raise InvalidInput(problem, Sentences(offer, by_lines) if outline.symbols else by_lines)
    chosen = [symbol for symbol in candidates if at is None or symbol.lines[0] <= at[0] <= symbol.lines[1]]
    if len({symbol.lines for symbol in chosen}) == 1:
        return chosen[0]
    if chosen:
        problem = Message(
            "{typed} means {count:,} symbols of {path}.", typed=typed, count=len(chosen), path=shown
        )
    else:
        problem = Message(
            "{typed} is not at line {line} of {path}.", typed=typed, line=lines_text(at), path=shown
        )
    choices = _format_symbols(chosen or candidates)
    raise InvalidInput(problem, Message("Give one of: {symbols}.", symbols=choices))


def _similar_symbols(name: str, symbols: Sequence[Symbol]) -> list[Symbol]:
    names = {symbol: own_name(symbol.name).lower()[:100] for symbol in symbols[:_MAX_COMPARED]}
    close = get_close_matches(own_name(name).lower()[:100], set(names.values()), _MAX_LISTED)
    return [symbol for match in close for symbol in names if names[symbol] == match]


def _format_symbols(symbols: Sequence[Symbol]) -> str:
    """Lists symbols as they can be typed, with line numbers for those that share a name."""
    names = [symbol.name for symbol in symbols]
    listed = []
    for symbol in symbols[:_MAX_LISTED]:
        lines = f":{lines_text(symbol.lines)}" if names.count(symbol.name) > 1 else ""
        listed.append(f"#{excerpt(symbol.name, 120)}{lines}")
    more = f" and {len(names) - len(listed):,} more" if len(names) > len(listed) else ""
    return ", ".join(listed) + more


def cite(project: Project, folder: Path, typed: Iterable[str]) -> tuple[Citation, ...]:
    """A citation, with its fingerprint, for each typed path or URL. `folder` is the working directory."""
    texts = clean_tags(typed)
    count, limit = len(texts), limits.MAX_CITATIONS
    if count > limit:
        problem = Message("There are {count:,} citations, and the limit is {max}.", count=count, max=limit)
        raise InvalidInput(problem, Message("Cite a folder."))
    return tuple(_cite_one(project, folder, text) for text in texts)


def parse_citation(project: Project, folder: Path, text: str) -> Citation:
    """Parses a typed citation, and gives its path from the project's root.

    A relative path is tried from the working directory first. A symbol comes with its full name and its
    present lines, or with no lines if its file cannot be read.
    """
    limits.check_length(Message("A path"), text, limits.MAX_LINK_CHARACTERS)
    root, shown = project.checkout.root, excerpt(text)
    try:
        citation = Citation.typed(text)
        if citation.path is None:
            return citation
        path, symbol = _split_symbol(root, folder, citation.path)
        place = _resolve_path(root, folder, path).resolve()
        is_folder = place.is_dir() or (path.endswith("/") and not place.exists())
    except (ValueError, OSError, RuntimeError) as error:
        # Only our own messages are sure not to repeat the typed text, which may be long or secret.
        cause = message_of(error)
        cause = cause if isinstance(cause, Message) else excerpt(cause)
        problem = Message(
            "{typed!r} is not a path or a range of lines: {problem}.", typed=shown, problem=cause
        )
        raise InvalidInput(problem, _PATH_HINT) from None
    if not place.is_relative_to(root):
        problem = Message("{typed!r} is outside the project, {root}.", typed=shown, root=root)
        raise InvalidInput(problem, _PATH_HINT)
    path = place.relative_to(root).as_posix() + ("/" if is_folder else "")
    # An error would list the names in a file that git ignores, which cannot be cited anyway.
    if symbol and (data := project.checkout.read(path)) is not None and not project.checkout.ignores(path):
        definition = _find_symbol(path, data, symbol, citation.lines)
        return replace(citation, path=path, symbol=definition.name, lines=definition.lines)
    return replace(citation, path=path, symbol=symbol)


def _resolve_path(root: Path, folder: Path, path: str) -> Path:
    # Unlike pathlib, os.path returns False for a name that is too long, as a path with a long heading may be.
    is_here = folder.is_relative_to(root) and os.path.lexists(folder / path)
    return folder / path if is_here else root / path


def _split_symbol(root: Path, folder: Path, typed: str) -> tuple[str, str | None]:
    """The path and the symbol. A `#` belongs to the path wherever a file or folder has such a name."""
    if "#" not in typed or os.path.lexists(_resolve_path(root, folder, typed)):
        return typed, None
    splits = [(typed[:at], typed[at + 1 :]) for at, sign in enumerate(typed[:-1]) if sign == "#"]
    files = [split for split in splits if os.path.isfile(_resolve_path(root, folder, split[0]))]  # noqa: PTH113
    return files[-1] if files else next((split for split in splits if language_of(split[0])), (typed, None))


def _cite_one(project: Project, folder: Path, typed: str) -> Citation:
    citation = parse_citation(project, folder, typed)
    if (path := citation.path) is None:
        return citation
    citation = (_cite_folder if path.endswith("/") else _cite_file)(project, citation, path)
    return replace(citation, repository=project.name, first_commit=project.first_commit, commit=project.head)


def _cite_folder(project: Project, citation: Citation, path: str) -> Citation:
    shown = excerpt(path)
    if citation.lines or citation.symbol:
        problem = Message("{path} is a folder, and has no lines or symbols.", path=shown)
        raise InvalidInput(problem, _PATH_HINT)
    if len(project.checkout.files_under(path)) > MAX_FOLDER_FILES:
        problem = Message(
            "{path} has more files than the limit of {max:,}.", path=shown, max=MAX_FOLDER_FILES
        )
        raise InvalidInput(problem, Message("Cite a part of it."))
    fingerprint = project.folder_fingerprint(path)
    if fingerprint is None:
        problem = Message("git knows no file under {path} in {root}.", path=shown, root=project.checkout.root)
        raise InvalidInput(problem, _PATH_HINT)
    committed = project.head and project.folder_fingerprint(path, project.head)
    return replace(citation, fingerprint=fingerprint, uncommitted=committed != fingerprint)


def _cite_file(project: Project, citation: Citation, path: str) -> Citation:
    checkout, shown = project.checkout, excerpt(path, 200)
    if (data := checkout.read(path)) is None:
        file = checkout.root / path
        if file.is_file() and file.stat().st_size > MAX_FILE_BYTES:
            problem = Message(
                "{path} is past the limit of {max} MiB.", path=shown, max=MAX_FILE_BYTES // 2**20
            )
            raise InvalidInput(problem, Message("Name it in the text instead."))
        problem = Message("{path} is not a file of {root}.", path=shown, root=checkout.root)
        raise InvalidInput(problem, _PATH_HINT)
    if checkout.ignores(path):
        # Such as `.env`, where the fingerprint of a line would let anyone test guesses at a password.
        problem = Message(
            "git ignores {path}, so it is yours alone, and its fingerprint could give its text away.",
            path=shown,
        )
        raise InvalidInput(problem, Message("Name it in the text instead."))
    text, committed = Text(data), Text(project.at_head(path) or b"")
    fingerprint = text.fingerprint(citation.lines)
    if citation.lines is None:
        return replace(citation, fingerprint=fingerprint, uncommitted=committed.fingerprint() != fingerprint)
    count, last = len(text.lines), citation.lines[1]
    if last > count:
        problem = Message(
            "{path} has {count:,} lines, so line {line:,} is past its end.",
            path=shown,
            count=count,
            line=last,
        )
        raise InvalidInput(problem, Message("Cite lines that it has."))
    if (lines := text.trimmed(citation.lines)) is None:
        problem = Message("The cited lines of {path} are blank.", path=shown)
        raise InvalidInput(problem, Message("Cite lines with text."))
    occurrences = text.find_all(fingerprint, lines)
    return replace(
        citation,
        lines=lines,
        fingerprint=fingerprint,
        copy=f"{occurrences.index(lines) + 1}/{len(occurrences)}" if occurrences[1:] else None,
        uncommitted=not committed.find_all(fingerprint, lines),
    )
