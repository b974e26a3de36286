"""`mode: recall`: comments on a code pull request with the entries that it sets off, makes stale or touches."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from gitjournal.calls.call import Call
from gitjournal.calls.entry_status import format_attribution, format_status, status_keys
from gitjournal.catalog.entries import Entry
from gitjournal.codebase.branches import MAIN_LINES
from gitjournal.codebase.citations.checking import Status
from gitjournal.errors import PermissionDenied
from gitjournal.git import code_diff, history
from gitjournal.git.cloning import ScratchRemote, check_out
from gitjournal.git.remote import FailureKind, RemoteFailure
from gitjournal.git.repository import Repository
from gitjournal.github import markdown
from gitjournal.github.api import ApiFailure
from gitjournal.github.job import Job, Report, set_comment
from gitjournal.github.scratch import code_clone, fetch_journal, open_for_reading
from gitjournal.operations.guard import Lesson, find_lessons
from gitjournal.recall.files import citing
from gitjournal.recall.reasons import CITES, REPLACES
from gitjournal.recall.source import Question
from gitjournal.recall.sources.journal import JournalSource
from gitjournal.recall.sources.triggers import who_can_lift
from gitjournal.records.citation import Citation, lines_text
from gitjournal.records.manifest import branch_name

_MAX_RELATED = 10
_MAX_STALE = 30
_MAX_CANDIDATES = 1_000
_ENTRY_CHARACTERS = 1_000


def run_recall(job: Job, report: Report) -> None:
    request = job.pull_request
    _refuse_wider_audience(job)
    try:
        text = _comment_text(job, report, request.base, request.head)
    except RemoteFailure as failure:
        if not (failure.kind is FailureKind.DENIED and job.is_restricted):
            raise
        report.warn(
            "Nothing was recalled: a pull request from a fork or from Dependabot is given no Actions secrets. "
            + failure.message
        )
        report.outputs["result"] = "read-only"
        return
    report.outputs["result"] = "found" if text else "nothing"
    report.summary = text or ""
    set_comment(job, report, "recall", text)


def _refuse_wider_audience(job: Job) -> None:
    """Refuses to recall where more people may read the comment than may read the journal."""
    journal, is_private = job.journal_on_server, job.event_value("repository.private")
    if (journal or "").lower() == job.repository.lower() or is_private == "True":
        return
    cause = ""
    try:
        if (is_private is None and job.api().is_private()) or (journal and job.api(journal).is_public()):
            return
    except ApiFailure as failure:
        cause = f" {failure.message}"
    raise PermissionDenied(
        f"Nothing was recalled: {job.repository} may be public, and the journal is not known to be.{cause}",
        "Use `mode: recall` only in a private repository, or with a public journal on this server.",
    )


def _comment_text(job: Job, report: Report, base: str, head: str) -> str | None:
    """Writes the comment for the changes from `base` to `head`, if any, and fails the step for each block."""
    with (
        job.journal() as journal,
        code_clone(job, base, head) as code,
        open_for_reading(job.settings, journal, fetch_journal(job, journal), code.root) as call,
    ):
        merge_base = next(iter(history.merge_bases(code, base, [head])), base)
        paths = list(code.objects.changes(merge_base, head))
        check_out(code, head)
        lessons = find_lessons(call, code_diff.between(call.context.checkout, merge_base, head))
        lesson_blocks = [_report_lesson(call, report, lesson) for lesson in lessons]
        deliverable = call.entries.without_stopped(call.listed())
        candidates = citing(call, paths, deliverable, _MAX_CANDIDATES, stale_only=True)
        related = _find_related(call, paths, len(candidates[:_MAX_STALE]) + _MAX_RELATED)
        made_stale = _find_made_stale(call, code, merge_base, candidates)
        shown_ids = {*(entry.id for entry, _ in made_stale), *(lesson.entry.id for lesson in lessons)}
        related = [(entry, notes) for entry, notes in related if entry.id not in shown_ids]
        check_out(code, head)
        # The branches only add detail to the comment.
        with suppress(RemoteFailure):
            shown = (entry for entry, _ in (*made_stale[:_MAX_STALE], *related[:_MAX_RELATED]))
            ScratchRemote(code, job.own_sign_in).track(set(_branch_names(shown)))
        call_with_branches = Call(call.context)
        stale_blocks = [_describe_entry(call_with_branches, entry, notes) for entry, notes in made_stale]
        related_blocks = [_describe_entry(call_with_branches, entry, notes) for entry, notes in related]
    if not (lesson_blocks or stale_blocks or related_blocks):
        return None
    parts = ["### Team journal"]
    if lesson_blocks:
        count = markdown.pluralize(len(lesson_blocks), "lesson", "lessons")
        parts += [f"#### This pull request sets off {count}", *lesson_blocks]
    if stale_blocks:
        count = markdown.pluralize(len(stale_blocks), "entry", "entries")
        advice = (
            "Correct each one, or cite the new code to confirm it; `gitjournal recall --stale` lists them."
        )
        parts += [f"#### This pull request makes {count} stale\n\n{advice}", *stale_blocks[:_MAX_STALE]]
    if related_blocks:
        parts += ["#### About the files that it touches", *related_blocks[:_MAX_RELATED]]
        if len(related_blocks) > _MAX_RELATED:
            parts.append("`gitjournal recall` on this branch gives more.")
    return markdown.join_within_limit(parts)


def _find_made_stale(
    call: Call, code: Repository, base: str, candidates: list[Entry]
) -> list[tuple[Entry, list[str]]]:
    """The entries with citations that are stale now and were not at `base`, which this checks out."""
    stale = [
        (entry, citation, _citation_status(call, citation))
        for entry in candidates
        for citation in entry.record.citations
        if call.citations.check(citation).is_stale(entry.record.content)
    ]
    check_out(code, base)
    call_at_base = Call(call.context)
    made_stale: dict[int, tuple[Entry, list[str]]] = {}
    for entry, citation, note in stale:
        at_base = call_at_base.citations.check(citation)
        if at_base.status is not Status.UNKNOWN and not at_base.is_stale(entry.record.content):
            made_stale.setdefault(entry.id, (entry, []))[1].append(note)
    return list(made_stale.values())


def _report_lesson(call: Call, report: Report, lesson: Lesson) -> str:
    """Describes a lesson for the comment, and fails the step if it blocks."""
    places = ", ".join(
        markdown.span(":".join(str(part) for part in (place["path"], place["line"]) if part))
        for place in lesson.places
    )
    description = _describe_entry(call, lesson.entry, [])
    if not lesson.blocks:
        return f"**Warning** for {places}: {description}"
    who = who_can_lift(call, lesson.entry)
    place = lesson.places[0]
    report.fail(f"Entry {lesson.entry.id} blocks this change. {who}", place["path"], place["line"])
    return f"**Blocked** in {places}: {description}\n\n{markdown.span(who, _ENTRY_CHARACTERS)}"


def _branch_names(entries: Iterable[Entry]) -> Iterator[str]:
    """Yield the entries' branches, skipping names that git would read as patterns."""
    for entry in entries:
        if entry.record.branch not in (None, *MAIN_LINES):
            with suppress(ValueError):
                yield branch_name(entry.record.branch)


def _find_related(call: Call, paths: list[str], count: int) -> list[tuple[Entry, list[str]]]:
    """Finds the entries that cite the files, then those that mention them, each with a few words on how."""
    source = JournalSource(
        call, Question(count + 1, places=[Citation(path=path) for path in paths], scope=call.listed_here())
    )
    related = []
    for candidate in source.follow_successors(source.list_for_files()):
        entry, reason, notes = candidate.item, candidate.reasons[0], []
        if reason.kind is REPLACES:
            notes = [f"it replaces {reason.parameters['id']}"]
        elif reason.kind is CITES:
            notes = [_citation_status(call, citation) for citation in entry.record.citations if citation.path]
        related.append((entry, notes))
    return related


def _citation_status(call: Call, citation: Citation) -> str:
    place = markdown.span(":".join(filter(None, [citation.shown_path, lines_text(citation.lines)])))
    return f"{place} is {call.citations.check(citation).status}"


def _describe_entry(call: Call, entry: Entry, notes: list[str]) -> str:
    name = markdown.format_record_name(entry.id, entry.record, entry.author)
    keys = status_keys(call, entry)
    notes = [*format_attribution(keys, markdown.span), *format_status(keys, markdown.span), *notes[:5]]
    about = f" ({'; '.join(notes)})" if notes else ""
    return f"{name}, {entry.timestamp[:10]}{about}:\n\n{markdown.block(entry.record.content, limit=_ENTRY_CHARACTERS)}"
