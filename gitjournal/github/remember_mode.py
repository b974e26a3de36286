"""`mode: remember`: a comment that starts with `/remember` becomes an entry by its commenter, and so does each
`/remember` paragraph of a merged pull request.

The id of a comment's entry is derived from the comment's. Its `comment` key holds the comment's `url` and a
`digest` of the text last saved, so that a rerun does not overwrite teammates' later edits.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache, partial

from gitjournal.codebase.citations.citing import cite
from gitjournal.codebase.citations.project import Project
from gitjournal.errors import InvalidInput, JournalError, PermissionDenied, SecretDetected
from gitjournal.git import history
from gitjournal.git.checkout import Checkout
from gitjournal.git.cloning import check_out
from gitjournal.git.committing import commit_safe
from gitjournal.git.remote import RemoteFailure
from gitjournal.git.repository import Repository, normalize_remote_url
from gitjournal.github import markdown
from gitjournal.github.job import Job
from gitjournal.github.scratch import READ_ONLY, Decision, code_clone, decide_and_push, read_manifest_at
from gitjournal.records import fields, limits, permissions, times, vocabulary
from gitjournal.records.citation import Citation
from gitjournal.records.file_check import refuse_secrets
from gitjournal.records.paths import avoid_blocking_files, derived_id, id_of_path, is_record_path, path_for
from gitjournal.records.record import Record, try_parse_record
from gitjournal.records.remember import Paragraph, read_comment, read_paragraphs
from gitjournal.records.text import headline

_NO_WRITE_ACCESS = Decision("ignored", "Only people with write access can use `/remember`.")
_DENIED = "Nothing was remembered. Say it in the pull request's conversation instead."
_REFUSALS = (InvalidInput, PermissionDenied, SecretDetected)


def run_remember(job: Job) -> None:
    if key := next(filter(job.event, ("comment", "review")), None):
        decision = _remember_comment(job, key)
    elif job.event("pull_request"):
        decision = _remember_merged(job)
    else:
        raise InvalidInput(
            "`mode: remember` needs a comment or a pull request, and this event has neither.",
            "Run the workflow on the events that docs/ci.md lists for it.",
        )
    job.report.outputs = {"result": decision.result, "entry-id": str(decision.record_id or "")}
    job.report.summary = markdown.summary(decision.reason)


class _Snapshot:
    """The journal at one commit."""

    def __init__(self, journal: Repository, head: str) -> None:
        self._objects, self._head = journal.objects, head
        self._manifest = read_manifest_at(journal, head)
        paths = reversed(history.paths_at(journal, head))
        self.paths = {id_of_path(path): path for path in paths if is_record_path(path)}

    def read(self, entry_id: int) -> Record | None:
        path = self.paths.get(entry_id)
        return try_parse_record(self._objects.read_file(self._head, path), path) if path else None

    def name_of(self, login: str) -> str:
        actor = permissions.signed_in(self._manifest, login)
        return commit_safe(actor.member.name if actor else login)

    def checked_path(self, entry_id: int, record: Record, logins: Iterable[str]) -> str:
        """Where to write the record. Raises if one of these people could not do that from their own clone."""
        is_file = partial(self._objects.file_at, self._objects.tree_of(self._head))
        new_path = avoid_blocking_files(path_for(entry_id, record.timestamp, is_flag=False), is_file)
        path = self.paths.get(entry_id, new_path)
        old, new = self._objects.read_file(self._head, path), record.to_yaml()
        if not record.content:
            raise InvalidInput("There is no text after /remember.", "Add it.")
        limits.check_length("The text", record.content, limits.MAX_CONTENT_CHARACTERS)
        refuse_secrets(new, old)
        for login in logins if self._manifest.has_policy else ():
            if not (actor := permissions.signed_in(self._manifest, login)):
                raise PermissionDenied(f"{login} is not a member of the journal.", "Ask a manager.")
            if permissions.refusal(self._manifest, actor, path, old, new):
                # The rule is not quoted, since more people may read the reply than the journal.
                raise PermissionDenied(f"The journal's rules forbid this to {login}.", "Ask a manager.")
        return path


def _save(job: Job, decide: Callable[[_Snapshot], Decision]) -> Decision:
    with job.warn_if_denied(_DENIED), job.journal() as journal:
        return decide_and_push(job, journal, lambda head: decide(_Snapshot(journal, head)))
    return READ_ONLY


def _report_refusal(job: Job, error: JournalError) -> str:
    """Warns of an error that the writer can fix, and returns the reply to them. It does not fail the job."""
    text = f"{error.message} Take it out, and revoke it." if isinstance(error, SecretDetected) else str(error)
    job.report.warn(text)
    return f"A `/remember` was not saved: {markdown.span(text, 500)}"


class _Comment:
    """A comment on a pull request: in its conversation, on its code, or the summary of a review."""

    def __init__(self, job: Job, key: str, request_key: str) -> None:
        self.id, self.number = job.number(f"{key}.id"), job.number(f"{request_key}.number")
        self.url, self.pull_request_url = job.event(f"{key}.html_url"), job.event(f"{request_key}.html_url")
        self.body, self.login = job.event(f"{key}.body"), job.event(f"{key}.user.login") or ""
        # This version may be by a maintainer, and not the commenter.
        self.editor = job.event("sender.login") or self.login
        self.timestamp = times.now()
        written = job.event(f"{key}.created_at") or job.event(f"{key}.submitted_at")
        with suppress(ValueError):
            self.timestamp = fields.timestamp(written)
        if key == "review":
            self.kind, self.api_path = "review", f"/pulls/{self.number}/reviews/{self.id}"
        elif request_key == "issue":
            self.kind, self.api_path = "conversation", f"/issues/comments/{self.id}"
        else:
            self.kind, self.api_path = "code", f"/pulls/comments/{self.id}"


def _remember_comment(job: Job, key: str) -> Decision:
    request_key = "issue" if job.event("issue.pull_request") else "pull_request"
    text = read_comment(job.event(f"{key}.body") or "")
    if text is None or not job.event(request_key) or job.event("action") in ("deleted", "dismissed"):
        return Decision("ignored", "This is not a `/remember` on a pull request.")
    comment = _Comment(job, key, request_key)
    is_by_person = comment.login and "Bot" not in (job.event(f"{key}.user.type"), job.event("sender.type"))
    # The host is asked, since an event's `author_association` is also MEMBER for someone who may only read.
    if not (is_by_person and all(map(job.api.may_write, {comment.login, comment.editor}))):
        return _NO_WRITE_ACCESS
    citations = cache(partial(_cite_reviewed_code, job))
    decision = _save(job, partial(_decide_comment, job, comment, text, citations))
    # A remembered comment gets a reaction. A refusal gets a reply, and so does a review, which takes no reactions.
    reply = decision.reason if decision.result == "refused" else None
    if decision.record_id and key == "review":
        reply = f"A review's `/remember` is saved as entry {decision.record_id}."
    elif decision.record_id:
        with job.warn_on_api_failure():
            job.api.react(comment.api_path)
    if reply or decision.record_id:
        job.set_comment(f"remember {comment.kind} {comment.id}", reply, comment.number)
    return decision


def _decide_comment(
    job: Job, comment: _Comment, text: str, citations: Callable[[], tuple[Citation, ...]], journal: _Snapshot
) -> Decision:
    entry_id = derived_id(f"{job.server} {comment.api_path}")
    existing, source = journal.read(entry_id), {"url": comment.url or "", "digest": derived_id(text)}
    if entry_id in journal.paths and (existing is None or existing.deleted):
        return Decision("unchanged", "This comment's entry was deleted, or cannot be read.")
    saved_source = existing.unknown.get("comment") if existing else None
    if isinstance(saved_source, dict) and str(saved_source.get("digest")) == str(source["digest"]):
        return Decision("unchanged", f"This is already remembered as entry {entry_id}.", entry_id)
    if job.api.comment_body(comment.api_path) != comment.body:
        return Decision("unchanged", "The comment has since been edited or deleted.")
    record = existing or Record(
        id=entry_id,
        timestamp=comment.timestamp,
        author=journal.name_of(comment.login),
        entry_type=vocabulary.DEFAULT_ENTRY_TYPE,
        pr_number=comment.number,
        pr_url=comment.pull_request_url,
        citations=citations(),
    )
    record = replace(record, content=text, unknown={**record.unknown, "comment": source})
    try:
        path = journal.checked_path(entry_id, record, (comment.login, comment.editor))
    except _REFUSALS as error:
        return Decision("refused", _report_refusal(job, error))
    subject = f"{'Edit' if existing else 'Add'} {record.kind.replace('_', ' ')}: {headline(text, 80)}"
    result, editor = "updated" if existing else "remembered", journal.name_of(comment.editor)
    return Decision(result, f"Remembered as entry {entry_id}.", entry_id, {path: record}, subject, editor)


def _cite_reviewed_code(job: Job) -> tuple[Citation, ...]:
    """Cites the code as the commenter saw it. If that fails, warns and returns no citations."""
    # The `original_*` keys, since the others are null or move once the pull request gains commits.
    keys = ("path", "original_commit_id", "original_start_line", "original_line", "side")
    path, head, start, end, side = (job.event(f"comment.{key}") for key in keys)
    if not (path and head):
        return ()
    has_lines = end and job.event("comment.subject_type") != "file"
    # If the range starts on the other side of the diff, its start is in another version, so cite only its end.
    first = start if start and job.event("comment.start_side") in (None, side) else end
    base = job.pull_request.base if has_lines and side == "LEFT" else head
    try:
        with code_clone(job, base, head) as code:
            project = _project_at(code, next(iter(history.merge_bases(code, base, [head])), base))
            return _cite(job, project, f"{path}:{first}-{end}" if has_lines else path, path)
    except (InvalidInput, RemoteFailure) as error:
        job.report.warn(f"The entry cites no code. {error.message}")
        return ()


def _project_at(code: Repository, commit: str) -> Project:
    check_out(code, commit)
    return Project(Checkout.around(code.root), commit)


def _cite(job: Job, project: Project, *choices: str) -> tuple[Citation, ...]:
    """Cites the first of these places that can be cited, and warns of the others. Blank lines cannot be."""
    for typed in choices:
        try:
            return cite(project, project.checkout.root, [typed])
        except InvalidInput as error:
            job.report.warn(f"A citation is left out, or widened to its file. {error.message}")
    return ()


def _remember_merged(job: Job) -> Decision:
    if job.event("action") != "closed" or job.event("pull_request.merged") != "True":
        return Decision("ignored", "This is not the merge of a pull request.")
    if not (proposed := _read_proposed(job)):
        return Decision("ignored", "This pull request has no `/remember` paragraph.")
    # A bot, such as a cloud agent, has no permission of its own, so whoever merged answers for its text.
    is_by_bot = job.event("pull_request.user.type") == "Bot"
    login = job.event("pull_request.merged_by.login") if is_by_bot else job.pull_request.author
    if not (login and job.api.may_write(login)):
        return _NO_WRITE_ACCESS
    return _save(job, partial(_decide_merged, job, login, proposed))


def _read_proposed(job: Job) -> dict[int, tuple[Paragraph, str]]:
    """Each paragraph and the commit that it cites, by id. Of two alike, the description's or the newer counts."""
    request = job.pull_request
    messages = list(job.api.commit_messages(request.number).items())
    if job.number("pull_request.commits", "0") > len(messages):
        job.report.warn(f"The host lists only {len(messages)} commits, so the others were not read.")
    # GitHub lists the oldest commit first, and Gitea the newest.
    if messages and messages[0][0] != request.head:
        messages.reverse()
    by_text: dict[str, tuple[Paragraph, str]] = {}
    for commit, message in [(request.head, job.event("pull_request.body") or ""), *messages]:
        for paragraph in read_paragraphs(message):
            text = " ".join(paragraph.text.split())
            if text not in by_text or (paragraph.values and not by_text[text][0].values):
                by_text[text] = paragraph, commit
    by_id: dict[int, tuple[Paragraph, str]] = {}
    for text, (paragraph, commit) in by_text.items():
        ids = paragraph.ids_of("id") or [derived_id(f"{job.repository_url} {text}")]
        by_id.setdefault(ids[0], (paragraph, commit))
    return by_id


def _decide_merged(
    job: Job, login: str, proposed: Mapping[int, tuple[Paragraph, str]], journal: _Snapshot
) -> Decision:
    new_ids = [entry_id for entry_id in proposed if entry_id not in journal.paths]
    if not new_ids:
        return Decision("unchanged", "Each `/remember` is already saved.", next(iter(proposed)))
    author, request = journal.name_of(login), job.pull_request

    def may_supersede(entry_id: int) -> bool:
        """Superseding a block would lift it."""
        return not old.blocks if (old := journal.read(entry_id)) else entry_id in new_ids

    records, refusals, code = {}, [], None
    with ExitStack() as stack:
        try:
            code = stack.enter_context(code_clone(job, request.head, request.head))
        except RemoteFailure as error:
            job.report.warn(f"The entries cite no code. {error.message}")
        for entry_id in new_ids:
            try:
                record = _paragraph_record(job, code, *proposed[entry_id])
                record = replace(
                    record,
                    id=entry_id,
                    timestamp=record.timestamp or times.now(),
                    author=author,
                    links=tuple(
                        link for link in record.links if link.to != entry_id and may_supersede(link.to)
                    ),
                    repository=normalize_remote_url(job.repository_url),
                    pr_number=request.number,
                    pr_url=job.event("pull_request.html_url"),
                )
                records[journal.checked_path(entry_id, record, [login])] = record
            except _REFUSALS as error:
                refusals.append(_report_refusal(job, error))
    problems = "\n\n".join(refusals[:20])
    job.set_comment("remember merged", problems)
    if not records:
        return Decision("refused", problems)
    ids = [id_of_path(path) for path in records]
    reason = f"Remembered as {', '.join(f'entry {entry_id}' for entry_id in ids)}.\n\n{problems}"
    subject = f"Add the notes of pull request {request.number}"
    return Decision("remembered", reason, ids[0], records, subject, author)


def _paragraph_record(job: Job, code: Repository | None, paragraph: Paragraph, commit: str) -> Record:
    if code is None:
        return paragraph.to_record()
    project = _project_at(code, commit)
    citations: list[Citation] = []
    for typed in limits.clean_tags(paragraph.values_of("cites"))[: limits.MAX_CITATIONS]:
        citations += _cite(job, project, typed, re.split("[#:]", typed)[0])
    return replace(paragraph.to_record(), first_commit=project.first_commit, citations=tuple(citations))
