"""Finds the commit that a prompt clearly refers to. A hook gives no other, since most of a history sounds alike."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from gitjournal.catalog.commits import Commit, Kind
from gitjournal.codebase.history.commit_index import CommitIndex, Reach
from gitjournal.codebase.history.messages import FILLER_WORDS, identifiers_in, without_area
from gitjournal.codebase.history.releases import suspected_commits
from gitjournal.codebase.history.reverts import link_reverts, revert_of
from gitjournal.search.words import word_pattern, words

_MAX_HEADLINE = 200
_MAX_LEAD = 600
_MAX_IDENTIFIERS = 6
_MAX_FILES = 60
_SEARCHED = 12
# Evidence that more commits than this share does not point at any of them.
_MAX_WITH_IDENTIFIER = 5
_MAX_WITH_WORDS = 2
_MIN_SHARE_OF_SUBJECT = 0.6
# For a commit that was reverted, or that came since the release that the prompt blames.
_MIN_SHARE_OF_SUSPECT = 0.4
_MIN_RESTATED_WORDS = 3
_RECENT_SECONDS = 365 * 86_400

_CHORE = re.compile(
    r"\b(?:change ?log|release notes|news (?:entry|fragment)|readme|typos?|spelling|docstrings?|lint\w*|reformat"
    r"|type (?:hints|annotations)|unused imports?|copyright|commit message|(?:a|the) (?:pr|pull request))\b"
    r"|^\W*(?:(?:please|now|ok|then|can you|could you)\W+)*"
    r"(?:run|rerun|commit|push|rebase|merge|squash|rename|format|bump|tag|release|document|clean up|tidy"
    r"|upgrade (?:the|all|our)"
    r"|(?:add|write|update) (?:\w+ ){0,2}(?:tests?|comments?|docs|documentation|dependencies))\b(?![:(])",
    re.IGNORECASE,
)
_QUESTION = re.compile(r"\b(?:why|since|regress\w*|revert\w*)\b", re.IGNORECASE)
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)|<!--.*?(?:-->|\Z)", re.DOTALL)
# Indented code, sessions, stack frames, headings, and a package with its version.
_NOT_PROSE = re.compile(r"\s{2}|\t|[>$#|]|Traceback|File \"|at \S+\(|\W*\S+[\s:=]+v?\d+\.\d\S*\s*$")


class Evidence(NamedTuple):
    commit: Commit
    words: list[str]
    """What it shares with the prompt, as it was typed."""


def commit_for_prompt(index: CommitIndex, reach: Reach, prompt: str) -> Evidence | None:
    """The commit that shares a rare identifier with the prompt's opening, or its subject with the first line."""
    first_line, _, rest = prompt.strip().partition("\n")
    headline = first_line[:_MAX_HEADLINE]
    if _CHORE.search(headline) and not _QUESTION.search(headline):
        return None
    prose = [line for line in _CODE_BLOCK.sub("", rest).splitlines() if not _NOT_PROSE.match(line)]
    lead = "\n".join([first_line, *prose])[:_MAX_LEAD]
    suspects = suspected_commits(index, reach, lead)
    found = [
        *_by_identifiers(index, reach, headline, lead, suspects),
        *_by_subject(index, reach, headline, suspects),
    ]
    found = [evidence for evidence in found if evidence.commit.file_count <= _MAX_FILES]
    if not found:
        return None
    link_reverts(index, reach, [evidence.commit for evidence in found])
    now = index.time_of(reach.head)

    def rank(evidence: Evidence) -> tuple[bool, bool, int, int]:
        commit = evidence.commit
        is_reverted = revert_of(index.store, reach, commit) is not None
        return commit.number in suspects, is_reverted, len(evidence.words), commit.time

    def is_worth_showing(evidence: Evidence) -> bool:
        is_suspect, is_reverted, shared, time = rank(evidence)
        is_recent = now - time <= _RECENT_SECONDS
        is_explained = evidence.commit.kind == Kind.EXPLAINED
        return (
            is_suspect
            or is_reverted
            or (is_recent and is_explained)
            or ((is_recent or is_explained) and shared > 1)
        )

    return max(filter(is_worth_showing, found), key=rank, default=None)


def _by_identifiers(
    index: CommitIndex, reach: Reach, headline: str, lead: str, suspects: set[int]
) -> Iterator[Evidence]:
    for identifier in identifiers_in(lead)[:_MAX_IDENTIFIERS]:
        numbers = [number for number in index.store.mentioning(identifier) if number in reach]
        if len(numbers) > _MAX_WITH_IDENTIFIER:
            numbers = [number for number in numbers if number in suspects]
        if len(numbers) > _MAX_WITH_IDENTIFIER:
            continue
        asked = _content_words(headline.replace(identifier, " "))
        for commit in index.store.by_number(numbers).values():
            subject = commit.text.partition("\n")[0]
            in_subject = _content_words(subject.replace(identifier, " "))
            shared = [typed for term, typed in asked.items() if term in in_subject]
            # Where either text names it only in passing, other words must show that they are about the same thing.
            if len(shared) >= (identifier not in headline) * 2 + (identifier not in subject):
                yield Evidence(commit, [identifier, *shared])


def _by_subject(index: CommitIndex, reach: Reach, headline: str, suspects: set[int]) -> Iterator[Evidence]:
    asked = _content_words(headline)
    min_shared = max(2, len(asked) / 2)
    if len(asked) < 2 or not index.search.may_have_title(asked.keys(), min_shared):
        return
    query = " ".join(asked.values())
    scopes: list[Collection[int]] = [reach.numbers, suspects] if suspects else [reach.numbers]
    for allowed in scopes:
        hits = index.search.search(query, allowed=allowed, limit=_SEARCHED).hits
        commits = index.store.by_number(hit.number for hit in hits).values()
        for commit in commits:
            subject = commit.text.partition("\n")[0]
            shared = asked.keys() & _content_words(subject).keys()
            if len(shared) < min_shared:
                continue
            statement = {
                term for term in _content_words(without_area(subject)) if not term.lstrip("#").isdigit()
            }
            share = len(shared & statement) / max(len(statement), 1)
            min_share = _MIN_SHARE_OF_SUSPECT if allowed is suspects else _MIN_SHARE_OF_SUBJECT
            # Whoever proposes a change again often leaves out the purpose that its subject gave.
            is_restated = share >= _MIN_SHARE_OF_SUSPECT or len(shared) == len(asked) >= _MIN_RESTATED_WORDS
            if (share < min_share and not is_restated) or _count_with(shared, commits) > _MAX_WITH_WORDS:
                continue
            if share >= min_share or _is_reverted(index, reach, commit):
                yield Evidence(commit, [typed for term, typed in asked.items() if term in shared])


def _count_with(terms: set[str], commits: Collection[Commit]) -> int:
    return sum(terms <= _content_words(commit.text).keys() for commit in commits)


def _is_reverted(index: CommitIndex, reach: Reach, commit: Commit) -> bool:
    link_reverts(index, reach, [commit])
    return revert_of(index.store, reach, commit) is not None


@lru_cache(2 * _SEARCHED)
def _content_words(text: str) -> dict[str, str]:
    """Each word that says what the text is about, as it was written, by its term."""
    return {
        word.term: match[0]
        for match in word_pattern().finditer(text)
        if len(match[0]) > 1 and not match[0].isdigit() and match[0].lower() not in FILLER_WORDS
        for word in words(match[0])
        if not word.is_stop_word
    }
