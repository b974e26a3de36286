"""`mode: flag`: a failed run raises a flag, and the next successful run resolves it.

The run is the current one, or the one that a `workflow_run` event names. Its flag has a `ci` key, whose
`series` identifies the repository, workflow and branch. The rest describes the last run that changed the flag.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from gitjournal.errors import InvalidInput
from gitjournal.git.committing import commit_safe
from gitjournal.git.objects import Objects
from gitjournal.git.remote import FailureKind, RemoteFailure
from gitjournal.git.repository import Repository, is_local, normalize_remote_url
from gitjournal.github import markdown
from gitjournal.github.api import Author, Failure
from gitjournal.github.job import Job, Report, whole_number
from gitjournal.github.job_errors import KNOWN_PREFIX, describe_error
from gitjournal.github.scratch import ACTION_AUTHOR, commit_records, decide_and_push, read_manifest_at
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


@dataclass(frozen=True)
class Run:
    repository: str
    workflow: str
    workflow_file: str | None
    head_repository: str
    branch: str
    id: int
    attempt: int
    url: str
    commit: str
    subject: str | None
    author: Author
    failures: tuple[Failure, ...] = ()
    error_lines: Sequence[str] = ()

    @property
    def is_from_fork(self) -> bool:
        return self.head_repository != self.repository

    @property
    def place(self) -> str:
        """The branch name, as `owner:branch` for a fork, so that a fork's `main` does not affect our flags."""
        if not self.is_from_fork:
            return self.branch
        return f"{self.head_repository.partition('/')[0]}:{self.branch}"


class CiFlag(NamedTuple):
    order: tuple[int, int]
    """The run's id and attempt."""
    is_green: bool
    path: str
    record: Record


@dataclass(frozen=True)
class Decision:
    """What a run does to the journal: the records to write by path, and their commit's subject."""

    result: str
    reason: str
    """One sentence, with no stored text."""
    flag_id: int | None = None
    records: dict[str, Record] = field(default_factory=dict)
    subject: str = ""


_LATER_RUN_REPORTED = Decision("unchanged", "A later run has already reported on this branch.")


def run_flag(job: Job, report: Report) -> None:
    decision = _report_run(job, report)
    report.outputs = {"result": decision.result, "flag-id": str(decision.flag_id or "")}
    flag_blocks = [
        f"Flag {record.id}{f' for {markdown.span(record.target_user)}' if record.target_user else ''}:\n\n"
        # More people may read the summary than may read the journal.
        + markdown.block(record.content.partition(f"\n{KNOWN_PREFIX}")[0])
        for record in decision.records.values()
    ]
    report.summary = markdown.join_within_limit([f"### Team journal\n\n{decision.reason}", *flag_blocks])


def _report_run(job: Job, report: Report) -> Decision:
    verdict = _read_verdict(job)
    run = _run_from_event(job) if job.event_value("workflow_run.id") else _current_run(job)
    # By the branch's name, since `merge_group`, `push` and `workflow_run` events all include it.
    if run.branch.startswith("gh-readonly-queue/") and verdict != _PASSED:
        return Decision(
            "unchanged", "A merge queue's branch is used once, so no later run could resolve a flag."
        )
    if verdict == _UNDECIDED:
        with report.warn_on_api_failure():
            if timed_out := job.api().timed_out_jobs(run.id):
                verdict, run = _FAILED, replace(run, failures=tuple(timed_out))
    if verdict not in (_FAILED, _PASSED):
        return Decision("unchanged", "The run neither failed nor passed.")
    if verdict == _FAILED:
        if run.is_from_fork and not job.is_restricted and not _is_by_teammate(job, report):
            return Decision(
                "unchanged", "A fork's run raises a flag only if it is by someone with write access."
            )
        api = job.api()
        with report.warn_on_api_failure():
            # A green run leaves no trace in the journal, so only the host knows of it.
            if run.workflow_file and api.has_later_success(
                run.workflow_file, run.branch, run.head_repository, run.id
            ):
                return _LATER_RUN_REPORTED
        with report.warn_on_api_failure():
            run = replace(run, failures=(*run.failures, *api.failures(run.id)))
        if not run.author.login and not job.input("target"):
            with report.warn_on_api_failure():
                run = replace(run, author=api.commit_author(run.commit))
        run = replace(run, error_lines=describe_error(job, report, run.commit, run.failures))
    has_read_journal = False
    try:
        with job.journal() as repository:
            has_read_journal = True
            return _push_decision(job, report, repository, run, verdict)
    except RemoteFailure as failure:
        if failure.kind is not FailureKind.DENIED or not (has_read_journal or job.is_restricted):
            raise
        report.warn(
            f"The journal was not updated, because the token may not write to it. {failure.message} "
            "A run for a fork or for Dependabot gets no Actions secrets, and a read-only token: "
            "report from `workflow_run` instead. "
            "Otherwise give the job `contents: write`, or a `token` that may push to the journal."
        )
        return Decision("read-only", "The token may not write to the journal, so it was not updated.")


def _is_by_teammate(job: Job, report: Report) -> bool:
    """Check for write access. Anyone can fork, and a flag puts the run's text in the team's briefing."""
    with report.warn_on_api_failure():
        return bool(login := _actor(job)) and job.api().may_write(login)
    return False


def _actor(job: Job) -> str:
    return job.event_value("pull_request.user.login") or job.event_value("workflow_run.actor.login") or ""


def _push_decision(job: Job, report: Report, repository: Repository, run: Run, verdict: str) -> Decision:
    """Decides what the run does to the flags, then commits and pushes that."""
    author, objects = commit_safe(job.settings.author or "") or ACTION_AUTHOR, repository.objects

    @cache
    def exists(branch: str) -> bool | None:
        with report.warn_on_api_failure():
            return job.api().has_branch_or_tag(branch)
        return None

    def is_deleted(branch: str) -> bool:
        # A token that may not see branches is told that there are none, so check that the run's branch is visible.
        return not run.is_from_fork and exists(branch) is False and bool(exists(run.branch))

    def decide(head: str) -> tuple[tuple[Decision, str], str | None]:
        manifest = read_manifest_at(repository, head)
        files = _undated_flags(objects, head)
        flags = sorted(_series_flags(files, run), key=lambda flag: flag[:3])
        if verdict == _PASSED:
            decision = _decide_on_success(flags, run, author)
            decision = _resolve_deleted_branches(decision, files, run, author, is_deleted)
        else:
            new_flag = Record(
                author=author,
                flag_type=_flag_type(job, manifest),
                target_user=_choose_target(job, run, manifest),
                repository=None if is_local(job.repository_url) else normalize_remote_url(job.repository_url),
            )
            decision = _decide_on_failure(flags, run, new_flag, _new_flag_path(files, run))
        if not decision.records:
            return (decision, manifest.name), None
        commit = commit_records(repository, head, decision.records, decision.subject, author, report)
        return (decision, manifest.name), commit

    decision, journal_name = decide_and_push(job, repository, decide)
    # A push by the job's own token starts no workflow, so `mode: notify` never hears of this flag.
    if decision.result == "flagged" and job.notify_urls:
        flags = {id_of_path(path): record for path, record in decision.records.items()}
        for problem in job.post_flags(job.notify_urls, journal_name, flags):
            report.warn(problem)
    return decision


def _flag_type(job: Job, manifest: Manifest) -> str:
    allowed = job.settings.flag_vocabulary or manifest.flag_vocabulary or vocabulary.DEFAULT_FLAG_TYPES
    return vocabulary.choose("flag-type", job.input("flag-type") or vocabulary.BLOCKER, allowed)


def _choose_target(job: Job, run: Run, manifest: Manifest) -> str | None:
    """Chooses whom the flag is for: the `target` input, or else the commit's author.

    Without a list of members, git's name for the author is what their own clone knows them by.
    """
    member = _find_member(run.author, manifest)
    target = (
        job.input("target") or member or run.author.name or _actor(job) or job.variables.get("GITHUB_ACTOR")
    )
    return excerpt(target or "", limits.MAX_NAME_CHARACTERS).lstrip("@ ") or None


def _find_member(author: Author, manifest: Manifest) -> str | None:
    for spelling in filter(None, (author.login, author.email)):
        for member in manifest.members:
            if name_key(spelling) in map(name_key, filter(None, (member.login, *member.emails))):
                return member.name
    return None


def _read_verdict(job: Job) -> str:
    """Reads how the run ended from `status`, which may list several jobs' results, or from the event."""
    words = fields.words(job.input("status") or job.event_value("workflow_run.conclusion") or "")
    if not words:
        raise InvalidInput(
            "`status` is needed, except on a completed `workflow_run`.",
            "In a last job, give `status: ${{ join(needs.*.result) }}`.",
        )
    statuses = {vocabulary.choose("status", word, list(_VERDICTS)) for word in words}
    return next(verdict for status, verdict in _VERDICTS.items() if status in statuses)


def _run_from_event(job: Job) -> Run:
    def event_value(key: str) -> str | None:
        return job.event_value(f"workflow_run.{key}")

    run_id = whole_number("The run's id", event_value("id") or "")
    return Run(
        repository=job.repository,
        # The run's own name changes with each commit when the workflow has a `run-name`.
        workflow=job.event_value("workflow.name") or event_value("name") or "A workflow",
        workflow_file=event_value("workflow_id"),
        head_repository=event_value("head_repository.full_name") or job.repository,
        branch=event_value("head_branch") or "no branch",
        id=run_id,
        attempt=whole_number("The run's attempt", event_value("run_attempt") or "1"),
        url=event_value("html_url") or _run_url(job, run_id),
        commit=event_value("head_sha") or "",
        subject=event_value("head_commit.message"),
        author=Author(event_value("head_commit.author.name"), event_value("head_commit.author.email")),
    )


def _current_run(job: Job) -> Run:
    run_id = whole_number("GITHUB_RUN_ID", job.required("GITHUB_RUN_ID"))
    variables = job.variables
    # `owner/repo/.github/workflows/ci.yml@refs/heads/main`
    file = variables.get("GITHUB_WORKFLOW_REF", "").partition("@")[0].rpartition("/")[2]
    return Run(
        repository=job.repository,
        workflow=job.required("GITHUB_WORKFLOW"),
        workflow_file=file or None,
        head_repository=job.event_value("pull_request.head.repo.full_name") or job.repository,
        branch=job.event_value("pull_request.head.ref")
        or variables.get("GITHUB_HEAD_REF")
        or variables.get("GITHUB_REF_NAME")
        or job.required("GITHUB_REF").split("/", 2)[-1],
        id=run_id,
        attempt=whole_number("GITHUB_RUN_ATTEMPT", variables.get("GITHUB_RUN_ATTEMPT", "1")),
        url=_run_url(job, run_id),
        # On a pull request, GITHUB_SHA is a merge that the host made.
        commit=job.event_value("pull_request.head.sha") or job.required("GITHUB_SHA"),
        subject=job.event_value("head_commit.message") or job.event_value("pull_request.title"),
        author=Author(
            *(job.event_value(f"head_commit.author.{key}") for key in ("name", "email", "username"))
        ),
    )


def _run_url(job: Job, run_id: int) -> str:
    return f"{job.server}/{job.repository}/actions/runs/{run_id}"


def _new_flag_path(paths: Collection[str], run: Run) -> str | None:
    """The path for this run's flag, or None if it has a file already."""
    flag_id = derived_id(f"{_series_id(run)} {run.id} {run.attempt}")
    if flag_id in map(id_of_path, paths):
        return None
    # The path has no date: a job is not told its run's date, and each report of a run must use the same path.
    return Placement(paths).place(flag_id, None, is_flag=True)


def _decide_on_failure(flags: Sequence[CiFlag], run: Run, new_flag: Record, path: str | None) -> Decision:
    """Decides whether a failed run creates or updates a flag. `new_flag` has the type, target and author."""
    order = (run.id, run.attempt)
    if flags and order < flags[-1].order:
        return _LATER_RUN_REPORTED
    subject = f"{excerpt(run.workflow)} failed on {excerpt(run.place)}"
    if open_flags := [flag for flag in flags if not flag.record.resolutions]:
        flag = open_flags[-1]
        # Another job of this run may have seen failures that we were not told of.
        is_same_run = flag.order == order
        earlier_lines = flag.record.content.splitlines() if is_same_run else []
        record = replace(
            flag.record,
            flag_type=new_flag.flag_type,
            target_user=flag.record.target_user if is_same_run else new_flag.target_user,
            link=run.url,
            content=_flag_text(run, earlier_lines),
            unknown={**flag.record.unknown, "ci": _ci_field(run, _FAILED)},
        )
        flag_id = id_of_path(flag.path)
        if is_same_run and record.content == flag.record.content:
            return Decision("unchanged", "The open flag already describes this run.", flag_id)
        reason = "The open flag now describes this run."
        return Decision("updated", reason, flag_id, {flag.path: record}, f"Update flag: {subject}")
    if path is None or (flags and flags[-1].order == order and not flags[-1].is_green):
        return Decision("unchanged", "Someone has already closed the flag for this run.")
    record = replace(
        new_flag,
        id=id_of_path(path),
        timestamp=times.now(),
        link=run.url,
        tags=("ci",),
        content=_flag_text(run, []),
        unknown={"ci": _ci_field(run, _FAILED)},
    )
    subject = f"Flag {new_flag.flag_type}{f' for {new_flag.target_user}' if new_flag.target_user else ''}: {subject}"
    return Decision("flagged", "A flag was passed.", id_of_path(path), {path: record}, subject)


def _decide_on_success(flags: Sequence[CiFlag], run: Run, author: str) -> Decision:
    """Decides which open flags a green run resolves."""
    open_flags = [flag for flag in flags if not flag.record.resolutions]
    if not open_flags:
        return Decision("unchanged", "No flag is open for this workflow and branch.")
    newest_id = id_of_path(open_flags[-1].path)
    # A successful job in the run that failed does not fix the failure.
    if (run.id, run.attempt) <= flags[-1].order:
        return Decision("unchanged", "The open flag is about this run or a later one.", newest_id)
    success_text = f"{excerpt(run.workflow)} passed on {excerpt(run.place)}"
    resolution = Resolution(author, times.now(), f"{success_text} at {run.commit[:7]}: {run.url}")
    records = {
        flag.path: replace(
            flag.record,
            resolutions=(resolution,),
            unknown={**flag.record.unknown, "ci": _ci_field(run, _PASSED)},
        )
        for flag in open_flags
    }
    subject = f"Resolve {open_flags[-1].record.flag_type} {newest_id}: {success_text}"
    return Decision("resolved", "The flag was resolved.", newest_id, records, subject)


def _resolve_deleted_branches(
    decision: Decision, files: Mapping[str, bytes], run: Run, author: str, is_deleted: Callable[[str], bool]
) -> Decision:
    """Also resolves the repository's open flags whose branch or tag is gone, since no run there can pass now."""
    records = {}
    for path, record in _flags_containing(files, "status: failure"):
        match record.unknown.get("ci"):
            case {"repository": run.repository, "branch": str(branch)} if branch != run.branch:
                if record.resolutions or not is_deleted(branch):
                    continue
                resolution = Resolution(author, times.now(), f"{excerpt(branch)} was deleted.")
                records[path] = replace(record, resolutions=(resolution,))
    if not records:
        return decision
    return replace(
        decision,
        reason=f"{decision.reason} Flags of deleted branches were resolved.",
        records=records | decision.records,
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
    series = str(_series_id(run))
    for path, record in _flags_containing(files, series):
        with suppress(LookupError, TypeError, ValueError):
            ci_field = record.unknown["ci"]
            if ci_field["series"] == series:
                order = (fields.whole_number(ci_field["run"]), fields.whole_number(ci_field["attempt"]))
                yield CiFlag(order, ci_field["status"] == _PASSED, path, record)


def _series_id(run: Run) -> int:
    return derived_id("\n".join([run.repository.lower(), run.workflow, run.place]))


def _ci_field(run: Run, status: str) -> dict[str, object]:
    ci_field = {"series": _series_id(run), "run": run.id, "attempt": run.attempt, "status": status}
    # A name that `excerpt` would change may hold a secret.
    if not run.is_from_fork and excerpt(run.branch, 255) == run.branch:
        ci_field |= {"repository": run.repository, "branch": run.branch}
    return ci_field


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
