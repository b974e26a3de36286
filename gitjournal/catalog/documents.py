"""The interface between the catalog and the search index."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, Literal, NamedTuple, Protocol


class Detail(NamedTuple):
    """Extra searchable text of an entry, besides its content and tags."""

    kind: Literal["resolution", "title", "issue", "pull_request", "citation", "trigger"]
    text: str

    @property
    def is_prose(self) -> bool:
        """Whether it is natural language. Paths and numbers would distort the embedding of a short note."""
        return self.kind in ("resolution", "title")


class Document(NamedTuple):
    """The searchable text of one entry.

    Within a generation a number always means the same text. An edit retires the number and gives the
    entry a higher one, so an index only ever appends documents and masks retired ones.
    """

    number: int
    content: str
    tags: tuple[str, ...]
    details: tuple[Detail, ...] = ()

    @property
    def texts(self) -> tuple[str, ...]:
        """All of its searchable texts."""
        return (self.content, *self.tags, *(detail.text for detail in self.details))


def document_of(number: int, fields: Mapping[str, Any]) -> Document:
    return Document(number, fields["content"], tuple(fields.get("tags", ())), details_of(fields))


def details_of(fields: Mapping[str, Any]) -> tuple[Detail, ...]:
    """The details of a record, from what `Record.to_fields` gives."""
    details = [Detail("resolution", item["note"]) for item in fields.get("resolutions", ()) if "note" in item]
    details += (Detail("title", title) for title in _imported_titles(fields))
    if "issue_number" in fields:
        details.append(Detail("issue", f"#{fields['issue_number']}"))
    if "pr_number" in fields:
        details.append(Detail("pull_request", f"#{fields['pr_number']}"))
    for citation in fields.get("citations", ()):
        if "path" in citation:
            place = filter(None, (citation["path"], citation.get("symbol")))
            details.append(Detail("citation", "#".join(place)))
    for name in ("when_running", "when_error", "when_editing", "when_adding"):
        # A value that could not be read is kept as it was written.
        if isinstance(texts := fields.get(name), list):
            details += (Detail("trigger", text) for text in texts if isinstance(text, str))
    return tuple(dict.fromkeys(details))


def _imported_titles(fields: Mapping[str, Any]) -> list[str]:
    """An imported note's file name, and the names in its front matter, unless its text has them."""
    file, front_matter = fields.get("source_file"), fields.get("front_matter")
    titles = [PurePosixPath(file).stem] if isinstance(file, str) else []
    if isinstance(front_matter, Mapping):
        for key, value in front_matter.items():
            if str(key).lower() in ("title", "aliases", "alias", "name", "id", "description"):
                titles += value if isinstance(value, list | tuple) else [value]
    return [title for title in titles if isinstance(title, str) and title not in fields["content"]]


class Version(NamedTuple):
    """The state of the catalog's documents. It differs after any of them changes."""

    generation: str
    """A name that changes when the catalog is rebuilt, which invalidates every document number."""
    last_number: int
    """The highest document number given out so far; numbers start at 1."""
    retirements: int
    """How many documents have been retired so far."""


class DocumentSource(Protocol):
    """Where the search index gets its documents.

    It is safe to call from any thread, and another process may change it between two calls.
    """

    def version(self) -> Version: ...

    def documents_after(self, number: int, limit: int) -> list[Document]:
        """Live documents with a higher number, in rising order."""

    def documents(self, numbers: Sequence[int]) -> list[Document]:
        """The live documents that have these numbers, in any order."""

    def retired_since(self, retirements: int) -> list[int]:
        """The numbers retired after the first `retirements`, in the order of their retirement."""
