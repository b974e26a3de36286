"""The review operations (enable, disable, propose and list), and the workflow that checks their pull requests."""

import json
import re
from contextlib import closing
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, NamedTuple, NotRequired
from urllib.parse import urlsplit
from urllib.request import url2pathname

from gitjournal.calls import arguments as p
from gitjournal.calls.arguments import Arg
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, operation
from gitjournal.calls.entry_view import EntryPage, entry_page
from gitjournal.errors import InvalidInput, JournalError
from gitjournal.git.checkout import Checkout
from gitjournal.git.command import without_credentials
from gitjournal.git.committing import inert
from gitjournal.git.remote import RemoteFailure
from gitjournal.git.repository import REVIEWED_REF, is_local
from gitjournal.github.hosts import GITHUB_API, parse_repository_url, server_url_from_api
from gitjournal.operations import review
from gitjournal.operations.review import Proposal
from gitjournal.records import fields, limits
from gitjournal.records.yaml_files import write_yaml

# On these servers, the page for a new pull request is SERVER/OWNER/REPO/compare/BASE...HEAD.
_KNOWN_SERVERS = ("https://github.com", "https://codeberg.org", "https://gitea.com")
_MAX_LISTED_IDS = 100
_REVIEWER_ADVICE = (
    "Edit an entry's file here to correct it, or remove the file to delete the entry. Once this is merged, "
    "in any way, the change reaches everyone. Closing it changes nothing. Leave `proposals/` as it is."
)

WORKFLOW_PATH = ".github/workflows/gitjournal-review.yml"
CHECK_NAME = "gitjournal-check"
SOURCE_VARIABLE = "GITJOURNAL_SOURCE"

# The `@` of `git@host` does not start a ref. None of these characters can start a workflow expression.
_SOURCE = re.compile(
    r"(?P<url>(?:\w+://)?(?:[\w.-]+@(?=[\w.-]+[:/]))?[\w.:/~-]+)(?:@(?P<ref>\w[\w./-]*))?", re.ASCII
)
_ACTION_FOLDER = "gitjournal-action"
_FETCH_SCRIPT = f"""\
: "${{SOURCE:?Set the repository variable {SOURCE_VARIABLE} to the git address of gitjournal}}"
git init --quiet {_ACTION_FOLDER}
git -C {_ACTION_FOLDER} fetch --quiet --depth=1 -- "$SOURCE" "$REF"
git -C {_ACTION_FOLDER} checkout --quiet FETCH_HEAD
"""


class ProposalView(Answer):
    branch: str
    base: str
    title: str
    author: str
    entry_count: int
    entry_ids: list[int]
    # Only on a proposal that was just made.
    opened: NotRequired[bool]
    url: NotRequired[str]
    hint: NotRequired[str]


class ReviewEnabled(Answer):
    branch: str
    next_steps: list[str]


class ReviewDisabled(Answer):
    changed: bool
    branch: str | None


class Waiting(EntryPage):
    pending: list[ProposalView]


@operation("team_propose", "git", Effect.SYNCS)
def propose(
    call: Call,
    entry_ids: Annotated[
        list[str] | None, Arg("Omit for all that are unreviewed and not yet proposed.")
    ] = None,
    title: Annotated[str | None, Arg("The pull request's title.", maximum=limits.MAX_NAME_CHARACTERS)] = None,
) -> ProposalView:
    """Put entries up for the team's review in a pull request. They stay shared meanwhile."""
    try:
        ids = [fields.whole_number(typed) for typed in entry_ids or () if typed.strip()]
    except ValueError as error:
        raise InvalidInput(f"entry_ids: {error}.", "Give the ids of entries.") from None
    proposal = review.propose(call, ids, title)
    view, remote = _proposal_view(proposal), call.clone.repository.remote_url or ""
    repository, api_url = parse_repository_url(remote), call.context.settings.github_api_url or GITHUB_API
    own_server = server_url_from_api(api_url)
    server = next(filter(repository.is_on, (own_server, *_KNOWN_SERVERS)), None) if repository else None
    hint = "The branch is pushed. Open its pull request"
    if not (repository and server):
        where = f"from {proposal.branch} into {proposal.base} on {remote}"
        return {**view, "opened": False, "hint": f"{hint} {where}"}
    # The token is used only for a repository on the API's own server.
    if server == own_server and (url := _open_pull_request(call, proposal, api_url, repository.name)):
        return {**view, "opened": True, "url": url}
    url = f"{server}/{repository.name}/compare/{proposal.base}...{proposal.branch}"
    return {**view, "opened": False, "hint": f"{hint} at {url}", "url": url}


@operation("review_enable", None, Effect.SYNCS)
def enable(
    call: Call,
    branch: Annotated[str | None, Arg("The reviewed branch.", maximum=limits.MAX_NAME_CHARACTERS)] = None,
    action: Annotated[
        str | None, Arg("gitjournal's git address.", maximum=limits.MAX_LINK_CHARACTERS)
    ] = None,
    reviewed_only: Annotated[bool | None, Arg("Whether agents get only reviewed entries.")] = None,
) -> ReviewEnabled:
    """Make the reviewed branch, with the workflow that checks pull requests to it."""
    repository = call.clone.repository
    source = parse_source(action) if action else installed_source()
    workflow = build_check_workflow(source, repository.branch)
    enabled = review.enable(call, branch, {WORKFLOW_PATH: workflow}, reviewed_only)
    steps = [
        f"Protect {enabled.branch}: require a pull request with an approval and the check {CHECK_NAME}, "
        "and forbid force-pushes and deletion.",
        f"Keep direct pushes to {repository.branch} allowed, and never merge {enabled.branch} into it.",
        "Have the host delete a pull request's branch when it is merged.",
    ]
    if repository.objects.read_file(repository.resolve(REVIEWED_REF), WORKFLOW_PATH) != workflow:
        if action:
            call.notices.append(
                f"{enabled.branch} exists already, so {WORKFLOW_PATH} was left as it is. "
                "Change it in a pull request."
            )
    elif source is None:
        steps.append(
            f"Set the repository's Actions variable {SOURCE_VARIABLE} to gitjournal's git address. "
            "This copy was not installed from one, and the check fails until then."
        )
    return {"branch": enabled.branch, "reviewed_only": enabled.reviewed_only, "next_steps": steps}


@operation("review_disable", None, Effect.SYNCS)
def disable(call: Call) -> ReviewDisabled:
    """Turn review off. No entry changes, and the reviewed branch stays on the remote."""
    previous = review.disable(call)
    return {"changed": previous is not None, "branch": previous.branch if previous else None}


@operation("review_list", None)
def waiting(call: Call, limit: p.Limit = 20, offset: p.Offset = 0) -> Waiting:
    """The unreviewed entries, newest first, and the proposals that have not landed."""
    entries = review.unreviewed(call)
    try:
        proposals = review.pending(call)
    except RemoteFailure as failure:
        call.notices.append(f"Pending proposals are not shown. {failure}")
        proposals = []
    page_entries = entries[offset : offset + limit + 1]
    answer = entry_page(call, page_entries, limit, offset)
    branch_by_version = {item: proposal.branch for proposal in proposals for item in proposal.blobs.items()}
    for view, entry in zip(answer["entries"], page_entries, strict=False):
        if branch := branch_by_version.get((entry.path, entry.blob)):
            view["proposed_in"] = branch
    return {**answer, "total": len(entries), "pending": list(map(_proposal_view, proposals))}


def _proposal_view(proposal: Proposal) -> ProposalView:
    return {
        "branch": proposal.branch,
        "base": proposal.base,
        "title": proposal.title,
        "author": proposal.author,
        "entry_count": len(proposal.entry_ids),
        "entry_ids": proposal.entry_ids[:_MAX_LISTED_IDS],
    }


def _open_pull_request(call: Call, proposal: Proposal, api_url: str, repository: str) -> str | None:
    if not (token := call.context.settings.github_token):
        return None
    from gitjournal.github.api import Api

    more = ", and more" if proposal.entry_ids[_MAX_LISTED_IDS:] else ""
    id_list = ", ".join(map(str, proposal.entry_ids[:_MAX_LISTED_IDS]))
    body = f"Proposed for review: {id_list}{more}.\n\n{_REVIEWER_ADVICE}"
    try:
        with closing(Api(api_url, token, repository)) as api:
            return api.open_pull_request(proposal.branch, proposal.base, inert(proposal.title), body)
    except JournalError as failure:
        call.notices.append(f"{failure} The proposal itself need not be made again.")
        return None


class Source(NamedTuple):
    url: str
    ref: str | None


def parse_source(typed: str) -> Source:
    """Parses OWNER/REPO on GitHub or a git address, either with an optional @REF."""
    address = typed.removeprefix("git+")
    if re.fullmatch(r"\w[\w-]*/[\w.-]+(@.+)?", address):
        address = f"https://github.com/{address}"
    match = _SOURCE.fullmatch(address)
    if not match or is_local(match["url"]) or address != without_credentials(address):
        raise InvalidInput(
            "`action` must be gitjournal's address on a git host, with no password in it.",
            "Give OWNER/REPO@REF, or a git address with an optional @REF.",
        )
    return Source(match["url"], match["ref"])


def installed_source() -> Source | None:
    """Return the git address that pip installed this copy from, if a runner can fetch it too."""
    try:
        recorded = json.loads(metadata.distribution("gitjournal").read_text("direct_url.json") or "{}")
        url, commit = recorded.get("url", ""), recorded.get("vcs_info", {}).get("commit_id")
        if url.startswith("file:"):
            # A local commit may never have been pushed, so it is not named.
            url, commit = Checkout(Path(url2pathname(urlsplit(url).path))).remote_url, None
        elif not commit:
            return None
        return parse_source(without_credentials(url or ""))._replace(ref=commit)
    except (metadata.PackageNotFoundError, InvalidInput):
        return None


def build_check_workflow(source: Source | None, working_branch: str) -> bytes:
    """Writes the workflow's YAML. With no source, the workflow reads one from a repository variable."""
    check: dict[str, Any] = {"with": {"mode": "check", "branch": working_branch}}
    repository = parse_repository_url(source.url) if source else None
    github_name = repository.name if repository and repository.host == "github.com" else None
    if source and source.ref and github_name:
        steps = [{"uses": f"{github_name}@{source.ref}", **check}]
    else:
        # A runner has no SSH key.
        url = f"https://github.com/{github_name}" if github_name else source and source.url
        variables = {
            "SOURCE": url or f"${{{{ vars.{SOURCE_VARIABLE} }}}}",
            "REF": (source and source.ref) or "HEAD",
        }
        steps = [
            {"name": "Fetch gitjournal", "env": variables, "run": _FETCH_SCRIPT},
            {"uses": f"./{_ACTION_FOLDER}", **check},
        ]
    return write_yaml(
        {
            "name": "Journal review",
            "on": "pull_request",
            "permissions": {"contents": "read", "pull-requests": "write"},
            "concurrency": "gitjournal-check-${{ github.event.pull_request.number }}",
            "jobs": {CHECK_NAME: {"runs-on": "ubuntu-latest", "steps": steps}},
        }
    )
