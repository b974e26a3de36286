"""Parses commit messages: their text, pull request and reverts, and whether they are only noise."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from gitjournal.catalog.commits import Kind
from gitjournal.git.repository import is_local, normalize_remote_url

_MAX_CHARACTERS = 8_000

_TRAILER = re.compile(
    r"(?:[a-z][a-z-]{0,40}-(?:by|to|with|on|from|id|url|link|session|commit|type|position)"
    r"|cc|git-svn-id|differential revision|reviewers?|subscribers|tags|pr|pr-url|piperorigin-revid"
    r"|(?:co-?)?authored by|reviewed by|signed off by|release-note|made-with): .*"
    r"|(?:refs?|references?|bug|issues?|link|url|see|see-also|ticket|jira|related|clos(?:e|es|ed|ing)|fix(?:e[sd])?"
    r"|resolve[sd]?|pull request resolved|follow-up)(?: to)?:?"
    r"(?:[ ,]{1,3}(?:[\w./-]{0,80}[#!]\d+|https?://\S+|[a-z]{2,12}-\d+|[0-9a-f]{7,40}|\d+|\(\".*\"\)))++\.?"
    r"|this reverts commit [0-9a-f]{7,64}\.?"
    r"|\(cherry picked from commit \w+\)|see merge request \S+|\W{0,3}generated with \[.*|-{3,}",
    re.IGNORECASE,
)
# Any `Key: value` lines that end a message, as git sees trailers. A key of one word is more often prose: "Note: …".
_OTHER_TRAILER = re.compile(r"[A-Za-z]\w{0,30}(?:-\w{1,30}){1,5}: \S.*")
_NOT_A_TRAILER = re.compile(
    r"breaking-change|follow-up|trade-off|side-effect|work-around|root-cause", re.IGNORECASE
)
_TOOL_BOILERPLATE = re.compile(
    r"<!--.*?(?:-->|\Z)|^[-*] \[[ x]\] [^\n]*|^#? ?Conflicts:\n(?:#?\t[^\n]*\n?)+", re.S | re.M
)
_MERGE = re.compile(
    r"Merge(?:d in| (?:pull request|branch|remote|tag|commit|PR|[0-9a-f]{7,})\b)", re.IGNORECASE
)
_PULL_REQUEST = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        r"\A.*\((?:pull request )?[#!](\d{1,9})\)",
        r"\AMerged? (?:pull request|PR) #?(\d{1,9})\b",
        r"^See merge request \S*!(\d{1,9})$",
        r"^(?:PR-URL|Pull Request resolved|Pull-Request|PR|Reviewed-on): \S*[/#](\d{1,9})$",
    )
]
# Some teams close the pull request this way, and others an issue.
_CLOSED = re.compile(r"^Closes:? #(\d{1,9})\.?$", re.IGNORECASE | re.MULTILINE)
_NUMBER_IN_SUBJECT = re.compile(r" ?\([#!]\d{1,9}\)")
_REVERTED_HASH = re.compile(
    r"^(?:\* )?(?:This (?:commit )?)?revert(?:s|ed)?:? (?:commit\s)?([0-9a-f]{7,64})\b", re.I | re.M
)
_REVERTED_MERGE = re.compile(
    r"reverts commit ([0-9a-f]{40,64}), reversing\schanges made to ([0-9a-f]{40,64})"
)
_REVERTED_NUMBER = re.compile(
    r"^(?:This (?:commit |PR |change )?)?revert(?:s|ed|ing)?:? (?:the )?(?:(?:PR|MR|pull request|merge request) ?)?"
    r"(?:(?:[\w.-]+/[\w.-]+)?[#!]|https?://\S+/(?:pull|merge_requests)/|(?<=PR )|(?<=request ))(\d{1,9})\b",
    re.IGNORECASE | re.MULTILINE,
)
_REVERTED_SUBJECT = re.compile(
    r"(?:\[[^]]+\] |[^\s:]+: )??(?:revert(?:s|ed)?|back out)(?:\(\S+\))?:? (?:[\"'“`](.+)[\"'”`]|(.+))|(.+) \(revert\)",
    re.IGNORECASE,
)
_REFERENCE = re.compile(r"(?<![\w/])(#\d{1,9}|(?=[a-f]*\d)[0-9a-f]{7,64})\b")
_PARTIAL = re.compile(r"\b(?:part(?:s|ly|ial|ially)?|some)\b", re.IGNORECASE)
_IDENTIFIER = re.compile(
    r"(?<![\w-])--[a-z][a-z\d]+(?:-[a-z\d]+)*\b|\b(?=\w*(?:[a-z\d]_+[a-z]|[A-Z\d]_[A-Z]|[a-z]{2}[A-Z][a-z]))\w{5,80}\b",
    re.ASCII,
)

_BOT = re.compile(
    r"\[bot\]|(?:^|[ _.-])bot(?:$|[ _.@-])"
    r"|^(?:dependabot|renovate|greenkeeper|github[ -]actions|semantic-release|weblate)",
    re.IGNORECASE,
)
# These write real changes, and explain them.
_CODING_AGENT = re.compile(r"copilot|claude|codex|cursor|devin|jules|gemini|openhands", re.IGNORECASE)
_VERSION = r"v?\d+(?:\.[\dx]+)+[\w.+-]*"
_ROUTINE = re.compile(
    r"\W*(?:wip|fixup!|squash!|amend!|temp commit|checkpoint:)(?!\w).*"
    r"|merged? (?:remote-tracking )?(?:branch|pull request|tag|main|master|origin/|upstream).*"
    r"|(?:chore|build|fix|ci)\(deps(?:-dev)?\): (?:update|bump|upgrade|pin|lock) .*|(?:chore\(release\)|release): .*"
    rf"|(?:\S+: )?(?:bump|upgrade|update)\w* (?:\S+ ){{0,4}}?"
    rf"(?:from \S+ )?(?:to )?(?:{_VERSION}|v\d+|versions?)(?: in .*)?\.?"
    rf"|(?:\S+: )?(?:(?:prepare|for|release[sd]?|version|publish|tag|set|to)\W+){{0,4}}"
    rf"(?:\S+@)?{_VERSION}(?: release[sd]?)?\W*",
    re.IGNORECASE,
)
_FORMATTING = """
autoformat autopep8 biome black blacken checksrc clang cosmetic dprint eslint flake8 fmt format formatted
formatter formatting gofmt indent indentation isort lint linter linting oxfmt pep8 prettier reflow reformat
reformatted reformatting reindent rewrap rubocop ruff rustfmt spacing spelling style styling typo typos
whitespace whitespaces yapf
"""
_FILLER = """
a add added address addressed again all an and another apply applied attempt auto base bit branch bug bugs
build bump bumped cargo change changed changelog changes check chore ci clean cleaned cleanup cleanups code
codebase comment comments commit commits conflict conflicts dependencies deps doc docs done edit edits entire
error errors everything everywhere few feedback file files final first fix fixed fixes fixing fixup for from
import imports in init initial issue issues it just last lines lock lockfile make md merge minor misc more new
next nit nits notes of on oops pr progress project readme refactor refactoring release repo review run ran
save small some source sources start stuff suggestion suggestions sync synced temp test tests the things this
tidy tiny tmp to trailing tree try tweak tweaks up update updated updates use using version warning warnings
whole wip with work
"""
_FORMATTING_WORDS = frozenset(_FORMATTING.split())
FILLER_WORDS = _FORMATTING_WORDS | frozenset(_FILLER.split())
_AREA = re.compile(r"[^\s:]{1,60}: ")
_FILE_NAME = re.compile(r"\S+\.[a-z]{1,4}\b|\[[\w -]+\]")
_WORD = re.compile(r"[^\W\d_]\w*")
_STYLE = re.compile(r"style(?:\(\S+\))?: |re-?(?:format|indent)\b", re.IGNORECASE)
_QUOTES_A_TOOL = re.compile(r"^(?:Bumps \[|updated-dependencies:|updates:$)", re.MULTILINE)
_MIN_REASON_WORDS = 6

_PULL_REQUEST_PATHS = {
    "github": "pull",
    "gitlab": "-/merge_requests",
    "bitbucket": "pull-requests",
    "codeberg": "pulls",
    "gitea": "pulls",
}
_HOST_AND_PATH = re.compile(r"([\w.-]+)/(?:(\d+)/)?([\w.~%-]+(?:/[\w.~%-]+)+)")


class CommitMessage(NamedTuple):
    text: str
    """Without trailers. Of a merge, only its description."""
    number: int | None
    """The number of its pull request, or else of the issue that it closes."""
    is_pull_request: bool
    reverts: list[str]
    """The ways in which it names what it reverts: hashes, `#` and a number, or `subject_key` of a subject."""
    reverted_merge: str | None
    """The range of commits that came with a merge that it reverts."""


def read_message(message: str, *, is_merge: bool = False) -> CommitMessage:
    full_text = "\n".join(line.rstrip() for line in message[: 4 * _MAX_CHARACTERS].strip().splitlines())
    subject, _, body = full_text.partition("\n")
    lines = [
        line for line in _TOOL_BOILERPLATE.sub("", body).split("\n") if not _TRAILER.fullmatch(line.strip())
    ]
    while lines and (
        not lines[-1] or (_OTHER_TRAILER.fullmatch(lines[-1]) and not _NOT_A_TRAILER.match(lines[-1]))
    ):
        lines.pop()
    # A squash merge lists each "wip" and "fix typo".
    lines = [line for line in lines if not (line.startswith("* ") and _is_uninformative(line[2:200]))]
    text = "\n".join(lines if is_merge and _MERGE.match(subject) else [subject, *lines])
    matches = (pattern.search(full_text) for pattern in _PULL_REQUEST)
    pull_request = next((match for match in matches if match), None)
    number = pull_request or _CLOSED.search(full_text)
    may_revert = "revert" in full_text.lower() or "back out" in subject.lower()
    merge = _REVERTED_MERGE.search(full_text) if may_revert else None
    return CommitMessage(
        re.sub(r"\n{3,}", "\n\n", text).strip()[:_MAX_CHARACTERS],
        int(number[1]) if number else None,
        pull_request is not None,
        _revert_targets(subject, full_text) if may_revert else [],
        merge and f"{merge[2]}..{merge[1]}",
    )


def subject_key(text: str) -> str:
    """A message's first line as a revert quotes it. It starts with a quote, so that it is no hash or number."""
    return '"' + _NUMBER_IN_SUBJECT.sub("", text.partition("\n")[0]).strip().casefold()


def _revert_targets(subject: str, message: str) -> list[str]:
    targets = [commit.lower() for commit in _REVERTED_HASH.findall(message)]
    targets += [f"#{number}" for number in _REVERTED_NUMBER.findall(message)]
    # A rebase or a squash gives the reverted commit another hash, and keeps its subject.
    if match := _REVERTED_SUBJECT.fullmatch(_NUMBER_IN_SUBJECT.sub("", subject[:300]).strip()):
        targets.append(subject_key(match[1] or match[2] or match[3]))
        if match[2] and not _PARTIAL.search(match[2]):
            # Any other number may be that of an issue, or of the revert's own pull request.
            targets += [
                reference[1]
                for reference in _REFERENCE.finditer(match[2])
                if reference.start() == 0
                or match[2][: reference.start()].endswith(("from ", "of ", "commit "))
            ]
    return targets


def identifiers_in(text: str) -> list[str]:
    """The names that cannot be ordinary words, such as `max_size`, `PoolSize` and `--dry-run`, in their order."""
    return list(dict.fromkeys(_IDENTIFIER.findall(re.sub(r"\S{1,20}://\S+", "", text))))


def without_area(subject: str) -> str:
    """The subject without a label such as `http: ` before it."""
    area = _AREA.match(subject)
    return subject[area.end() :] if area else subject


def kind_of(text: str, author: str, email: str) -> Kind:
    """Classifies a commit by its author and its message without trailers."""
    subject, _, body = text.partition("\n")
    subject = subject[:200]
    words = _words(subject)
    if _STYLE.match(subject) or (words & _FORMATTING_WORDS and words <= FILLER_WORDS):
        return Kind.LOOKS if not _has_reason(body) else Kind.EXPLAINED_LOOKS
    is_bot = _BOT.search(author) or "[bot]" in email
    if (is_bot and not _CODING_AGENT.search(author)) or _QUOTES_A_TOOL.search(body):
        return Kind.NOISE
    if _has_reason(body):
        return Kind.EXPLAINED
    return Kind.NOISE if _is_uninformative(subject) else Kind.TERSE


def _is_uninformative(subject: str) -> bool:
    bare = re.sub(r" \(#\d+\)", "", subject)
    return _words(bare) <= FILLER_WORDS or _ROUTINE.fullmatch(bare) is not None


def _words(subject: str) -> set[str]:
    return set(_WORD.findall(_FILE_NAME.sub(" ", without_area(subject)).lower()))


def _has_reason(body: str) -> bool:
    start = body[:600]
    # A script without spaces has few runs of letters, and long ones.
    count = sum(
        1 if word.isascii() else len(word) / 3 for word in _WORD.findall(re.sub(r"\S+://\S+", "", start))
    )
    return count >= _MIN_REASON_WORDS


def pull_request_url(remote: str | None, number: int, *, is_pull_request: bool = True) -> str | None:
    """The web address of a pull request or issue on the remote's host. None for a local remote."""
    place = (
        _HOST_AND_PATH.fullmatch(normalize_remote_url(remote)) if remote and not is_local(remote) else None
    )
    if not (remote and place):
        return None
    host, path = place[1].removeprefix("ssh."), place[3]
    kind = next((name for name in _PULL_REQUEST_PATHS if name in host), None)
    if remote.startswith(("https://", "http://")):
        root = f"{urlsplit(remote).scheme}://{host}{f':{place[2]}' if place[2] else ''}"
    else:
        # An alias from the user's SSH settings, such as github-work, is no host's name.
        root = (
            "https://github.com" if re.fullmatch(r"github(\.com)?([-_][\w-]+)?", host) else f"https://{host}"
        )
    # GitHub and Gitea number issues and pull requests together, and redirect between them.
    section = _PULL_REQUEST_PATHS[kind] if kind and (is_pull_request or kind == "github") else "issues"
    return f"{root}/{path}/{section}/{number}"
