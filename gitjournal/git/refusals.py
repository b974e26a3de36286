"""Classifies a failed fetch or push from what git and the host print, and suggests a remedy."""

import re
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto

from gitjournal.errors import SyncFailed
from gitjournal.git.command import GitResult, without_credentials
from gitjournal.messages import Message

POLICY_REFUSAL = "gitjournal refuses this push"
"""The prefix of each line that our pre-receive hook prints."""


class FailureKind(StrEnum):
    OFFLINE = "offline"
    DENIED = "denied"
    REJECTED = "rejected"
    LOST_RACE = "busy"
    BLOCKED = "blocked"


class Objection(Enum):
    """What a remote objects to."""

    ANY_PUSH = auto()
    IDENTITY = auto()
    """The address or the signature on a commit."""
    CONTENT = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Cause:
    kind: FailureKind
    problem: Message
    """Its `url` is empty until `RemoteFailure` fills it in."""
    remedy: str
    objection: Objection = Objection.ANY_PUSH


def _denied(because: str, remedy: str) -> Cause:
    return Cause(
        FailureKind.DENIED,
        Message("Access to {url} was denied, because {because}", url="", because=because),
        remedy,
    )


def _rejected(what: str, remedy: str, objection: Objection = Objection.ANY_PUSH) -> Cause:
    return Cause(
        FailureKind.REJECTED, Message("{url} rejected the push {what}", url="", what=what), remedy, objection
    )


UNREACHABLE = Cause(
    FailureKind.OFFLINE,
    Message("Could not reach {url}", url=""),
    Message("Check the address and your network, then try again."),
)
LOST_RACE = Cause(
    FailureKind.LOST_RACE, Message("Others kept pushing to {url} first", url=""), Message("Try again.")
)
SHA_256 = Cause(
    FailureKind.REJECTED,
    Message("{url} is a SHA-256 repository, and a journal needs SHA-1", url=""),
    Message("Create the repository with the object format SHA-1, which is the hosts' default."),
)
_GONE_BEFORE_PUSH = replace(
    LOST_RACE, problem=Message("The branch on {url} was renamed or deleted just now", url="")
)
_LOCAL_HOOK = Cause(
    FailureKind.BLOCKED,
    Message("A pre-push hook on this machine stopped the push to {url}", url=""),
    Message(
        "Fix what the hook reports, or make it skip this clone. "
        "If it found a secret in a note, `gitjournal purge ID` removes that."
    ),
)
_HOST_ERROR = Cause(
    FailureKind.OFFLINE,
    Message("{url} is out of order", url=""),
    Message(
        "The problem is on the host, and is usually temporary: try again later. "
        "If it lasts, tell whoever runs the remote."
    ),
)
_UNEXPLAINED = _rejected(
    Message("by a rule or hook"),
    Message("Ask whoever runs the remote to allow direct pushes to the journal's branch."),
    Objection.UNKNOWN,
)
_ASK_A_MANAGER = Message("Ask a manager of the journal.")

# In each table the first match counts, so general patterns come after the hosts' exact ones.
_RULES = {
    # Only from the start of a line, since a hook may quote a commit's subject, which quotes the note.
    r"^remote:\W*(error: )?(Push cannot contain secrets|GH009|GH001|(GitLab: )?PUSH BLOCKED: Secrets)": _rejected(
        Message("for a secret or a large file in it"),
        Message("Take out what the remote names."),
        Objection.CONTENT,
    ),
    rf"^remote: {POLICY_REFUSAL}: ([0-9a-f]{{10}}: |.* an id names one file)": _rejected(
        Message("for a change that the journal's policy forbids"), _ASK_A_MANAGER, Objection.CONTENT
    ),
    rf"{POLICY_REFUSAL}: (a commit is not signed|the key .* is revoked)": _rejected(
        Message("for a commit's signature"),
        Message(
            "Sign with a key that a manager has listed for you. The next sync signs the commits that wait."
        ),
        Objection.IDENTITY,
    ),
    rf"{POLICY_REFUSAL}: .*(is not a member|is a viewer|closed to writes)": _rejected(
        Message("by the journal's policy"), _ASK_A_MANAGER
    ),
    POLICY_REFUSAL: _rejected(Message("by the journal's policy"), _ASK_A_MANAGER, Objection.UNKNOWN),
    r"GH007|email privacy restrictions": _rejected(
        Message("because it would publish your private e-mail address"),
        Message(
            "Make your noreply address git's user.email, and the next sync puts it on the commits that wait. "
            "Or allow such pushes in GitHub's e-mail settings."
        ),
        Objection.IDENTITY,
    ),
    r"must have (verified|valid) signatures|commits? must be signed|from unverified commit": _rejected(
        Message("because it takes only signed commits"),
        Message(
            "Set up commit signing with a key that the host knows, and the next sync signs what waits. Or "
            "ask whoever runs the remote to exempt the journal's branch from that rule."
        ),
        Objection.IDENTITY,
    ),
    r"(author|committer)('s)? e-?mail|(author|committer) '.*' is not a member|cannot push commits for": _rejected(
        Message("for a commit's author or address"),
        Message(
            "Correct git's user.email, and the next sync puts it on the commits that wait. Or "
            "ask whoever runs the remote to exempt the journal's branch from that rule."
        ),
        Objection.IDENTITY,
    ),
    r"commit message (does not follow|must (match|start|end|contain))": _rejected(
        Message("by a rule on commit messages"),
        Message(
            "gitjournal words its own messages, so "
            "ask whoever runs the remote to exempt the journal's branch from that rule."
        ),
    ),
    r"GH006|protected branch|protected ref|through (a )?pull request|required status check"
    r"|permission denied to update branch|locked branch": _rejected(
        Message("because the branch is protected"), _UNEXPLAINED.remedy
    ),
    r"^fatal: couldn't find remote ref refs/heads/": Cause(
        FailureKind.BLOCKED,
        Message("The branch is gone from {url}", url=""),
        Message("If it was renamed, try again. In a workflow, set `branch` to its new name."),
    ),
    r"mismatched algorithms|does not support this repository's hash algorithm": SHA_256,
    r"host identification has changed|host key for .* has changed|revoked host key": _denied(
        Message("its SSH host key has changed"),
        Message(
            "Someone may be posing as the host. Only if its owner has announced a new key, "
            "replace the old one in your known_hosts file."
        ),
    ),
    r"host key verification failed": _denied(
        Message("this machine does not know its SSH host key"),
        Message(
            "Connect to the host once with `ssh` in a terminal, and accept the key if it has the published fingerprint."
        ),
    ),
    r"SAML SSO|SAML enforcement": _denied(
        Message("its organisation requires single sign-on"),
        Message(
            "Authorise your SSH key or token for that organisation, in your account's settings on the host."
        ),
    ),
    r"key has expired|EPOLICYKEYAGE": _denied(
        Message("your SSH key has expired"),
        Message("Add a new key to your account on the host, or approve the old one there."),
    ),
    r"marked as read.only|deploy(ment)? key.*(read.only|write access|not authorized to write)"
    r"|denied to deploy key": _denied(
        Message("this deploy key may not write there"),
        Message("Give the key write access in the repository's settings, or use a key of your own account."),
    ),
    r"(was|is) archived|archived (project|repository)": _denied(
        Message("the repository is archived"),
        Message("Ask its owner to unarchive it, or where the journal has moved."),
    ),
    r"\bquota\b|storage limit|repository.*size limit|over .*size limit|no space left on device": _rejected(
        Message("because it is out of storage"),
        Message("Ask whoever runs the remote to free space or raise the limit."),
    ),
    r"temporarily (read.only|unavailable)": _HOST_ERROR,
    r"(repository|account|project)\b.* (is|has been) (disabled|locked|suspended|blocked|(in )?read.only)"
    r"|read.only GitLab instance": _denied(
        Message("the repository or your account is locked"),
        Message("Ask whoever runs the remote to unlock it."),
    ),
    r"permission denied \([\w,@.-]+\)|too many authentication failures": _denied(
        Message("it accepted no SSH key from this process"),
        Message(
            "Add your public key to your account on the host. A key with a passphrase must be in an SSH agent, "
            "and an agent's server needs SSH_AUTH_SOCK in its environment."
        ),
    ),
}
# Read only when no rule or hook refused the push, since a hook's own words may be anything.
_SIGN_IN = {
    r"authentication failed|could not read (username|password)|error: 401": _denied(
        Message("it wants a password or token, and got none that it accepts"),
        Message(
            "Store a valid token for the host in git's credential helper. gitjournal never prompts for one."
        ),
    ),
    r"repository( '.*')? not found|could not be found|cannot find repository": _denied(
        Message("it does not exist or is hidden from your account"),
        Message("Check the address, and ask the repository's owner for access."),
    ),
    r"permission|error: 403|access denied|not allowed to|not authorized|access to repository not granted"
    r"|dubious ownership|unable to create temporary object directory": Cause(
        FailureKind.DENIED,
        Message("Access to {url} was denied", url=""),
        Message(
            "Ask the repository's owner for write access, and check which account or token git signs in with."
        ),
    ),
}
_SERVER_ERROR = re.compile(
    r"error in commit_refs|unpacker error|unable to migrate|internal (server )?error|error: (429|5\d\d)"
    r"|HTTP (429|5\d\d)|\[remote (failure\]|rejected\] \(failure\))"
    r"|^remote:.*(try again later|timed out|unavailable|unreachable|connection refused|rate limit"
    r"|command not found|: not found$|Traceback \(most recent)",
    re.IGNORECASE | re.MULTILINE,
)
_RACE = re.compile(
    r"\[rejected\]|cannot lock ref|failed to (update ref|lock)|incorrect old value|reference already exists"
)
_DISCONNECTED = re.compile(r"RPC failed|hung up unexpectedly|unexpected disconnect|^error: \w+ refspec", re.M)
_NOISE = re.compile(
    r"(remote: *)?($|hint:|Total \d|Delta compression|Enumerating|.*\d% \(\d+/\d+\)|[-=@—]+$)"
    r"|error: failed to push|Please make sure you have the correct|and the repository exists"
)
_MAX_LINE_CHARACTERS = 400
"""Characters of a line. A hook may echo a whole note, and patterns would be slow on that."""


class RemoteFailure(SyncFailed):
    """A failed fetch or push, with its cause and a remedy."""

    def __init__(self, cause: Cause, url: str, detail: str) -> None:
        problem = Message(cause.problem.template, **cause.problem.values | {"url": without_credentials(url)})
        super().__init__(Message("{problem}: {detail}", problem=problem, detail=detail), cause.remedy)
        self.kind = cause.kind
        self.objection = cause.objection
        self.detail = detail


def failure_of(result: GitResult, url: str) -> RemoteFailure:
    """Explains a git command that failed to talk to `url`."""
    verdict = " ".join(
        line.rpartition("\t")[2] for line in result.text.splitlines() if line.startswith("!\t")
    )
    lines = [line.strip()[:_MAX_LINE_CHARACTERS] for line in result.errors.splitlines()]
    errors = "\n".join(lines)
    # git gave up on a push that neither the remote nor the network had refused.
    if not verdict and "error: failed to push" in errors and not _DISCONNECTED.search(errors):
        if "is not a full refname" in errors:
            return RemoteFailure(_GONE_BEFORE_PUSH, url, Message("nothing was pushed."))
        printed = [line[:_MAX_LINE_CHARACTERS] for line in result.text.splitlines() if line != "Done"]
        return RemoteFailure(
            _LOCAL_HOOK, url, _summarize([*printed, *lines]) or Message("it gave no reason.")
        )
    # A repository's name may hold any of the words that we look for.
    output = re.sub(
        r"https?://[^\s']+", "URL", f"{errors}\n{verdict}".replace(without_credentials(url), "URL")
    )
    return RemoteFailure(_classify(verdict, output), url, _summarize([*lines, verdict]))


def _classify(verdict: str, output: str) -> Cause:
    if verdict and _RACE.search(output):
        return LOST_RACE
    if cause := _first_match(_RULES, output):
        return cause
    if "[remote rejected]" in verdict:
        return _HOST_ERROR if _SERVER_ERROR.search(output) else _UNEXPLAINED
    return _first_match(_SIGN_IN, output) or (_HOST_ERROR if _SERVER_ERROR.search(output) else UNREACHABLE)


def _first_match(causes: dict[str, Cause], output: str) -> Cause | None:
    for pattern, cause in causes.items():
        if re.search(pattern, output, re.IGNORECASE | re.MULTILINE):
            return cause
    return None


def _summarize(lines: list[str]) -> str:
    parts = (re.sub(r"^(remote|fatal|error): +", "", line) for line in lines if not _NOISE.match(line))
    detail = " ".join(part if part.endswith((".", ":", "!", ",")) else f"{part}." for part in parts)
    return "".join(filter(str.isprintable, detail))[:600]
