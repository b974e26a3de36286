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
from gitjournal.github import markdown
from gitjournal.github.hosts import ApiFailure, parse_repository_url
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
    journal = parse_repository_url(job.journal_url)
    name = journal.name if journal and journal.is_on(job.server) else None
    if (name or "").lower() == job.repository.lower() or job.event_value("repository.private") == "True":
        return
    cause = ""
    try:
        if job.event_value("repository.private") is None:
            with job.api() as api:
                if api.is_private():
                    return
        if name:
            with job.api(name) as api:
                if api.is_public():
                    return
    except ApiFailure as failure:
        cause = f" {failure.message}"
    raise PermissionDenied(
        f"Nothing was recalled: {job.repository} may be public, and the journal is not known to be.{cause}",
        "Use `mode: recall` only in a private repository, or with a public journal on this server.",
    )


def _comment_text(job: Job, report: Report, base: str, head: str) -> str | None:
    """Writes the comment for the changes from `base` to `head`, if any, and fails the step for each block."""
    with job.journal() as journal:
        working_commit = fetch_journal(job, journal)
        with (
            code_clone(job, base, head) as code,
            open_for_reading(job.settings, journal, working_commit, code.root) as call_at_head,
        ):
            merge_base = next(iter(history.merge_bases(code, base, [head])), base)
            paths = list(code.objects.changes(merge_base, head))
            check_out(code, head)
            lessons = find_lessons(
                call_at_head, code_diff.between(call_at_head.context.checkout, merge_base, head)
            )
            lesson_blocks = [_report_lesson(call_at_head, report, lesson) for lesson in lessons]
            deliverable = call_at_head.entries.without_stopped(call_at_head.listed())
            candidates = citing(call_at_head, paths, deliverable, _MAX_CANDIDATES, stale_only=True)
            statuses = [
                (entry, citation, check.status)
                for entry in candidates
                for citation in entry.record.citations
                if (check := call_at_head.citations.check(citation)).is_stale(entry.record.content)
            ]
            related = _find_related(call_at_head, paths, len(candidates[:_MAX_STALE]) + _MAX_RELATED)
            check_out(code, merge_base)
            call_at_base = Call(call_at_head.context)
            stale_notes_by_id: dict[int, list[str]] = {}
            for entry, citation, status in statuses:
                at_base = call_at_base.citations.check(citation)
                if at_base.status is not Status.UNKNOWN and not at_base.is_stale(entry.record.content):
                    stale_notes_by_id.setdefault(entry.id, []).append(
                        f"{_format_citation(citation)} is {status}"
                    )
            made_stale = [
                (entry, stale_notes_by_id[entry.id]) for entry in candidates if entry.id in stale_notes_by_id
            ]
            shown_ids = {*stale_notes_by_id, *(lesson.entry.id for lesson in lessons)}
            related = [(entry, notes) for entry, notes in related if entry.id not in shown_ids]
            check_out(code, head)
            # The branches only add detail to the comment.
            with suppress(RemoteFailure):
                commented_entries = (*made_stale[:_MAX_STALE], *related[:_MAX_RELATED])
                ScratchRemote(code, job.own_sign_in).track(
                    set(_branch_names(entry for entry, _ in commented_entries))
                )
            call_with_branches = Call(call_at_head.context)
            stale_blocks, related_blocks = (
                [_describe_entry(call_with_branches, entry, notes) for entry, notes in group]
                for group in (made_stale, related)
            )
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
    return f"{_format_citation(citation)} is {call.citations.check(citation).status}"


def _format_citation(citation: Citation) -> str:
    return markdown.span(":".join(filter(None, [citation.shown_path, lines_text(citation.lines)])))


def _describe_entry(call: Call, entry: Entry, notes: list[str]) -> str:
    name = markdown.format_record_name(entry.id, entry.record, entry.author)
    keys = status_keys(call, entry)
    notes = [*format_attribution(keys, markdown.span), *format_status(keys, markdown.span), *notes[:5]]
    about = f" ({'; '.join(notes)})" if notes else ""
    return f"{name}, {entry.timestamp[:10]}{about}:\n\n{markdown.block(entry.record.content, limit=_ENTRY_CHARACTERS)}"
