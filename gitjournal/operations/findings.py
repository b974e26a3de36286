"""The checks behind `tidy`. Each yields findings, with the calls that fix them and the marks that dismiss them."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

from gitjournal.calls.call import Call
from gitjournal.catalog.entries import ActiveText, Entry
from gitjournal.codebase.citations.checking import CitationCheck, Status
from gitjournal.git.checkout import Checkout
from gitjournal.journal.clone import Clone
from gitjournal.journal.usage import Usage, read_usage
from gitjournal.messages import Message, Sentences
from gitjournal.operations.tag_spelling import misspellings
from gitjournal.records import limits, times, usage_file, vocabulary
from gitjournal.records.citation import Citation, lines_text
from gitjournal.records.record import HOLDING_TRIGGERS, Record
from gitjournal.records.text import quoted

if TYPE_CHECKING:
    from gitjournal.search.duplicates import TextMatches

WRONG = "wrong"
CONTRADICTION = "contradiction"
STALE = "stale"
OVERDUE = "overdue"
OLD_FLAG = "old_flag"
OVERRIDDEN = "overridden"
DUPLICATES = "duplicates"
EXPIRED = "expired"
UNUSED = "unused"
SIMILAR_TAGS = "similar_tags"
_MAX_IDS = 100
FOLDED = "folded"
"""Prefix of the mark that records the text an entry had when it was folded. A later edit becomes a finding."""
_OLD_FLAG_DAYS = 14
_MAX_OBJECTIONS = 3
_USAGE_DAYS = 90
_MIN_ACTIVE_DAYS = 6
_MAX_UNUSED = 100
_MIN_HOLDS = 5
_MIN_OVERRIDDEN_SHARE = 0.9
_CHECKED_PER_REPORT = 50
_CheckedCitation = tuple[Citation, CitationCheck]


class Remedy(NamedTuple):
    does: str
    tool: str
    arguments: dict[str, Any]
    command: Sequence[object]
    """The words after `gitjournal` that do the same."""


@dataclass(frozen=True)
class Finding:
    kind: str
    entries: Sequence[Entry]
    reason: str
    remedies: Sequence[Remedy]
    """The likeliest first."""
    marks: Mapping[int, str]
    """What dismissing it adds to each of these entries."""

    @property
    def key(self) -> str:
        return f"{self.kind}-{_digest(sorted(self.marks.values()), 10)}"


def mark(kind: str, entries: Sequence[Entry], *facts: object) -> str:
    """Returns a dismissal mark, which is the same in every clone and changes with the texts or facts.

    A mark survives a purge, so it uses too few bits of each text to confirm a guess at it.
    """
    texts = sorted((entry.id, _digest(entry.record.content.strip(), 4)) for entry in entries)
    return f"{kind}-{_digest([texts, *facts], 10)}"


def with_mark(record: Record, new: str) -> Record:
    return replace(record, dismissed=tuple(sorted({*record.dismissed, new})))


def _finding(kind: str, entry: Entry, reason: str, remedies: Sequence[Remedy], *facts: object) -> Finding:
    """A finding about one entry. Once dismissed, it comes back if the entry's text or the `facts` change."""
    return Finding(kind, [entry], reason, remedies, {entry.id: mark(kind, [entry], *facts)})


def _is_current(entry: Entry) -> bool:
    """Whether the entry is neither finished nor superseded. Only such entries can go stale."""
    return not (entry.record.is_finished or entry.successors)


def _archive(entry: Entry) -> Remedy:
    return Remedy("archive it", "team_archive_entries", {"entry_ids": [str(entry.id)]}, ("archive", entry.id))


def _restore(entry: Entry, does: str) -> Remedy:
    arguments = {"entry_ids": [str(entry.id)], "restore": True}
    return Remedy(does, "team_archive_entries", arguments, ("archive", entry.id, "--restore"))


def _fold(entries: Sequence[Entry], kept: Entry) -> Remedy:
    ids = [str(entry.id) for entry in entries if entry is not kept]
    arguments = {"entry_ids": ids, "replaced_by": kept.id}
    command = ("archive", *ids, "--replaced-by", kept.id)
    return Remedy(f"fold them into {kept.id}", "team_archive_entries", arguments, command)


def _update(entry: Entry, does: str, **changes: Any) -> Remedy:
    command = ["todo", "set", entry.id] if changes.keys() & {"status", "due"} else ["edit", entry.id]
    for name, value in changes.items():
        option = "--cite" if name == "cites" else f"--{name.replace('_', '-')}"
        if isinstance(value, list):
            command += [f"{option}={item}" for item in value or [""]]
        else:
            command += [option, value]
    return Remedy(does, "team_update_entry", {"entry_id": entry.id, **changes}, command)


def _merge_tags(source: str, target: str) -> Remedy:
    does = f"replace {quoted(source)} with {quoted(target)}"
    arguments = {"source_tag": source, "target_tag": target}
    return Remedy(does, "team_merge_tags", arguments, ("tags", "--merge", source, target))


def _digest(value: object, digits: int) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:digits]


_matches_cache: WeakKeyDictionary[Clone, tuple[int, "TextMatches"]] = WeakKeyDictionary()
"""Kept until a text changes. Most changes, such as a rating, a flag or a dismissal, leave them all the same."""


class _Survey:
    """The data that the checks of one run share."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.listed = call.listed()
        self.dismissed = call.entries.dismissals()
        self.contradictions = call.entries.linked_pairs("contradicts")

    def select(self, **narrower: Any) -> list[Entry]:
        """Entries that are not archived, newest first."""
        return self.call.entries.select(replace(self.listed, **narrower))

    def last_change_day(self, entry: Entry) -> str:
        """The UTC day, as counts have it. Empty if it never changed. `Entry.edits` alone lacks changes of triggers."""
        return max([self._change_days.get(entry.id, ""), *(time[:10] for _, time in entry.edits)])

    @cached_property
    def _change_days(self) -> dict[int, str]:
        return self.call.entries.last_change_days()

    @cached_property
    def usage(self) -> Usage:
        return read_usage(self.call.clone)

    @cached_property
    def _compared(self) -> tuple[list[ActiveText], "TextMatches"]:
        # Imported late, since it loads NumPy.
        from gitjournal.search.duplicates import compare_texts

        notes = self.call.entries.active_texts(self.listed)
        key, cached = hash(tuple(notes)), _matches_cache.get(self.call.clone)
        if cached is None or cached[0] != key:
            matches = compare_texts([note.content for note in notes], [note.setting for note in notes])
            cached = _matches_cache[self.call.clone] = (key, matches)
        return notes, cached[1]

    def alike(self, how: Literal["duplicates", "negated", "renumbered"]) -> list[list[Entry]]:
        """The groups of entries whose texts match in this way."""
        notes, matches = self._compared
        groups = [[notes[position].id for position in group] for group in getattr(matches, how)]
        entries = {entry.id: entry for entry in self.select(ids=set(chain(*groups)))}
        # Another process may have deleted one meanwhile.
        return [[entries[entry_id] for entry_id in ids] for ids in groups if entries.keys() >= set(ids)]


def _find_wrong(survey: _Survey) -> Iterator[Finding]:
    """Yields entries whose present version is rated wrong. A new objection brings a dismissed one back."""
    for entry in survey.select(ids=survey.call.entries.rated_wrong_ids()):
        if entry.successors or not (objections := entry.objections[::-1]):
            continue
        reasons = []
        for rating in objections[:_MAX_OBJECTIONS]:
            name, note = quoted(rating.author), quoted(rating.note, 200)
            with_note = Message("{name} rated it wrong: {note}.", name=name, note=note)
            reasons.append(with_note if rating.note else Message("{name} rated it wrong.", name=name))
        effect = Message(
            "It is not delivered until you edit or supersede it, or each such rating is withdrawn."
        )
        if entry.record.blocks:
            effect = Message("It is a block, so it stays in force until a person changes it.")
        rated_at = [rating.timestamp for rating in objections]
        yield _finding(WRONG, entry, Sentences(*reasons, effect), [_archive(entry)], rated_at)


def _find_overridden(survey: _Survey) -> Iterator[Finding]:
    """Yields warnings that agents have nearly always gone past, counting the recent days since their last edit."""
    usage = survey.usage
    ids = [entry_id for entry_id, use in usage.entries.items() if use.counts[usage_file.OVERRIDDEN]]
    for entry in filter(_is_current, survey.select(ids=ids)):
        start = max(times.days_ago(_USAGE_DAYS), survey.last_change_day(entry))
        counts: Counter[str] = Counter()
        for day, kind, count in usage.entries[entry.id].holds:
            counts[kind] += count if day > start else 0
        held = counts[usage_file.HELD]
        overridden = min(held, counts[usage_file.OVERRIDDEN])
        triggers = {name: texts for name in HOLDING_TRIGGERS if (texts := entry.record.texts_of(name))}
        is_warning = triggers and not (entry.record.blocks or entry.is_stopped)
        if not is_warning or held < _MIN_HOLDS or overridden < held * _MIN_OVERRIDDEN_SHARE:
            continue
        reason = Message(
            "It held {held:,} actions, and {overridden:,} went ahead unchanged. Edit it to narrow {triggers}.",
            held=held,
            overridden=overridden,
            triggers=[quoted(text) for texts in triggers.values() for text in texts],
        )
        does = "keep the note, and stop it from holding actions"
        remedies = [_update(entry, does, **{name: [] for name in triggers}), _archive(entry)]
        yield _finding(OVERRIDDEN, entry, Sentences(reason, usage.source), remedies, _digest(triggers, 4))


def _find_unused(survey: _Survey) -> Iterator[Finding]:
    """Yields the oldest notes that could have been shown throughout the last days, and were not."""
    start = times.days_ago(_USAGE_DAYS)
    reason = Message("It has not been shown or recalled for {days} days.", days=_USAGE_DAYS)
    findings = (
        _finding(UNUSED, entry, Sentences(reason, survey.usage.source), [_archive(entry)])
        for entry in _unused_entries(survey, start)
        if not (entry.record.blocks or entry.record.is_handoff or entry.successors or entry.objections)
        and survey.last_change_day(entry) <= start
        and all(rating.timestamp[:10] <= start for rating in entry.ratings)
        and mark(UNUSED, [entry]) not in survey.dismissed
    )
    return islice(findings, _MAX_UNUSED)


def _unused_entries(survey: _Survey, start: str) -> Iterator[Entry]:
    """Yields the entries that are older than `start` and unused since, if their repository was active. Oldest first.

    Counts do not say where they were made, so a repository's activity is that of the entries limited to it.
    """
    call, usage = survey.call, survey.usage
    is_counted = call.context.settings.recall == "auto" or usage.is_shared
    if not (is_counted and usage.since and usage.since <= start):
        return
    repositories = call.entries.repositories_by_id()
    shown_days: defaultdict[str | None, set[str]] = defaultdict(set)
    for entry_id, use in usage.entries.items():
        for repository in (None, *repositories.get(entry_id, ())):
            shown_days[repository] |= use.shown_days
    active = {
        repository
        for repository, days in shown_days.items()
        if sum(day > start for day in days) >= _MIN_ACTIVE_DAYS and min(days) <= start
    }
    used = {entry_id for entry_id, use in usage.entries.items() if (use.last_used or "") > start}
    review = call.manifest.review
    deliverable = replace(call.listed(bool(review and review.reviewed_only)), is_flag=False, is_todo=False)
    ids = [
        entry_id
        for entry_id in call.entries.committed_by(start, deliverable)
        if entry_id not in used and active.intersection(repositories.get(entry_id, [None]))
    ]
    for offset in range(0, len(ids), _MAX_UNUSED):
        yield from reversed(survey.select(ids=ids[offset : offset + _MAX_UNUSED]))


def _find_duplicates(survey: _Survey) -> Iterator[Finding]:
    """Yields groups, largest first. Each copy is dismissed separately, so a new one does not bring back the others."""
    contradicting_ids = set(chain(*survey.contradictions))
    for group in sorted(survey.alike("duplicates"), key=len, reverse=True):
        members = [entry for entry in group if entry.id not in contradicting_ids]
        marks = {copy.id: mark(DUPLICATES, [members[0], copy]) for copy in members[1:]}
        if copies := [copy for copy in members[1:] if marks[copy.id] not in survey.dismissed][: _MAX_IDS - 1]:
            entries = [members[0], *copies]
            is_exact = len({tuple(entry.record.content.split()) for entry in entries}) == 1
            reason = Message("{count} entries say nearly the same.", count=len(entries))
            if is_exact:
                reason = Message("{count} entries have the same text.", count=len(entries))
            remedies = [_fold(entries, kept) for kept in entries[: 1 if is_exact else 2]]
            yield Finding(DUPLICATES, entries, reason, remedies, {copy.id: marks[copy.id] for copy in copies})


def _find_contradictions(survey: _Survey) -> Iterator[Finding]:
    """Yields edits to folded entries, then linked contradictions, then those detected from the wording."""
    yield from _edited_since_folding(survey)
    seen = set()
    for pair, reason in _contradicting_pairs(survey):
        newer, older = sorted(pair, key=lambda entry: (entry.listed_at, entry.id), reverse=True)
        if (newer.id, older.id) not in seen:
            seen.add((newer.id, older.id))
            remedies = [
                _update(newer, f"let the newer, {newer.id}, supersede the other", supersedes=older.id),
                _update(older, f"let the older, {older.id}, supersede the other", supersedes=newer.id),
            ]
            marks = {newer.id: mark(CONTRADICTION, pair)}
            yield Finding(CONTRADICTION, [newer, older], reason, remedies, marks)


def _contradicting_pairs(survey: _Survey) -> Iterator[tuple[list[Entry], str]]:
    ends = survey.select(ids=set(chain(*survey.contradictions)))
    live = {entry.id: entry for entry in ends if _is_current(entry)}
    for source, target in survey.contradictions:
        if source in live and target in live:
            reason = Message(
                "{source} is linked as contradicting {target}, and both still stand.",
                source=source,
                target=target,
            )
            yield [live[source], live[target]], reason
    for pair in survey.alike("negated"):
        yield pair, Message('They have the same words, but for a "not".')
    for pair in survey.alike("renumbered"):
        # Other kinds of entry report events, such as two releases, which may both have happened.
        if all(entry.record.kind == "project_decision" for entry in pair):
            yield pair, Message("These decisions have the same words, but for a number.")


def _edited_since_folding(survey: _Survey) -> Iterator[Finding]:
    """Yields entries that were edited while someone else folded them, since the archive hides the edit."""
    replaced = {target for _, target in survey.call.entries.linked_pairs("supersedes")}
    for copy in survey.select(ids=replaced, is_archived=None):
        fold_marks = [marker for marker in copy.record.dismissed if marker.startswith(FOLDED)]
        current_mark = mark(FOLDED, [copy])
        if not (copy.record.archived and fold_marks) or current_mark in fold_marks:
            continue
        if successors := survey.select(ids=copy.successors)[:1]:
            restoring = _restore(copy, f"bring {copy.id} back")
            reason = Message(
                "{copy} was folded into {kept}, and has an edit that the folding did not see.",
                copy=copy.id,
                kept=successors[0].id,
            )
            yield Finding(CONTRADICTION, [copy, *successors], reason, [restoring], {copy.id: current_mark})


def _find_overdue(survey: _Survey) -> Iterator[Finding]:
    """Yields overdue to-dos, oldest first."""
    late = [entry for entry in survey.select(statuses=vocabulary.UNFINISHED) if entry.record.is_overdue]
    for entry in sorted(filter(_is_current, late), key=lambda entry: entry.record.due or ""):
        record = entry.record
        remedies = [
            _update(entry, "mark it done", status=vocabulary.DONE),
            _update(entry, "cancel it", status=vocabulary.CANCELLED),
            _update(entry, "give it another week", due=times.days_ago(-7)),
        ]
        reason = Message("It was due on {day}.", day=date.fromisoformat(record.due or ""))
        yield _finding(OVERDUE, entry, reason, remedies, record.due, record.todo_status, record.assignee)


def _find_old_flags(survey: _Survey) -> Iterator[Finding]:
    """Yields long-open flags, blockers first and then the oldest."""
    flags = survey.select(is_open=True, last_day=times.days_ago(_OLD_FLAG_DAYS))[::-1]
    for flag in sorted(flags, key=lambda flag: flag.record.flag_type != vocabulary.BLOCKER):
        target = flag.record.target_user
        since = times.local_time(flag.listed_at).date()
        reason = Message("It has been open since {day}.", day=since)
        if target:
            reason = Message("It has been open since {day}, for {name}.", day=since, name=quoted(target))
        remedy = Remedy("resolve it", "resolve_team_flag", {"flag_id": flag.id}, ("resolve", flag.id))
        yield _finding(OLD_FLAG, flag, reason, [remedy], flag.record.flag_type, target)


def _find_expired(survey: _Survey) -> Iterator[Finding]:
    entries = survey.select(is_archived=None, is_expired=True)
    for entry in sorted(filter(_is_current, entries), key=lambda entry: entry.record.expires or ""):
        restoring = _restore(entry, "it still holds, so bring it back with no last day")
        day = date.fromisoformat(entry.record.expires or "")
        reason = Message("Its last day was {day}, so it has left recall and lists.", day=day)
        yield _finding(EXPIRED, entry, reason, [_archive(entry), restoring], entry.record.expires)


def _find_stale(survey: _Survey) -> Iterator[Finding]:
    """Yields entries with a stale citation, decisions first and then the newest."""
    citing = survey.select(citing=survey.call.entries.cited_paths())
    current = sorted(filter(_is_current, citing), key=lambda entry: entry.record.kind != "project_decision")
    for done, entry in enumerate(current):
        if done and done % _CHECKED_PER_REPORT == 0:
            survey.call.progress("Checking citations", done, len(current))
        citations = entry.record.citations[: limits.MAX_CITATIONS]
        cited = [[citation.path, citation.fingerprint] for citation in citations]
        if mark(STALE, [entry], cited) in survey.dismissed:
            continue
        checked = [(citation, survey.call.citations.check(citation)) for citation in citations]
        outdated = [(citation, check) for citation, check in checked if check.is_stale(entry.record.content)]
        if outdated:
            remedies = [_archive(entry)]
            if cites := _current_places(survey.call.context.checkout, checked):
                does = "it still holds, so cite the code as it is now"
                remedies.insert(0, _update(entry, does, cites=cites))
            yield _finding(STALE, entry, _stale_reason(outdated), remedies, cited)


def _stale_reason(outdated: Sequence[_CheckedCitation]) -> str:
    (first, check), *more = outdated
    place = quoted("#".join(filter(None, (first.path, first.symbol))), 120)
    reason = Message("It cites {place}, which has changed.", place=place)
    if check.status is Status.GONE:
        reason = Message("It cites {place}, which is gone.", place=place)
    if len(more) > 1:
        return Sentences(reason, Message("{count} more of its citations are stale.", count=len(more)))
    return Sentences(reason, Message("1 more of its citations is stale.")) if more else reason


def _current_places(checkout: Checkout, checked: Sequence[_CheckedCitation]) -> list[str]:
    """The `cites` that would replace all citations. Empty unless all of them can be made from this checkout."""
    for citation, check in checked:
        # Accepting it would give the team the name of a file that was never added to git.
        is_untracked = check.path and check.path != citation.path and not checkout.tracks(check.path)
        if is_untracked or (citation.path and check.status is Status.UNKNOWN):
            return []
    return [_cite_argument(citation, check) for citation, check in checked if check.status is not Status.GONE]


def _cite_argument(citation: Citation, check: CitationCheck) -> str:
    """Formats the citation's current location as a `cites` argument. Lines that cannot be found again are omitted."""
    if citation.url:
        return citation.url
    lines = check.lines or (citation.lines if check.status is Status.CURRENT else None)
    place = "#".join(filter(None, (check.path or citation.path, check.symbol or citation.symbol)))
    # A line tells a symbol from its overloads.
    return f"{place}:{lines[0] if citation.symbol else lines_text(lines)}" if lines else place


def _find_similar_tags(survey: _Survey) -> Iterator[Finding]:
    counts = survey.call.entries.tag_counts(survey.listed)
    for rare, common in misspellings(counts):
        if (dismissal_mark := mark(SIMILAR_TAGS, [], sorted([rare, common]))) in survey.dismissed:
            continue
        entries = [entry for entry in survey.select(tags=(rare,)) if rare in entry.record.tags][-_MAX_IDS:]
        if entries:
            reason = Message(
                "The tags {rare} (on {rare_count:,}) and {usual} (on {usual_count:,}) differ only in spelling.",
                rare=quoted(rare),
                rare_count=counts[rare],
                usual=quoted(common),
                usual_count=counts[common],
            )
            remedies = [_merge_tags(rare, common), _merge_tags(common, rare)]
            yield Finding(SIMILAR_TAGS, entries, reason, remedies, {entries[-1].id: dismissal_mark})


# The most harmful first: what misleads a reader, then what keeps someone waiting, then clutter.
_CHECKS = {
    WRONG: _find_wrong,
    CONTRADICTION: _find_contradictions,
    STALE: _find_stale,
    OVERDUE: _find_overdue,
    OLD_FLAG: _find_old_flags,
    OVERRIDDEN: _find_overridden,
    DUPLICATES: _find_duplicates,
    EXPIRED: _find_expired,
    UNUSED: _find_unused,
    SIMILAR_TAGS: _find_similar_tags,
}
KINDS = tuple(_CHECKS)


def open_findings(call: Call, kinds: Collection[str] = KINDS) -> list[Finding]:
    """Returns the findings that nobody has dismissed, most harmful first."""
    survey = _Survey(call)
    findings = (finding for kind, check in _CHECKS.items() if kind in kinds for finding in check(survey))
    return [finding for finding in findings if not survey.dismissed.issuperset(finding.marks.values())]
