"""Talks to a remote through the installed git, which knows the user's credentials, proxies and keys."""

import base64
import os
import re
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gitjournal.errors import SyncFailed
from gitjournal.git import refusals
from gitjournal.git.command import (
    GitResult,
    GitTimeout,
    Timeouts,
    check_disk_space,
    try_git,
    try_remote_git,
    without_credentials,
)
from gitjournal.git.refusals import FailureKind as FailureKind
from gitjournal.git.refusals import RemoteFailure as RemoteFailure
from gitjournal.git.repository import REMOTE, REVIEWED_REF, Repository, heads_on_disk
from gitjournal.messages import Message

_DEFAULT_PORT = re.compile(r"^(https://[^/]+):443(?=/)|^(http://[^/]+):80(?=/)")

_OWN_PUSH = "GITJOURNAL_OWN_PUSH"
"""Set for our pushes, so that the clone's pre-push hook need not check them."""

_HEADS = "refs/heads/"
_LISTED_HEAD = re.compile(rf"^(\w+)\t{_HEADS}(.+)$", re.MULTILINE)
_HELD_LOCK = re.compile(r"Unable to create '(.+?\.lock)': File exists")
REMOTE_LOCK_SECONDS = 5.0
_SHA_1_DIGITS = 40
_FETCH_OPTIONS = ("--progress", "--no-tags", "--no-auto-gc", "--no-write-fetch-head")
_PUSH_OPTIONS = ("--porcelain", "--progress", "--no-follow-tags", "--no-recurse-submodules")
_PUBLIC_HOST = re.compile(r"(?:ssh://)?git@(github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)[:/](.+)")


@dataclass(frozen=True)
class SignIn:
    """A token for one server."""

    server: str
    token: str | None = field(repr=False)

    def variables_for(self, folder: Path, url: str) -> dict[str, str]:
        """Builds the environment that makes git send the token, or an empty one if `url` is on another server.

        In the environment, the token is in no file, address or command line.
        """
        # An `insteadOf` setting may send git elsewhere. Asking where does not use the network.
        target = self.token and try_git(folder, "ls-remote", "--get-url", "--", url).text.strip()
        if not target or not _normalize_url(target).startswith(_normalize_url(self.server)):
            return {}
        login = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        variables = {}
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        # The empty value drops any header that the user's own configuration would send as well.
        for number, value in enumerate(["", f"Authorization: Basic {login}"], first):
            variables["GIT_CONFIG_COUNT"] = str(number + 1)
            variables[f"GIT_CONFIG_KEY_{number}"] = f"http.{self.server.rstrip('/')}/.extraHeader"
            variables[f"GIT_CONFIG_VALUE_{number}"] = value
        return variables


def _normalize_url(url: str) -> str:
    return _DEFAULT_PORT.sub(r"\1\2", without_credentials(url).lower().rstrip("/") + "/")


@dataclass(frozen=True)
class Branches:
    heads: dict[str, str]
    default: str | None


def list_branches(url: str, timeouts: Timeouts, sign_in: SignIn | None = None) -> Branches:
    """Asks a remote for its branches and for which of them is the default."""
    variables = sign_in.variables_for(_neutral_folder(), url) if sign_in else {}
    branches = _read_branches(_neutral_folder(), url, url, timeouts, variables)
    return branches if branches.heads else Branches({}, _unborn_branch(url, timeouts, variables))


def is_publicly_readable(url: str, timeouts: Timeouts) -> bool:
    """Whether a hosted remote can be read by anyone. Over SSH we can only tell for the big hosts."""
    if hosted := _PUBLIC_HOST.fullmatch(url):
        url = f"https://{hosted[1]}/{hosted[2]}"
    if not url.startswith(("http://", "https://")):
        return False
    anonymous = ("-c", "credential.helper=", "-c", "http.extraHeader=")
    arguments = (*anonymous, "ls-remote", "--", without_credentials(url), "HEAD")
    try:
        _run(_neutral_folder(), url, timeouts, *arguments, variables={"GIT_ASKPASS": ""})
    except RemoteFailure:
        return False
    return True


def try_fetch(repository: Repository, url: str, timeouts: Timeouts) -> str | None:
    """Fetches the branch of the working branch's name from `url`, and returns its head, or None on failure."""
    try:
        head = list_branches(url, timeouts).heads.get(repository.branch)
        if head:
            _run(repository.root, url, timeouts, "fetch", *_FETCH_OPTIONS, "--", url, repository.branch_ref)
    except RemoteFailure:
        return None
    return head if head and repository.objects.has(head) else None


class Remote:
    """A branch on a clone's remote: the working branch, unless another is named.

    git is kept from touching any local ref, since a git that is killed leaves a lock nobody can claim.
    """

    def __init__(
        self,
        repository: Repository,
        timeouts: Timeouts,
        branch: str | None = None,
        sign_in: SignIn | None = None,
    ) -> None:
        self._repository = repository
        self._other_branch = branch
        self._timeouts = timeouts
        self.url = repository.remote_url or ""
        self._variables = sign_in.variables_for(repository.root, self.url) if sign_in else {}
        self._locked_out_since: dict[str | None, float] = {}

    @property
    def _ref(self) -> str:
        return _HEADS + (self._other_branch or self._repository.branch)

    def branches(self) -> Branches:
        """Asks for all of the remote's branches, with this clone's credentials."""
        return _read_branches(self._repository.root, REMOTE, self.url, self._timeouts, self._variables)

    def fetch(self) -> str | None:
        """Fetches the branch, and returns its head, or None if the remote lacks it."""
        branch = self._ref.removeprefix(_HEADS)
        return self.fetch_branches(branch).get(branch)

    def fetch_branches(self, *patterns: str) -> dict[str, str]:
        """Fetches the branches that match, and returns their heads. If we have them, it only compares heads."""
        repository = self._repository
        local_commits = [repository.resolve(ref) for ref in (repository.tracking_ref, "HEAD", REVIEWED_REF)]
        # A folder is polled every two seconds, and starting git would be most of an idle server's work.
        heads = heads_on_disk(Path(self.url), patterns)
        for attempt in range(3):
            if attempt or not heads:
                listed = self._run("ls-remote", REMOTE, *(_HEADS + pattern for pattern in patterns)).text
                heads = {name: commit for commit, name in _LISTED_HEAD.findall(listed)}
            refs_to_fetch = [_HEADS + name for name, commit in heads.items() if commit not in local_commits]
            if refs_to_fetch:
                options = (*_FETCH_OPTIONS, "--no-recurse-submodules", "--refmap=")
                self._run("-c", "core.fsync=objects,pack-metadata", "fetch", *options, REMOTE, *refs_to_fetch)
            if not refs_to_fetch or all(map(repository.objects.has, heads.values())):
                return heads
        raise RemoteFailure(refusals.LOST_RACE, self.url, "its branch was rewritten during each fetch")

    def replace(self, old: str, new: str | None) -> None:
        """Forces the branch from `old` to `new`, or removes it. Only a purge may do this."""
        self._push(f"{new or ''}:{self._ref}", f"--force-with-lease={self._ref}:{old}")

    def create(self, commit: str) -> None:
        """Pushes a commit to a branch that the remote may lack."""
        self._push(f"{commit}:{self._ref}")

    def push(self, commit: str, *options: str) -> None:
        """Pushes a commit, given by its hash. If the working branch is gone there, that is a lost race.

        Raises `RemoteFailure`, or `SyncFailed` if the remote's branch stays locked.
        """
        # git creates a branch from a bare hash only if the target is spelt out from `refs/`.
        target = self._ref if self._other_branch else self._ref.removeprefix("refs/")
        self._push(f"{commit}:{target}", *options)

    def _push(self, refspec: str, *options: str) -> None:
        # The negative refspec keeps git from moving the tracking ref. git honours it here only beside
        # a positive one that names the branch exactly, which the wildcard of a plain clone does not.
        setting = f"remote.{REMOTE}.fetch"
        keep_tracking_ref = ("-c", f"{setting}={self._ref}", "-c", f"{setting}=^{self._ref}")
        try:
            self._run(
                *keep_tracking_ref, "push", *_PUSH_OPTIONS, *options, REMOTE, refspec, **{_OWN_PUSH: "1"}
            )
        except RemoteFailure as failure:
            if lock_match := _HELD_LOCK.search(failure.detail):
                self._check_lock_not_abandoned(lock_match[1])
            raise

    def _check_lock_not_abandoned(self, lock: str) -> None:
        """Raises `SyncFailed` once the remote's branch has stayed locked for too long without moving.

        Another push would move the branch when it released the lock, so such a lock has no owner.
        """
        head = self._repository.resolve(self._repository.tracking_ref)
        now = time.monotonic()
        if now - self._locked_out_since.setdefault(head, now) > REMOTE_LOCK_SECONDS:
            raise SyncFailed(
                Message(
                    "The branch on {url} stays locked, as after a push that was cut off there.", url=self.url
                ),
                Message(
                    "If no git program is running on the remote, remove {lock} there, then sync again.",
                    lock=lock,
                ),
            )

    def _run(self, *arguments: str, **variables: str) -> GitResult:
        return _run(
            self._repository.root, self.url, self._timeouts, *arguments, variables=self._variables | variables
        )


def _read_branches(
    folder: Path, name: str, url: str, timeouts: Timeouts, variables: Mapping[str, str]
) -> Branches:
    arguments = ("ls-remote", "--symref", "--", name, "HEAD", f"{_HEADS}*")
    listed = _run(folder, url, timeouts, *arguments, variables=variables).text
    heads = {branch: commit for commit, branch in _LISTED_HEAD.findall(listed)}
    if any(len(commit) != _SHA_1_DIGITS for commit in heads.values()):
        raise RemoteFailure(refusals.SHA_256, url, "nothing was fetched.")
    default = re.search(rf"^ref: {_HEADS}(.+)\tHEAD$", listed, re.MULTILINE)
    return Branches(heads, default[1] if default and default[1] in heads else None)


def _run(
    folder: Path, url: str, timeouts: Timeouts, *arguments: str, variables: Mapping[str, str] | None = None
) -> GitResult:
    """Runs a git command that talks to `url`, and turns its failure into a `RemoteFailure`."""
    try:
        result = try_remote_git(folder, *arguments, timeouts=timeouts, variables=variables or {})
    except GitTimeout:
        raise RemoteFailure(refusals.UNREACHABLE, url, "it did not answer in time.") from None
    if result.status == 0:
        return result
    check_disk_space(folder, result.errors)
    raise refusals.failure_of(result, url)


def _unborn_branch(url: str, timeouts: Timeouts, variables: Mapping[str, str]) -> str | None:
    """Finds the branch that plain clones of an empty remote will expect. Only `git clone` receives it."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = ("-c", "init.defaultBranch=main", "clone", "--template=", "--", url, folder)
        _run(_neutral_folder(), url, timeouts, *arguments, variables=variables)
        return try_git(Path(folder), "symbolic-ref", "--short", "HEAD").text.strip() or None


def _neutral_folder() -> Path:
    """Returns a folder to run git in, so that the working directory's repository adds no configuration."""
    return Path(tempfile.gettempdir())
