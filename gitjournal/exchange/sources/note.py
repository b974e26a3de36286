"""Reads one Markdown or text file into front matter and body, and detects whether it is marked as private.

Privacy detection scans the raw text instead of the parsed front matter, so a mark counts even in invalid YAML.
"""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from markdown_it import MarkdownIt

from gitjournal.exchange.exporting import MARK, PERSONAL, split_front_matter
from gitjournal.exchange.incoming import plain_values
from gitjournal.git.roots import enclosing_checkout
from gitjournal.records import limits
from gitjournal.records.text import excerpt, normalized
from gitjournal.records.vocabulary import loose_term
from gitjournal.records.yaml_files import BadFile, Bare, read_yaml

SUFFIXES = (".md", ".markdown", ".mdc", ".txt")

_BLOCK_PARSER = MarkdownIt().disable("inline")
_BLANK_LINES = re.compile(r"\A\s*\n")
_MAY_HOLD_CODE = re.compile(r"```|~~~|    |\t")
_PASTED = re.compile(r"^commit [0-9a-f]{7,}.*(?:\n.+)*|<pre\b(?s:.*?)(?:</pre>|\Z)", re.MULTILINE)
_HEAD_CHARACTERS = 1000
_KEY_START = re.compile(r"^(?=[^\s#-])", re.MULTILINE)
_KEY_AND_VALUE = re.compile(r"([\w -]{1,40}):(?:\s(.*))?", re.DOTALL)
_TOML = re.compile(r"\s*+\+\+\+[ \t]*\n(.*?)^\+\+\+[ \t]*$", re.DOTALL | re.MULTILINE)
_PAGE_PROPERTIES = re.compile(r"\s*+((?:[\w-]{1,40}:: .*(?:\n|\Z))+)")
_MAX_LOOSE_KEYS = 200
_NOT_UTF8 = "not UTF-8 text; save it as UTF-8"

_FLAGS = re.IGNORECASE | re.MULTILINE
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_QUOTES = "\"'`*_\u2018\u2019\u201c\u201d"
_WORDS = "(?:private|personal|confidential)"
_YES = r"(?:true|yes|y|on|1|ja|oui|s[i\u00ed])(?![\w-]| +\w)"
_NO = r"(?:false|no|n|off|0)(?![\w?-]| +\w)"
_HEAD = re.compile(
    r"\s*+(?:(?:```|~~~)\w*\s*+)?(?:[-+\u2013\u2014]{2,}|\u2014)[^\n]*+\n.*?(?:^(?:---|\+\+\+|\.\.\.)[ \t]*$|\Z)",
    re.DOTALL | re.MULTILINE,
)

_PRIVATE_KEY = rf"(?:is[ _-]?)?{_WORDS}"
# Such as `keep_private`, `privacy`, `privat` and typos, but not `privileged`.
_PRIVATE_VARIANT = r"(?:\w{1,12}?[ _-]?)?(?:priv(?!il)|prvi|pirv|priav|confiden[tc]i|personal)[\w-]{0,12}"
_DO_NOT_SHARE = (
    r"(?:do[ _-]?not|don['\u2019]?t|not?|never)[ _-]?(?:for[ _-]?)?(?:shar(?:e|ed|ing)|distribute)"
)
_PRIVATE_TAG = re.compile(
    rf"(?<![\w-])(?:(?:{_WORDS}|secret|sensitive|{_DO_NOT_SHARE})(?! +[^\W\d])|private)(?![\w-])", _FLAGS
)
_HASH_TAG = re.compile(
    rf"(?<![^\s,\[\"'])(?:#(?:\[\[)?(?:[\w-]++/)*|@)(?:{_WORDS}|{_DO_NOT_SHARE})(?![\w/-]*+\.\w|[\w-])",
    _FLAGS,
)
# The rest tell a sentence about a tag, such as JSDoc's `@private`, from a note that carries the tag.
_CODE = re.compile(r"`[^`\n]++`|/\*\*(?:[^*]|\*(?!/)){0,1000}+\*/")
_CODE_WORD = re.compile(
    r"\b(?:(?:js|ts|java|php)doc|doc ?(?:comment|string|block)|annotat\w+|decorator|helper|function|method|member)s?\b",
    _FLAGS,
)
_NAMES_THE_TAG = re.compile(
    r" (?:tags?|annotations?|decorators?|fields?|members?|methods?|functions?|helpers?|syntax|channel)\b",
    _FLAGS,
)
_TAKES_AN_OBJECT = re.compile(
    r"\b(?:with|without|use[sd]?|using|adds?|adding|prefer|put|write|the|an?|of) \Z", _FLAGS
)
_DESCRIBES = re.compile(r"\b(?:as|is|are|be|them|marked|tagged|annotated|gets?|needs?) \Z", _FLAGS)
_EXPLAINS = re.compile(r" (?:is|marks|hides|means|tells|keeps|makes|in|on|for)\b", _FLAGS)
_ABOUT_ITSELF = re.compile(r"\b(?:this|notes?|keep\w*|my)\b", _FLAGS)
_ALONE_AT_THE_TOP = re.compile(rf"\A\W*+{_WORDS}\W*?$|(?:<!--|%%)\s*+{_WORDS}\s*+(?:-->|%%)", _FLAGS)
_LABEL = (
    rf"(?:(?:strictly )?{_WORDS}(?: (?:and|&) {_WORDS})?(?: notes?)?|{_DO_NOT_SHARE}(?: this(?: note)?)?)"
)
# A label stands apart from the words around it: "Private: pay" has one, and "Private networks" has none.
_LABELLED = re.compile(
    rf"^(?![-*+] )[\W_]*+{_LABEL}[*_ ]*+(?:$|[!.\u2013\u2014|]|- |, *+{_DO_NOT_SHARE}|:++[*_ ]*+(?!{_NO}))"
    rf"|[(\[]{_LABEL}[)\]](?![(\[])|(?: - |[\u2013\u2014|:] ?){_LABEL}[\W_]*+$"
    rf"|^[\W_]*+(?-i:PRIVATE|CONFIDENTIAL)(?![\w-])|\b{_DO_NOT_SHARE}(?: this)?(?: with\b| outside\b|[.!])",
    _FLAGS,
)
_THIS_NOTE = r"this (?:note|page|file|doc|document|entry)"
# These count wherever they stand: a heading, a callout or a paragraph that is only a label, or a plain statement.
_SAID_ANYWHERE = re.compile(
    rf"(?:^#++ |\n\n|\[!\w++\][-+]?)[ >*_]*+{_LABEL}[*_ !.]*+$|\[!{_WORDS}\]"
    rf"|\b(?:{_THIS_NOTE} is (?:strictly )?|keep (?:{_THIS_NOTE}|this) ){_WORDS}\b(?! key)|\bmy eyes only\b",
    _FLAGS,
)
_OPENING_LINES = 3
_LABEL_CHARACTERS = 300
_PROPERTY_CHARACTERS = 1000
_PRIVATE_NAME = re.compile(
    rf"\A[\W\d_]*+(?:my[ _-])?{_WORDS}(?:[ _-](?:notes?|stuff|docs|files|drafts|diary|journal))?[\W_]*+\Z"
    rf"|\.{_WORDS}\Z",
    _FLAGS,
)
_PRIVATE_ENDING = re.compile(r"[_-]private\Z|\.local\Z", _FLAGS)
_PRIVATE_START = re.compile(r"[\W\d_]*+(private|confidential)[ _-]", _FLAGS)
_MEMORY_INDEX = "memory.md"
_NAMED_NOTE = re.compile(r"(?<![\w./-])[\w./-]++(?<=\.md)")


@dataclass
class Note:
    file: Path
    name: str
    """Its path within the source."""
    body: str
    front: Mapping[str, Any] = field(default_factory=dict)
    front_problem: str | None = None
    """Why what looks like front matter cannot be read. It is then a part of the body."""
    whole: str = ""
    """The file's text, with its front matter."""
    why_private: str = ""
    why_ignored: str = ""

    @property
    def text(self) -> str:
        """The body, without the blank lines around it."""
        return _BLANK_LINES.sub("", self.body).rstrip()

    @cached_property
    def prose(self) -> str:
        """The body, with the lines of its code blocks left blank."""
        lines = self.body.split("\n")
        for block in _BLOCK_PARSER.parse(self.body) if _MAY_HOLD_CODE.search(self.body) else ():
            if block.type in ("fence", "code_block") and block.map:
                first, end = block.map
                lines[first:end] = [""] * (end - first)
        return "\n".join(lines)

    @cached_property
    def _by_key(self) -> dict[str, Any]:
        return {loose_term(key).replace("_", ""): value for key, value in self.front.items() if value}

    def labelled(self, label: str) -> str | None:
        """Finds the value of a line such as `Date: 2026-03-05` or `* **Date:** 2026-03-05` near the top."""
        pattern = rf"^[-*_ ]{{0,6}}{label}[*_]{{0,2}}::?[*_]{{0,2}}(.+)"
        head = _PASTED.sub("", self.prose[:_HEAD_CHARACTERS])
        match = re.search(pattern, head, re.IGNORECASE | re.MULTILINE)
        return match[1].strip() if match else None

    def value(self, *keys: str) -> Any:
        """Returns the value of the first of these keys that the front matter sets, however it is spelt."""
        return next(filter(None, (self._by_key.get(key.replace("_", "")) for key in keys)), None)


def read_note(file: Path, name: str) -> Note:
    """Reads a file with YAML or JSON front matter, or none. Raises `BadFile`."""
    try:
        if file.is_symlink() or not file.is_file():
            raise BadFile("it is a symbolic link or a device, which is not followed")
        if file.stat().st_size > limits.MAX_FILE_BYTES:
            raise BadFile("the file is larger than the limit of 1 MiB")
        text = file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise BadFile(_NOT_UTF8) from None
    except OSError as error:
        raise BadFile(f"it cannot be opened: {error.strerror}") from None
    if "\0" in text[:100]:
        raise BadFile(_NOT_UTF8)
    front, body = split_front_matter(text)
    if front is None:
        return Note(file, name, text, whole=text)
    if front.lstrip().startswith("{"):
        # YAML reads most JSON, but not an emoji that is written as two escapes.
        with suppress(ValueError, RecursionError):
            return Note(file, name, body, json.loads(front, parse_int=Bare, parse_float=Bare), whole=text)
    try:
        return Note(file, name, body, read_yaml(front.encode()).fields, whole=text)
    except BadFile as error:
        return Note(file, name, text, front_problem=error.cause, whole=text)


def with_loose_front(note: Note, adjustments: list[str]) -> Note:
    """Reads front matter that is not valid YAML key by key, so that one bad value does not lose the others."""
    if not note.front_problem:
        return note if note.front else _parse_toml_or_logseq_front(note, adjustments)
    front, body = split_front_matter(note.body)
    before, *key_blocks = _KEY_START.split(front or "")
    pairs = [match for block in key_blocks[:_MAX_LOOSE_KEYS] if (match := _KEY_AND_VALUE.fullmatch(block))]
    if before.strip() or len({pair[1] for pair in pairs}) != len(key_blocks):
        adjustments.append(f"its front matter is kept as text, since it cannot be read: {note.front_problem}")
        return note
    fields: dict[str, Any] = {}
    for pair in pairs:
        try:
            fields |= read_yaml(pair[0].encode()).fields
        except BadFile as error:
            fields[pair[1]] = (pair[2] or "").strip()
            adjustments.append(f"{excerpt(pair[1])!r} in its front matter is taken as text: {error.problem}")
    return replace(note, body=body, front=fields, front_problem=None)


def _parse_toml_or_logseq_front(note: Note, adjustments: list[str]) -> Note:
    """Reads Hugo's front matter in TOML, or the `key:: value` lines that open a page of Logseq."""
    if match := _TOML.match(note.body):
        try:
            fields = plain_values(tomllib.loads(match[1]), adjustments)
        except (tomllib.TOMLDecodeError, RecursionError):
            adjustments.append("its front matter is kept as text, since it is not valid TOML")
            return note
    elif match := _PAGE_PROPERTIES.match(note.body):
        pairs = [line.split(":: ", 1) for line in match[1].rstrip("\n").split("\n")]
        fields = {key: value.strip() for key, value in pairs}
        if len(fields) < len(pairs):
            return note
    else:
        return note
    return replace(note, body=note.body[match.end() :], front=fields)


def _key_pattern(names: str, value: str = "") -> re.Pattern[str]:
    """Matches a key and its value as YAML, TOML, JSON, a comment, an inline field or a table writes them."""
    start = rf"(?:^|[{{,\[(]|<!--|%%)[- \t>#+|{_QUOTES}]{{0,40}}+"
    between = rf"[ \t{_QUOTES}]*+(?:[:=]++|\|(?=[^|\n]*+\|[ \t]*$))(?:[-\s\[{_QUOTES}]|!!\w+)*+"
    return re.compile(rf"{start}(?:{names}){between}{value}", _FLAGS)


_SET_TO_YES = _key_pattern(f"{_PRIVATE_KEY}|secret|sensitive", _YES)
_VARIANT_SET_TO_YES = _key_pattern(f"{_PRIVATE_VARIANT}|{_DO_NOT_SHARE}", _YES)
_NOT_SET_TO_NO = _key_pattern(_PRIVATE_KEY, f"(?!{_NO})")
_NOT_FOR_SHARING = _key_pattern("(?:is[ _-]?)?(?:shared?|share?able|sharing|public)|(?:dg-)?publish", _NO)
_AUDIENCE_KEYS = "visibility|access|privacy|audience|classification|sensitivity|sharing"
_ONLY_ME = r"(?:(?:only|just)[ _-]?)?(?:me|myself)(?:[ _-]only)?(?![\w-])"
_VISIBILITY = _key_pattern(f"{_AUDIENCE_KEYS}|scope|status|type", rf"(?:{_WORDS}\b|{_ONLY_ME})")
_RESTRICTED = _key_pattern(_AUDIENCE_KEYS, r"(?:secret|hidden|restricted|sensitive)\b")
_ABOUT_THE_USER = _key_pattern("type", r"user(?![\w-]| +\w)")
_TAG_LIST = _key_pattern("tags?|labels?|keywords|categor(?:y|ies)", r"([^\n]*+(?:\n+(?:[ \t]|- )[^\n]*+)*+)")
_TITLE = _key_pattern("title", r"([^\n]*+)")
_PERSONAL_EXPORT = _key_pattern(MARK, PERSONAL)


def why_private(note: Note) -> str:
    """What marks a note as private, or may. Empty if nothing does."""
    return next(_privacy_reasons(note), "") or _lists_private_note(note)


def why_text_private(text: str) -> str:
    """What marks a title or a text in a file of many as private. Empty if nothing does."""
    prose = _normalize(Note(Path(), "", text).prose)
    if _has_label(prose.lstrip().partition("\n")[0]) or _SAID_ANYWHERE.search(prose):
        return "its text says so"
    return "it is tagged so" if _has_tag(prose) else ""


def is_private_tag(tag: str) -> bool:
    return _PRIVATE_TAG.search(_normalize(tag)) is not None


def _privacy_reasons(note: Note) -> Iterator[str]:
    whole = _normalize(note.whole)
    head = match[0] if (match := _HEAD.match(whole)) else ""
    # Markdown treats an indented first line as code, which its author is unlikely to have meant.
    is_indented = whole.lstrip("\n").startswith(("    ", "\t"))
    first_line = whole.lstrip().partition("\n")[0] if is_indented else ""
    text = f"{head or first_line}\n{_normalize(note.prose)}"
    if _SET_TO_YES.search(text) or _NOT_SET_TO_NO.search(head) or _ALONE_AT_THE_TOP.search(text):
        yield "it is marked so"
    if _VARIANT_SET_TO_YES.search(head):
        yield "its front matter seems to say so"
    if any(map(_has_label, (*_TITLE.findall(head), *_opening_lines(note)))):
        yield "its title or first lines say so"
    if _SAID_ANYWHERE.search(text):
        yield "its text says so"
    properties = text[: len(head) + _PROPERTY_CHARACTERS]
    if _VISIBILITY.search(properties) or _NOT_FOR_SHARING.search(properties) or _RESTRICTED.search(head):
        yield "it is marked as not for sharing"
    if _ABOUT_THE_USER.search(head or text[:500]):
        yield "`type: user` marks an agent's memory of you"
    if _has_tag(text) or any(map(_PRIVATE_TAG.search, _TAG_LIST.findall(text))):
        yield "it is tagged so"
    if head and not note.front and re.search(rf"\b{_WORDS}\b(?!\W{{1,4}}{_NO})", head, _FLAGS):
        yield "its front matter cannot be read, and may say so"
    if _PERSONAL_EXPORT.search(text) and MARK not in note.front:
        yield "it holds a personal journal's export"
    names = (*PurePosixPath(note.name).parts[:-1], note.file.parent.name, note.file.stem)
    if any(map(_is_private_name, names)) or _has_mark_in_name(note):
        yield "its name or its folder's says so"
    elif folder := _private_folder_above(note.file):
        yield f"it lies below a folder named {folder.name}"


def _has_tag(text: str) -> bool:
    text = _CODE.sub("``", text)
    return not all(_is_mention(text, tag) for tag in _HASH_TAG.finditer(text))


def _is_mention(text: str, tag: re.Match[str]) -> bool:
    """Whether the tag is plainly a word of its sentence. If that is unclear, it is a mark."""
    before = text[max(0, tag.start() - _LABEL_CHARACTERS) : tag.start()].rpartition("\n")[2]
    after = text[tag.end() : tag.end() + _LABEL_CHARACTERS].partition("\n")[0]
    if _ABOUT_ITSELF.search(before):
        return False
    is_object, is_named = bool(_TAKES_AN_OBJECT.search(before)), bool(_NAMES_THE_TAG.match(after))
    if tag[0].startswith("#"):
        # Note-taking programs take this for a tag anywhere in a sentence.
        return is_object and is_named
    is_in_sentence = is_named or _DESCRIBES.search(before) or _EXPLAINS.match(after)
    return is_object or bool(is_in_sentence and _CODE_WORD.search(before + after))


def _opening_lines(note: Note) -> list[str]:
    prose = _normalize(note.prose)
    if note.front_problem and (head := _HEAD.match(prose)):
        prose = prose[head.end() :]
    return [line for line in prose.split("\n") if line.strip()][:_OPENING_LINES]


def _has_label(line: str) -> bool:
    return _LABELLED.search(line.strip()[:_LABEL_CHARACTERS]) is not None


def _is_private_name(name: str) -> bool:
    return _PRIVATE_NAME.search(name) is not None or _has_label(name)


def _has_mark_in_name(note: Note) -> bool:
    # A note on private networks uses the word in its text too.
    start = _PRIVATE_START.match(note.file.stem)
    is_mark = start is not None and start[1].lower() not in note.body.lower()
    return is_mark or _PRIVATE_ENDING.search(note.file.stem) is not None


def _private_folder_above(file: Path) -> Path | None:
    """The mark counts whichever folder the user names, but not from outside a checkout or the home folder."""
    # The last two are the root and a folder such as macOS's /private.
    for folder in file.parents[:-2]:
        if _is_private_name(folder.name) and not Path.home().resolve().is_relative_to(folder):
            root = enclosing_checkout(file.parent)
            return folder if root is None or folder.is_relative_to(root) else None
    return None


def _lists_private_note(note: Note) -> str:
    """A reason if this is Claude Code's memory index and it lists a private memory, which it summarises."""
    if note.file.name.lower() != _MEMORY_INDEX:
        return ""
    for name in set(_NAMED_NOTE.findall(note.body)):
        with suppress(BadFile):
            if any(_privacy_reasons(read_note(note.file.parent / PurePosixPath(name).name, name))):
                return "it sums up a private memory"
    return ""


def _normalize(text: str) -> str:
    text = _TERMINAL_COLOUR.sub("", text)
    return text if text.isascii() else _INVISIBLE.sub("", normalized("NFKC", text))
