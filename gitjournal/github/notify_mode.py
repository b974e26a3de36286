"""`mode: notify`: a push to the journal posts its new flags to the team's channel."""

from gitjournal.errors import InvalidInput
from gitjournal.git.cloning import ScratchRemote
from gitjournal.git.repository import Repository
from gitjournal.github import markdown
from gitjournal.github.job import Job, Report, whole_number
from gitjournal.github.scratch import read_manifest_at
from gitjournal.records import vocabulary
from gitjournal.records.paths import FLAGS, id_of_path, is_record_path
from gitjournal.records.record import Record, try_parse_record


def run_notify(job: Job, report: Report) -> None:
    if not job.notify_urls:
        raise InvalidInput(
            "`mode: notify` needs `notify-urls`.", "Give it a secret that holds the addresses."
        )
    before, after, ref = map(job.event_value, ("before", "after", "ref"))
    if not (before and after and ref):
        raise InvalidInput(
            "`mode: notify` needs a push, and this event is not one.", "Run the workflow `on: push`."
        )
    report.outputs["result"] = "nothing"
    # Creating, deleting or force-pushing the branch adds no new flags.
    if not (before.strip("0") and after.strip("0")) or job.event_value("forced") == "True":
        return
    with job.journal() as journal:
        if ref != journal.branch_ref:
            report.warn(f"Nothing was posted: this push is not to the journal's branch, {journal.branch}.")
            return
        remote = ScratchRemote(journal, job.journal_sign_in)
        old, new = (remote.fetch_commit(commit, with_history=False) for commit in (before, after))
        name, flags = read_manifest_at(journal, new).name, _new_flags(journal, old, new)
    if not flags or _was_posted(job):
        return
    problems = job.post_flags(job.notify_urls, name, flags)
    # Fail only if every address failed, since a rerun would repeat the messages that were delivered.
    has_posted = len(problems) < len(job.notify_urls)
    report_problem = report.warn if has_posted else report.fail
    for problem in problems:
        report_problem(problem)
    report.outputs["result"] = "posted" if has_posted else "failed"
    if has_posted:
        report.summary = f"### Team journal\n\nPosted {markdown.pluralize(len(flags), 'flag', 'flags')}."


def _new_flags(journal: Repository, old: str, new: str) -> dict[int, Record]:
    """The open flags that a push adds, blockers first. A moved or edited flag does not count."""
    objects = journal.objects
    changes = {
        path: sides
        for path, sides in objects.changes(old, new).items()
        if path.startswith(f"{FLAGS}/") and is_record_path(path)
    }
    existing_ids = {id_of_path(path) for path, (before, _) in changes.items() if before}
    flags = [
        (id_of_path(path), flag)
        for path, (_, after) in changes.items()
        if id_of_path(path) not in existing_ids
        and (flag := try_parse_record(objects.content(after), path))
        and not (flag.deleted or flag.resolutions)
    ]
    flags.sort(key=lambda item: (item[1].flag_type != vocabulary.BLOCKER, item[1].timestamp or ""))
    return dict(flags)


def _was_posted(job: Job) -> bool:
    """Whether an earlier attempt of this run passed, and so has posted these flags."""
    attempt = whole_number("GITHUB_RUN_ATTEMPT", job.variables.get("GITHUB_RUN_ATTEMPT", "1"))
    if attempt == 1:
        return False
    run_id = whole_number("GITHUB_RUN_ID", job.required("GITHUB_RUN_ID"))
    return any(job.api().has_passed(run_id, earlier) for earlier in range(1, attempt))
