"""`mode: check`: validates a pull request to a journal, and summarizes it for reviewers."""

import codecs
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import compress

from gitjournal.errors import InvalidInput
from gitjournal.git import history
from gitjournal.git.cloning import ScratchRemote
from gitjournal.git.objects import SUBMODULE, SYMLINK, Change, Objects
from gitjournal.git.purges import purges_in
from gitjournal.git.repository import Repository
from gitjournal.github import markdown
from gitjournal.github.job import Job
from gitjournal.journal.clone import check_format
from gitjournal.journal.opening import check_is_journal
from gitjournal.journal.push_permission import refusals
from gitjournal.journal.revisions import Edit, edit_of
from gitjournal.journal.write_permission import policy_at
from gitjournal.records import trailers
from gitjournal.records.file_check import Problem, find_problem, is_journal_file
from gitjournal.records.paths import id_of_path, is_record_path
from gitjournal.records.record import try_parse_record
from gitjournal.records.text import headline
from gitjournal.search.comparison import are_near_duplicates, keys_with_similar_words
from gitjournal.search.words import fold
from gitjournal.sync import review

_MAX_LISTED = 50
_MAX_DESCRIBED = 200
_PROPOSALS = f"{review.FOLDER}/"
_UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def run_check(job: Job) -> None:
    request = job.pull_request
    with job.journal() as repository:
        remote = ScratchRemote(repository, job.journal_sign_in)
        working_commit = remote.fetch_commit(repository.branch_ref, with_history=True)
        check_is_journal(repository, working_commit)
        # Use the working branch's policy: the pull request's author could grant themselves anything in theirs.
        policy = policy_at(repository, working_commit)
        check_format(policy)
        target = job.event("pull_request.base.ref")
        if target not in (None, repository.branch, policy.review and policy.review.branch):
            job.report.warn(f"Nothing was checked: {target} is not a branch of the journal.")
            job.report.outputs["result"] = "passed"
            return
        # The event's commit may be older than what the pull request has merged from its base since.
        base = remote.fetch_commit(f"refs/heads/{target}" if target else request.base, with_history=True)
        head = remote.fetch_commit(request.head, with_history=True)
        merge_base = next(iter(history.merge_bases(repository, base, [head])), None)
        if merge_base is None:
            raise InvalidInput(
                "The pull request shares no history with its base.", "Use `gitjournal propose`."
            )
        objects = repository.objects
        changes = objects.changes(merge_base, head)
        problems = list(_find_problems(repository, working_commit, merge_base, head, changes))
        policy_refusals = refusals(repository, merge_base, head, policy, request.author)
        unreadable = {problem.path for problem in problems if problem.path in changes}
        edits = [
            edit
            for path, change in changes.items()
            if is_record_path(path)
            and ((edit := edit_of(objects, path, *change)).after or path not in unreadable)
        ]
        to_fix = [*map(_problem_line, problems), *(markdown.span(why, 400) for why in policy_refusals)]
        removed = _removed_proposals(objects, head, changes)
        others = [path for path in changes if not (is_record_path(path) or path.startswith(_PROPOSALS))]
        job.report.summary = markdown.summary(
            _overview(edits),
            *_section("To fix", to_fix),
            *_section("Left out in review, and so deleted for everyone on merging", removed),
            *_section("Likely duplicates", _find_duplicates(repository, working_commit, edits)),
            *_section("Other files", list(map(markdown.span, others))),
            *map(markdown.describe_edit, edits[:_MAX_DESCRIBED]),
            *([markdown.TRUNCATED] if edits[_MAX_DESCRIBED:] else []),
        )
    for problem in problems:
        job.report.fail(problem.cause, problem.path, problem.line)
    for reason in policy_refusals:
        job.report.fail(f"The journal's policy refuses this: {reason}.")
    job.report.outputs["result"] = "failed" if job.report.has_failed else "passed"
    job.set_comment("check", job.report.summary)


def _find_problems(
    repository: Repository, working_commit: str, merge_base: str, head: str, changes: Mapping[str, Change]
) -> Iterator[Problem]:
    """Finds the files that cannot be read or hold a secret, and the secrets in earlier commits."""
    objects = repository.objects
    commits = history.commits_between(repository, merge_base, head)
    messages = [objects.commit(commit).message for commit in commits]
    allowed_ids = {
        value for message in messages for value in trailers.values(message, trailers.ALLOWS_SECRET)
    }

    def new_problem_in(path: str, data: bytes | None) -> Problem | None:
        # Content that is already on the working branch was accepted earlier.
        earlier_versions = (objects.read_file(commit, path) for commit in (merge_base, working_commit))
        is_allowed = str(id_of_path(path)) in allowed_ids
        problems = [find_problem(path, data, old, allow_secrets=is_allowed) for old in earlier_versions]
        return problems[0] if all(problems) else None

    reported_paths = set()
    for path, (_, file) in changes.items():
        if file and file.mode in (SYMLINK, SUBMODULE) and is_journal_file(path):
            yield Problem(path, None, "it is a link, not a file; replace it with one")
        elif problem := new_problem_in(path, objects.content(file)):
            reported_paths.add(path)
            yield problem
    # A merge keeps every commit, so a secret that a later commit removes would stay in history.
    for commit in commits:
        for path, (_, file) in history.changes_of(repository, commit).items():
            data = objects.content(file)
            is_skipped = path in reported_paths or find_problem(path, data, None, allow_secrets=True)
            if not is_skipped and new_problem_in(path, data):
                reported_paths.add(path)
                advice = "rotate it, and drop that commit"
                yield Problem(path, None, f"commit {commit[:10]} put what looks like a secret here; {advice}")


def _overview(edits: list[Edit]) -> str:
    counts = Counter(markdown.edit_verb(edit).lower() for edit in edits)
    summary = ", ".join(f"{count:,} {verb}" for verb, count in sorted(counts.items()))
    return f"Entries and flags: {summary}." if edits else "No readable entry or flag changes."


def _section(title: str, items: list[str]) -> list[str]:
    if more := items[_MAX_LISTED:]:
        items = [*items[:_MAX_LISTED], f"and {len(more):,} more"]
    return [f"#### {title}", *(f"- {item}" for item in items)] if items else []


def _problem_line(problem: Problem) -> str:
    line = f", line {problem.line}" if problem.line else ""
    return f"{markdown.span(problem.path)}{line}: {markdown.span(problem.cause, 300)}"


def _removed_proposals(objects: Objects, head: str, changes: Mapping[str, Change]) -> list[str]:
    """Lists the ids of entries that were proposed and then removed, which show in no diff."""
    return [
        str(id_of_path(path))
        for name, (old, new) in changes.items()
        if old is None and name.startswith(_PROPOSALS)
        for path in review.proposed_blobs(objects.content(new))
        if objects.file_at(objects.tree_of(head), path) is None
    ]


def _find_duplicates(repository: Repository, working_commit: str, edits: list[Edit]) -> list[str]:
    """Names the current entries that the added ones repeat. It parses only those with similar words."""
    added = [(edit.entry_id, edit.after.content) for edit in edits if edit.action == "created" and edit.after]
    if not added:
        return []
    files = _record_files(repository, working_commit)
    # Purged text may have been pushed back.
    purged = purges_in(repository, [working_commit]).ids
    sources = {
        path: fold(data.decode("utf-16" if data.startswith(_UTF_16_MARKS) else "utf-8", "replace"))
        for path, data in files.items()
    }
    record_at = cache(lambda path: try_parse_record(files[path], path))

    def is_superseded(entry_id: int) -> bool:
        digits = str(entry_id)
        linking = (record_at(path) for path, source in sources.items() if digits in source)
        links = (link for record in linking if record and not record.deleted for link in record.links)
        return any(link.type == "supersedes" and link.to == entry_id for link in links)

    lines = []
    for entry_id, content in added[:_MAX_LISTED]:
        candidates = {
            id_of_path(path): record
            for path in keys_with_similar_words(content, sources)
            if (record := record_at(path)) and not (record.deleted or record.flag_type or record.is_archived)
        }
        alike = are_near_duplicates(content, [record.content for record in candidates.values()], None)
        lines += [
            f"{entry_id} is much like {markdown.format_record_name(other_id, other, other.author)}: "
            + markdown.span(headline(other.content, 120))
            for other_id, other in compress(candidates.items(), alike)
            if other_id != entry_id and other_id not in purged and not is_superseded(other_id)
        ]
    return lines


def _record_files(repository: Repository, commit: str) -> dict[str, bytes]:
    blobs = {
        path: file.blob
        for path, (_, file) in repository.objects.changes(None, commit).items()
        if file and file.mode not in (SYMLINK, SUBMODULE) and is_record_path(path)
    }
    contents = history.read_blobs(repository, blobs.values())
    return {path: contents[blob] for path, blob in blobs.items()}
