"""One run of the Action."""

from collections.abc import Mapping

from gitjournal.errors import JournalError, disk_errors
from gitjournal.github import check_mode, flag_mode, notify_mode, recall_mode, remember_mode
from gitjournal.github.job import Job, PostFlags, Report
from gitjournal.journal.settings import Settings
from gitjournal.records import vocabulary

_MODES = {
    "flag": flag_mode.run_flag,
    "check": check_mode.run_check,
    "recall": recall_mode.run_recall,
    "remember": remember_mode.run_remember,
    "notify": notify_mode.run_notify,
}


def run_action(settings: Settings, variables: Mapping[str, str], post_flags: PostFlags) -> Report:
    """Runs the mode that the inputs name. An error becomes a failure in the report."""
    job = Job(settings, variables, post_flags)
    try:
        with disk_errors():
            _MODES[vocabulary.choose("mode", job.input("mode") or "flag", list(_MODES))](job)
    except JournalError as error:
        job.report.fail(str(error))
    return job.report
