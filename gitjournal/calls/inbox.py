"""A user's inbox: their open tasks, recent replies, mentions and edits, and the notices that announce them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from gitjournal.calls.call import Call
from gitjournal.calls.entry_status import attribution_keys, format_attribution
from gitjournal.catalog.database import Catalog
from gitjournal.catalog.entries import Concern, Entry
from gitjournal.catalog.filters import Filter
from gitjournal.git import history
from gitjournal.git.locks import exclusively
from gitjournal.git.repository import Repository
from gitjournal.journal.revisions import edit_of, time_of
from gitjournal.records import times, vocabulary
from gitjournal.records.merge import fingerprint
from gitjournal.records.rating import WRONG
from gitjournal.records.record import Record
from gitjournal.records.text import excerpt, quoted

# Tidying tags or links, often of many entries at once, is not worth a notification.
_REPORTED_FIELDS = ("content", "entry_type", "citations", "status", "assignee", "due", "target_user", "taken")
FLAG, TODO, HANDOFF = TASKS = ("flag", "todo", "handoff")
"""These stay until they are done. The other kinds are updates, which leave the inbox once read."""
REPLY, MENTION, RESOLUTION, TAKEN, EDIT = ("reply", "mention", "resolution", "taken", "edit")
ABOUT_OWN_ENTRY = (RESOLUTION, TAKEN, EDIT, WRONG)
"""Their author is not the author of their entry."""
_UPDATE_DAYS = 30
MAX_KEYS_KEPT = 5_000
_URGENCY = ("blocker", "overdue", FLAG, HANDOFF, TODO, WRONG, MENTION, REPLY, "fyi", RESOLUTION, TAKEN, EDIT)
KIND_LABELS = {TODO: "to-do", HANDOFF: vocabulary.HANDOFF_LABEL, TAKEN: "hand-off taken"}
_IsUser = Callable[[str], bool]
_MAX_NAMED = 3


class Change(NamedTuple):
    author: str
    timestamp: str
    fields: str
    """The changed fields among `_REPORTED_FIELDS`, separated by spaces."""
    waited_for: str
    waits_for: str
    """Whom the entry waited for before the change, and after it. Empty for nobody."""
    outcome: str = ""
    """A digest of the values that it gave to `fields`."""


def waits_for(record: Record | None) -> str:
    """Who should act on an open flag, an unfinished to-do, or a hand-off that is not yet taken."""
    if record is None or record.resolutions:
        return ""
    if record.flag_type or (record.is_handoff and not record.taken):
        return record.target_user or ""
    if record.todo_status in vocabulary.UNFINISHED:
        return record.assignee or ""
    return ""


def _changes_to(call: Call, ids: Collection[int]) -> dict[int, list[Change]]:
    """Each entry's changes, oldest first.

    They are cached on disk, since every command needs them and each takes milliseconds to read.
    """
    state, repository = call.clone.state("changes"), call.clone.repository
    edits = {
        f"{entry_id} {commit}": (entry_id, path, commit) for entry_id, path, commit in call.entries.edits(ids)
    }
    rows = state.read().get("rows", ()) if edits else ()
    cached = {row[0]: Change(*row[1:]) for row in rows if len(row) == 1 + len(Change._fields)}
    if missing := edits.keys() - cached.keys():
        authors = [repository.objects.commit(edits[key][2]).author for key in missing]
        names = history.mapped_names(repository, {(author.name, author.email) for author in authors})
        cached |= {key: _read_change(repository, *edits[key][1:], names) for key in missing}
        state.write({"rows": [[key, *cached[key]] for key in edits]})
    changes = defaultdict(list)
    for key, (entry_id, _, _) in edits.items():
        changes[entry_id].append(cached[key])
    return changes


def _read_change(repository: Repository, path: str, commit: str, names: dict[tuple[str, str], str]) -> Change:
    objects, data = repository.objects, repository.objects.commit(commit)
    trees = (objects.tree_of(history.first_parent(repository, commit)), data.tree)
    edit = edit_of(objects, path, *(objects.file_at(tree, path) for tree in trees))
    changed = [name for name in edit.fields if name in _REPORTED_FIELDS]
    author, timestamp = names[data.author.name, data.author.email], time_of(data.author)
    before, after = waits_for(edit.before), waits_for(edit.after)
    return Change(author, timestamp, " ".join(changed), before, after, _outcome(edit.after, changed))


def _outcome(record: Record | None, names: Sequence[str]) -> str:
    """A digest of these fields' values. It is stored, so it has too few bits to confirm a guess at a purged text."""
    values = record.to_fields() if record else {}
    return fingerprint([values.get(name) for name in names])[:4]


@dataclass(frozen=True)
class Item:
    """One thing in the inbox. An entry gives at most one."""

    kind: str
    key: str
    """The same in every clone. It changes only when there is something new for this user."""
    entry: Entry
    author: str
    """Who wrote, edited, took, resolved or rated it."""
    content: str
    """The entry's text, or the note of a resolution or a rating."""
    timestamp: str
    passed_by: str | None = None
    """Who gave a task to this user, if that was not its author."""
    changed: tuple[str, ...] = ()
    """The fields that an edit changed."""
    reply_to: int | None = None

    @property
    def id(self) -> int:
        return self.entry.id

    @property
    def label(self) -> str:
        """What it is, such as `blocker flag` or `to-do`. A flag's type is stored text."""
        if self.kind == FLAG:
            return f"{excerpt(self.entry.record.flag_type or '', 30)} flag"
        return KIND_LABELS.get(self.kind, self.kind)


_items_cache: WeakKeyDictionary[Catalog, tuple[object, list[Item]]] = WeakKeyDictionary()


def inbox_items(call: Call) -> list[Item]:
    """This user's items, read or not, most urgent first. Marks nothing as read.

    Every answer and hook needs them, so they are cached until the journal, the caller or the day changes.
    """
    clone = call.clone
    first_day = str(datetime.now(UTC).date() - timedelta(days=_UPDATE_DAYS))
    version = clone.catalog.state()
    # Identifying the user runs git, so skip that if no entry concerns anyone.
    if not (concerns := call.entries.concerns(first_day)):
        return []
    caller = (clone.settings.author, clone.identity, call.manifest.members, call.entries.visibility)
    cache_key = (version, caller, call.shown, first_day, times.today())
    cached = _items_cache.get(clone.catalog)
    if cached is None or cached[0] != cache_key:
        cached = _items_cache[clone.catalog] = (cache_key, _read_items(call, concerns, first_day))
    return list(cached[1])


def _read_items(call: Call, concerns: list[Concern], first_day: str) -> list[Item]:
    is_user = cache(call.view.user.is_called)
    reasons: dict[int, dict[str, int]] = defaultdict(dict)
    for concern in concerns:
        if is_user(concern.name):
            for entry_id, related_id in concern.ids:
                reasons[entry_id][concern.reason] = related_id
    entries = call.entries.select(replace(call.shown, ids=list(reasons))) if reasons else []
    ids = [entry.id for entry in entries if reasons[entry.id].keys() & {"task", "edit"}]
    changes = _changes_to(call, ids)
    items = (_make_item(entry, reasons[entry.id], changes[entry.id], is_user, first_day) for entry in entries)
    newest_first = sorted(filter(None, items), key=lambda item: item.timestamp, reverse=True)
    return sorted(newest_first, key=_urgency)


def unread(call: Call, items: list[Item]) -> list[Item]:
    """The items that the user has not read in this clone."""
    read = set(call.clone.state("inbox").read().get("read", ())) if items else ()
    return [item for item in items if item.key not in read]


def mark_as_read(call: Call, items: Iterable[Item]) -> None:
    state = call.clone.state("inbox")
    with exclusively(call.clone.repository.state_dir / "inbox.lock", 10, "marking the inbox as read"):
        keys = dict.fromkeys([*state.read().get("read", ()), *(item.key for item in items)])
        state.write({"read": list(keys)[-MAX_KEYS_KEPT:]})


def _make_item(
    entry: Entry, reasons: dict[str, int], changes: list[Change], is_user: _IsUser, first_day: str
) -> Item | None:
    record = entry.record
    if entry.successors and not record.flag_type:
        return None
    if "task" in reasons and waits_for(record) and (task := _task_item(entry, changes, is_user)):
        return task
    if is_user(entry.author):
        updates = [_wrong_item(entry, is_user)]
        if "edit" in reasons:
            updates.append(_resolution_item(entry, is_user) or _edit_item(entry, changes, is_user))
        return next((update for update in updates if update and update.timestamp >= first_day), None)
    # A task that names this user must not come back as an update once it is done.
    if record.is_finished or entry.is_stopped or "task" in reasons or not reasons.keys() & {REPLY, MENTION}:
        return None
    kind = REPLY if REPLY in reasons else MENTION
    key = f"{kind}:{entry.id}"
    return Item(kind, key, entry, entry.author, record.content, entry.listed_at, reply_to=reasons.get(REPLY))


def _task_item(entry: Entry, changes: list[Change], is_user: _IsUser) -> Item | None:
    """The item for a task, or None if it is self-assigned. Each assignment by a teammate gives it a new key."""
    record = entry.record
    first_assignee = changes[0].waited_for if changes else waits_for(record)
    creation = Change(entry.author, entry.listed_at, "", "", first_assignee)
    assignments = [
        change
        for change in (creation, *changes)
        if is_user(change.waits_for) and not is_user(change.waited_for) and not is_user(change.author)
    ]
    if not assignments:
        return None
    kind = FLAG if record.flag_type else HANDOFF if record.is_handoff else TODO
    key = f"{kind}:{entry.id}:{len(assignments)}"
    last = assignments[-1]
    passed_by = last.author if last.author != entry.author else None
    return Item(kind, key, entry, entry.author, record.content, last.timestamp, passed_by)


def _resolution_item(entry: Entry, is_user: _IsUser) -> Item | None:
    if not (first := entry.record.first_resolution) or not first.by or is_user(first.by):
        return None
    when = first.at or entry.listed_at
    return Item(RESOLUTION, f"{RESOLUTION}:{entry.id}:{when}", entry, first.by, first.note or "", when)


def _wrong_item(entry: Entry, is_user: _IsUser) -> Item | None:
    """A teammate's latest objection."""
    for rating in reversed(entry.objections):
        if not is_user(rating.author):
            key = f"{WRONG}:{entry.id}:{rating.timestamp}"
            return Item(WRONG, key, entry, rating.author, rating.note, rating.timestamp)
    return None


def _edit_item(entry: Entry, changes: list[Change], is_user: _IsUser) -> Item | None:
    """A teammate's last edit, unless the user has changed the entry since, and so has seen it."""
    relevant = [
        change
        for change in changes
        if change.fields or (is_user(change.author) and change.waited_for != change.waits_for)
    ]
    record = entry.record
    # A teammate's edit is reported even if it lost to the user's own in a conflict.
    candidates = (_change_in_effect(record, relevant), relevant[-1]) if relevant else ()
    if not (last := next((change for change in candidates if not is_user(change.author)), None)):
        return None
    key, fields = f"{EDIT}:{entry.id}:{len(relevant)}", tuple(last.fields.split())
    taker = record.target_user if record.is_handoff and record.taken else None
    if taker and not is_user(taker) and {"taken", "target_user"}.intersection(fields):
        return Item(TAKEN, key, entry, taker, record.content, last.timestamp)
    return Item(EDIT, key, entry, last.author, record.content, last.timestamp, changed=fields)


def _change_in_effect(record: Record, changes: Sequence[Change]) -> Change:
    """The last change or, if that lost in a conflict, the one whose values the record has instead."""
    last_fields = set(changes[-1].fields.split())
    for change in reversed(changes):
        names = change.fields.split()
        if last_fields.intersection(names) and change.outcome == _outcome(record, names):
            return change
    return changes[-1]


def _urgency(item: Item) -> tuple[int, str]:
    record, name = item.entry.record, item.kind
    if item.kind == FLAG and record.flag_type in (vocabulary.BLOCKER, "fyi"):
        name = record.flag_type
    elif item.kind == TODO and record.is_overdue:
        name = "overdue"
    return _URGENCY.index(name), (item.kind == TODO and record.due) or "~"


def take_unannounced(call: Call) -> list[Item]:
    """Returns the unread items that were not yet announced, and marks them as announced but not as read.

    Each running process announces an item once.
    """
    clone, state = call.clone, call.clone.state("heard")
    if clone.announced is None:
        clone.announced = set(state.read().get("keys", ()))
    items = inbox_items(call)
    announced = set(state.read().get("keys", ())) if call.context.runs_for_other_process else clone.announced
    if new := [item for item in items if item.key not in announced]:
        announced.update(item.key for item in new)
        keys = dict.fromkeys([*state.read().get("keys", ()), *(item.key for item in new)])
        state.write({"keys": list(keys)[-MAX_KEYS_KEPT:]})
    return unread(call, new)


def notices_of(call: Call, items: Sequence[Item]) -> list[str]:
    notices = [_format_notice(call, item) for item in items[:_MAX_NAMED]]
    if more := len(items[_MAX_NAMED:]):
        notices.append(f"{more:,} more in your inbox. See team_get_inbox, or `gitjournal inbox`.")
    return notices


def other_editors(call: Call, item: Item, quote: Callable[[str], str]) -> str:
    """Names an item's other editors, to follow its author's name. Empty if it is about the user's own entry."""
    keys = attribution_keys(call, item.entry) if item.kind not in ABOUT_OWN_ENTRY else {}
    phrases = format_attribution(keys, quote)
    return f" ({'; '.join(phrases)})" if phrases else ""


def _format_notice(call: Call, item: Item) -> str:
    author = quoted(item.author, 40) + other_editors(call, item, lambda name: quoted(name, 40))
    closed = "resolved your flag" if item.entry.record.flag_type else "closed your hand-off"
    updates = {
        REPLY: f"New reply {item.id} to your entry {item.reply_to} from {author}",
        MENTION: f"{author} mentioned you in {item.id}",
        EDIT: f"{author} changed your entry {item.id} ({', '.join(item.changed)})",
        TAKEN: f"{author} took your hand-off {item.id}",
        WRONG: f"{author} rated your entry {item.id} wrong",
        RESOLUTION: f"{author} {closed} {item.id}",
    }
    passed = f", passed on by {quoted(item.passed_by, 40)}" if item.passed_by else ""
    opening = updates.get(item.kind, f"New {item.label} {item.id} for you from {author}{passed}")
    return f"{opening}: {quoted(item.content, 120)}" if item.content else f"{opening}."


def open_flags_for_user(call: Call) -> Filter:
    is_open = Filter(is_open=True)
    return replace(is_open, targets=call.entries.spellings_of(call.view.user, "target_user", is_open))
