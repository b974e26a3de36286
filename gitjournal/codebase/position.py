"""Positions in the code's history: the current repository, branch and commit, or an earlier moment."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from gitjournal.catalog.entries import HandoffPlace
from gitjournal.codebase.citations.project import Project
from gitjournal.errors import InvalidInput
from gitjournal.git.checkout import Checkout
from gitjournal.messages import Argument, Message
from gitjournal.records import times
from gitjournal.records.citation import Citation
from gitjournal.records.record import Record
from gitjournal.records.text import quoted

_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def current_position(project: Project) -> Record:
    """A record with only the repository, branch and commit set. Empty in a folder without git."""
    if project.checkout.common_dir is None:
        return Record()
    return Record(
        repository=project.name,
        first_commit=project.first_commit,
        branch=project.checkout.branch(),
        commit=project.head,
    )


def is_here(project: Project, place: Record | HandoffPlace) -> bool:
    """Whether this was written in the project's repository. With no repository, it matches only a non-git folder."""
    if project.checkout.common_dir is None or place.repository is None:
        return project.checkout.common_dir is None and place.repository is None
    return project.is_cited_by(
        Citation(repository=place.repository, first_commit=place.first_commit, commit=place.commit)
    )


def unpushed_commits(checkout: Checkout) -> int:
    """How many commits of HEAD no remote had at the last push or fetch."""
    return int(checkout.lookup("rev-list", "--count", "HEAD", "--not", "--remotes", "--") or 0)


@dataclass(frozen=True)
class Moment:
    """An earlier time, given as a day or as a commit or tag of the code."""

    second: int
    """The last second included, as Unix time."""
    named_commit: str | None = None

    @property
    def stamp(self) -> str:
        return times.stamp(datetime.fromtimestamp(self.second, UTC))

    @property
    def day(self) -> str:
        """The user's day at that time."""
        return times.parse_local_time(self.stamp).date().isoformat()

    @property
    def is_over(self) -> bool:
        return self.second < time.time()

    def commit_in(self, checkout: Checkout) -> str | None:
        """The commit that was current at that time. None if there was no commit yet."""
        if self.named_commit or not self.is_over:
            return self.named_commit or checkout.head()
        commits = checkout.rev_list("--first-parent", "--max-count=1", f"--min-age={self.second}", "HEAD")
        return commits[0] if commits else None


def parse_moment(typed: str, checkout: Checkout) -> Moment:
    """The end of one of the user's days, or the time at which a commit was made."""
    if not _DAY.fullmatch(typed) and (commit_and_time := checkout.commit_and_time(typed)):
        return Moment(min(commit_and_time[1], times.LAST_SECOND), commit_and_time[0])
    with suppress(ValueError):
        last = typed if ":" in typed else times.day_bounds(times.parse_day(typed))[1]
        return Moment(min(max(int(times.parse_local_time(last).timestamp()), 0), times.LAST_SECOND))
    raise InvalidInput(
        Message(
            "{name}: {typed} is neither a day nor a commit or tag in {root}.",
            name=Argument("as_of"),
            typed=quoted(typed, 80),
            root=checkout.root,
        ),
        "Give a day as YYYY-MM-DD. For a commit or tag, ask from a checkout of the code that has fetched it.",
    )
