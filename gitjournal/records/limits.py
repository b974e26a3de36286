"""Size limits, and the checks that enforce them on text and tags."""

from collections.abc import Iterable

from gitjournal.errors import InvalidInput
from gitjournal.messages import Message

MAX_CONTENT_CHARACTERS = 50_000
MAX_FLAG_MESSAGE_CHARACTERS = 49_000
MAX_TAGS = 50
MAX_CITATIONS = 50
MAX_CHANGED_FILES = 50
MAX_TAG_CHARACTERS = 200
MAX_QUERY_CHARACTERS = 2_000
MAX_PASTED_CHARACTERS = 1_000_000
MAX_NAME_CHARACTERS = 200
MAX_LINK_CHARACTERS = 2_000
MAX_NOTE_CHARACTERS = 10_000
MAX_FILE_BYTES = 1024 * 1024
MAX_NESTING = 20
MAX_UNCONFIRMED_DELETIONS = 5
"""How many records may be removed by hand without `sync --allow-deletions`."""
MAX_NUMBER = 2**53 - 1


def check_length(name: str, text: str, limit: int) -> None:
    """Raises `InvalidInput` if the text has more than `limit` characters."""
    if len(text) > limit:
        raise InvalidInput(
            Message(
                "{name} has {count:,} characters, and the limit is {max:,}.",
                name=name,
                count=len(text),
                max=limit,
            ),
            Message("Shorten it, or split it into several.")
            if limit > MAX_NOTE_CHARACTERS
            else Message("Shorten it."),
        )


def clean_tags(tags: Iterable[str]) -> tuple[str, ...]:
    """The tags in their order, without blanks, padding or repeats."""
    return tuple(dict.fromkeys(tag.strip() for tag in tags if tag.strip()))


def checked_tags(tags: Iterable[str]) -> tuple[str, ...]:
    """The cleaned tags, each in its first spelling. Raises `InvalidInput` if they are too many or one is too long."""
    spellings: dict[str, str] = {}
    for tag in clean_tags(tags):
        spellings.setdefault(tag.casefold(), tag)
    cleaned = tuple(spellings.values())
    if len(cleaned) > MAX_TAGS:
        raise InvalidInput(
            Message("There are {count:,} tags, and the limit is {max}.", count=len(cleaned), max=MAX_TAGS),
            Message("Keep those you would filter by."),
        )
    for tag in cleaned:
        check_length(Message("A tag"), tag, MAX_TAG_CHARACTERS)
    return cleaned
