"""The code's commits that match a prompt, changed some files or wrote some lines."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from gitjournal.calls.call import Call
from gitjournal.calls.declaration import only_set
from gitjournal.catalog.commits import Commit, Kind
from gitjournal.codebase.citations.project import Project, text_of
from gitjournal.codebase.history import ranking
from gitjournal.codebase.history.commit_index import MAX_COMMITS, CommitIndex, Reach
from gitjournal.codebase.history.evidence import commit_for_prompt
from gitjournal.codebase.history.messages import pull_request_url
from gitjournal.codebase.history.ranking import blame_lines
from gitjournal.codebase.history.recent import recent_history
from gitjournal.codebase.history.reverts import link_reverts, revert_of, reverted_by
from gitjournal.errors import JournalError, disk_errors
from gitjournal.git.code_log import author_name, shallow_commits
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
    Result,
    Source,
    key_of,
)
from gitjournal.records.citation import Citation, Lines, lines_text
from gitjournal.records.diff import Span, edits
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


class CommitSource(Source[Commit]):
    is_slow = True
    index: CommitIndex
    reach: Reach
    as_of: str | None
    known_reverts: dict[str, tuple[Commit | None, Commit | None]]

    def search(self) -> Found:
        """Opens the history and searches it. A history that cannot be read gives a notice."""
        if not (index := commit_index(self.call.context)):
            return Found()
        self.index = index
        moment = self.question.moment
        self.as_of = moment.commit_in(index.checkout) if moment else None
        if moment and not self.as_of:
            return Found()
        problem = None
        # A damaged index is removed by the first try, and any process may rebuild it during one.
        for _ in range(2):
            try:
                with disk_errors():
                    generation = index.open_store()
                    self.known_reverts = {}
                    found = super().search()
                    if index.store.version().generation == generation:
                        return found
            except JournalError as error:
                problem = error
        self.call.notices.append(f"The code's history was not searched. {problem or 'Ask again.'}")
        return Found()

    def find(self) -> list[Candidate[Commit]]:
        if self.question.delivery and not self.question.text:
            return list(self._for_files_in_hand())
        if not (reach := _update_index(self.call, self.index, bool(self.question.text))):
            return []
        self.reach = self.index.earlier(reach, self.as_of) if self.as_of else reach
        return list(self._for_hook_prompt()) if self.question.delivery else self._for_question()

    def _for_question(self) -> list[Candidate[Commit]]:
        places = self.question.places
        if self.as_of:
            places = [replace(place, commit=self.as_of) for place in places]
        places = _outside_submodules(self.call, places)
        candidates: list[Candidate[Commit]] = []
        whole_files = [place for place in places if not place.lines]
        for place in [place for place in places if place.lines][:_MAX_BLAMED_PLACES]:
            if (blamed := _by_lines(self.call, self.index, self.reach, place)) is None:
                whole_files.append(place)
            candidates += blamed or ()
        traced = {candidate.item.hash for candidate in candidates}
        candidates += self._by_search(places if self.question.text else whole_files, traced)
        if notice := self._coverage_notice(bool(candidates), bool(whole_files)):
            self.call.notices.append(notice)
        return candidates

    def _for_hook_prompt(self) -> Iterator[Candidate[Commit]]:
        self.partial = bool(self.reach.unread)
        evidence = commit_for_prompt(self.index, self.reach, self.question.text or "")
        if evidence and not self._is_own_work(evidence.commit):
            words = ", ".join(excerpt(word, 40) for word in evidence.words[:_MAX_WORDS_NAMED])
            yield Candidate(evidence.commit, _CHANGED.weight, [WORDS(words=words)])

    def _for_files_in_hand(self) -> Iterator[Candidate[Commit]]:
        """For each file, the newest commit that wrote the lines in hand, and its recent reverts."""
        head = self.index.checkout.head() or ""
        paths = dict.fromkeys(
            place.path or "" for place in _outside_submodules(self.call, self.question.places)
        )
        for path in list(paths)[:_MAX_FILES_IN_HAND]:
            history = recent_history(self.index, head, path)
            traced = [place for place in self.question.to_trace if place.path == path]
            ranges = [place.lines for place in traced if place.lines]
            is_edit = any(place.commit for place in traced)
            project = self.call.context.findings.project()
            if not is_edit:
                ranges = _lines_at_head(project, path, ranges)
            writers = history.writers(ranges, is_edit=is_edit)
            if self.call.context.long_running:
                history.blame_in_background(project.at_head)
            self.reach = history.reach
            found = [
                Candidate(commit, _WROTE.weight, [_WROTE_IN_HAND(path=excerpt(path, 60))], [path])
                for commit in writers
                if not self._is_own_work(commit)
            ][:1]
            found += [
                Candidate(commit, _CHANGED.weight, [_CHANGED(path=excerpt(path, 80))], [path])
                for commit in history.reverts
                if not self._is_own_work(commit)
            ]
            for candidate in found:
                # Each file has its own reach, so the pairs are looked up before the next one.
                for other in filter(None, self._reverts(candidate.item)):
                    self._reverts(other)
                yield candidate

    def _is_own_work(self, commit: Commit) -> bool:
        """Whether the user made this commit during the hook's session."""
        delivery = self.question.delivery
        if not delivery or commit.time <= delivery.session_started:
            return False
        return commit.author == author_name(self.index.checkout)

    def id_of(self, item: Commit) -> str:
        return item.hash

    def add_scores(self, first: float, second: float) -> float:
        return min(first + second / 2, _WROTE.weight + second / 10)

    def rank(self, candidates: list[Candidate[Commit]]) -> list[Candidate[Commit]]:
        """Pairs each commit with its revert, or with what it reverted."""
        candidates.sort(key=lambda candidate: (-candidate.score, -candidate.item.time))
        ranked = []
        seen: set[str] = set()
        best = super().rank(candidates)
        if not self.question.delivery:
            link_reverts(self.index, self.reach, [candidate.item for candidate in best])
        for candidate in best:
            pair = [self._add_revert_reasons(candidate)]
            revert, reverted = self._reverts(candidate.item)
            # To a hook, a revert that quotes what it reverts says enough.
            if (
                self.question.delivery
                and reverted
                and reverted.subject_key[1:] in candidate.item.text.casefold()
            ):
                seen.add(reverted.hash)
            if other := revert or reverted:
                pair.append(self._add_revert_reasons(Candidate(other, candidate.score)))
            if new := [member for member in pair if member.item.hash not in seen]:
                seen.update(member.item.hash for member in new)
                ranked.append(replace(new[0], partner=new[1] if len(new) == 2 else None))
        return ranked

    def describe(self, candidate: Candidate[Commit]) -> Result:
        commit = candidate.item
        revert, reverted = self._reverts(commit)
        details = Details(reverted_by=revert and revert.hash, reverts=reverted and reverted.hash)
        if number := commit.pr_number:
            remote = self.index.checkout.upstream_url
            details["pr_number"] = number if commit.is_pull_request else None
            details["prUrl"] = pull_request_url(remote, number, is_pull_request=commit.is_pull_request)
        paths = list(dict.fromkeys([*candidate.paths, *commit.paths]))
        return {
            "source": "commit",
            "id": commit.hash,
            "content": commit.text,
            "author": excerpt(commit.author),
            "timestamp": stamp(datetime.fromtimestamp(commit.time, UTC)),
            "paths": [excerpt(path, 120) for path in paths[:MAX_PATHS_SHOWN]],
            "matched": in_words(candidate.reasons),
            **only_set(details),
        }

    def keys(self, item: Commit, result: Result) -> tuple[str, str]:
        key = key_of(item.hash, result.get("reverted_by"))
        return key, key

    def _by_search(self, places: Sequence[Citation], traced: set[str]) -> Iterator[Candidate[Commit]]:
        prompt, limit = self.question.text, self.question.limit
        paths = [place.path or "" for place in places]
        self.partial = bool(self.reach.unread)
        if prompt:
            hits, search = ranking.by_prompt(self.index, self.reach, prompt, paths, limit)
            self.keywords_only = not search.used_model
            self.partial |= search.partial
        else:
            hits = ranking.by_files(self.index, self.reach, paths, limit)
        for rank, hit in enumerate(hits):
            candidate = Candidate(hit.commit, _CHANGED.weight * rank_factor(rank))
            if prompt and (hit.terms or not hit.paths):
                candidate.reasons.append(words_reason(prompt, hit.terms))
            # Having written the lines says more than having changed the file.
            if hit.paths and hit.commit.hash not in traced:
                candidate.reasons.append(_CHANGED(path=excerpt(hit.paths[0], 80)))
                candidate.paths += hit.paths
            yield candidate

    def _coverage_notice(self, has_found: bool, has_whole_files: bool) -> str | None:
        """A notice about the part of the history that could not be searched."""
        checkout = self.index.checkout
        if self.reach.is_cut and (self.question.text or has_whole_files):
            return f"Only the newest {MAX_COMMITS:,} commits were searched. A question about lines reaches them all."
        if not has_found and shallow_commits(checkout):
            return _SHALLOW_NOTICE
        if not has_found and has_whole_files and checkout.partial_filter.startswith("tree"):
            return "This partial clone cannot tell which commits changed a file, and nothing is fetched."
        return None

    def _reverts(self, commit: Commit) -> tuple[Commit | None, Commit | None]:
        """The commit that reverted this one, and the first that this one reverts."""
        if commit.hash not in self.known_reverts:
            store, reach = self.index.store, self.reach
            reverted = next(iter(reverted_by(store, reach, commit)), None)
            self.known_reverts[commit.hash] = (revert_of(store, reach, commit), reverted)
        return self.known_reverts[commit.hash]

    def _add_revert_reasons(self, candidate: Candidate[Commit]) -> Candidate[Commit]:
        related = zip((_REVERTED_BY, _REVERTS), self._reverts(candidate.item), strict=True)
        reasons = [kind(hash=commit.hash[:SHORT_HASH]) for kind, commit in related if commit]
        return replace(candidate, reasons=[*reasons, *candidate.reasons])


SOURCE = CommitSource


def _update_index(call: Call, index: CommitIndex, for_words: bool) -> Reach | None:
    if call.context.long_running:
        index.follow()
        index.complete_in_background(_SERVER_SECONDS)
    elif (reach := index.follow()) and (reach.unread or for_words):
        index.complete_unless_busy(call.progress, _COMMAND_SECONDS)
    return index.follow()


def _lines_at_head(project: Project, path: str, ranges: list[Lines]) -> list[Lines]:
    """Where HEAD has these lines of the working file. Lines that are not committed are left out."""
    if not ranges:
        return []
    old, new = (text_of(data or b"").lines for data in (project.at_head(path), project.checkout.read(path)))
    spans = edits(old, new)
    at_head = []
    for line in (line for first, last in ranges for line in range(first, last + 1)):
        before = next((span for span in reversed(spans) if span.new_start < line), Span(0, 0, 0, 0))
        if line > before.new_end:
            at_head.append(line - before.new_end + before.old_end)
    return [(line, line) for line in at_head]


def _outside_submodules(call: Call, places: Sequence[Citation]) -> list[Citation]:
    root = call.context.checkout.root
    outside = []
    for place in places:
        if (owner := enclosing_checkout(root / (place.path or ""))) and owner != root:
            name = excerpt(owner.relative_to(root).as_posix(), 200)
            call.notices.append(f"{name} has a history of its own. Ask from inside that folder.")
        else:
            outside.append(place)
    return outside


def _by_lines(
    call: Call, index: CommitIndex, reach: Reach, place: Citation
) -> list[Candidate[Commit]] | None:
    """The commits that wrote the lines, or None if git cannot tell."""
    path = place.path or ""
    shown = excerpt(f"{place.path}:{lines_text(place.lines)}", 120)
    try:
        line_counts = blame_lines(index, reach, path, place.lines or (1, 1), place.commit)
    except GitTimeout:
        call.notices.append(f"git took too long to trace {shown}, so commits of the whole file are given.")
        return None
    if line_counts is None:
        if index.checkout.partial_filter:
            call.notices.append(
                f"This partial clone lacks what it takes to trace {shown}, and nothing is fetched. "
                "`git blame` on that file would fetch it."
            )
        return None
    shallow = shallow_commits(index.checkout)
    total = sum(count for _, count in line_counts)
    if any(commit.hash in shallow for commit, _ in line_counts):
        call.notices.append(_SHALLOW_NOTICE)
    candidates = []
    for commit, count in line_counts:
        if commit.kind >= Kind.TERSE and commit.hash not in shallow:
            reason = (
                _WROTE(place=shown) if count == total else _WROTE_SOME(count=count, total=total, place=shown)
            )
            score = _CHANGED.weight + (_WROTE.weight - _CHANGED.weight) * ranking.score_for_lines(
                commit, count / total
            )
            candidates.append(Candidate(commit, score, [reason], [path]))
    return candidates
