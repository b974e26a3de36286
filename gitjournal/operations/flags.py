"""Flags: short requests for attention that stay open until someone resolves them."""

from dataclasses import replace
from typing import Annotated, NotRequired, cast

from gitjournal.calls import arguments as p
from gitjournal.calls import entry_view as views
from gitjournal.calls.arguments import Arg, ContentArg, LinkArg, NameArg
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, Page, operation, paging
from gitjournal.calls.entry_arguments import code_position
from gitjournal.calls.entry_view import COMMITTED_BY, EntryView, FlagView, flag_view, whole_view
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.errors import InvalidInput
from gitjournal.messages import Message
from gitjournal.operations.todos_and_handoffs import addressee
from gitjournal.records import limits, times, vocabulary
from gitjournal.records.limits import checked_tags
from gitjournal.records.record import Link, Record, Resolution
from gitjournal.records.text import headline
from gitjournal.sync import sync_state

_LIST_LIMIT = 50
_FLAG_TYPE = NameArg(f"{', '.join(vocabulary.DEFAULT_FLAG_TYPES)}, unless the team has its own types.")


class Flagged(Answer):
    entry: EntryView
    flag_type: str
    target_user: str | None
    author: str
    already_open: NotRequired[bool]


class Resolved(Answer):
    entry: EntryView
    flag_type: str | None
    resolved: bool
    resolution: str | None
    resolved_by: str | None
    already_resolved: bool


class FlagPage(Page):
    flags: list[FlagView]
    total: int
    partial: NotRequired[bool]


class OpenFlags(Answer):
    activeFlags: list[FlagView]
    count: int


class FlagTypes(Answer):
    vocabulary: list[str]
    source: str


@operation("pass_team_flag", "team", Effect.ADDS)
def pass_flag(
    call: Call,
    flag_type: Annotated[str, _FLAG_TYPE],
    message: Annotated[str, ContentArg("What is needed.", maximum=limits.MAX_FLAG_MESSAGE_CHARACTERS)],
    target_user: Annotated[str | None, NameArg("Who should act; omit for all.")] = None,
    link: Annotated[str | None, LinkArg("A related URL.")] = None,
    tags: p.Tags = None,
    issue_number: p.IssueNumber = None,
    project_number: p.ProjectNumber = None,
    author: p.Author = None,
    entry_id: Annotated[int | None, Arg("The entry that it is about.")] = None,
    cites: Annotated[list[str] | None, Arg("The code that it is about, such as src/pay.py:10-24.")] = None,
    pr_number: p.PrNumber = None,
) -> Flagged:
    """Ask for a teammate's attention. The flag is in everyone's briefing until it is resolved."""
    flag_types = flag_vocabulary.run(call)["vocabulary"]
    flag_type = vocabulary.choose_by_short_form("flag_type", flag_type, flag_types)
    target = addressee(call, target_user)
    position = code_position(call)
    record = Record(
        repository=position.repository,
        first_commit=position.first_commit,
        flag_type=flag_type,
        target_user=target,
        link=link,
        tags=checked_tags(tags or ()),
        project_number=project_number,
        issue_number=issue_number,
        pr_number=pr_number,
        links=() if entry_id is None else (Link(call.live_entry(entry_id).id),),
        citations=call.cite(cites) if cites else (),
        content=message,
    )
    subject = f"Flag {flag_type}{f' for {target}' if target else ''}: {headline(message)}"
    with call.writing() as writer:
        earlier = _find_open_duplicate(call, record, author)
        flag = earlier or writer.add(record, subject, author)
    answer: Flagged = {
        "entry": whole_view(call, flag),
        "flag_type": flag_type,
        "target_user": flag.record.target_user,
        "author": flag.author,
    }
    if earlier:
        call.notices.append(f"The same flag is already open as {flag.id}, so no new one was raised.")
        answer["already_open"] = True
        answer["shared"] = sync_state.is_shared(call.clone.repository, flag.path, flag.blob)
    return answer


def _find_open_duplicate(call: Call, record: Record, author: str | None) -> Entry | None:
    """Returns this author's oldest open flag with the same request and target."""
    same_type = Filter(is_open=True, flag_type=record.flag_type)
    person = call.view.person(call.clone.author_name(author))
    own_flags = replace(same_type, authors=call.entries.spellings_of(person, "author", same_type))
    for flag in reversed(call.entries.select(own_flags)):
        ours, theirs = record.target_user, flag.record.target_user
        same_target = call.view.person(ours).is_called(theirs) if ours and theirs else ours == theirs
        if same_target and _request_key(flag.record) == _request_key(record):
            return flag
    return None


def _request_key(flag: Record) -> tuple[object, ...]:
    """Deduplication key for a flag. It ignores the message's case and spacing."""
    numbers = (flag.issue_number, flag.pr_number, flag.project_number, views.linked_entry_id(flag))
    places = {
        (cited.url, cited.repository, cited.path, cited.lines, cited.symbol) for cited in flag.citations
    }
    return flag.content.casefold().split(), flag.link, numbers, places


@operation("resolve_team_flag", "team", Effect.ADDS)
def resolve_flag(
    call: Call,
    flag_id: Annotated[int, Arg("The flag's id.")],
    resolution: Annotated[str | None, Arg("How it was settled.", maximum=limits.MAX_NOTE_CHARACTERS)] = None,
    author: p.Author = None,
) -> Resolved:
    """Close a flag once it is dealt with. Doing so again changes nothing."""
    with call.writing() as writer:
        flag = call.live_entry(flag_id)
        if not flag.record.flag_type:
            advice = Message("Take the id from the list of flags.")
            raise InvalidInput(Message("{id} is an entry, not a flag.", id=flag_id), advice)
        was_resolved = bool(flag.record.resolutions)
        if not was_resolved:
            by, user = call.clone.author_name(author), call.clone.author_name()
            extra = {} if by == user or call.view.user.is_called(by) else {COMMITTED_BY: user}
            note = Resolution(by, times.now(), resolution, extra)
            about = headline(resolution or flag.record.content)
            subject = f"Resolve {flag.record.flag_type} {flag_id}: {about}"
            flag = writer.rewrite(flag, replace(writer.committed(flag), resolutions=(note,)), subject, author)
    view = whole_view(call, flag)
    return {
        "entry": view,
        "flag_type": view["flag_type"],
        "resolved": view["resolved"],
        "resolution": view.get("resolution"),
        "resolved_by": view.get("resolved_by"),
        "already_resolved": was_resolved,
        "shared": sync_state.is_shared(call.clone.repository, flag.path, flag.blob),
    }


@operation("team_list_flags", "briefing", has_preview=True)
def list_flags(
    call: Call,
    status: Annotated[str, Arg("Which flags.", choices=("open", "resolved", "all"))] = "open",
    flag_type: Annotated[str | None, NameArg("Only this type.")] = None,
    target_user: Annotated[str | None, NameArg("Only those for this person.")] = None,
    project_number: p.InProject = None,
    limit: p.Limit = _LIST_LIMIT,
    offset: p.Offset = 0,
) -> FlagPage:
    """List flags, newest first, with who resolved them and how."""
    is_open = None if status == "all" else status == "open"
    in_project = (("project_number", project_number),)
    flag_filter = Filter(is_flag=True, is_open=is_open, by_field=in_project, is_archived=False)
    if flag_type:
        in_use = call.entries.counts_by("flag_type", Filter(is_flag=True))
        flag_types = list(dict.fromkeys([*flag_vocabulary.run(call)["vocabulary"], *in_use]))
        flag_type = vocabulary.choose_by_short_form("flag_type", flag_type, flag_types)
        flag_filter = replace(flag_filter, flag_type=flag_type)
    if target_user:
        targets = call.entries.spellings_of(call.view.person(target_user), "target_user", flag_filter)
        flag_filter = replace(flag_filter, targets=targets)
    page_and_next = call.entries.select(flag_filter, limit + 1, offset)
    max_bytes = views.content_share(len(page_and_next), _LIST_LIMIT)
    flags = [flag_view(call, flag, max_bytes) for flag in page_and_next[:limit]]
    total = call.entries.count(flag_filter)
    return cast(FlagPage, {"flags": flags, **paging(page_and_next, limit, offset), "total": total})


@operation("flag_dashboard", None)
def flag_dashboard(call: Call) -> OpenFlags:
    """Every open flag, however old."""
    flags = call.entries.select(Filter(is_open=True))
    max_bytes = views.content_share(len(flags), 10)
    return {"activeFlags": [flag_view(call, flag, max_bytes) for flag in flags], "count": len(flags)}


@operation("flag_vocabulary", None)
def flag_vocabulary(call: Call) -> FlagTypes:
    """The flag types that may be used."""
    if custom := call.clone.settings.flag_vocabulary:
        return {"vocabulary": list(custom), "source": "custom"}
    if of_journal := call.manifest.flag_vocabulary:
        return {"vocabulary": list(of_journal), "source": "journal"}
    return {"vocabulary": list(vocabulary.DEFAULT_FLAG_TYPES), "source": "default"}
