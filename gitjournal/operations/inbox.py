"""Listing a user's inbox and marking it as read."""

from typing import Annotated

from gitjournal.calls import inbox
from gitjournal.calls.arguments import Arg, Limit, Offset
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Page, only_set, operation, paging
from gitjournal.calls.entry_status import status_keys
from gitjournal.calls.entry_view import EntryDetails, content_share, cut_handoff
from gitjournal.calls.inbox import Item, inbox_items, mark_as_read, take_unannounced, unread
from gitjournal.records.rating import WRONG
from gitjournal.records.text import excerpt

_LIMIT = 20


class ItemDetails(EntryDetails, total=False):
    passed_by: str | None
    taken_by: str | None
    changed: list[str]
    about: str | None
    """Of a resolution or a rating: the start of its entry."""


class ItemView(ItemDetails):
    kind: str
    id: int
    author: str
    content: str
    timestamp: str
    unread: bool


class InboxPage(Page):
    items: list[ItemView]
    total: int
    unread: int


@operation("team_get_inbox", "briefing")
def get_inbox(
    call: Call,
    limit: Limit = _LIMIT,
    offset: Offset = 0,
    mark_read: Annotated[bool, Arg("Mark these items as read, once the user is to see them.")] = False,
) -> InboxPage:
    """List what is for this user, most urgent first: flags, to-dos and hand-offs until they are done, and unread
    replies, @mentions, edits and objections to their entries, and resolutions of their flags."""
    items = inbox_items(call)
    unread_keys = {item.key for item in unread(call, items)}
    items = [item for item in items if item.kind in inbox.TASKS or item.key in unread_keys]
    page = items[offset : offset + limit]
    paging_keys = paging(items[offset:], limit, offset)
    bytes_per_item = content_share(len(page), _LIMIT)
    views = [_item_view(call, item, bytes_per_item, is_unread=item.key in unread_keys) for item in page]
    take_unannounced(call)
    if mark_read and page:
        mark_as_read(call, page)
        if paging_keys["next_offset"]:
            # Read updates leave the list, so the next page starts earlier.
            paging_keys["next_offset"] = offset + sum(item.kind in inbox.TASKS for item in page)
    return {"items": views, **paging_keys, "total": len(items), "unread": len(unread_keys)}


def _item_view(call: Call, item: Item, max_bytes: int, *, is_unread: bool) -> ItemView:
    record = item.entry.record
    content = cut_handoff(item.content, max_bytes)
    details = ItemDetails(
        truncated=content != item.content,
        flag_type=record.flag_type and excerpt(record.flag_type),
        status=record.todo_status and excerpt(record.todo_status),
        due=record.due,
        overdue=record.is_overdue,
        passed_by=item.passed_by and excerpt(item.passed_by),
        reply_to=item.reply_to,
        changed=list(item.changed),
        about=excerpt(record.content, 120) if item.kind in (inbox.RESOLUTION, WRONG) else None,
    )
    if record.is_handoff:
        details["taken_by"] = excerpt(record.target_user or "") if record.taken else None
        details["repository"] = excerpt(record.repository or "", 200)
        details["branch"] = excerpt(record.branch or "", 200)
    return {
        "kind": item.kind,
        "id": item.id,
        "author": excerpt(item.author),
        "content": content,
        "timestamp": item.timestamp,
        "unread": is_unread,
        **only_set(details),
        **status_keys(call, item.entry),
    }
