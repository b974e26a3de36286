"""The state of one run of an operation, and its view of the journal: the entries that the caller may see."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from gitjournal import usage_log
from gitjournal.calls.context import CallContext
from gitjournal.catalog.entries import Entries, Entry
from gitjournal.catalog.filters import Filter, Visibility
from gitjournal.codebase import repository
from gitjournal.codebase.branches import Branches
from gitjournal.codebase.citations.checking import Checker, CitationCheck, Status
from gitjournal.codebase.citations.citing import cite
from gitjournal.codebase.scope import applying_here
from gitjournal.errors import NotFound, PermissionDenied
from gitjournal.git.checkout import Checkout
from gitjournal.journal.clone import Clone
from gitjournal.journal.locating import check_same_project
from gitjournal.journal.spaces import NoTeamJournal, UncertainJournal
from gitjournal.journal.usage import log_folder
from gitjournal.journal.writing import Writer, writing
from gitjournal.messages import Message
from gitjournal.progress import Progress, no_progress
from gitjournal.records.citation import Citation
from gitjournal.records.manifest import Manifest
from gitjournal.records.paths import id_of_path, is_record_path
from gitjournal.records.people import People, Person, is_me
from gitjournal.records.text import excerpt, quoted

_MAX_LOCAL_CITATIONS = 1_000


class JournalView:
    """A journal's settings, read once per call, and the entries that the caller may see."""

    def __init__(self, clone: Clone, checkout: Checkout) -> None:
        self._clone = clone
        self._changes = clone.changes
        self.manifest, self.manifest_problem = clone.read_manifest()
        self.trusted_policy = clone.catalog.trusted_policy()
        """The manifest as managers signed it, or None unless it requires signatures."""
        # Agents do not see records that lack a required signature, and a project does not see another's private notes.
        projects = clone.all_entries.counts_by("project") if clone.repository.is_personal else None
        visibility = Visibility(
            verified_only=self.trusted_policy is not None and clone.settings.for_agent,
            projects=repository.matching_projects(projects, checkout) if projects else None,
        )
        self.entries = Entries(clone.catalog, visibility)

    @property
    def is_current(self) -> bool:
        """False once a write or a sync may have changed the settings."""
        return self._changes == self._clone.changes

    def person(self, name: str) -> Person:
        """The person whom a typed name refers to. `me` is this user."""
        return self.user if is_me(name) else Person([name], self.people)

    @cached_property
    def people(self) -> People:
        return People(self.manifest.members, lambda: [*self._authors, self._clone.author_name()])

    @cached_property
    def _authors(self) -> list[str]:
        return list(self.entries.counts_by("author"))

    def is_own_account(self, name: str, git_name: str) -> bool:
        """Whether someone who writes as `name`, with `git_name` as git's name for them, is one person.

        A short form such as `bob` for Bob Smith counts, unless there are entries under both names.
        """
        if name == git_name:
            return True
        writers = People(self.manifest.members, lambda: [name, git_name] if git_name in self._authors else [])
        return Person([name], writers).is_called(git_name)

    @cached_property
    def user(self) -> Person:
        name, identity = self._clone.author_name(), self._clone.identity
        # Under another name, as on a shared account, git's address is someone else's.
        names = [name]
        if self.is_own_account(name, identity.name or name):
            names += filter(None, (identity.name, identity.email))
        return Person(names, self.people)

    def live_entry(self, entry_id: int) -> Entry:
        """The entry with this id. Raises an error that says whether it is missing, hidden or deleted."""
        entry = self.entries.get(entry_id)
        if entry and not entry.record.deleted:
            return entry
        if entry and entry_id in self._clone.purges.ids:
            problem = Message("The entry {id} was purged.", id=entry_id)
            advice = Message("That is final. Write a new entry instead.")
        elif entry:
            problem = Message("The entry {id} was deleted.", id=entry_id)
            advice = Message("Its history has its text, and undoing the deletion brings it back.")
            if entry.record.conflicts:
                advice = Message("Someone edited it meanwhile: settle that conflict to bring it back.")
        elif self._clone.all_entries.get(entry_id) is None:
            self.check_not_skipped(str(entry_id))
            problem = Message("No entry has the id {id}.", id=entry_id)
            advice = Message(
                "Take the id from a search or the recent entries. If a teammate has just added it, sync first."
            )
        elif self.entries.hides_unverified:
            raise PermissionDenied(
                f"The entry {entry_id} lacks a permitted signature, so it is kept from agents.",
                "A manager can read it on the command line, and vouch for it.",
            )
        else:
            problem = Message("The entry {entry_id} is about another project.", entry_id=entry_id)
            advice = Message("Read it from that project's folder.")
        raise NotFound(problem, advice)

    def check_not_skipped(self, id_prefix: str) -> None:
        """Raises if an id that starts with these digits belongs to a file that cannot be read."""
        # Paths and errors may contain unverified text.
        skipped = {} if self.entries.hides_unverified else self.entries.unreadable()
        for path, cause in skipped.items():
            if is_record_path(path) and str(id_of_path(path)).startswith(id_prefix):
                problem = f"{quoted(path, 100)} cannot be read: {excerpt(cause, 160)}."
                raise NotFound(problem, "Fix that file in the journal's folder.")


class _NoChecks(Checker):
    """For the past, when later changes to the code were not known."""

    def check(self, citation: Citation) -> CitationCheck:
        return CitationCheck(Status.UNKNOWN)


@dataclass
class CallState:
    """What a call has done so far, on either journal."""

    views: dict[Clone, JournalView] = field(default_factory=dict)
    opened: list[Clone] = field(default_factory=list)
    commits: dict[Clone, str] = field(default_factory=dict)
    """The last commit that the call made in each journal."""
    indexed: set[Clone] = field(default_factory=set)
    """The journals whose search index the call has brought up to date."""
    hid_unreviewed: bool = False
    has_status_notices: bool = False


@dataclass(frozen=True)
class Call:
    """One run of an operation, on one journal. Which journal that is never changes."""

    context: CallContext
    progress: Progress = no_progress
    notices: list[str] = field(default_factory=list)
    personal: bool = False
    space: str | None = None
    is_automatic_call: bool = False
    """Whether the call is automatic, and so does not count as activity that speeds up polling."""
    for_display: bool = False
    """Whether a front end of ours shows the answer to a person, and marks flags in its own way."""
    gives_status_notices: bool = True
    counts_use: bool = True
    via: str | None = None
    """The agent client that makes the call, as it names itself."""
    kept_citations: Mapping[str, Citation] = field(default_factory=dict)
    """Citations that a form sent back unchanged, by their text. Citing them again would mark them as current."""
    snapshot: Clone | None = None
    """What to read in place of the journal: its newest records while it is first indexed, or its past."""
    is_past: bool = False
    state: CallState = field(default_factory=CallState)

    def on_personal(self) -> "Call":
        """The same call on the personal journal. Both share their notices and state."""
        return self if self.personal else replace(self, personal=True)

    @cached_property
    def unrefreshed_clone(self) -> Clone:
        """The journal, with its catalog as it was last left."""
        if self.snapshot:
            return self.snapshot
        clone = self.context.open_personal() if self.personal else self.context.open_team(self.space)
        self.state.opened.append(clone)
        return clone

    @property
    def clone(self) -> Clone:
        """The journal, brought up to date once for this call."""
        clone = self.unrefreshed_clone
        if clone not in self.state.views:
            clone.run_with_repair(lambda: clone.refresh(self.progress))
            self.refresh_view(clone)
        return clone

    def has_journal(self) -> bool:
        """Whether a journal can be opened. With no code checkout either, recall has no source, so this raises."""
        try:
            return self.unrefreshed_clone is not None
        except (NoTeamJournal, UncertainJournal) as error:
            if self.context.checkout.common_dir is None:
                if isinstance(error, NoTeamJournal):
                    error.add_suggestion("In a code checkout, recall needs no journal.")
                raise
            if isinstance(error, UncertainJournal):
                self.notices.append(str(error))
            return False

    @property
    def view(self) -> JournalView:
        view = self.state.views[self.clone]
        return view if view.is_current else self.refresh_view(self.clone)

    @property
    def entries(self) -> Entries:
        """The entries that the caller may see."""
        return self.view.entries

    @property
    def manifest(self) -> Manifest:
        return self.view.manifest

    def live_entry(self, entry_id: int) -> Entry:
        return self.view.live_entry(entry_id)

    @property
    def shown(self) -> Filter:
        """What this caller is shown by default: nothing archived, expired or, if the team says so, unreviewed."""
        review = self.manifest.review
        hides_unreviewed = review and review.reviewed_only and self.context.settings.for_agent
        return Filter(is_reviewed=hides_unreviewed or None, is_archived=False)

    def listed(self, reviewed_only: bool | None = None) -> Filter:
        """What lists and searches start from: `shown`, unless overridden. The answer says if it hid unreviewed ones."""
        if reviewed_only and not self.manifest.review:
            self.notices.append("This journal has no review, so no entry is reviewed.")
        listed = self.shown
        if reviewed_only is not None:
            listed = replace(listed, is_reviewed=reviewed_only or None)
        self.state.hid_unreviewed |= bool(listed.is_reviewed)
        return listed

    def listed_here(self) -> Filter:
        """What may be delivered automatically: `listed`, without other repositories' entries or wrong ones."""
        deliverable = self.entries.without_stopped(self.listed())
        return applying_here(self.citations.project, self.entries, deliverable)

    def count_use(self, **ids_by_kind: list[int]) -> None:
        """Counts a use of these entries of the team's journal, unless nobody asked for this call."""
        if self.counts_use and not self.is_automatic_call and not self.clone.repository.is_personal:
            usage_log.record(log_folder(self.clone), **ids_by_kind)

    @contextmanager
    def writing(self, after: str | None = None) -> Iterator[Writer]:
        """Yields a `Writer`, and records its commit so that `perform` pushes it."""
        clone = self.clone
        with writing(clone, self.notices, after) as writer:
            writer.via = self.via
            writer.is_agent = self.context.settings.for_agent and not self.personal
            # Another process may have changed the policy while this one waited for the lock.
            if clone.catalog.trusted_policy() != self.view.trusted_policy:
                self.refresh_view(clone)
            try:
                yield writer
            finally:
                if writer.last_commit:
                    self.state.commits[clone] = writer.last_commit

    @cached_property
    def citations(self) -> Checker:
        """Checks citations against the user's checkout."""
        checker = _NoChecks if self.is_past else Checker
        return checker(self.context.findings, lambda cited: self._local_key(cited) in self._local_keys())

    @cached_property
    def branches(self) -> Branches:
        """Checks which branches are merged into the user's checkout."""
        return Branches(self.context.checkout, self.citations.project, lambda: self.context.derived_folder)

    def cite(self, typed: Collection[str]) -> tuple[Citation, ...]:
        """Makes citations from typed references, and records locally which of them cite uncommitted code."""
        unchanged = [self.kept_citations[text] for text in typed if text in self.kept_citations]
        new_texts = [text for text in typed if text not in self.kept_citations]
        citations = cite(self.citations.project, self.context.settings.folder, new_texts)
        for folder in {(self.context.checkout.root / cited.path).parent for cited in citations if cited.path}:
            self.check_same_project(folder)
        if uncommitted := [self._local_key(citation) for citation in citations if citation.uncommitted]:
            keys = [*self._local_keys(), *uncommitted]
            self.clone.state("cited").write({"texts": keys[-_MAX_LOCAL_CITATIONS:]})
        return (*unchanged, *citations)

    def check_same_project(self, path: Path) -> None:
        """Raises if `path` is in a project that uses another journal, unless the caller named a journal."""
        if not (self.personal or self.space):
            check_same_project(self.context.settings, path, self.unrefreshed_clone.repository.root)

    def _local_keys(self) -> list[str]:
        return list(self.clone.state("cited").read().get("texts", ()))

    def _local_key(self, citation: Citation) -> str:
        return f"{citation.fingerprint} {self.context.checkout.root}"

    def refresh_view(self, clone: Clone) -> JournalView:
        view = self.state.views[clone] = JournalView(clone, self.context.checkout)
        return view
