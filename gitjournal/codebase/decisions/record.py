"""Parses one decision record (adr-tools, MADR or log4brains style), including its free-form status field."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from gitjournal.codebase.symbols import sections
from gitjournal.records.text import excerpt
from gitjournal.records.times import parse_time, stamp
from gitjournal.records.yaml_files import BadFile, read_yaml

SUPERSEDED = "superseded"
PARTLY_SUPERSEDED = "partly superseded"
_PARTLY = re.compile(r"\b(?:partly|partially|in part)\b", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|\[[^][]*\]|<[^<>]*>|(NUMBER\. )?TITLE")
_DAY = re.compile(r"(?<!\d)(\d{4}-\d\d-\d\d|20\d{6})(?!\d)")

_SYNONYMS = {"approved": "accepted", "superceded": SUPERSEDED, "superseeded": SUPERSEDED}
_STATUS_WORD = r"(accepted|approved|proposed|draft|rejected|deprecated|super[sc]ee?ded)(?![^\W_])"
_STARTS_WITH_STATUS = re.compile(rf"[\W\d_]*+{_STATUS_WORD}", re.IGNORECASE)
# "Rejected on 4 May" states a status. "Rejected options are below" does not.
_ONLY_A_STATUS = re.compile(
    rf"[\W\d_]*+{_STATUS_WORD}[*_`]*+(?:\W*+$|[.,;]|\W*+\d|\s*+[(\u2013\u2014-]"
    r"| (?:on|in|at|by|since|after|as of|because)\b)",
    re.IGNORECASE,
)
_LIST_ITEM = re.compile(rf"\s*+(?:[-*+] |\d+[.)] |\W*+{_DAY.pattern})")
_TRANSITION = re.compile(
    rf"\s(?:\u2192|-+>|=>)\s|, (?:then|now|later) (?={_STATUS_WORD})|, (?=accepted|approved)", re.IGNORECASE
)
_NOT_CHOSEN = re.compile(r"~~[^~]*~~|^[ \t]*+[-*+] \[ \].*", re.MULTILINE)
_TICK = re.compile(r"\[x\] ", re.IGNORECASE)
# It starts a clause. In "the cron job is replaced by a queue" it is the job that is replaced.
_REPLACED_BY = re.compile(
    rf"(?:^[\W\d_]*+|[.,;:(\u2013\u2014]\s*+|\s-\s|^\W*+{_STATUS_WORD} )[*_]*+(?:(?:and|but|later|now|then|since) )*+"
    r"(?P<before>(?:partly|partially|in part) )?(?P<verb>super[sc]ee?ded|replaced)[*_]*"
    rf"(?P<after> (?:partly|partially|in part))?(?: on {_DAY.pattern})?(?:[ _-]by\b(?P<successor>.*))?",
    re.IGNORECASE,
)
_NAMES_A_RECORD = re.compile(
    r"\]\(|\[\[|\.md\b|\badr\W?\d|^\W*+(?:(?:decision|record)\W++)?\d+\W*+$", re.IGNORECASE
)
_NO_SUCCESSOR = re.compile(r"\W*+(?:this|nothing|none|n/a)\b", re.IGNORECASE)
_SUPERSEDES = re.compile(r"\W*+super[sc]edes\b", re.IGNORECASE)

_NOT_A_RECORD = re.compile(
    r"_?(index|readme|toc|summary|contents|contributing|changelog)(\.[\w-]+)?"
    r"|([\W_\dx]|adr|madr|decision|record|nnnn|yyyymmdd)*template([\W_]|bare|minimal|short|long|full)*"
)
_NUMBERED_NAME = re.compile(r"(adr[_-]?)?[\d-]+[_-][^\W\d]", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\A\s*+---[ \t]*\n(.*?\n)??---[ \t]*$", re.DOTALL | re.MULTILINE)
_CODE_OR_COMMENT = re.compile(
    r"^(```|~~~).*?(?:^\1|\Z)|`[^`\n]*`|(<!--.*?(?:-->|\Z))", re.DOTALL | re.MULTILINE
)
_FIELD_NAMES = "status|date|deciders?|decision[ _-]makers?|authors?|super[sc]ede(?:s|d[ _-]by)"
_FIELD = re.compile(
    rf"[-*+>|_\s]*+({_FIELD_NAMES}|title|tags|consulted|informed)[*_ \t]*+[:|][*_\s]*+(.*)", re.IGNORECASE
)
_FIELD_HEADING = re.compile(_FIELD_NAMES, re.IGNORECASE)
_FIELD_SEPARATOR = re.compile(rf" [|\u00b7\u2022] (?=[*_]*+(?:{_FIELD_NAMES})[*_]*+:)", re.IGNORECASE)
_METADATA_HEADING = re.compile(r"meta(data)?|header|(document )?info(rmation)?|details", re.IGNORECASE)
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[|:\s-]+")
_OPTION_COLUMN = re.compile(r"option|alternative|candidate|approach|solution", re.IGNORECASE)
_EMPTY_VALUE = re.compile(r"\W*+(n/?a|none|nothing|no|tbd|null)?\W*+", re.IGNORECASE)
_OUTCOME_HEADING = re.compile(r"([\d. ]*|the )(decisions?( outcome)?|outcome|proposal|resolution)", re.I)
_NUMBERING = re.compile(r"\A(\[?adr[ _-]?\d+\]?[\s.:\u2013\u2014-]+|\d+(\.|:| -)\s+)", re.IGNORECASE)
_STATUS_IN_TITLE = re.compile(r"[\[(](proposed|draft|rejected|deprecated|super[sc]eded)[])]", re.IGNORECASE)
_SAYS_IT_IS_REPLACED = re.compile(
    r"\bthis (?:adr|record|decision|document) (?:is|was|has been) ((?:super[sc]eded|replaced) by\b.*)", re.I
)
_CHANGED_BY = re.compile(r"\b(?:amended|super[sc]eded) by\b(.*)", re.IGNORECASE)
_REPLACES = re.compile(r"^[-*+_ \t]*+super[sc]edes\b(.*)", re.IGNORECASE | re.MULTILINE)
_LINK = re.compile(r"\[[^][\n]*\]\(<?([^()<>#\n]+)[^()\n]*\)")
_FILE_OR_NUMBER = re.compile(r"(?<![\w./-])[\w./-]+\.md\b|(?<!\d)(?<!\d-)\d{1,8}(?!\d|-\d)")
_MAX_FIELD_CHARACTERS = 1_000


class Status(NamedTuple):
    name: str | None
    """In lower case: `accepted`, `proposed`, `rejected`, `deprecated`, `superseded`, or the team's own words."""
    replaced_by: str = ""
    """The text that follows "superseded by"."""


def read_status(stated: str) -> Status:
    """The status that a field opens with, or the last change to it that the field lists."""
    statements = _split_statements(_TICK.sub("", _NOT_CHOSEN.sub("", stated)))
    if not statements:
        return Status(None)
    for position, statement in enumerate(statements):
        if replaced := _superseded_status(statement, is_first=position == 0):
            return replaced
    first = statements[0].strip("-*_>`. \t").lower()
    if _PLACEHOLDER.fullmatch(first) or first.count("|") > 1:
        return Status(None)
    changes = []
    for position, statement in enumerate(statements):
        if match := (_ONLY_A_STATUS if position else _STARTS_WITH_STATUS).match(statement):
            day = _DAY.search(statement)
            changes.append((day[0] if day else "", match[1].lower()))
    if not changes:
        return Status(None if _SUPERSEDES.match(first) else excerpt(first, 40) or None)
    if all(day for day, _ in changes):
        changes.sort(key=lambda change: change[0])
    return Status(_SYNONYMS.get(changes[-1][1], changes[-1][1]))


def _split_statements(stated: str) -> list[str]:
    """The field's lines, with those of a wrapped sentence joined, and "Proposed -> Accepted" taken apart."""
    joined: list[str] = []
    previous = ""
    for line in map(str.strip, stated.split("\n")):
        is_item = _LIST_ITEM.match(line) or (line[:1].isupper() and _DAY.search(line))
        if line and previous.endswith(":"):
            joined[-1] += f" {line}"
        elif line and not is_item and len(previous.split()) > (2 if line[0].islower() else 4):
            joined[-1] += f" {line}" if line[0].islower() else f"; {line}"
        elif line:
            joined.append(line)
        previous = line
    return [step for line in joined for step in _TRANSITION.sub("\n", line).split("\n") if step.strip()]


def _superseded_status(statement: str, *, is_first: bool) -> Status | None:
    for match in _REPLACED_BY.finditer(statement):
        successor = match["successor"]
        may_be_prose = match["verb"].lower() == "replaced" and not (is_first and match.start() == 0)
        if _NO_SUCCESSOR.match(successor or "") or (
            may_be_prose and not _NAMES_A_RECORD.search(successor or "")
        ):
            continue
        if match["before"] or match["after"] or _PARTLY.search(successor or ""):
            return Status(PARTLY_SUPERSEDED)
        if successor is not None:
            return Status(SUPERSEDED, successor)
    return None


@dataclass(frozen=True)
class Decision:
    title: str
    """Without its number."""
    status: str | None
    """As `Status.name`."""
    date: str | None
    """In the stored form of times, from the record or its file's name."""
    successor: str | None
    """The record that replaces it, as it is named there: a link's target, a file's name or a number."""
    deciders: tuple[str, ...]
    body: str
    """The text without front matter, comments, the title and the fields above."""
    outcome: str = ""
    """The section of the body that says what was decided, if it has one."""
    predecessors: tuple[str, ...] = ()
    """The records that it says it replaces, named as `successor` is."""
    amendments: tuple[str, ...] = ()
    """The records that change only a part of it, named likewise."""


def read_decision(path: str, text: str) -> Decision | None:
    """The record in a Markdown file, whose path has forward slashes. None for a template or an index."""
    file = PurePosixPath(path)
    has_own_folder = file.stem.lower() in ("index", "readme") and _NUMBERED_NAME.match(file.parent.name)
    name = file.parent.name if has_own_folder else file.stem
    if _NOT_A_RECORD.fullmatch(name.lower()):
        return None
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    front = _FRONT_MATTER.match(text)
    text = _CODE_OR_COMMENT.sub(
        lambda match: "" if match[2] else match[0], text[front.end() if front else 0 :]
    )
    stated, body, outcome = _split_record(text)
    fields = stated | dict(_front_fields(front[1] or "") if front else ())
    title = _NUMBERING.sub("", fields.get("title", "")) or re.sub(r"[-_]+", " ", name).lstrip("0123456789 ")
    status = fields.get("status", "")
    if not body or _PLACEHOLDER.fullmatch(title):
        return None
    if marked := _STATUS_IN_TITLE.search(title):
        title, status = title.replace(marked[0], "").strip(), f"{status}\n\n{marked[1]}"
    prose = _CODE_OR_COMMENT.sub("", text)
    if banner := _SAYS_IT_IS_REPLACED.search(prose[:_MAX_FIELD_CHARACTERS]):
        status += f"\n\n{banner[1]}"
    superseded_by = fields.get("superseded by") or fields.get("superceded by", "")
    is_placeholder = _PLACEHOLDER.fullmatch(superseded_by) and not any(_references(superseded_by))
    if not (is_placeholder or _EMPTY_VALUE.fullmatch(superseded_by)):
        status += f"\n\nsuperseded by {' '.join(superseded_by.split())}"
    current = read_status(status)
    people = next((fields[key] for key in fields if key.startswith("deci")), None)
    people = people or fields.get("authors") or fields.get("author", "")
    people = _LINK.sub(lambda link: link[0][1:].partition("]")[0], people)
    names = (part.strip("-* \t") for part in re.split(r"[,;\n]| and ", people))
    replaces = [fields.get("supersedes", ""), *_REPLACES.findall(prose)]
    amended = f"{status}\n{prose}" if current.name == PARTLY_SUPERSEDED else status
    changes = [] if current.name == SUPERSEDED else _CHANGED_BY.findall(amended)
    predecessors = (
        record for line in replaces if not _PARTLY.search(line) for record in _superseded_records(line)
    )
    amendments = (record for line in changes for record in islice(_references(line), 1))
    return Decision(
        title=excerpt(title or name, 200),
        status=current.name,
        date=_parse_date(fields.get("date", ""), name),
        successor=next(_references(current.replaced_by), None),
        deciders=tuple(excerpt(person) for person in names if person and not _PLACEHOLDER.fullmatch(person)),
        body=body,
        outcome=outcome,
        predecessors=tuple(dict.fromkeys(predecessors)),
        amendments=tuple(dict.fromkeys(amendments)),
    )


def _split_record(text: str) -> tuple[dict[str, str], str, str]:
    """The fields that a text states, the rest of it, and its section on the outcome."""
    lines, headings = text.split("\n"), sections(text)
    fields: dict[str, str] = {}
    used_lines: set[int] = set()
    under_headings: dict[str, str] = {}
    outcome, opening_end, section_end = "", len(lines), 0
    for index, (heading, (first, last)) in enumerate(headings):
        label = _NUMBERING.sub("", heading).strip(" :")
        # An underlined heading has two lines.
        start = first if lines[first - 1].lstrip().startswith("#") else first + 1
        text_end = headings[index + 1][1][0] - 1 if index + 1 < len(headings) else last
        # A status inside another section is that of an option or a task.
        is_top_level = first > section_end
        if is_top_level and _FIELD_HEADING.fullmatch(label):
            under_headings = _section_fields(_field_key(label), lines[start:text_end]) | under_headings
            used_lines.update(range(first - 1, text_end))
        elif is_top_level and (field := _FIELD.fullmatch(heading)):
            under_headings.setdefault(_field_key(field[1]), field[2])
            used_lines.update(range(first - 1, start))
        elif index == 0 and (last == len(lines) or lines[first - 1].startswith("# ")) and label != "Context":
            fields["title"] = heading
            used_lines.update(range(first - 1, start))
        elif not _METADATA_HEADING.fullmatch(label):
            opening_end = min(opening_end, first - 1)
            if is_top_level and not _OUTCOME_HEADING.fullmatch(label):
                section_end = last
            if not outcome and _OUTCOME_HEADING.fullmatch(label):
                outcome = "\n".join(lines[start:last]).strip()
    opening = ["" if index in used_lines else line for index, line in enumerate(lines[:opening_end])]
    opening = list(takewhile(lambda line: not line.startswith(("```", "~~~")), opening))
    in_tables, table_lines = _table_fields(opening)
    for index, key, value in _field_lines(opening, table_lines):
        fields.setdefault(key, value)
        used_lines.add(index)
    # The opening's line may be prose, as in "Status: 500 is returned".
    if "status" in under_headings and not _STARTS_WITH_STATUS.match(fields.get("status", "")):
        fields.pop("status", None)
    body = "\n".join(line for index, line in enumerate(lines) if index not in used_lines)
    fields = {
        key: value[:_MAX_FIELD_CHARACTERS] for key, value in (in_tables | under_headings | fields).items()
    }
    return fields, re.sub(r"\n{3,}", "\n\n", body).strip(), outcome


def _section_fields(key: str, lines: list[str]) -> dict[str, str]:
    """The field that a heading names, and any others in its section, such as a date under `Status`."""
    in_tables, table_lines = _table_fields(lines)
    labelled = list(_field_lines(lines, table_lines))
    replacements = {index: "" for index, _, _ in labelled}
    replacements |= {index: value for index, name, value in labelled if name == key}
    rest = [
        replacements.get(index, line)
        for index, line in enumerate(lines)
        if index in replacements or not (index in table_lines or line.lstrip().startswith("|"))
    ]
    labelled_fields = {name: value for _, name, value in reversed(labelled)}
    return in_tables | labelled_fields | {key: "\n".join([in_tables.get(key, ""), "", *rest]).strip()}


def _field_lines(lines: list[str], skipped: set[int]) -> Iterator[tuple[int, str, str]]:
    """The position, key and value of each field such as `Date: 2025-03-04`. A line may have several."""
    for index, line in enumerate(lines):
        previous = lines[index - 1] if index else ""
        continues_sentence = line[:1].islower() and previous.strip() and ":" not in previous
        if index in skipped or continues_sentence:
            continue
        if _FIELD_HEADING.fullmatch(label := line.strip("*_: \t")):
            # The value is on the next line.
            value = next(filter(str.strip, lines[index + 1 : index + 3]), "")
            if _STARTS_WITH_STATUS.match(value):
                yield index, _field_key(label), value
            continue
        is_row = line.lstrip().startswith("|")
        for field in filter(None, map(_FIELD.fullmatch, [line] if is_row else _FIELD_SEPARATOR.split(line))):
            value = (field[2].partition("|")[0] if is_row else field[2]).strip("|*_ \t")
            if not _FIELD_HEADING.fullmatch(value):
                yield index, _field_key(field[1]), value


def _table_fields(lines: list[str]) -> tuple[dict[str, str], set[int]]:
    """The fields of tables whose header names the columns, and the positions of those tables' lines."""
    fields: dict[str, str] = {}
    positions: set[int] = set()
    end = 0
    for index in range(1, len(lines)):
        if index < end or not ("|" in lines[index - 1] and _TABLE_RULE.fullmatch(lines[index])):
            continue
        header = _cells(lines[index - 1])
        end = next((later for later in range(index + 1, len(lines)) if "|" not in lines[later]), len(lines))
        rows = [_cells(line) for line in lines[index + 1 : end]]
        has_value_in_header = len(header) == 2 and _STARTS_WITH_STATUS.match(header[1])
        if not rows or has_value_in_header or any(_FIELD.fullmatch(f"{row[0]}:") for row in rows):
            # Each row is a field and its value.
            continue
        positions.update(range(index - 1, end))
        table = [dict(zip(map(_field_key, header), row, strict=False)) for row in rows]
        # Several rows are the record's history only if they are dated. Otherwise they are a legend.
        is_history = "status" in table[0] and all(_DAY.search(row.get("date", "")) for row in table)
        if (len(table) == 1 or is_history) and not _OPTION_COLUMN.search(header[0]):
            latest = max(reversed(table), key=lambda row: row.get("date", ""))
            fields = {key: value for key, value in latest.items() if _FIELD_HEADING.fullmatch(key)} | fields
    return fields, positions


def _cells(row: str) -> list[str]:
    return [cell.strip("*_: \t") for cell in row.strip().removeprefix("|").removesuffix("|").split("|")]


def _front_fields(front: str) -> Iterator[tuple[str, str]]:
    try:
        values = read_yaml(front.encode(errors="replace")).fields
    except BadFile:
        # A colon in a title must not hide that the record was rejected.
        matches = map(_FIELD.fullmatch, front.split("\n"))
        values = {match[1]: match[2].strip("'\" ") for match in matches if match}
    for key, value in values.items():
        texts = [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
        if any(texts):
            yield _field_key(key), ", ".join(texts)[:_MAX_FIELD_CHARACTERS]


def _field_key(label: str) -> str:
    return re.sub("[_-]", " ", label.lower())


def _references(text: str) -> Iterator[str]:
    """The records that a text names: by links if it has any, or else by files' names and numbers."""
    text = text[:_MAX_FIELD_CHARACTERS]
    yield from (unquote(link).strip() for link in _LINK.findall(text))
    yield from _FILE_OR_NUMBER.findall(_LINK.sub("", text))


def _superseded_records(text: str) -> Iterator[str]:
    """The records that follow the word "supersedes", unless it only begins a sentence that has a number."""
    rest = re.sub(r"(?i)adr|and|[\W\d_]", "", _FILE_OR_NUMBER.sub("", _LINK.sub("", text[:400])))
    if not rest:
        yield from _references(text)


def _parse_date(stated: str, name: str) -> str | None:
    for text in (stated, *_DAY.findall(stated), *_DAY.findall(name)):
        with suppress(ValueError):
            return stamp(parse_time(text))
    return None
