"""`mode: notify`: a push to the journal posts its new flags to the team's channel."""

from gitjournal.errors import InvalidInput
from gitjournal.git.cloning import ScratchRemote
from gitjournal.git.repository import Repository
from gitjournal.github import markdown
from gitjournal.github.job import Job
from gitjournal.github.scratch import read_manifest_at
from gitjournal.records import vocabulary
from gitjournal.records.paths import FLAGS, id_of_path, is_record_path
from gitjournal.records.record import Record, try_parse_record


def run_notify(job: Job) -> None:
    if not job.notify_urls:
        raise InvalidInput("`mode: notify` needs `notify-urls`.", "Give it a secret with the addresses.")
    before, after, ref = map(job.event, ("before", "after", "ref"))
    if not (before and after and ref):
        raise InvalidInput("`mode: notify` needs a push event.", "Run the workflow `on: push`.")
    job.report.outputs["result"] = "nothing"
    # Creating, deleting or force-pushing the branch adds no new flags.
    if not (before.strip("0") and after.strip("0")) or job.event("forced") == "True":
        return
    with job.journal() as journal:
        if ref != journal.branch_ref:
            job.report.warn(f"Nothing was posted: only a push to the branch {journal.branch} counts.")
            return
        remote = ScratchRemote(journal, job.journal_sign_in)
        old, new = (remote.fetch_commit(commit, with_history=False) for commit in (before, after))
        name, flags = read_manifest_at(journal, new).name, _new_flags(journal, old, new)
    if not flags:
        return
    # An earlier attempt of this run that passed has posted these flags.
    for attempt in range(1, job.number("GITHUB_RUN_ATTEMPT", "1")):
        if job.api.has_passed(job.number("GITHUB_RUN_ID"), attempt):
            return
    problems = job.post_flags(job.notify_urls, name, flags)
    # Fail only if every address failed, since a rerun would repeat the messages that were delivered.
    has_posted = len(problems) < len(job.notify_urls)
    report_problem = job.report.warn if has_posted else job.report.fail
    for problem in problems:
        report_problem(problem)
    job.report.outputs["result"] = "posted" if has_posted else "failed"
    if has_posted:
        job.report.summary = markdown.summary(f"Posted {markdown.pluralize(len(flags), 'flag', 'flags')}.")


def _new_flags(journal: Repository, old: str, new: str) -> dict[int, Record]:
    """The open flags that a push adds, blockers first. A moved or edited flag does not count."""
    changes = journal.objects.changes(old, new)
    paths = [path for path in changes if path.startswith(f"{FLAGS}/") and is_record_path(path)]
    existing_ids = {id_of_path(path) for path in paths if changes[path][0]}
    flags = [
        (id_of_path(path), flag)
        for path in paths
        if id_of_path(path) not in existing_ids
        and (flag := try_parse_record(journal.objects.content(changes[path][1]), path))
        and not (flag.deleted or flag.resolutions)
    ]
    flags.sort(key=lambda item: (item[1].flag_type != vocabulary.BLOCKER, item[1].timestamp or ""))
    return dict(flags)
