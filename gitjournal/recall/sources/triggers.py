"""The entries that a command, its output or an edit sets off, for hooks, `guard`, the Action and recall."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from gitjournal.calls.call import Call
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.codebase.scope import other_repository
from gitjournal.errors import JournalError, disk_errors
from gitjournal.journal.blocks import who_may_change
from gitjournal.journal.clone import Clone
from gitjournal.journal.opening import open_journal
from gitjournal.journal.spaces import NoTeamJournal, Spaces, UncertainJournal
from gitjournal.journal.trigger_index import ref_stamps
from gitjournal.recall import reasons
from gitjournal.recall.source import Candidate, Question, found_by
from gitjournal.records.text import excerpt
from gitjournal.triggers import index
from gitjournal.triggers.errors import error_text
from gitjournal.triggers.matcher import Action, Match

_AFTER_THE_ACTION = ("error", "quoted_error")
_REASONS = {
    "running": reasons.WHEN_RUNNING,
    "error": reasons.WHEN_ERROR,
    "quoted_error": reasons.QUOTES_ERROR,
    "editing": reasons.WHEN_EDITING,
}


@dataclass(frozen=True)
class Triggered:
    entry: Entry
    match: Match
    key: str
    """The entry's id and version, as `index.candidates` gives it."""

    @property
    def blocks(self) -> bool:
        return self.entry.record.blocks and self.match.kind not in _AFTER_THE_ACTION


def triggered(call: Call, action: Action) -> list[Triggered]:
    """The current entries that the action sets off, each once: blocks, then other triggers, then quoted errors.

    It also brings the files that hooks read up to date.
    """
    if call.personal:
        return []
    try:
        _update_own_index(call)
        found = matching(call, action, call.entries.without_stopped(call.listed()))
    except (NoTeamJournal, UncertainJournal):
        return []
    finally:
        _update_other_indexes(call)
    return [hit for hit in found if not (hit.entry.record.is_finished or _is_superseded(call, hit.entry))]


def matching(call: Call, action: Action, scope: Filter) -> list[Triggered]:
    """Like `triggered`, but among the entries that pass a filter, and including superseded and resolved ones."""
    matches: dict[int, list[tuple[str, Match]]] = {}
    for key, match in call.clone.triggers.matches(action):
        matches.setdefault(match.id, []).append((key, match))
    entries = call.entries.select(replace(scope, ids=list(matches))) if matches else []
    found = [
        min((Triggered(entry, match, key) for key, match in matches[entry.id]), key=_priority)
        for entry in entries
        if not other_repository(call.citations.project, entry.record)
    ]
    return sorted(found, key=_priority)


def by_trigger(call: Call, question: Question, scope: Filter) -> Iterator[Candidate[Entry]]:
    """Recall's candidates for pasted output, a pasted command, or the asked paths."""
    action = Action(
        command="\n".join(line.removeprefix("$ ") for line in question.pasted.splitlines()),
        output=error_text("", question.pasted, True),
        edits=tuple((path, "") for path in question.paths),
    )
    for hit in matching(call, action, scope):
        reason = _REASONS[hit.match.kind](trigger=excerpt(hit.match.trigger, 80))
        yield found_by(reason, hit.entry, paths=[hit.match.path] if hit.match.path else [])


def who_can_lift(call: Call, entry: Entry) -> str:
    """A sentence that says who can lift this entry's block, and how."""
    return who_may_change(call.manifest, entry)


def _priority(hit: Triggered) -> tuple[bool, bool]:
    return not hit.blocks, hit.match.kind == "quoted_error"


def _is_superseded(call: Call, entry: Entry) -> bool:
    """A successor that still waits for a required review does not count."""
    successors = replace(call.listed(), ids=entry.successors, is_archived=None)
    return bool(entry.successors and call.entries.select(successors, 1))


def _update_own_index(call: Call) -> None:
    clone, settings = call.clone, call.context.settings
    # Only a journal that was named by its path can still lack a file.
    if settings.team and not settings.space and settings.for_agent:
        with clone.triggers.updating(create=True):
            clone.catalog.refresh()
        with suppress(OSError):
            index.write_private_clone(str(settings.home), str(settings.team), str(clone.repository.root))


def _update_other_indexes(call: Call) -> None:
    """Any outdated file would send every hook here, even if its journal is not the one in use."""
    settings = call.context.settings
    home = str(settings.home)
    Spaces(settings.home).list_for_hooks()
    for root in _outdated_roots(home, settings.team if settings.for_agent else None):
        try:
            with disk_errors(), closing(Clone(open_journal(root), settings, call.context.model)) as clone:
                clone.refresh()
        except JournalError:
            # It has no triggers until its refs move, or a call reads it successfully.
            with suppress(OSError):
                index.write(home, str(root), index.CloneIndex(ref_stamps(root, "refs/heads"), None, b"", b""))


def _outdated_roots(home: str, named: Path | None) -> Iterator[Path]:
    for root in filter(index.is_clone, [*(index.joined_roots(home) or ()), *([str(named)] if named else [])]):
        stored = index.read(home, root)
        if not (stored and stored.is_current):
            yield Path(root)
