"""The Action's input and output: `Job` has the inputs and the event, and `Report` has the results for the runner."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from gitjournal.errors import InvalidInput, Misconfigured
from gitjournal.git.cloning import scratch_clone
from gitjournal.git.command import Timeouts, without_credentials
from gitjournal.git.remote import FailureKind, RemoteFailure, SignIn, list_branches
from gitjournal.git.repository import Repository, absolute_remote
from gitjournal.github.api import Api, ApiFailure
from gitjournal.github.hosts import GITHUB_API, parse_repository_url
from gitjournal.journal.settings import Settings
from gitjournal.records.paths import JOURNAL_BRANCH
from gitjournal.records.record import Record
from gitjournal.records.secret_scan import redact
from gitjournal.records.text import excerpt, printable_line

PostFlags = Callable[[Sequence[str], str, Mapping[int, Record]], list[str]]
"""Posts flags, given URLs, the journal's name and flags by id. Returns an error for each URL that failed."""

_WORKFLOW_HINT = "Run this as a step of a workflow; docs/ci.md has examples."
_RESTRICTED_FOR_FORKS = {"pull_request", "pull_request_review", "pull_request_review_comment"}
_RESTRICTED_FOR_DEPENDABOT = {*_RESTRICTED_FOR_FORKS, "push", "create", "deployment", "deployment_status"}


class PullRequest(NamedTuple):
    number: int
    author: str
    base: str
    head: str
    """`head` and `base` are commit hashes."""


@dataclass
class Report:
    outputs: dict[str, str] = field(default_factory=dict)
    """Step outputs. They never contain stored text."""
    summary: str = ""
    """Markdown."""
    commands: list[str] = field(default_factory=list)
    has_failed: bool = False

    def warn(self, message: str) -> None:
        self._add("warning", message)

    def fail(self, message: str, path: str | None = None, line: int | None = None) -> None:
        command = "error"
        if path:
            command += " file=" + _escape(path).replace(":", "%3A").replace(",", "%2C")
            command += f",line={line}" if line else ""
        self._add(command, message)
        self.has_failed = True

    def _add(self, command: str, message: str) -> None:
        if (line := f"::{command}::{_escape(message)}") not in self.commands:
            self.commands.append(line)


def _escape(text: str) -> str:
    printable = "\n".join(map(printable_line, redact(text).split("\n")))
    # The older form of a command, `##[name]`, counts anywhere in a line.
    return printable.replace("%", "%25").replace("\n", "%0A").replace("##[", "## [")


class Job:
    def __init__(self, settings: Settings, variables: Mapping[str, str], post_flags: PostFlags) -> None:
        self.settings, self.post_flags, self.report = settings, post_flags, Report()
        self.variables = {name: value.strip() for name, value in variables.items() if value.strip()}
        self.server = self.variables.get("GITHUB_SERVER_URL", "https://github.com").rstrip("/")
        self.notify_urls = list(dict.fromkeys((self.input("notify-urls") or "").split()))
        self.own_sign_in = SignIn(self.server, self.variables.get("GITHUB_TOKEN") or self.input("token"))
        self.journal_sign_in = SignIn(self.server, self.input("token") or self.own_sign_in.token)
        self._api_url = self.variables.get("GITHUB_API_URL", GITHUB_API)

    def input(self, name: str) -> str | None:
        return self.variables.get(f"INPUT_{name.upper().replace('-', '_')}")

    def required(self, variable: str) -> str:
        if variable not in self.variables:
            raise Misconfigured(f"{variable} is not set.", _WORKFLOW_HINT)
        return self.variables[variable]

    @cached_property
    def _event(self) -> dict[str, Any]:
        path = self.variables.get("GITHUB_EVENT_PATH")
        try:
            return dict(json.loads(Path(path).read_bytes())) if path else {}
        except (ValueError, TypeError):
            raise InvalidInput("GITHUB_EVENT_PATH does not hold a JSON object.", _WORKFLOW_HINT) from None

    def event(self, path: str) -> str | None:
        """Looks up a value of the event, such as `pull_request.head.sha`. Any part of an event may be null."""
        value: Any = self._event
        for key in path.split("."):
            value = value.get(key) if isinstance(value, Mapping) else None
        return None if value in (None, "", {}) else str(value).encode("utf-8", "replace").decode()

    def number(self, name: str, default: str = "") -> int:
        """The number in a `GITHUB_*` variable, or at a path of the event."""
        text = self.variables.get(name) if name.isupper() else self.event(name)
        text = text or default or self.required(name)
        if not (text.isascii() and text.isdigit()):
            raise InvalidInput(f"{name} is {excerpt(text)!r}, and must be a number.", _WORKFLOW_HINT)
        return int(text)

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
    def is_restricted(self) -> bool:
        """Whether the runner withholds secrets, and by default write access: from a fork, and from Dependabot."""
        event = self.variables.get("GITHUB_EVENT_NAME")
        if self.variables.get("GITHUB_ACTOR") == "dependabot[bot]" and event in _RESTRICTED_FOR_DEPENDABOT:
            return True
        source = self.event("pull_request.head.repo.full_name")
        return event in _RESTRICTED_FOR_FORKS and source != self.repository

    @property
    def pull_request(self) -> PullRequest:
        author = self.event("pull_request.user.login")
        base, head = self.event("pull_request.base.sha"), self.event("pull_request.head.sha")
        if not (author and base and head):
            raise InvalidInput(
                f"`mode: {self.input('mode')}` needs a pull request, and this event has none.",
                "Run the workflow `on: pull_request`.",
            )
        return PullRequest(self.number("pull_request.number"), author, base, head)

    @cached_property
    def api(self) -> Api:
        return Api(self._api_url, self.own_sign_in.token, self.repository)

    def journal_access(self) -> Literal["here", "public", "private"]:
        """Whether the journal is in this repository, or else is known to be public. Raises `ApiFailure`."""
        journal = parse_repository_url(self.journal_url)
        if not (journal and journal.is_on(self.server)):
            return "private"
        if journal.name.lower() == self.repository.lower():
            return "here"
        api = Api(self._api_url, self.journal_sign_in.token, journal.name)
        return "public" if api.is_public() else "private"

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

    @contextmanager
    def warn_on_api_failure(self) -> Iterator[None]:
        try:
            yield
        except ApiFailure as failure:
            self.report.warn(str(failure))

    @contextmanager
    def warn_if_denied(self, advice: str, *, always: bool = False) -> Iterator[None]:
        """Turns git's denial of access into a warning, by default only in a run that is restricted."""
        try:
            yield
        except RemoteFailure as failure:
            if failure.kind is not FailureKind.DENIED or not (always or self.is_restricted):
                raise
            cause = "A run for a fork or for Dependabot gets no Actions secrets, and a read-only token."
            self.report.warn(f"{advice} {failure.message} {cause}")

    def set_comment(self, mode: str, text: str | None, number: int | None = None) -> None:
        """Adds, updates or removes the mode's comment. A failure only warns, since the summary says the same."""
        with self.warn_on_api_failure():
            self.api.set_comment(number or self.pull_request.number, f"<!-- gitjournal {mode} -->", text)
