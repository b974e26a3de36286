"""Finds the commit that a prompt clearly refers to. A hook gives no other, since most of a history sounds alike."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from gitjournal.catalog.commits import Commit, Kind
from gitjournal.codebase.history.commit_index import History
from gitjournal.codebase.history.messages import FILLER_WORDS, identifiers_in, without_area
from gitjournal.codebase.history.recent import MAX_FOCUSED_FILES, YEAR
from gitjournal.codebase.history.releases import suspected_commits
from gitjournal.codebase.history.reverts import link_reverts, revert_of
from gitjournal.search.words import word_pattern, words

_MAX_HEADLINE = 200
_MAX_LEAD = 600
_MAX_IDENTIFIERS = 6
_SEARCHED = 12
# Evidence that more commits than this share does not point at any of them.
_MAX_WITH_IDENTIFIER = 5
_MAX_WITH_WORDS = 2
_MIN_SHARE_OF_SUBJECT = 0.6
# For a commit that was reverted, or that came since the release that the prompt blames.
_MIN_SHARE_OF_SUSPECT = 0.4
_MIN_RESTATED_WORDS = 3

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


def commit_for_prompt(history: History, prompt: str) -> Evidence | None:
    """The commit that shares a rare identifier with the prompt's opening, or its subject with the first line."""
    first_line, _, rest = prompt.strip().partition("\n")
    headline = first_line[:_MAX_HEADLINE]
    if _CHORE.search(headline) and not _QUESTION.search(headline):
        return None
    prose = [line for line in _CODE_BLOCK.sub("", rest).splitlines() if not _NOT_PROSE.match(line)]
    lead = "\n".join([first_line, *prose])[:_MAX_LEAD]
    suspects = suspected_commits(history, lead)
    found = [*_by_identifiers(history, headline, lead, suspects), *_by_subject(history, headline, suspects)]
    ranked = []
    for evidence in found:
        commit, shared = evidence.commit, len(evidence.words)
        if commit.file_count > MAX_FOCUSED_FILES:
            continue
        is_suspect, is_reverted = commit.number in suspects, _is_reverted(history, commit)
        signs = [history.now - commit.time <= YEAR, commit.kind == Kind.EXPLAINED, shared > 1]
        if is_suspect or is_reverted or sum(signs) >= 2:
            ranked.append(((is_suspect, is_reverted, shared, commit.time), evidence))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _by_identifiers(history: History, headline: str, lead: str, suspects: set[int]) -> Iterator[Evidence]:
    for identifier in identifiers_in(lead)[:_MAX_IDENTIFIERS]:
        numbers = [number for number in history.store.mentioning(identifier) if number in history]
        if len(numbers) > _MAX_WITH_IDENTIFIER:
            numbers = [number for number in numbers if number in suspects]
        if len(numbers) > _MAX_WITH_IDENTIFIER:
            continue
        asked = _content_words(headline.replace(identifier, " "))
        for commit in history.store.by_number(numbers).values():
            subject = commit.text.partition("\n")[0]
            in_subject = _content_words(subject.replace(identifier, " "))
            shared = [typed for term, typed in asked.items() if term in in_subject]
            # Where either text names it only in passing, other words must show that they are about the same thing.
            if len(shared) >= (identifier not in headline) * 2 + (identifier not in subject):
                yield Evidence(commit, [identifier, *shared])


def _by_subject(history: History, headline: str, suspects: set[int]) -> Iterator[Evidence]:
    asked = _content_words(headline)
    min_shared = max(2, len(asked) / 2)
    if len(asked) < 2 or not history.index.search.may_have_title(asked.keys(), min_shared):
        return
    query = " ".join(asked.values())
    scopes: list[Collection[int]] = [history.numbers, suspects] if suspects else [history.numbers]
    for allowed in scopes:
        hits = history.index.search.search(query, allowed=allowed, limit=_SEARCHED).hits
        commits = history.store.by_number(hit.number for hit in hits).values()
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
            if share >= min_share or _is_reverted(history, commit):
                yield Evidence(commit, [typed for term, typed in asked.items() if term in shared])


def _count_with(terms: set[str], commits: Collection[Commit]) -> int:
    return sum(terms <= _content_words(commit.text).keys() for commit in commits)


def _is_reverted(history: History, commit: Commit) -> bool:
    link_reverts(history, [commit])
    return revert_of(history, commit) is not None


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
