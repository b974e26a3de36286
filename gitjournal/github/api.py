"""A client for the API of GitHub or a compatible host, such as Gitea.

Request paths never come from a response, and a redirect is never sent the token, so the token goes to one host only.
"""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen

from github import Auth, Github, GithubException, RateLimitExceededException, UnknownObjectException
from urllib3 import Retry

from gitjournal.errors import Misconfigured, SyncFailed
from gitjournal.records.text import excerpt

TIMEOUT_SECONDS = 10
_MAX_PAGES = 30
_MAX_LOG_SECONDS = 30
_MAX_LOG_BYTES = 8 * 1024 * 1024
_FAILED = ("failure", "timed_out")
_TIMED_OUT = "exceeded the maximum execution time"
# Each job costs a request, and cancelling a large matrix must not use up the repository's hourly limit.
_MAX_CANCELLED_JOBS = 20
_GITEA_BOT = "gitea-actions"
# PyGithub's own policy repeats POSTs, and sleeps for as long as a rate limit lasts.
_RETRY = Retry(
    total=2,
    connect=0,
    read=0,
    allowed_methods={"GET"},
    status_forcelist={500, 502, 503, 504},
    backoff_factor=0.2,
    respect_retry_after_header=False,
    raise_on_status=False,
)


class ApiFailure(SyncFailed):
    """A request to the host's API failed."""


class Author(NamedTuple):
    name: str | None = None
    email: str | None = None
    login: str | None = None


class Failure(NamedTuple):
    job: str
    steps: tuple[str, ...] = ()
    job_id: int | None = None
    """None while the job is running, since it has no log yet."""
    started: datetime | None = None
    """When the first failed step started."""


class Api:
    """A client for one repository. Its methods raise `ApiFailure`.

    After an outage or a rate limit, later calls fail without making a request.
    """

    def __init__(self, url: str, token: str | None, repository: str) -> None:
        if not url.startswith(("https://", "http://")) or "@" in url:
            raise Misconfigured(
                "GITHUB_API_URL is not a plain web address.", "Set it to one such as https://HOST/api/v1."
            )
        if token and not (token.isascii() and token.isprintable()):
            raise Misconfigured("The token holds a line break or another odd character.", "Copy it again.")
        self._url = url.rstrip("/")
        self._host = urlsplit(url).netloc
        self._token = token
        self._repository = f"/repos/{quote(repository)}"
        self._outage: ApiFailure | None = None
        self._github = Github(
            base_url=self._url,
            auth=Auth.Token(token) if token else None,
            timeout=TIMEOUT_SECONDS,
            retry=_RETRY,
            seconds_between_requests=None,
            seconds_between_writes=None,
        )

    def close(self) -> None:
        self._github.close()

    def failures(self, run_id: int) -> list[Failure]:
        """Lists the failed jobs of the run's latest attempt. A running job counts once a step of it has failed."""
        failed_jobs = []
        with self._translate_errors("list the run's jobs", "actions: read"):
            for job in self._pages(f"/actions/runs/{run_id}/jobs", "jobs"):
                steps = [step for step in job.get("steps") or () if step["conclusion"] in _FAILED]
                if job["conclusion"] in _FAILED or (steps and job["conclusion"] is None):
                    job_id = job.get("id") if job["conclusion"] else None
                    names = tuple(step["name"] for step in steps)
                    started = _parse_time(steps[0].get("started_at")) if steps else None
                    failed_jobs.append(Failure(job["name"], names, job_id, started))
        return failed_jobs

    def job_log(self, job_id: int) -> str:
        """Downloads a finished job's log, and returns its end. GitHub redirects to a storage host for it."""
        with self._translate_errors("read the job's log", "actions: read"):
            request = Request(f"{self._url}{self._repository}/actions/jobs/{int(job_id)}/logs")
            if self._token:
                request.add_unredirected_header("Authorization", f"token {self._token}")
            deadline = time.monotonic() + _MAX_LOG_SECONDS
            tail = bytearray()
            try:
                with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
                    while chunk := response.read1(64 * 1024):
                        if time.monotonic() > deadline:
                            raise TimeoutError
                        tail += chunk
                        del tail[:-_MAX_LOG_BYTES]
            except HTTPError as error:
                error.close()
                raise GithubException(error.code) from None
            return tail.decode("utf-8-sig", "replace")

    def timed_out_jobs(self, run_id: int) -> list[Failure]:
        """Lists the jobs that ran past `timeout-minutes`. Only an annotation tells them from other cancelled ones."""
        with self._translate_errors("list the run's jobs", "actions: read"):
            jobs = sorted(self._pages(f"/actions/runs/{run_id}/jobs", "jobs"), key=_duration_seconds)
            cancelled = [job for job in jobs if job["conclusion"] == "cancelled"]
        with self._translate_errors("tell a timeout from a cancellation", "checks: read"):
            return [
                Failure(job["name"], ("timed out",))
                for job in cancelled[-_MAX_CANCELLED_JOBS:]
                if any(
                    _TIMED_OUT in (annotation["message"] or "")
                    for annotation in self._pages(f"/check-runs/{int(job['id'])}/annotations")
                )
            ]

    def has_later_success(self, workflow_file: str, branch: str, head_repository: str, run_id: int) -> bool:
        with self._translate_errors("list the workflow's runs", "actions: read"):
            path = f"/actions/workflows/{quote(workflow_file, safe='')}/runs"
            runs = self._request("GET", path, branch=branch, status="success")["workflow_runs"]
            return any(
                run["id"] > run_id and (run["head_repository"] or {}).get("full_name") == head_repository
                for run in runs
            )

    def has_branch_or_tag(self, name: str) -> bool:
        with self._translate_errors("look for a branch", "contents: read"):
            for ref in (f"refs/heads/{name}", f"refs/tags/{name}"):
                # The API returns a list if the name is a prefix of other refs.
                found = self._find(f"/git/{quote(ref)}") or []
                if any(item["ref"] == ref for item in (found if isinstance(found, list) else [found])):
                    return True
        return False

    def commit_author(self, commit: str) -> Author:
        with self._translate_errors("read the commit", "contents: read"):
            response = self._request("GET", f"/commits/{quote(commit, safe='')}", per_page=1)
            git_author = response["commit"]["author"]
            return Author(git_author["name"], git_author["email"], (response["author"] or {}).get("login"))

    def has_passed(self, run_id: int, attempt: int) -> bool:
        with self._translate_errors("read the run's earlier attempts", "actions: read"):
            response = self._request("GET", f"/actions/runs/{run_id}/attempts/{attempt}")
            return bool(response["conclusion"] == "success")

    def may_write(self, login: str) -> bool:
        """Whether a person may push. GitHub gives `maintain` as `write` here, and Gitea has `owner` too."""
        if login == _GITEA_BOT or login.endswith("[bot]"):
            return False
        with self._translate_errors("read a user's permission", "metadata: read"):
            found = self._find(f"/collaborators/{quote(login, safe='')}/permission")
            return found is not None and found["permission"] in ("write", "admin", "owner")

    def comment_body(self, path: str) -> str | None:
        """The present text of a comment or review, or None if it was deleted."""
        with self._translate_errors("read the comment", "pull-requests: write"):
            return str(comment["body"] or "") if (comment := self._find(path)) else None

    def commit_messages(self, number: int) -> dict[str, str]:
        """The messages of a pull request's commits, by hash. GitHub lists at most 250."""
        with self._translate_errors("list the pull request's commits", "pull-requests: write"):
            commits = self._pages(f"/pulls/{number}/commits")
            return {item["sha"]: item["commit"]["message"] for item in commits}

    def react(self, path: str) -> None:
        """Gives a comment a thumbs-up. A second one from the same account changes nothing."""
        with self._translate_errors("react to the comment", "pull-requests: write"):
            self._request("POST", f"{path}/reactions", content="+1")

    def is_private(self) -> bool:
        with self._translate_errors("read the repository", "contents: read"):
            return self._request("GET", "")["private"] is True

    def is_public(self) -> bool:
        """Whether anyone can read the repository. On Gitea, the repository's owner must be public too."""
        with self._translate_errors("read the journal's repository", "contents: read"):
            # A private repository is not found by a token that may not read it.
            found = self._find("")
            if found is None or found["private"] is not False:
                return False
            return bool(found.get("owner", {}).get("visibility", "public") == "public")

    def set_comment(self, number: int, marker: str, text: str | None) -> None:
        """Adds or updates our comment that starts with `marker`, or removes it if there is no text."""
        body, path = f"{marker}\n\n{text}", f"/issues/{number}/comments"
        with self._translate_errors("comment", "pull-requests: write"):
            own = next((comment for comment in self._pages(path) if self._is_own(comment, marker)), None)
            if own is None:
                if text:
                    self._request("POST", path, body=body)
            elif not text:
                self._request("DELETE", f"/issues/comments/{own['id']}")
            elif own["body"] != body:
                self._request("PATCH", f"/issues/comments/{own['id']}", body=body)

    def open_pull_request(self, head: str, base: str, title: str, body: str) -> str:
        """Opens a pull request, and returns its address."""
        with self._translate_errors("open the pull request", "pull-requests: write"):
            opened = self._request("POST", "/pulls", head=head, base=base, title=title, body=body)
            return str(opened["html_url"])

    def _is_own(self, comment: dict[str, Any], marker: str) -> bool:
        """Anyone can type a marker, so the author must also be a bot or the token's owner."""
        if not (comment["body"] or "").startswith(marker):
            return False
        user = comment["user"] or {}
        if user.get("type") == "Bot" or user.get("login") == _GITEA_BOT:
            return True
        status, _, answer = self._github.requester.requestJson("GET", "/user")
        # A workflow's token belongs to no user, so this request is refused.
        return status == 200 and json.loads(answer)["login"] == user.get("login")

    def _request(self, verb: str, path: str, **fields: Any) -> Any:
        query, body = (fields, None) if verb == "GET" else (None, fields or None)
        return self._github.requester.requestJsonAndCheck(verb, self._repository + path, query, input=body)[1]

    def _find(self, path: str) -> Any:
        with suppress(UnknownObjectException):
            return self._request("GET", path)
        return None

    def _pages(self, path: str, key: str | None = None) -> Iterator[Any]:
        for page in range(1, _MAX_PAGES + 1):
            headers, response = self._github.requester.requestJsonAndCheck(
                "GET", self._repository + path, {"per_page": 100, "page": page}
            )
            yield from response[key] if key else response
            if 'rel="next"' not in headers.get("link", ""):
                return
        raise ValueError(f"more than {_MAX_PAGES} pages")

    @contextmanager
    def _translate_errors(self, purpose: str, permission: str) -> Iterator[None]:
        """Turns any failure of a request into an `ApiFailure` that names the purpose and the permission."""
        if self._outage:
            raise self._outage
        try:
            yield
        except GithubException as error:
            detail = str(error.data.get("message") or "") if isinstance(error.data, dict) else ""
            detail = detail.replace(self._token, "***") if self._token else detail
            cause = f"{self._host} answered {error.status} {excerpt(detail, 200)}".rstrip(". ")
            if isinstance(error, RateLimitExceededException) or error.status == 429 or error.status >= 500:
                raise self._record_outage(purpose, cause) from None
            raise ApiFailure(
                f"Could not {purpose}: {cause}.", f"Check that the token is valid and has `{permission}`."
            ) from None
        except (OSError, HTTPException):
            raise self._record_outage(purpose, f"{self._host} did not answer") from None
        # PyGithub raises RuntimeError for a redirect to another host.
        except (LookupError, TypeError, ValueError, RuntimeError):
            raise self._record_outage(purpose, f"{self._host} did not answer as GitHub's API does") from None

    def _record_outage(self, purpose: str, cause: str) -> ApiFailure:
        hint = "Check GITHUB_API_URL, or try again later."
        self._outage = ApiFailure(f"Could not {purpose}: {cause}.", hint)
        return self._outage


def _parse_time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def _duration_seconds(job: dict[str, Any]) -> float:
    start, end = _parse_time(job.get("started_at")), _parse_time(job.get("completed_at"))
    return (end - start).total_seconds() if start and end else 0
