"""`mode: remember`: a comment that starts with `/remember` becomes an entry by its commenter, and so does each
`/remember` paragraph of a merged pull request.

The id of a comment's entry is derived from the comment's. Its `comment` key holds the comment's `url` and a
`digest` of the text last saved, so that a rerun does not overwrite teammates' later edits.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal, NamedTuple

from gitjournal.codebase.citations.citing import cite
from gitjournal.codebase.citations.project import Project
from gitjournal.errors import InvalidInput, JournalError, PermissionDenied, SecretDetected
from gitjournal.git import history
from gitjournal.git.checkout import Checkout
from gitjournal.git.cloning import check_out
from gitjournal.git.committing import commit_safe
from gitjournal.git.remote import FailureKind, RemoteFailure
from gitjournal.git.repository import Repository, normalize_remote_url
from gitjournal.github import markdown
from gitjournal.github.job import Job, Report, set_comment, whole_number
from gitjournal.github.scratch import code_clone, commit_records, decide_and_push, read_manifest_at
from gitjournal.records import limits, permissions, times, vocabulary
from gitjournal.records.citation import Citation, lines_text
from gitjournal.records.file_check import refuse_secrets
from gitjournal.records.manifest import Manifest
from gitjournal.records.paths import avoid_blocking_files, derived_id, id_of_path, is_record_path, path_for
from gitjournal.records.record import Record, try_parse_record
from gitjournal.records.remember import Paragraph, read_comment, read_paragraphs
from gitjournal.records.text import headline


@dataclass(frozen=True)
class _Comment:
    """A comment on a pull request: in its conversation, on its code, or the summary of a review."""

    kind: Literal["conversation", "code", "review"]
    id: int
    number: int
    """The pull request's number."""
    pull_request_url: str | None
    url: str | None
    body: str
    created_at: str | None
    login: str
    editor: str
    """Who made this version, which may be a maintainer and not the commenter."""
    is_by_bot: bool

    @property
    def api_path(self) -> str:
        if self.kind == "review":
            return f"/pulls/{self.number}/reviews/{self.id}"
        return f"/{'pulls' if self.kind == 'code' else 'issues'}/comments/{self.id}"


def _event_comment(job: Job) -> _Comment | None:
    """Return the event's comment, or None if it was deleted or is not on a pull request."""
    key = next((key for key in ("comment", "review") if job.event.get(key)), None)
    if key is None:
        raise InvalidInput(
            "`mode: remember` needs a comment or a pull request, and this event has neither.",
            "Run the workflow on the events that docs/ci.md lists for it.",
        )
    request_key = "issue" if job.event_value("issue.pull_request") else "pull_request"
    number, comment_id, login = map(
        job.event_value, (f"{request_key}.number", f"{key}.id", f"{key}.user.login")
    )
    if not (number and comment_id and login) or job.event_value("action") in ("deleted", "dismissed"):
        return None
    return _Comment(
        kind="review" if key == "review" else "conversation" if request_key == "issue" else "code",
        id=whole_number("The comment's id", comment_id),
        number=whole_number("The pull request's number", number),
        pull_request_url=job.event_value(f"{request_key}.html_url"),
        url=job.event_value(f"{key}.html_url"),
        body=job.event_value(f"{key}.body") or "",
        created_at=job.event_value(f"{key}.created_at") or job.event_value(f"{key}.submitted_at"),
        login=login,
        editor=job.event_value("sender.login") or login,
        is_by_bot="Bot" in (job.event_value(f"{key}.user.type"), job.event_value("sender.type")),
    )


class _Outcome(NamedTuple):
    result: str
    reason: str
    """Markdown, with no stored text."""
    entry_id: int | None = None


_NO_WRITE_ACCESS = _Outcome("ignored", "Only people with write access can use `/remember`.")


def run_remember(job: Job, report: Report) -> None:
    if job.event.get("pull_request") and not (job.event.get("comment") or job.event.get("review")):
        outcome = _remember_merged(job, report)
    elif (comment := _event_comment(job)) is None or read_comment(comment.body) is None:
        outcome = _Outcome("ignored", "This is not a `/remember` on a pull request.")
    # The host is asked, since an event's `author_association` is also MEMBER for someone who may only read.
    elif comment.is_by_bot or not all(map(job.api().may_write, {comment.login, comment.editor})):
        outcome = _NO_WRITE_ACCESS
    else:
        citations = cache(partial(_cite_reviewed_code, job, report))
        outcome = _remember(job, report, partial(_decide, job, report, comment, citations))
        _acknowledge(job, report, comment, outcome)
    report.outputs = {"result": outcome.result, "entry-id": str(outcome.entry_id or "")}
    report.summary = f"### Team journal\n\n{outcome.reason}"


def _remember(
    job: Job, report: Report, decide: Callable[[Repository, str], tuple[_Outcome, str | None]]
) -> _Outcome:
    try:
        with job.journal() as journal:
            return decide_and_push(job, journal, partial(decide, journal))
    except RemoteFailure as failure:
        if failure.kind is not FailureKind.DENIED or not job.is_restricted:
            raise
        report.warn(
            "Nothing was remembered: for a fork's or Dependabot's pull request, this event has a read-only "
            "token. Say it in the pull request's conversation instead."
        )
        return _Outcome("read-only", "The token may not write to the journal.")


def _report_refusal(report: Report, error: JournalError, secret_advice: str) -> str:
    """Warns of an error that the writer can fix, and returns the reply to them. It does not fail the job."""
    text = f"{error.message} {secret_advice}" if isinstance(error, SecretDetected) else str(error)
    report.warn(text)
    return f"A `/remember` was not saved: {markdown.span(text, 500)}"


def _decide(
    job: Job,
    report: Report,
    comment: _Comment,
    citations: Callable[[], tuple[Citation, ...]],
    journal: Repository,
    head: str,
) -> tuple[_Outcome, str | None]:
    manifest, text = read_manifest_at(journal, head), read_comment(comment.body) or ""
    entry_id = derived_id(f"{job.server} {comment.api_path}")
    source = {"url": comment.url or "", "digest": derived_id(text)}
    path = _record_paths(journal, head).get(entry_id)
    old_data = journal.objects.read_file(head, path) if path else None
    existing = try_parse_record(old_data, path or "")
    if path and (existing is None or existing.deleted):
        return _Outcome("unchanged", "This comment's entry was deleted, or cannot be read."), None
    saved_source = existing.unknown.get("comment") if existing else None
    if isinstance(saved_source, dict) and str(saved_source.get("digest")) == str(source["digest"]):
        return _Outcome("unchanged", f"This is already remembered as entry {entry_id}.", entry_id), None
    if job.api().comment_body(comment.api_path) != comment.body:
        return _Outcome("unchanged", "The comment has since been edited or deleted."), None
    timestamp = _timestamp(comment)
    record = existing or Record(
        id=entry_id,
        timestamp=timestamp,
        author=_author_name(manifest, comment.login),
        entry_type=vocabulary.DEFAULT_ENTRY_TYPE,
        pr_number=comment.number,
        pr_url=comment.pull_request_url,
        citations=citations(),
    )
    record = replace(record, content=text, unknown={**record.unknown, "comment": source})
    is_file = partial(journal.objects.file_at, journal.objects.tree_of(head))
    path = path or avoid_blocking_files(path_for(entry_id, timestamp, is_flag=False), is_file)
    try:
        _check_allowed(manifest, (comment.login, comment.editor), path, old_data, record)
    except (InvalidInput, PermissionDenied, SecretDetected) as error:
        reply = _report_refusal(report, error, "Take it out of the comment, and revoke it.")
        return _Outcome("refused", reply), None
    subject = f"{'Edit' if existing else 'Add'} {record.kind.replace('_', ' ')}: {headline(text, 80)}"
    commit = commit_records(
        journal, head, {path: record}, subject, _author_name(manifest, comment.editor), report
    )
    result = "updated" if existing else "remembered"
    return _Outcome(result, f"Remembered as entry {entry_id}.", entry_id), commit


def _record_paths(journal: Repository, head: str) -> dict[int, str]:
    return {
        id_of_path(path): path for path in reversed(history.paths_at(journal, head)) if is_record_path(path)
    }


def _check_allowed(
    manifest: Manifest, logins: Iterable[str], path: str, old: bytes | None, record: Record
) -> None:
    """Raises if one of these people could not have made this change from their own clone."""
    if not record.content:
        raise InvalidInput("There is no text after /remember.", "Add it.")
    limits.check_length("The text", record.content, limits.MAX_CONTENT_CHARACTERS)
    refuse_secrets(record.to_yaml(), old)
    for login in logins if manifest.has_policy else ():
        if not (actor := permissions.signed_in(manifest, login)):
            raise PermissionDenied(
                f"{login} is not a member of the journal.", "A manager can add that login."
            )
        if permissions.refusal(manifest, actor, path, old, record.to_yaml()):
            # The rule is not quoted, since more people may read the reply than the journal.
            raise PermissionDenied(f"The journal's policy does not let {login} write this.", "Ask a manager.")


def _author_name(manifest: Manifest, login: str) -> str:
    actor = permissions.signed_in(manifest, login)
    return commit_safe(actor.member.name if actor else login)


def _timestamp(comment: _Comment) -> str:
    with suppress(ValueError):
        return times.stamp(times.parse_time(comment.created_at or ""))
    return times.now()


def _cite_reviewed_code(job: Job, report: Report) -> tuple[Citation, ...]:
    """Cites the code as the commenter saw it. If that fails, warns and returns no citations."""
    # The `original_*` keys, since the others are null or move once the pull request gains commits.
    path, head, start, end, side = (
        job.event_value(f"comment.{key}")
        for key in ("path", "original_commit_id", "original_start_line", "original_line", "side")
    )
    if not (path and head):
        return ()
    lines = None
    if end and job.event_value("comment.subject_type") != "file":
        # If the range starts on the other side of the diff, its start is in another version, so cite only its end.
        first = start if start and job.event_value("comment.start_side") in (None, side) else end
        lines = (whole_number("The first line", first), whole_number("The last line", end))
    base = job.pull_request.base if lines and side == "LEFT" else head
    try:
        with code_clone(job, base, head) as clone:
            commit = next(iter(history.merge_bases(clone, base, [head])), base)
            check_out(clone, commit)
            project = Project(Checkout.around(clone.root), commit)
            # Blank lines cannot be cited, so fall back to citing the whole file.
            with suppress(InvalidInput):
                if lines:
                    return cite(project, clone.root, [f"{path}:{lines_text(lines)}"])
            return cite(project, clone.root, [path])
    except (InvalidInput, RemoteFailure) as error:
        report.warn(f"The entry cites no code. {error.message}")
        return ()


def _acknowledge(job: Job, report: Report, comment: _Comment, outcome: _Outcome) -> None:
    """Reacts to a remembered comment. A refusal gets a reply, and so does a review, which takes no reactions."""
    if outcome.result != "refused" and not outcome.entry_id:
        return
    reply = outcome.reason if outcome.result == "refused" else None
    if outcome.entry_id and comment.kind == "review":
        reply = f"A review's `/remember` is saved as entry {outcome.entry_id}."
    elif outcome.entry_id:
        with report.warn_on_api_failure():
            job.api().react(comment.api_path)
    set_comment(job, report, f"remember {comment.kind} {comment.id}", reply, comment.number)


class _Proposed(NamedTuple):
    paragraph: Paragraph
    commit: str
    """The version of the code that its citations refer to."""


def _remember_merged(job: Job, report: Report) -> _Outcome:
    if job.event_value("action") != "closed" or job.event_value("pull_request.merged") != "True":
        return _Outcome("ignored", "This is not the merge of a pull request.")
    if not (proposed := _read_proposed(job, report)):
        return _Outcome("ignored", "This pull request has no `/remember` paragraph.")
    # A bot, such as a cloud agent, has no permission of its own, so whoever merged answers for its text.
    is_by_bot = job.event_value("pull_request.user.type") == "Bot"
    login = job.event_value("pull_request.merged_by.login") if is_by_bot else job.pull_request.author
    if not (login and job.api().may_write(login)):
        return _NO_WRITE_ACCESS
    return _remember(job, report, partial(_decide_merged, job, report, login, proposed))


def _read_proposed(job: Job, report: Report) -> dict[int, _Proposed]:
    """The paragraphs by their entry's id. Of two with one id or text, the description's or the newer counts."""
    request = job.pull_request
    messages = job.api().commit_messages(request.number)
    if whole_number("The number of commits", job.event_value("pull_request.commits") or "0") > len(messages):
        report.warn(f"The host lists only {len(messages)} commits, so the others' messages were not read.")
    # GitHub lists the oldest commit first, and Gitea the newest.
    commits = list(messages) if next(iter(messages), None) == request.head else list(reversed(messages))
    sources = [(request.head, job.event_value("pull_request.body") or "")]
    sources += [(commit, messages[commit]) for commit in commits]
    by_text: dict[str, _Proposed] = {}
    for commit, message in sources:
        for paragraph in read_paragraphs(message):
            text = " ".join(paragraph.text.split())
            if text not in by_text or (paragraph.values and not by_text[text].paragraph.values):
                by_text[text] = _Proposed(paragraph, commit)
    by_id: dict[int, _Proposed] = {}
    for text, proposed in by_text.items():
        ids = proposed.paragraph.ids_of("id") or [derived_id(f"{job.repository_url} {text}")]
        by_id.setdefault(ids[0], proposed)
    return by_id


def _decide_merged(
    job: Job, report: Report, login: str, proposed: Mapping[int, _Proposed], journal: Repository, head: str
) -> tuple[_Outcome, str | None]:
    manifest, paths = read_manifest_at(journal, head), _record_paths(journal, head)
    new = {entry_id: item for entry_id, item in proposed.items() if entry_id not in paths}
    if not new:
        return _Outcome("unchanged", "Each `/remember` is already saved.", next(iter(proposed))), None
    author, request = _author_name(manifest, login), job.pull_request
    is_file = partial(journal.objects.file_at, journal.objects.tree_of(head))

    def may_supersede(entry_id: int) -> bool:
        """Superseding a block would lift it."""
        path = paths.get(entry_id)
        old = try_parse_record(journal.objects.read_file(head, path), path) if path else None
        return not old.blocks if old else entry_id in new

    records, refusals = {}, []
    with ExitStack() as stack:
        code = None
        try:
            code = stack.enter_context(code_clone(job, request.head, request.head))
        except RemoteFailure as error:
            report.warn(f"The entries cite no code. {error.message}")
        for entry_id, item in new.items():
            try:
                record = _locate(job, report, code, item)
                record = replace(
                    record,
                    id=entry_id,
                    timestamp=record.timestamp or times.now(),
                    author=author,
                    links=tuple(
                        link for link in record.links if link.to != entry_id and may_supersede(link.to)
                    ),
                    pr_number=request.number,
                    pr_url=job.event_value("pull_request.html_url"),
                )
                path = avoid_blocking_files(path_for(entry_id, record.timestamp, is_flag=False), is_file)
                _check_allowed(manifest, [login], path, None, record)
                records[path] = record
            except (InvalidInput, PermissionDenied, SecretDetected) as error:
                refusals.append(_report_refusal(report, error, "Revoke it."))
    problems = "\n\n".join(refusals[:20])
    set_comment(job, report, "remember merged", problems)
    if not records:
        return _Outcome("refused", problems), None
    ids = [id_of_path(path) for path in records]
    subject = f"Add the notes of pull request {request.number}"
    reason = f"Remembered as {', '.join(f'entry {entry_id}' for entry_id in ids)}.\n\n{problems}"
    commit = commit_records(journal, head, records, subject, author, report)
    return _Outcome("remembered", reason, ids[0]), commit


def _locate(job: Job, report: Report, code: Repository | None, proposed: _Proposed) -> Record:
    """The paragraph's record, with its repository and citations. Code that cannot be cited is a warning."""
    record = replace(proposed.paragraph.to_record(), repository=normalize_remote_url(job.repository_url))
    if code is None:
        return record
    check_out(code, proposed.commit)
    project = Project(Checkout.around(code.root), proposed.commit)
    citations: list[Citation] = []
    for typed in limits.clean_tags(proposed.paragraph.values_of("cites"))[: limits.MAX_CITATIONS]:
        try:
            citations += cite(project, code.root, [typed])
        except InvalidInput as error:
            report.warn(f"A citation is left out, or widened to its file. {error.message}")
            with suppress(InvalidInput):
                citations += cite(project, code.root, [re.split("[#:]", typed)[0]])
    return replace(record, first_commit=project.first_commit, citations=tuple(citations))
