"""`Visit` is one HTTP request with its journal and preferences. `Console` is the state that requests share."""

import hashlib
import secrets
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple
from urllib.parse import urlencode

from starlette.datastructures import URL
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.declaration import AnswerT, Operation
from gitjournal.calls.perform import perform
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.errors import Conflict, JournalError, disk_errors
from gitjournal.messages import Message
from gitjournal.operations.entries import complete_id
from gitjournal.records.citation import Citation
from gitjournal.web.language import Language, preferred_language
from gitjournal.web.markup import short_title
from gitjournal.web.rows import Rows, ShownRows

PREFERENCES = {"language": ("en", "zh"), "theme": ("auto", "light", "dark")}
_MAX_RECENT = 200


class Notice(NamedTuple):
    """The result of an action, shown once on the next page."""

    sentence: str
    tone: str
    commits: list[str]
    offers_undo: bool
    journal: str


@dataclass(frozen=True)
class Console:
    context: CallContext
    personal: bool
    """Whether an address without a space means the personal journal. No other address leads there."""
    token: str = field(default_factory=secrets.token_urlsafe, repr=False)
    """The CSRF token. It is sent in forms, never in links."""
    notices: OrderedDict[str, Notice] = field(default_factory=OrderedDict)
    """Notices that have not been shown yet."""
    answered: OrderedDict[str, Response] = field(default_factory=OrderedDict)
    """The response to each submitted form, returned again if it is resubmitted."""


class Visit:
    def __init__(self, console: Console, request: Request) -> None:
        self.console = console
        self.request = request
        self.query = request.query_params
        self.form: Mapping[str, str] = {}
        self.space = self.query.get("space") or None
        self.commits: list[str] = []
        self.rows = Rows(request)
        self.pulse = ""
        """A digest of the journal's state, taken before the page was rendered."""
        accepted = preferred_language(request.headers.get("accept-language", ""))
        self.language = Language(self._preference("language") or accepted)
        self.say = self.language.say
        self.theme = self._preference("theme") or "auto"
        self.kept_citations: dict[str, Citation] = {}
        # A flag is announced only once, so leave that notice for the user's agent.
        self.call = Call(
            console.context.for_call(),
            personal=console.personal and not self.space,
            space=self.space,
            is_automatic_call=request.headers.get("x-console") == "refresh",
            for_display=True,
            gives_status_notices=False,
            # A page searches at each keystroke.
            counts_use=False,
            kept_citations=self.kept_citations,
        )

    @cached_property
    def journal(self) -> str:
        """Identifies the journal by its folder and by where it is shared. Empty if it cannot be opened.

        An address can lead to another journal after a restart or a new binding, so pages and forms carry this.
        """
        try:
            with disk_errors():
                repository = self.call.unrefreshed_clone.repository
                return digest((repository.root, repository.remote_url, repository.branch))
        except JournalError:
            return ""

    @property
    def headers(self) -> dict[str, str]:
        """The response headers of a page or a pulse. A script drops an answer from another journal."""
        return {"Cache-Control": "no-store", "X-Journal": self.journal}

    def run(self, operation: Operation[AnswerT], /, **arguments: Any) -> AnswerT:
        answer = perform(self.call, operation, arguments)
        self.commits += self.call.state.commits.values()
        return answer

    def redirect(
        self, sentence: str, *, to: str | None = None, tone: str = "good", offers_undo: bool = True
    ) -> Response:
        """Redirect to a page that shows the sentence once, with a button to undo the commits of this request."""
        name = secrets.token_urlsafe(6)
        remember(self.console.notices, name, Notice(sentence, tone, self.commits, offers_undo, self.journal))
        return RedirectResponse(URL(to or self.back).include_query_params(done=name), 303)

    @cached_property
    def notice(self) -> Notice | None:
        notice = self.console.notices.pop(self.query.get("done", ""), None)
        return notice if notice and notice.journal == self.journal else None

    def first_entries(
        self,
        name: str,
        size: int,
        selection: Filter,
        select: Callable[[Filter, int], list[Entry]] | None = None,
    ) -> ShownRows[Entry]:
        """Return the entries to show of those that pass a filter, by default the newest."""
        entries = self.call.entries
        return self.rows.first(
            name, size, partial(select or entries.select, selection), total=entries.count(selection)
        )

    def entries_with(self, ids: Iterable[int]) -> dict[int, Entry]:
        """Return the live entries with these ids, in the order given."""
        ids = list(ids)
        entries = {entry.id: entry for entry in self.call.entries.select(Filter(ids=ids))}
        return {entry_id: entries[entry_id] for entry_id in ids if entry_id in entries}

    def find_entry(self, id_prefix: str | None = None) -> Entry:
        """Return a live entry, by default the one whose id is in the URL's path."""
        return self.call.live_entry(complete_id(self.call, id_prefix or self.request.path_params["id"]))

    def check_revision(self, entry: Entry) -> None:
        """Raise `Conflict` if the entry has changed since the form's page was rendered."""
        if self.form.get("revision") != entry.revision:
            raise Conflict(
                Message("“{title}” changed after this page showed it.", title=short_title(entry)),
                Message("Nothing was changed. Look at it again first."),
            )

    def url(self, path: str, /, **query: Any) -> str:
        """Return the URL of a page in the current space."""
        parameters = {name: value for name, value in ({"space": self.space} | query).items() if value}
        return f"{path}?{urlencode(parameters)}" if parameters else path

    def here(self, **changes: Any) -> str:
        """Return the URL of this page or, after a POST, of the page that sent the form."""
        if self.request.method == "POST":
            return self.back
        return self.url(self.request.url.path, **{**self.query, "done": None, **changes})

    @property
    def back(self) -> str:
        path = self.form.get("back", "")
        is_ours = path.startswith("/") and path[1:2] not in ("/", "\\") and path.isprintable()
        return path if is_ours else self.url("/")

    def _preference(self, preference: str) -> str | None:
        value = self.request.cookies.get(cookie_name(preference))
        return value if value in PREFERENCES[preference] else None


def remember(recent: OrderedDict[str, Any], name: str, value: object) -> None:
    """Add a value, and drop the oldest if there are too many."""
    recent[name] = value
    if len(recent) > _MAX_RECENT:
        recent.popitem(last=False)


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def cookie_name(preference: str) -> str:
    """Add our prefix, because all programs on this host share cookies."""
    return f"gitjournal-{preference}"
