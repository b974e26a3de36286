"""Reads the path rules of Cursor, Copilot, Windsurf and Claude Code: notes whose globs become citations."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple

from gitjournal.calls.call import Call
from gitjournal.codebase.citations.project import Project
from gitjournal.exchange.exporting import split_front_matter
from gitjournal.exchange.incoming import Source, Updatable
from gitjournal.exchange.sources import plain_notes
from gitjournal.exchange.sources.formats import NoteKind
from gitjournal.exchange.sources.note import Note
from gitjournal.records import limits
from gitjournal.records.citation import Citation, fixed_folder
from gitjournal.records.text import excerpt
from gitjournal.records.yaml_files import BadFile, read_yaml
from gitjournal.triggers.globs import from_root, is_pattern

_KEY = re.compile(r"^([\w-]{1,40})[ \t]*:", re.MULTILINE)
_COMMENT = re.compile(r"(?:^|[ \t])#.*", re.MULTILINE)
_ONE_GLOB = re.compile(r"(?:\{(?:[^{}\n]|\{[^{}\n]*+\})*+\}|[^,\n])+")
_CHOICE = re.compile(r"\{([^{}]*)\}")
_QUOTES = "\"'\u2018\u2019\u201c\u201d"
_NOT_A_PATH = re.compile(r"(^|/)\.\.(/|$)|:|[{}]")
_EVERY_FILE = re.compile(r"(\*\*/)*(\*\*?|\*\.\*)")


class _Tool(NamedTuple):
    """A program that reads rules, and how its rules are known."""

    name: str
    folder: str
    suffix: str | None
    keys: tuple[str, ...]
    """The keys of front matter that hold the globs."""
    distinctive_keys: frozenset[str]
    """Together these mark one of its rules, wherever that lies."""


_TOOLS = (
    _Tool("Cursor", ".cursor/rules", ".mdc", ("globs",), frozenset({"globs", "alwaysapply"})),
    _Tool("Copilot", ".github/instructions", ".instructions.md", ("applyto",), frozenset({"applyto"})),
    _Tool("Windsurf", ".windsurf/rules", None, ("globs",), frozenset({"globs"})),
    _Tool("Claude Code", ".claude/rules", None, ("paths", "globs"), frozenset({"paths"})),
)
RULE_FOLDERS = tuple(tool.folder for tool in _TOOLS)
_UNQUOTED_KEYS = {"description", *(key for tool in _TOOLS for key in tool.keys)}


def _detect_tool(note: Note) -> _Tool | None:
    path = note.file.as_posix().lower()
    for tool in _TOOLS:
        if f"/{tool.folder}/" in path or (tool.suffix and path.endswith(tool.suffix)):
            return tool
    keys = {key.lower() for key in _KEY.findall(split_front_matter(note.whole)[0] or "")}
    # Other notes have `paths` too, such as a web page's addresses. A rule says little else.
    if not keys <= {"paths", "description", "name"}:
        keys.discard("paths")
    return next((tool for tool in _TOOLS if tool.distinctive_keys <= keys), None)


def _read(as_yaml: Sequence[Note], call: Call) -> Source:
    tools = {note.name: tool for note in as_yaml if (tool := _detect_tool(note))}
    notes = {note.name: _insert_description(_parse_unquoted_front(note)) for note in as_yaml}
    # A Markdown file has the same id whether it is read as a rule or as a plain note.
    ids = {note.name: plain_notes.note_id(note) for note in as_yaml if note.file.suffix.lower() != ".mdc"}
    source = plain_notes.from_notes(list(notes.values()))
    source.kind = f"{mode(tools.values()).name} rules"
    for item in source.items:
        assert isinstance(item, Updatable)
        item.id = ids.get(item.name, item.id)
        _cite_globs(item, notes[item.name], tools[item.name], call)
    return source


def _parse_unquoted_front(note: Note) -> Note:
    """Rules have values without quotes, so `*.ts` is not read as a YAML alias, nor `#` as a comment."""
    front, body = split_front_matter(note.whole)
    if front is None:
        return note
    before, *parts = _KEY.split(front)
    keys = [key.lower() if key.lower() in ("globs", "description") else key for key in parts[::2]]
    if _COMMENT.sub("", before).strip() or len(set(keys)) < len(keys):
        return note
    fields = {key: _parse_value(key, text) for key, text in zip(keys, parts[1::2], strict=True)}
    return replace(note, body=body, front=fields, front_problem=None)


def _parse_value(key: str, text: str) -> Any:
    if key.lower() not in _UNQUOTED_KEYS or text.strip().startswith(('"', "'", "[", "-", "|", ">")):
        with suppress(BadFile):
            return read_yaml(f"value: {text}".encode()).fields["value"]
    return text.strip()


def _insert_description(note: Note) -> Note:
    """Puts the description below the title, since it says when the rule matters."""
    description, text = note.value("description"), note.text
    if not isinstance(description, str) or description.strip() in text:
        return note
    return replace(note, body=plain_notes.insert_below_title(text, description.strip()))


def _cite_globs(item: Updatable, note: Note, tool: _Tool, call: Call) -> None:
    file, adjustments = item.file, item.adjustments
    settings_folder = tool.folder.partition("/")[0]
    rule_root = next((folder.parent for folder in file.path.parents if folder.name == settings_folder), None)
    if rule_root == Path.home().resolve() or (
        rule_root and file.checkout and not rule_root.is_relative_to(file.checkout.root)
    ):
        rule_root = None
    # A rule from a collection or the home folder is about the project that it is imported for.
    checkout = file.checkout if rule_root else call.context.checkout
    project = Project(checkout, None) if checkout and checkout.common_dir else None
    folders = rule_root.relative_to(project.checkout.root).parts if rule_root and project else ()
    base = "".join(f"{name}/" for name in folders)
    if not note.front and re.search(rf"(?im)^\s*({'|'.join(tool.keys)}):", note.body[:1000]):
        adjustments.append("its globs are in no front matter between two `---` lines, so it cites nothing")
    paths = list(dict.fromkeys(_patterns(note.value(*tool.keys), base, adjustments)))
    if len(paths) > limits.MAX_CITATIONS:
        adjustments.append(f"only its first {limits.MAX_CITATIONS} globs are cited")
    citations = tuple(_citation(path, project) for path in paths[: limits.MAX_CITATIONS])
    item.record = replace(item.record, citations=citations)


def _patterns(value: Any, base: str, adjustments: list[str]) -> Iterator[str]:
    """Each glob from the repository's root. `base` is the folder that holds the rule's `.cursor` or the like."""
    for typed in _split_globs(value):
        choices = _expand_braces(typed)
        if not choices or typed.startswith(("!", "~")) or _NOT_A_PATH.search("/".join(choices)):
            adjustments.append(f"the glob {excerpt(typed)!r} cannot be cited, and is kept under front_matter")
            continue
        for choice in choices:
            glob = from_root(choice)
            glob = glob if glob.startswith(base) else base + glob
            if not glob or _EVERY_FILE.fullmatch(glob):
                adjustments.append("a glob for every file is not cited, or the rule would come up for each")
            else:
                yield glob


def _split_globs(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        text = "\n".join(map(str, value))
    else:
        text = _COMMENT.sub("", str(value or "")).strip()
        text = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    for raw_glob in _ONE_GLOB.findall(text):
        typed = raw_glob.strip().removeprefix("- ").strip().strip(_QUOTES).replace("\\", "/")
        if typed not in ("", "null", "~"):
            yield typed


def _expand_braces(glob: str) -> list[str]:
    """`*.{ts,js}` as `*.ts` and `*.js`. Empty if that makes too many."""
    patterns = [glob] if len(glob) <= limits.MAX_LINK_CHARACTERS else []
    while any(choices := [_CHOICE.search(pattern) for pattern in patterns]):
        patterns = [
            pattern[: choice.start()] + word.strip() + pattern[choice.end() :] if choice else pattern
            for pattern, choice in zip(patterns, choices, strict=True)
            for word in (choice[1].split(",") if choice else [""])
        ]
        if len(patterns) > limits.MAX_CITATIONS:
            return []
    return patterns


def _citation(path: str, project: Project | None) -> Citation:
    """A citation without a fingerprint, since a rule applies however its files change."""
    citation = Citation(repository=project.name, first_commit=project.first_commit) if project else Citation()
    if is_pattern(path):
        return replace(citation, path=fixed_folder(path), glob=path)
    is_folder = project and not path.endswith("/") and project.checkout.files_under(f"{path}/")
    return replace(citation, path=f"{path}/" if is_folder else path)


PATH_RULES = NoteKind(40, lambda note: _detect_tool(note) is not None, _read)
