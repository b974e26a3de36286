"""`mode: flag`: a failed run raises a flag, and the next successful run resolves it.

The run is the current one, or the one that a `workflow_run` event names. Its flag has a `ci` key, whose
`series` identifies the repository, workflow and branch. The rest describes the last run that changed the flag.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import takewhile
from typing import Any, NamedTuple

from gitjournal.errors import InvalidInput
from gitjournal.git.committing import commit_safe
from gitjournal.git.objects import Objects
from gitjournal.git.repository import Repository, is_local, normalize_remote_url
from gitjournal.github import markdown
from gitjournal.github.api import Author, Failure
from gitjournal.github.job import Job
from gitjournal.github.job_errors import KNOWN_PREFIX, describe_error
from gitjournal.github.scratch import ACTION_AUTHOR, READ_ONLY, Decision, decide_and_push, read_manifest_at
from gitjournal.records import fields, limits, times, vocabulary
from gitjournal.records.manifest import Manifest
from gitjournal.records.paths import FLAGS, UNDATED, Placement, derived_id, id_of_path
from gitjournal.records.people import name_key
from gitjournal.records.record import Record, Resolution, try_parse_record
from gitjournal.records.text import excerpt, headline

_MAX_FAILURES = 30
_FAILURE_PREFIX = "- "
_COMMIT_PREFIX = "Commit "

_FAILED, _UNDECIDED, _PASSED = "failure", "cancelled", "success"
# How a run ended, by the host's status. Of several jobs' verdicts, the first in this order wins.
_VERDICTS = {
    **dict.fromkeys(("failure", "timed_out", "startup_failure"), _FAILED),
    **dict.fromkeys(("cancelled", "action_required", "stale"), _UNDECIDED),
    "success": _PASSED,
    **dict.fromkeys(("skipped", "neutral"), "skipped"),
}

_LATER_RUN_REPORTED = Decision("unchanged", "A later run has already reported on this branch.")
_DENIED = (
    "The journal was not updated. Give the job `contents: write` or a `token` that may push to it, "
    "or report from `workflow_run`."
)


class Run:
    """The run that is reported. Its failures and error are filled in from the API."""

    def __init__(self, job: Job) -> None:
        event, variables = job.event, job.variables
        if event("workflow_run.id"):
            self.id, self.attempt = job.number("workflow_run.id"), job.number("workflow_run.run_attempt", "1")
            # The run's own name changes with each commit when the workflow has a `run-name`.
            self.workflow = event("workflow.name") or event("workflow_run.name") or "A workflow"
            self.workflow_file = event("workflow_run.workflow_id")
            self.branch = event("workflow_run.head_branch") or "no branch"
            self.commit = event("workflow_run.head_sha") or ""
            head_commit, head_repository = "workflow_run.head_commit", "workflow_run.head_repository"
        else:
            self.id, self.attempt = job.number("GITHUB_RUN_ID"), job.number("GITHUB_RUN_ATTEMPT", "1")
            self.workflow = job.required("GITHUB_WORKFLOW")
            # `owner/repo/.github/workflows/ci.yml@refs/heads/main`
            self.workflow_file = variables.get("GITHUB_WORKFLOW_REF", "").partition("@")[0].rpartition("/")[2]
            branch = event("pull_request.head.ref") or variables.get("GITHUB_HEAD_REF")
            branch = branch or variables.get("GITHUB_REF_NAME")
            self.branch = branch or job.required("GITHUB_REF").split("/", 2)[-1]
            # On a pull request, GITHUB_SHA is a merge that the host made.
            self.commit = event("pull_request.head.sha") or job.required("GITHUB_SHA")
            head_commit, head_repository = "head_commit", "pull_request.head.repo"
        self.repository = job.repository
        self.head_repository = event(f"{head_repository}.full_name") or job.repository
        self.is_from_fork = self.head_repository != job.repository
        # A fork's branch is `owner:branch`, so that its `main` does not affect our flags.
        owner = self.head_repository.partition("/")[0]
        self.place = f"{owner}:{self.branch}" if self.is_from_fork else self.branch
        self.series = derived_id("\n".join([self.repository.lower(), self.workflow, self.place]))
        self.flag_id = derived_id(f"{self.series} {self.id} {self.attempt}")
        self.url = event("workflow_run.html_url") or f"{job.server}/{job.repository}/actions/runs/{self.id}"
        self.subject = event(f"{head_commit}.message") or event("pull_request.title")
        self.author = Author(*(event(f"{head_commit}.author.{key}") for key in ("name", "email", "username")))
        self.actor = event("pull_request.user.login") or event("workflow_run.actor.login")
        self.reporter = commit_safe(job.settings.author or "") or ACTION_AUTHOR
        self.failures: list[Failure] = []
        self.error_lines: list[str] = []


class CiFlag(NamedTuple):
    order: tuple[int, int]
    """The run's id and attempt."""
    is_green: bool
    path: str
    record: Record


def run_flag(job: Job) -> None:
    decision = _report_run(job, _read_verdict(job), Run(job))
    job.report.outputs = {"result": decision.result, "flag-id": str(decision.record_id or "")}
    flag_blocks = [
        f"Flag {record.id}{f' for {markdown.span(record.target_user)}' if record.target_user else ''}:\n\n"
        # More people may read the summary than may read the journal.
        + markdown.block(record.content.partition(f"\n{KNOWN_PREFIX}")[0])
        for record in decision.records.values()
    ]
    job.report.summary = markdown.summary(decision.reason, *flag_blocks)


def _read_verdict(job: Job) -> str:
    """Reads how the run ended from `status`, which may list several jobs' results, or from the event."""
    words = fields.words(job.input("status") or job.event("workflow_run.conclusion") or "")
    if not words:
        raise InvalidInput(
            "`status` is needed, except on a completed `workflow_run`.",
            "In a last job, give `status: ${{ join(needs.*.result) }}`.",
        )
    statuses = {vocabulary.choose("status", word, list(_VERDICTS)) for word in words}
    return next(verdict for status, verdict in _VERDICTS.items() if status in statuses)


def _report_run(job: Job, verdict: str, run: Run) -> Decision:
    # By the branch's name, since `merge_group`, `push` and `workflow_run` events all include it.
    if run.branch.startswith("gh-readonly-queue/") and verdict != _PASSED:
        return Decision("unchanged", "No later run on a merge queue's branch could resolve a flag.")
    if verdict == _UNDECIDED:
        with job.warn_on_api_failure():
            run.failures = job.api.timed_out_jobs(run.id)
    has_failed = verdict == _FAILED or bool(run.failures)
    if not has_failed and verdict != _PASSED:
        return Decision("unchanged", "The run neither failed nor passed.")
    if has_failed:
        if run.is_from_fork and not job.is_restricted and not _is_by_teammate(job, run):
            return Decision("unchanged", "A fork's run raises a flag only if its author has write access.")
        with job.warn_on_api_failure():
            # A green run leaves no trace in the journal, so only the host knows of it.
            file = run.workflow_file
            if file and job.api.has_later_success(file, run.branch, run.head_repository, run.id):
                return _LATER_RUN_REPORTED
        with job.warn_on_api_failure():
            run.failures += job.api.failures(run.id)
        if not run.author.login and not job.input("target"):
            with job.warn_on_api_failure():
                run.author = job.api.commit_author(run.commit)
        run.error_lines = describe_error(job, run.commit, run.failures)
    # A journal that cannot even be read is misconfigured, unless the run is restricted.
    with job.warn_if_denied(_DENIED), job.journal() as journal, job.warn_if_denied(_DENIED, always=True):
        return _push_decision(job, journal, run, has_failed)
    return READ_ONLY


def _is_by_teammate(job: Job, run: Run) -> bool:
    """Checks for write access. Anyone can fork, and a flag puts the run's text in the team's briefing."""
    with job.warn_on_api_failure():
        return run.actor is not None and job.api.may_write(run.actor)
    return False


def _push_decision(job: Job, journal: Repository, run: Run, has_failed: bool) -> Decision:
    journal_name = ""

    def decide(head: str) -> Decision:
        nonlocal journal_name
        manifest, files = read_manifest_at(journal, head), _undated_flags(journal.objects, head)
        flags = sorted(_series_flags(files, run), key=lambda flag: flag[:3])
        journal_name = manifest.name
        if has_failed:
            decision = _decide_on_failure(flags, run, _new_flag(job, run, manifest), files)
        else:
            decision = _resolve_deleted_branches(job, run, files, _decide_on_success(flags, run))
        return decision._replace(author=run.reporter)

    decision = decide_and_push(job, journal, decide)
    # A push by the job's own token starts no workflow, so `mode: notify` never hears of this flag.
    if decision.result == "flagged" and job.notify_urls:
        new_flags = {id_of_path(path): record for path, record in decision.records.items()}
        for problem in job.post_flags(job.notify_urls, journal_name, new_flags):
            job.report.warn(problem)
    return decision


def _new_flag(job: Job, run: Run, manifest: Manifest) -> Record:
    """The flag for a failed run. It is for the `target` input, or else for the commit's author."""
    allowed = job.settings.flag_vocabulary or manifest.flag_vocabulary or vocabulary.DEFAULT_FLAG_TYPES
    members = (
        member.name
        for spelling in filter(None, (run.author.login, run.author.email))
        for member in manifest.members
        if name_key(spelling) in map(name_key, filter(None, (member.login, *member.emails)))
    )
    # Without a list of members, git's name for the author is what their own clone knows them by.
    targets = (job.input("target"), *members, run.author.name, run.actor, job.variables.get("GITHUB_ACTOR"))
    return Record(
        id=run.flag_id,
        timestamp=times.now(),
        author=run.reporter,
        flag_type=vocabulary.choose("flag-type", job.input("flag-type") or vocabulary.BLOCKER, allowed),
        target_user=excerpt(next(filter(None, targets), ""), limits.MAX_NAME_CHARACTERS).lstrip("@ ") or None,
        repository=None if is_local(job.repository_url) else normalize_remote_url(job.repository_url),
        link=run.url,
        tags=("ci",),
        content=_flag_text(run, []),
    )


def _decide_on_failure(flags: Sequence[CiFlag], run: Run, new: Record, paths: Collection[str]) -> Decision:
    """Decides whether a failed run adds the flag `new`, or updates an open one."""
    order = (run.id, run.attempt)
    if flags and order < flags[-1].order:
        return _LATER_RUN_REPORTED
    subject = f"{excerpt(run.workflow)} failed on {excerpt(run.place)}"
    if open_flags := [flag for flag in flags if not flag.record.resolutions]:
        flag_order, _, path, old = open_flags[-1]
        if flag_order == order:
            # Another job of this run may have seen failures that we were not told of.
            new = replace(new, target_user=old.target_user, content=_flag_text(run, old.content.splitlines()))
            if new.content == old.content:
                return Decision("unchanged", "The open flag already describes this run.", id_of_path(path))
        changed = {name: getattr(new, name) for name in ("flag_type", "target_user", "link", "content")}
        records = {path: _with_run(old, run, _FAILED, **changed)}
        reason = "The open flag now describes this run."
        return Decision("updated", reason, id_of_path(path), records, f"Update flag: {subject}")
    was_flagged = flags and flags[-1].order == order and not flags[-1].is_green
    if was_flagged or run.flag_id in map(id_of_path, paths):
        return Decision("unchanged", "Someone has already closed the flag for this run.")
    # The path has no date: a job is not told its run's date, and each report of a run must use the same path.
    records = {Placement(paths).place(run.flag_id, None, is_flag=True): _with_run(new, run, _FAILED)}
    subject = f"Flag {new.flag_type}{f' for {new.target_user}' if new.target_user else ''}: {subject}"
    return Decision("flagged", "A flag was passed.", run.flag_id, records, subject)


def _decide_on_success(flags: Sequence[CiFlag], run: Run) -> Decision:
    """Decides which open flags a green run resolves."""
    open_flags = [flag for flag in flags if not flag.record.resolutions]
    if not open_flags:
        return Decision("unchanged", "No flag is open for this workflow and branch.")
    newest_id = id_of_path(open_flags[-1].path)
    # A successful job in the run that failed does not fix the failure.
    if (run.id, run.attempt) <= flags[-1].order:
        return Decision("unchanged", "The open flag is about this run or a later one.", newest_id)
    success_text = f"{excerpt(run.workflow)} passed on {excerpt(run.place)}"
    resolved = (Resolution(run.reporter, times.now(), f"{success_text} at {run.commit[:7]}: {run.url}"),)
    records = {flag.path: _with_run(flag.record, run, _PASSED, resolutions=resolved) for flag in open_flags}
    subject = f"Resolve {open_flags[-1].record.flag_type} {newest_id}: {success_text}"
    return Decision("resolved", "The flag was resolved.", newest_id, records, subject)


def _resolve_deleted_branches(job: Job, run: Run, files: Mapping[str, bytes], decision: Decision) -> Decision:
    """Also resolves the repository's open flags whose branch or tag is gone, since no run there can pass now."""
    if run.is_from_fork:
        return decision
    records = {}
    exists = cache(lambda branch: job.api.has_branch_or_tag(branch))
    with job.warn_on_api_failure():
        for path, record in _flags_containing(files, "status: failure"):
            match record.unknown.get("ci"):
                case {"repository": run.repository, "branch": str(branch)} if branch != run.branch:
                    # A token that may not see branches is told that there are none, not even the run's.
                    if not record.resolutions and not exists(branch) and exists(run.branch):
                        resolution = Resolution(run.reporter, times.now(), f"{excerpt(branch)} was deleted.")
                        records[path] = replace(record, resolutions=(resolution,))
    if not records:
        return decision
    return decision._replace(
        reason=f"{decision.reason} Flags of deleted branches were resolved.",
        records={**records, **decision.records},
        subject=decision.subject or "Resolve the flags of deleted branches",
    )


def _undated_flags(objects: Objects, head: str) -> dict[str, bytes]:
    folder = objects.folder_at(objects.folder_at(objects.tree_of(head), FLAGS), UNDATED)
    files = objects.tree_changes(None, folder)
    return {f"{FLAGS}/{UNDATED}/{name}": objects.content(file) or b"" for name, (_, file) in files.items()}


def _flags_containing(files: Mapping[str, bytes], text: str) -> Iterator[tuple[str, Record]]:
    """Searching the bytes avoids parsing every CI flag."""
    for path, data in files.items():
        if text.encode() in data and (record := try_parse_record(data, path)) and not record.deleted:
            yield path, record


def _series_flags(files: Mapping[str, bytes], run: Run) -> Iterator[CiFlag]:
    """The flags of the run's workflow and branch."""
    series = str(run.series)
    for path, record in _flags_containing(files, series):
        with suppress(LookupError, TypeError, ValueError):
            ci_field = record.unknown["ci"]
            if ci_field["series"] == series:
                order = (fields.whole_number(ci_field["run"]), fields.whole_number(ci_field["attempt"]))
                yield CiFlag(order, ci_field["status"] == _PASSED, path, record)


def _with_run(flag: Record, run: Run, status: str, **changes: Any) -> Record:
    """The changed flag, with a `ci` key that describes this run."""
    ci_field = {"series": run.series, "run": run.id, "attempt": run.attempt, "status": status}
    # A name that `excerpt` would change may hold a secret.
    if not run.is_from_fork and excerpt(run.branch, 255) == run.branch:
        ci_field |= {"repository": run.repository, "branch": run.branch}
    return replace(flag, unknown={**flag.unknown, "ci": ci_field}, **changes)


def _flag_text(run: Run, earlier_lines: list[str]) -> str:
    """Writes a flag's text. `excerpt` keeps each piece to one line and takes secrets out."""
    failures = {
        excerpt(f"{_FAILURE_PREFIX}{job}{': ' if steps else ''}{', '.join(steps)}", 300)
        for job, steps, *_ in run.failures
    }
    earlier_jobs = list(takewhile(lambda line: not line.startswith(_COMMIT_PREFIX), earlier_lines[1:]))
    earlier_error = earlier_lines[len(earlier_jobs) + 2 :]
    failure_lines = sorted(failures.union(line for line in earlier_jobs if line.startswith(_FAILURE_PREFIX)))
    commit = f"{_COMMIT_PREFIX}{run.commit[:7]}" + (f": {headline(run.subject, 100)}" if run.subject else "")
    if len(failure_lines) > _MAX_FAILURES:
        failure_lines[_MAX_FAILURES:] = [f"and {len(failure_lines) - _MAX_FAILURES} more jobs"]
    heading = f"{excerpt(run.workflow, 200)} failed on {excerpt(run.place, 255)} in {run.repository}."
    return "\n".join([heading, *failure_lines, commit, *(earlier_error or run.error_lines)])
