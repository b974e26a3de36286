"""The Action's input and output: `Job` has the inputs and the event, and `Report` has the results for the runner."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from gitjournal.errors import InvalidInput, Misconfigured
from gitjournal.git.cloning import scratch_clone
from gitjournal.git.command import Timeouts, without_credentials
from gitjournal.git.remote import SignIn, list_branches
from gitjournal.git.repository import Repository, absolute_remote
from gitjournal.github.api import Api, ApiFailure
from gitjournal.github.hosts import GITHUB_API, parse_repository_url
from gitjournal.journal.settings import Settings
from gitjournal.records.paths import JOURNAL_BRANCH
from gitjournal.records.record import Record
from gitjournal.records.secret_scan import redact
from gitjournal.records.text import excerpt

PostFlags = Callable[[Sequence[str], str, Mapping[int, Record]], list[str]]
"""Posts flags, given URLs, the journal's name and flags by id. Returns an error for each URL that failed."""

_WORKFLOW_HINT = "Run this as a step of a workflow; docs/ci.md has examples."
_RESTRICTED_FOR_FORKS = {"pull_request", "pull_request_review", "pull_request_review_comment"}
_RESTRICTED_FOR_DEPENDABOT = {*_RESTRICTED_FOR_FORKS, "push", "create", "deployment", "deployment_status"}


@dataclass(frozen=True)
class PullRequest:
    number: int
    author: str
    base: str
    head: str
    """`head` and `base` are commit hashes."""


@dataclass(frozen=True)
class Job:
    settings: Settings
    variables: Mapping[str, str] = field(repr=False)
    event: Mapping[str, Any]
    post_flags: PostFlags

    @classmethod
    def read(cls, settings: Settings, variables: Mapping[str, str], post_flags: PostFlags) -> Self:
        non_empty = {name: value.strip() for name, value in variables.items() if value.strip()}
        event = {}
        if path := non_empty.get("GITHUB_EVENT_PATH"):
            try:
                event = dict(json.loads(Path(path).read_bytes()))
            except (ValueError, TypeError):
                raise InvalidInput(
                    "The file at GITHUB_EVENT_PATH is not a JSON object.", _WORKFLOW_HINT
                ) from None
        return cls(settings, non_empty, event, post_flags)

    def input(self, name: str) -> str | None:
        return self.variables.get(f"INPUT_{name.upper().replace('-', '_')}")

    def required(self, variable: str) -> str:
        if variable not in self.variables:
            raise Misconfigured(f"{variable} is not set.", _WORKFLOW_HINT)
        return self.variables[variable]

    def event_value(self, path: str) -> str | None:
        """Looks up a value of the event, such as `pull_request.head.sha`. Any part of an event may be null."""
        value: Any = self.event
        for key in path.split("."):
            value = value.get(key) if isinstance(value, Mapping) else None
        return None if value in (None, "") else str(value).encode("utf-8", "replace").decode()

    @property
    def notify_urls(self) -> list[str]:
        return list(dict.fromkeys((self.input("notify-urls") or "").split()))

    @property
    def server(self) -> str:
        return self.variables.get("GITHUB_SERVER_URL", "https://github.com").rstrip("/")

    @property
    def repository(self) -> str:
        return self.required("GITHUB_REPOSITORY")

    @property
    def repository_url(self) -> str:
        return f"{self.server}/{self.repository}.git"

    @property
    def journal_url(self) -> str:
        url = self.input("journal") or self.repository_url
        if url != without_credentials(url):
            raise InvalidInput("The address in `journal` holds a password.", "Give it as `token` instead.")
        return absolute_remote(url, self.settings.folder)

    @property
    def journal_on_server(self) -> str | None:
        """The journal's `owner/repo`, if it is on the server that runs the workflow."""
        journal = parse_repository_url(self.journal_url)
        return journal.name if journal and journal.is_on(self.server) else None

    @property
    def own_sign_in(self) -> SignIn:
        """For the repository that runs the workflow."""
        return SignIn(self.server, self.variables.get("GITHUB_TOKEN") or self.input("token"))

    @property
    def journal_sign_in(self) -> SignIn:
        return SignIn(self.server, self.input("token") or self.own_sign_in.token)

    @property
    def is_restricted(self) -> bool:
        """Whether the runner withholds secrets, and by default write access: from a fork, and from Dependabot."""
        event = self.variables.get("GITHUB_EVENT_NAME")
        if self.variables.get("GITHUB_ACTOR") == "dependabot[bot]" and event in _RESTRICTED_FOR_DEPENDABOT:
            return True
        return (
            event in _RESTRICTED_FOR_FORKS
            and self.event_value("pull_request.head.repo.full_name") != self.repository
        )

    @property
    def pull_request(self) -> PullRequest:
        number, author, base, head = (
            self.event_value(f"pull_request.{key}")
            for key in ("number", "user.login", "base.sha", "head.sha")
        )
        if not (number and author and base and head):
            raise InvalidInput(
                f"`mode: {self.input('mode')}` needs a pull request, and this event has none.",
                "Run the workflow `on: pull_request`.",
            )
        return PullRequest(whole_number("The pull request's number", number), author, base, head)

    def api(self, repository: str | None = None) -> Api:
        """The API of the workflow's repository, or of `repository` with the journal's token."""
        sign_in = self.journal_sign_in if repository else self.own_sign_in
        url = self.variables.get("GITHUB_API_URL", GITHUB_API)
        return Api(url, sign_in.token, repository or self.repository)

    @contextmanager
    def journal(self) -> Iterator[Repository]:
        """Makes an empty scratch clone of the journal's working branch."""
        branch = self.input("branch") or JOURNAL_BRANCH
        branches = list_branches(self.journal_url, Timeouts(), self.journal_sign_in)
        if branch == JOURNAL_BRANCH and branch not in branches.heads:
            branch = branches.default or branch
        if branch not in branches.heads:
            raise Misconfigured(
                f"{self.journal_url} has no branch {excerpt(branch)!r}.",
                "Set `branch` to the journal's, or start one with `gitjournal init --remote URL --branch journal`.",
            )
        with scratch_clone(self.journal_url, branch) as repository:
            yield repository


def whole_number(name: str, text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise InvalidInput(f"{name} is {excerpt(text)!r}, and must be a number.", _WORKFLOW_HINT)
    return int(text)


@dataclass
class Report:
    outputs: dict[str, str] = field(default_factory=dict)
    """Step outputs. They never contain stored text."""
    summary: str = ""
    """Markdown."""
    commands: list[str] = field(default_factory=list)
    has_failed: bool = False

    def warn(self, message: str) -> None:
        self._add(f"::warning::{_escape_data(message)}")

    def fail(self, message: str, path: str | None = None, line: int | None = None) -> None:
        place = f" file={_escape_property(path)}" if path else ""
        if path and line:
            place += f",line={line}"
        self._add(f"::error{place}::{_escape_data(message)}")
        self.has_failed = True

    @contextmanager
    def warn_on_api_failure(self) -> Iterator[None]:
        """Turns a failure of the API into a warning."""
        try:
            yield
        except ApiFailure as failure:
            self.warn(str(failure))

    def _add(self, command: str) -> None:
        if command not in self.commands:
            self.commands.append(command)


def _escape_data(text: str) -> str:
    printable = "".join(char if char.isprintable() or char == "\n" else " " for char in redact(text))
    # The older form of a command, `##[name]`, counts anywhere in a line.
    return printable.replace("%", "%25").replace("\n", "%0A").replace("##[", "## [")


def _escape_property(text: str) -> str:
    return _escape_data(text).replace(":", "%3A").replace(",", "%2C")


def set_comment(job: Job, report: Report, mode: str, text: str | None, number: int | None = None) -> None:
    """Adds or updates the mode's comment, or removes it if there is no text.

    A failure is only a warning, since the step's summary says the same.
    """
    with report.warn_on_api_failure():
        job.api().set_comment(number or job.pull_request.number, f"<!-- gitjournal {mode} -->", text)
