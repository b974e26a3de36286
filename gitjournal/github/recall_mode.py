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
from gitjournal.git.remote import RemoteFailure
from gitjournal.git.repository import Repository
from gitjournal.github import markdown
from gitjournal.github.api import ApiFailure
from gitjournal.github.job import Job
from gitjournal.github.scratch import READ_ONLY, code_clone, open_for_reading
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
_STALE_ADVICE = "Correct each, or cite the new code to confirm it; `gitjournal recall --stale` lists them."

_Annotated = list[tuple[Entry, list[str]]]


def run_recall(job: Job) -> None:
    request = job.pull_request
    _refuse_wider_audience(job)
    result = READ_ONLY.result
    with job.warn_if_denied("Nothing was recalled."):
        job.report.summary = _comment_text(job, request.base, request.head)
        job.set_comment("recall", job.report.summary)
        result = "found" if job.report.summary else "nothing"
    job.report.outputs["result"] = result


def _refuse_wider_audience(job: Job) -> None:
    """Refuses to recall where more people may read the comment than may read the journal."""
    is_private, cause = job.event("repository.private"), ""
    try:
        if is_private == "True" or job.journal_access() != "private":
            return
        if is_private is None and job.api.is_private():
            return
    except ApiFailure as failure:
        cause = f" {failure.message}"
    raise PermissionDenied(
        f"Nothing was recalled: {job.repository} may be public, and the journal is not known to be.{cause}",
        "Use `mode: recall` only in a private repository, or with a public journal on this server.",
    )


def _comment_text(job: Job, base: str, head: str) -> str:
    """Writes the comment for the changes from `base` to `head`, if any, and fails the step for each block."""
    with code_clone(job, base, head) as code, open_for_reading(job, code) as call:
        merge_base = next(iter(history.merge_bases(code, base, [head])), base)
        paths = list(code.objects.changes(merge_base, head))
        check_out(code, head)
        lessons = find_lessons(call, code_diff.between(call.context.checkout, merge_base, head))
        lesson_blocks = [_report_lesson(job, call, lesson) for lesson in lessons]
        deliverable = call.entries.without_stopped(call.listed())
        candidates = citing(call, paths, deliverable, _MAX_CANDIDATES, stale_only=True)
        related = _find_related(call, paths, len(candidates[:_MAX_STALE]) + _MAX_RELATED)
        stale = _find_made_stale(call, code, merge_base, candidates)
        shown_ids = {*(entry.id for entry, _ in stale), *(lesson.entry.id for lesson in lessons)}
        related = [(entry, notes) for entry, notes in related if entry.id not in shown_ids]
        check_out(code, head)
        # The branches only add detail to the comment.
        with suppress(RemoteFailure):
            shown = (entry for entry, _ in (*stale[:_MAX_STALE], *related[:_MAX_RELATED]))
            ScratchRemote(code, job.own_sign_in).track(set(_branch_names(shown)))
        call_with_branches, parts = Call(call.context), []
        if lessons:
            count = markdown.pluralize(len(lessons), "lesson", "lessons")
            parts += [f"#### This pull request sets off {count}", *lesson_blocks]
        if stale:
            count = markdown.pluralize(len(stale), "entry", "entries")
            parts.append(f"#### This pull request makes {count} stale\n\n{_STALE_ADVICE}")
            parts += [_describe_entry(call_with_branches, *item) for item in stale[:_MAX_STALE]]
        if related:
            parts.append("#### About the files that it touches")
            parts += [_describe_entry(call_with_branches, *item) for item in related[:_MAX_RELATED]]
        if related[_MAX_RELATED:]:
            parts.append("`gitjournal recall` on this branch gives more.")
    return markdown.summary(*parts) if parts else ""


def _find_made_stale(call: Call, code: Repository, base: str, candidates: list[Entry]) -> _Annotated:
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


def _report_lesson(job: Job, call: Call, lesson: Lesson) -> str:
    """Describes a lesson for the comment, and fails the step if it blocks."""
    places = ", ".join(_place(place["path"], place["line"]) for place in lesson.places)
    description = _describe_entry(call, lesson.entry, [])
    if not lesson.blocks:
        return f"**Warning** for {places}: {description}"
    who = who_can_lift(call, lesson.entry)
    place = lesson.places[0]
    job.report.fail(f"Entry {lesson.entry.id} blocks this change. {who}", place["path"], place["line"])
    return f"**Blocked** in {places}: {description}\n\n{markdown.span(who, _ENTRY_CHARACTERS)}"


def _branch_names(entries: Iterable[Entry]) -> Iterator[str]:
    """Yield the entries' branches, skipping names that git would read as patterns."""
    for entry in entries:
        if entry.record.branch not in (None, *MAIN_LINES):
            with suppress(ValueError):
                yield branch_name(entry.record.branch)


def _find_related(call: Call, paths: list[str], count: int) -> _Annotated:
    """Finds the entries that cite the files, then those that mention them, each with a few words on how."""
    places = [Citation(path=path) for path in paths]
    source = JournalSource(call, Question(count + 1, places=places, scope=call.listed_here()))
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
    place = _place(citation.shown_path, lines_text(citation.lines))
    return f"{place} is {call.citations.check(citation).status}"


def _place(path: str | None, lines: object) -> str:
    return markdown.span(f"{path}:{lines}" if lines else path or "")


def _describe_entry(call: Call, entry: Entry, notes: list[str]) -> str:
    name = markdown.format_record_name(entry.id, entry.record, entry.author)
    keys = status_keys(call, entry)
    notes = [*format_attribution(keys, markdown.span), *format_status(keys, markdown.span), *notes[:5]]
    about = f" ({'; '.join(notes)})" if notes else ""
    return f"{name}, {entry.timestamp[:10]}{about}:\n\n{markdown.block(entry.record.content, limit=_ENTRY_CHARACTERS)}"
