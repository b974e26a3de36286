"""Reads the knowledge graph of the reference MCP memory server: an entry for each entity."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gitjournal.calls.call import Call
from gitjournal.exchange.incoming import Source, Updatable, is_marked_deleted, source_files, tolerant_record
from gitjournal.exchange.sources import formats
from gitjournal.exchange.sources.formats import Line, PathFormat, first_objects, private_mark, read_lines
from gitjournal.records.paths import derived_id
from gitjournal.records.text import normalized
from gitjournal.records.vocabulary import loose_term
from gitjournal.records.yaml_files import BadFile

_ENTITY_KEYS = ("type", "name", "entityType", "observations")
_RELATION_KEYS = ("from", "relationType", "to")


@dataclass
class _Entity:
    name: str
    where: str
    types: list[str] = field(default_factory=list)
    observations: list[str] = field(default_factory=list)
    relations: list[tuple[str, str, str]] = field(default_factory=list)
    extra_fields: dict[str, Any] = field(default_factory=dict)
    adjustments: list[str] = field(default_factory=list)
    why_private: str = ""

    def add_line(self, line: Line) -> None:
        fields = line.fields
        if self.types:
            self.adjustments.append("several lines have its name, and were joined")
        self.types.append(_as_text(fields.get("entityType", "")))
        listed = fields.get("observations", [])
        for observation in listed if isinstance(listed, list) else [listed]:
            if not isinstance(observation, dict):
                self.observations.append(_as_text(observation))
            elif not is_marked_deleted(observation):
                # Forks of the server keep a time or a source beside each text.
                self.extra_fields.setdefault("observations", []).append(observation)
                text = observation.get("text") or observation.get("content") or observation
                self.observations.append(_as_text(text))
        self.extra_fields |= {key: value for key, value in fields.items() if key not in _ENTITY_KEYS}
        self.adjustments += line.adjustments
        if set(loose_term(self.types[-1]).split("_")).intersection(formats.PRIVATE_WORDS):
            self.why_private = f"its type is {self.types[-1]}"
        elif loose_term(self.name) == "default_user":
            # The server's own prompt calls its user that.
            self.why_private = "it is about you"
        self.why_private = self.why_private or private_mark(fields)


def _is_entity(fields: Mapping[str, Any]) -> bool:
    return "name" in fields and ("entityType" in fields or "observations" in fields)


def _is_relation(fields: Mapping[str, Any]) -> bool:
    return all(isinstance(fields.get(key), str) and fields[key].strip() for key in _RELATION_KEYS)


def _is_graph(path: Path, start: bytes) -> bool:
    return any(_is_entity(fields) or _is_relation(fields) for fields in first_objects(path))


def _read(path: Path, call: Call) -> Source:
    source, file = Source("a memory server's graph"), source_files([path])[path]
    entities: dict[str, _Entity] = {}
    # Relations come last, since each needs to know whether its ends are private.
    for line in sorted(read_lines(path, source), key=lambda line: _is_relation(line.fields)):
        with source.reading(line.name):
            _add_line(entities, line)
    for entity in entities.values():
        with source.reading(entity.where):
            record = tolerant_record(_record_fields(entity, entities), entity.adjustments)
            name, reason = f"{entity.where} {entity.name}", entity.why_private
            item = Updatable(name, _id(entity.name), record, entity.adjustments, file=file)
            # The server is one person's memory, and is told to note what it learns about them.
            item.is_private, item.why_private, item.is_never_shared = True, reason, bool(reason)
            source.items.append(item)
    return source


def _add_line(entities: dict[str, _Entity], line: Line) -> None:
    name = line.fields.get("name")
    if is_marked_deleted(line.fields):
        raise BadFile("it is deleted in the source")
    if _is_relation(line.fields):
        _add_relation(entities, line)
    elif not (_is_entity(line.fields) or line.fields.get("type") == "entity"):
        raise BadFile("it is neither an entity nor a relation with `from`, `to` and `relationType`")
    elif isinstance(name, str) and name.strip():
        name = normalized("NFC", name)
        entities.setdefault(name, _Entity(name, line.name)).add_line(line)
    else:
        raise BadFile("the entity has no `name`")


def _add_relation(entities: dict[str, _Entity], line: Line) -> None:
    """Attaches a relation to its start entity, or to its end if only the end is private or exists."""
    if private_mark(line.fields):
        raise BadFile("the relation is marked private")
    start, verb, end = (normalized("NFC", line.fields[key]) for key in _RELATION_KEYS)
    ends = [entities[name] for name in (start, end) if name in entities]
    if not ends:
        ends = [entities.setdefault(start, _Entity(start, line.name))]
    holder = max(ends, key=lambda entity: bool(entity.why_private))
    holder.relations.append((start, verb, end))
    holder.adjustments += line.adjustments
    if not all(name in entities and entities[name].types for name in (start, end)):
        holder.adjustments.append("a relation names an entity that is not in the file, and is kept as text")
    if line.fields.keys() - {"type", *_RELATION_KEYS}:
        holder.extra_fields.setdefault("relations", []).append(line.fields)


def _record_fields(entity: _Entity, entities: Mapping[str, _Entity]) -> dict[str, Any]:
    sentences = [" ".join(relation) for relation in entity.relations]
    parts = (f"# {entity.name}", _bullets(entity.observations), _bullets(sentences))
    verbs: dict[str, dict[str, None]] = {}
    for start, verb, end in entity.relations:
        if start == entity.name != end and end in entities:
            verbs.setdefault(end, {})[verb] = None
    return {
        "entry_type": "technical_note",
        "tags": entity.types,
        "content": "\n\n".join(filter(None, parts)),
        "links": [{"to": _id(end), "description": ", ".join(words)} for end, words in verbs.items()],
        "source_item": entity.name,
        "source_fields": entity.extra_fields or None,
    }


def _id(name: str) -> int:
    return derived_id(f"memory server\n{name}")


def _bullets(texts: list[str]) -> str:
    stripped = filter(None, map(str.strip, dict.fromkeys(texts)))
    return "\n".join("- " + text.replace("\n", "\n  ") for text in stripped)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


MEMORY_GRAPH = PathFormat(74, _is_graph, _read)
