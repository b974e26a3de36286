"""The code's commits that match a prompt, changed some files or wrote some lines."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from gitjournal.calls.call import Call
from gitjournal.calls.declaration import only_set
from gitjournal.catalog.commits import Commit, Kind
from gitjournal.codebase.citations.project import Project, text_of
from gitjournal.codebase.history import ranking
from gitjournal.codebase.history.commit_index import CommitIndex, History
from gitjournal.codebase.history.evidence import commit_for_prompt
from gitjournal.codebase.history.messages import pull_request_url
from gitjournal.codebase.history.recent import recent_history
from gitjournal.codebase.history.reverts import link_reverts, revert_of, reverted_by
from gitjournal.errors import JournalError, disk_errors
from gitjournal.git.code_log import MAX_COMMITS, author_name
from gitjournal.git.command import GitTimeout
from gitjournal.git.roots import enclosing_checkout
from gitjournal.recall.files import commit_index
from gitjournal.recall.reasons import WORDS, ReasonKind, in_words, rank_factor, words_reason
from gitjournal.recall.source import (
    MAX_PATHS_SHOWN,
    SHORT_HASH,
    Candidate,
    Details,
    Found,
    Match,
    Question,
    Result,
    found_by,
    key_of,
    merged,
)
from gitjournal.records.citation import Citation, Lines, lines_text
from gitjournal.records.text import excerpt
from gitjournal.records.times import stamp

_COMMAND_SECONDS = 1.5
_SERVER_SECONDS = 3.0
_MAX_BLAMED_PLACES = 5
_MAX_FILES_IN_HAND = 3
_MAX_WORDS_NAMED = 4
_SHALLOW_NOTICE = (
    "This clone is shallow, so older commits were not searched. `git fetch --unshallow` gets them."
)

# These weights are lower than those of journal entries, which are written deliberately.
_WROTE = ReasonKind("wrote", "wrote {place}", 1.1)
_WROTE_SOME = ReasonKind("wrote_some", "wrote {count} of the {total} lines in {place}", _WROTE.weight)
_WROTE_IN_HAND = ReasonKind("wrote_in_hand", "recently changed these lines of {path}", _WROTE.weight)
_CHANGED = ReasonKind("changed", "changed {path}", 0.55)
_REVERTED_BY = ReasonKind("reverted_by", "reverted by {hash}")
_REVERTS = ReasonKind("reverts", "reverts {hash}")


def search(call: Call, question: Question) -> Found:
    """A history that cannot be read gives a notice."""
    if not (index := commit_index(call.context)):
        return Found()
    problem = None
    # A damaged index is removed by the first try, and any process may rebuild it during one.
    for _ in range(2):
        try:
            with disk_errors():
                generation = index.open_store()
                if question.delivery and not question.text:
                    found = _for_files_in_hand(call, question, index, generation)
                else:
                    found = _in_whole_history(call, question, index)
                if index.store.version().generation == generation:
                    return found
        except JournalError as error:
            problem = error
    call.notices.append(f"The code's history was not searched. {problem or 'Ask again.'}")
    return Found()


def _for_files_in_hand(call: Call, question: Question, index: CommitIndex, generation: str) -> Found:
    """For each file, the newest commit that wrote the lines in hand, and its recent reverts."""
    project = call.context.findings.project()
    paths = dict.fromkeys(place.path or "" for place in _outside_submodules(call, question.places))
    candidates, changes = [], []
    for path in list(paths)[:_MAX_FILES_IN_HAND]:
        recent = recent_history(index, generation, project.head or "", path)
        traced = [place for place in question.to_trace if place.path == path]
        ranges = [place.lines for place in traced if place.lines]
        is_edit = any(place.commit for place in traced)
        writers = recent.writers(
            ranges if is_edit else _lines_at_head(project, path, ranges), is_edit=is_edit
        )
        if call.context.long_running:
            recent.prepare_in_background(project.at_head)
        changes += recent.changes
        for kind, commits, count in ((_WROTE_IN_HAND, writers, 1), (_CHANGED, recent.reverts, None)):
            others = [commit for commit in commits if not _is_own_work(call, question, commit)][:count]
            candidates += [found_by(kind(path=excerpt(path, 60)), commit, paths=[path]) for commit in others]
    before_rename = [candidate.item for candidate in candidates if candidate.item not in changes]
    history = History(index, generation, project.head or "")
    history = history.marked([commit.number for commit in changes + before_rename])
    link_reverts(history, before_rename)
    return Found(_best_matches(history, question, candidates))


def _lines_at_head(project: Project, path: str, ranges: list[Lines]) -> list[Lines]:
    """Where HEAD has these lines of the working file. Lines that are not committed are left out."""
    if not ranges:
        return []
    now, committed = (text_of(data or b"") for data in (project.checkout.read(path), project.at_head(path)))
    numbers = now.line_numbers_in(committed)
    lines = (numbers.get(line) for first, last in ranges for line in range(first, last + 1))
    return [(line, line) for line in lines if line]


def _is_own_work(call: Call, question: Question, commit: Commit) -> bool:
    """Whether the user made this commit during the hook's session."""
    is_new = question.delivery is not None and commit.time > question.delivery.session_started
    return is_new and commit.author == author_name(call.context.checkout)


def _in_whole_history(call: Call, question: Question, index: CommitIndex) -> Found:
    as_of = question.moment.commit_in(index.checkout) if question.moment else None
    if (question.moment and not as_of) or not (history := index.follow()):
        return Found()
    if call.context.long_running:
        index.complete_in_background(_SERVER_SECONDS)
    elif history.unread or question.text:
        index.complete_unless_busy(call.progress, _COMMAND_SECONDS)
    history = index.history_at(as_of) if as_of else index.follow() or history
    if question.delivery:
        return _for_hook_prompt(call, question, history)
    places = [replace(place, commit=as_of) for place in _outside_submodules(call, question.places)]
    return _for_question(call, question, history, places)


def _for_hook_prompt(call: Call, question: Question, history: History) -> Found:
    candidates = []
    evidence = commit_for_prompt(history, question.text or "")
    if evidence and not _is_own_work(call, question, evidence.commit):
        words = ", ".join(excerpt(word, 40) for word in evidence.words[:_MAX_WORDS_NAMED])
        candidates.append(Candidate(evidence.commit, _CHANGED.weight, [WORDS(words=words)]))
    return Found(_best_matches(history, question, candidates), partial=bool(history.unread))


def _for_question(call: Call, question: Question, history: History, places: list[Citation]) -> Found:
    found, prompt = Found(partial=bool(history.unread)), question.text
    candidates: list[Candidate[Commit]] = []
    whole_files = [place.path or "" for place in places if not place.lines]
    for place in [place for place in places if place.lines][:_MAX_BLAMED_PLACES]:
        if (blamed := _by_lines(call, history, place)) is None:
            whole_files.append(place.path or "")
        candidates += blamed or ()
    if prompt:
        hits, results = ranking.by_prompt(
            history, prompt, [place.path or "" for place in places], question.limit
        )
        found = Found([], not results.used_model, found.partial or results.partial)
    else:
        hits = ranking.by_files(history, whole_files, question.limit)
    traced = {candidate.item.hash for candidate in candidates}
    for rank, hit in enumerate(hits):
        candidate = Candidate(hit.commit, _CHANGED.weight * rank_factor(rank))
        if prompt and (hit.terms or not hit.paths):
            candidate.reasons.append(words_reason(prompt, hit.terms))
        # Having written the lines says more than having changed the file.
        if hit.paths and hit.commit.hash not in traced:
            candidate.reasons.append(_CHANGED(path=excerpt(hit.paths[0], 80)))
            candidate.paths += hit.paths
        candidates.append(candidate)
    found.matches = _best_matches(history, question, candidates)

    if history.is_cut and (prompt or whole_files):
        call.notices.append(
            f"Only the newest {MAX_COMMITS:,} commits were searched. A question about lines reaches them all."
        )
    elif not candidates and call.context.checkout.shallow_commits():
        call.notices.append(_SHALLOW_NOTICE)
    elif not candidates and whole_files and call.context.checkout.partial_filter.startswith("tree"):
        call.notices.append(
            "This partial clone cannot tell which commits changed a file, and nothing is fetched."
        )
    return found


def _outside_submodules(call: Call, places: Sequence[Citation]) -> Iterator[Citation]:
    root = call.context.checkout.root
    for place in places:
        if (owner := enclosing_checkout(root / (place.path or ""))) and owner != root:
            name = excerpt(owner.relative_to(root).as_posix(), 200)
            call.notices.append(f"{name} has a history of its own. Ask from inside that folder.")
        else:
            yield place


def _by_lines(call: Call, history: History, place: Citation) -> list[Candidate[Commit]] | None:
    """The commits that wrote the lines, or None if git cannot tell."""
    path, shown = place.path or "", excerpt(f"{place.path}:{lines_text(place.lines)}", 120)
    try:
        line_counts = ranking.by_lines(history, path, place.lines or (1, 1), place.commit)
    except GitTimeout:
        call.notices.append(f"git took too long to trace {shown}, so commits of the whole file are given.")
        return None
    if line_counts is None:
        if call.context.checkout.partial_filter:
            call.notices.append(
                f"This partial clone lacks what it takes to trace {shown}, and nothing is fetched. "
                "`git blame` on that file would fetch it."
            )
        return None
    shallow, total = call.context.checkout.shallow_commits(), sum(count for _, count in line_counts)
    if any(commit.hash in shallow for commit, _ in line_counts):
        call.notices.append(_SHALLOW_NOTICE)
    candidates = []
    for commit, count in line_counts:
        if commit.kind >= Kind.TERSE and commit.hash not in shallow:
            reason = (
                _WROTE(place=shown) if count == total else _WROTE_SOME(count=count, total=total, place=shown)
            )
            bonus = (_WROTE.weight - _CHANGED.weight) * ranking.score_for_lines(commit, count / total)
            candidates.append(Candidate(commit, _CHANGED.weight + bonus, [reason], [path]))
    return candidates


def _add_scores(first: float, second: float) -> float:
    return min(first + second / 2, _WROTE.weight + second / 10)


def _best_matches(history: History, question: Question, candidates: list[Candidate[Commit]]) -> list[Match]:
    """The best candidates, each paired with its revert or with what it reverted."""
    candidates = merged(candidates, lambda commit: commit.hash, _add_scores)
    candidates.sort(key=lambda candidate: (-candidate.score, -candidate.item.time))
    best = candidates[: question.limit]
    # A hook's candidates were linked while they were chosen.
    if not question.delivery:
        link_reverts(history, [candidate.item for candidate in best])
    matches = []
    seen: set[int | str] = set()
    for candidate in best:
        match, revert, reverted = _describe(history, candidate)
        # To a hook, a revert that quotes what it reverts says enough.
        if question.delivery and reverted and reverted.subject_key[1:] in candidate.item.text.casefold():
            seen.add(reverted.hash)
        pair = [match]
        if other := revert or reverted:
            pair.append(_describe(history, Candidate(other, candidate.score))[0])
        if new := [member for member in pair if member.result["id"] not in seen]:
            seen.update(member.result["id"] for member in new)
            matches.append(replace(new[0], partner=new[1] if len(new) == 2 else None))
    return matches


def _describe(history: History, candidate: Candidate[Commit]) -> tuple[Match, Commit | None, Commit | None]:
    """A commit's match, the commit that reverted it, and the first that it reverts."""
    commit = candidate.item
    revert, reverted = revert_of(history, commit), next(iter(reverted_by(history, commit)), None)
    related = ((_REVERTED_BY, revert), (_REVERTS, reverted))
    reasons = [kind(hash=other.hash[:SHORT_HASH]) for kind, other in related if other] + candidate.reasons
    details = Details(reverted_by=revert and revert.hash, reverts=reverted and reverted.hash)
    if number := commit.pr_number:
        # A fork's pull requests are not on its own remote.
        remotes = history.index.checkout.remote_urls
        remote = remotes.get("upstream") or remotes.get("origin")
        details["pr_number"] = number if commit.is_pull_request else None
        details["prUrl"] = pull_request_url(remote, number, is_pull_request=commit.is_pull_request)
    paths = dict.fromkeys(excerpt(path, 120) for path in [*candidate.paths, *commit.paths[:MAX_PATHS_SHOWN]])
    result: Result = {
        "source": "commit",
        "id": commit.hash,
        "content": commit.text,
        "author": excerpt(commit.author),
        "timestamp": stamp(datetime.fromtimestamp(commit.time, UTC)),
        "paths": list(paths)[:MAX_PATHS_SHOWN],
        "matched": in_words(reasons),
        **only_set(details),
    }
    match = Match(result, candidate.score, reasons, key_of(commit.hash, details["reverted_by"]))
    return match, revert, reverted
