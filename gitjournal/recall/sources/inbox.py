"""The user's unread inbox items and open flags, for hooks. Nothing is marked as read."""

from collections.abc import Collection

from gitjournal.calls import inbox
from gitjournal.calls.call import Call
from gitjournal.calls.inbox import Item, inbox_items, unread
from gitjournal.recall.reasons import ReasonKind, in_words
from gitjournal.recall.source import Found, Match, Question, Result, key_of
from gitjournal.recall.sources.journal import entry_key, entry_result
from gitjournal.records.rating import WRONG
from gitjournal.records.text import excerpt

_TASK = ReasonKind("task", "a {label} for this user: tell them")
_KINDS = {
    inbox.FLAG: ReasonKind("flag", "open for this user: tell them"),
    inbox.REPLY: ReasonKind("reply", "a reply to this user's entry {reply_to}: tell them"),
    inbox.MENTION: ReasonKind("mentions_user", "mentions this user: tell them"),
    inbox.EDIT: ReasonKind("edit", "this user's entry, changed by {author}: tell them"),
    inbox.TAKEN: ReasonKind("taken", "this user's hand-off, taken by {author}: tell them"),
    WRONG: ReasonKind("wrong", "rated this user's entry wrong, for this reason: tell them"),
    inbox.RESOLUTION: ReasonKind("resolution", "raised by this user, resolved by {author}: tell them"),
}


def search(call: Call, question: Question) -> Found:
    shown = question.delivery.shown if question.delivery else ()
    items = [item for item in inbox_items(call) if _key(item) not in shown]
    new = {item.key for item in unread(call, items)}
    by_entry: dict[int, list[Item]] = {}
    for item in items:
        if item.key in new or item.kind == inbox.FLAG:
            by_entry.setdefault(item.id, []).append(item)
    return Found([_match(call, items) for items in list(by_entry.values())[: question.limit]])


def _match(call: Call, items: list[Item]) -> Match:
    """The match for the items of one entry."""
    reasons = [
        _KINDS.get(item.kind, _TASK)(
            label=item.label, reply_to=item.reply_to, author=excerpt(item.author, 40)
        )
        for item in items
    ]
    item = items[0]
    if item.kind == WRONG:
        # The objection is delivered, and the wrong text is not.
        result = Result(
            source="journal",
            id=item.id,
            content=item.content or "No reason was given.",
            author=excerpt(item.author),
            timestamp=item.timestamp,
            paths=[],
            matched=in_words(reasons),
        )
    else:
        result = entry_result(call, item.entry, reasons)
    return Match(result, 0.0, reasons, _key(item), entry_key=entry_key(item.entry))


def inbox_keys(call: Call, ids: Collection[int] | None = None) -> list[str]:
    """The keys for all that is in the inbox now, or only for the items of these entries."""
    return [_key(item) for item in inbox_items(call) if ids is None or item.id in ids]


def _key(item: Item) -> str:
    """Differs from the entry's key, so that an item which the briefing only counted is still shown for its file."""
    return key_of(item.key, item.content)
