"""`Visit` is one HTTP request with its journal and preferences. `Console` is the state that requests share."""

import hashlib
import secrets
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

from starlette.datastructures import URL
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.declaration import AnswerT, Operation
from gitjournal.calls.perform import perform
from gitjournal.catalog.entries import Entry
from gitjournal.errors import InvalidInput, JournalError, disk_errors
from gitjournal.operations.entries import complete_id
from gitjournal.records.citation import Citation
from gitjournal.web.language import ConsoleWording, Language, preferred_language
from gitjournal.web.rows import Rows

_Value = TypeVar("_Value")
_MAX_RECENT = 200

PREFERENCES = {"language": ("en", "zh"), "theme": ("auto", "light", "dark")}


class RecentValues(Generic[_Value]):
    """A thread-safe mapping that drops its oldest value when it is full."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._values: dict[str, _Value] = {}

    def put(self, name: str, value: _Value) -> None:
        with self._lock:
            self._values[name] = value
            if len(self._values) > _MAX_RECENT:
                del self._values[next(iter(self._values))]

    def get(self, name: str) -> _Value | None:
        return self._values.get(name)

    def take(self, name: str) -> _Value | None:
        with self._lock:
            return self._values.pop(name, None)


@dataclass(frozen=True)
class Notice:
    """The result of an action, shown once on the next page."""

    sentence: str
    tone: str
    commits: tuple[str, ...]
    offers_undo: bool
    journal: str


@dataclass(frozen=True)
class Console:
    context: CallContext
    personal: bool
    """Whether an address without a space means the personal journal. No other address leads there."""
    token: str = field(default_factory=secrets.token_urlsafe, repr=False)
    """The CSRF token. It is sent in forms, never in links."""
    notices: RecentValues[Notice] = field(default_factory=RecentValues)
    """Notices that have not been shown yet."""
    answered: RecentValues[Response] = field(default_factory=RecentValues)
    """The response to each submitted form, returned again if it is resubmitted."""


class Visit:
    def __init__(self, console: Console, request: Request) -> None:
        self.console = console
        self.request = request
        self.query = request.query_params
        self.form: Mapping[str, str] = {}
        self.space = self.query.get("space") or None
        self.commits: list[str] = []
        self.is_refresh = request.headers.get("x-console") == "refresh"
        """Whether this is an automatic refresh of an open page."""
        self.rows = Rows(request.headers.get("x-rows", ""))
        self.pulse = ""
        """A digest of the journal's state, taken before the page was rendered."""
        accepted = preferred_language(request.headers.get("accept-language", ""))
        self.language = Language(self._preference("language") or accepted)
        self.say = self.language.say
        self.wording = ConsoleWording(self.language)
        self.theme = self._preference("theme") or "auto"
        self.kept_citations: dict[str, Citation] = {}
        # A flag is announced only once, so leave that notice for the user's agent.
        self.call = Call(
            console.context.for_call(),
            personal=console.personal and not self.space,
            space=self.space,
            is_automatic_call=self.is_refresh,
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
        self.console.notices.put(name, Notice(sentence, tone, tuple(self.commits), offers_undo, self.journal))
        return RedirectResponse(URL(to or self.back).include_query_params(done=name), 303)

    def growing_list(
        self,
        name: str,
        default: int,
        fetch: Callable[[int], Sequence[_Value]],
        key: Callable[[_Value], object] = attrgetter("id"),
    ) -> list[_Value]:
        """Return the items to show of a list that "Show more" lengthens. Only a user's action fills it up again."""
        typed_limit = self.query.get(f"{name}_shown") or str(default)
        if not (typed_limit.isdecimal() and len(typed_limit) < 7):
            raise InvalidInput(
                f"`{name}_shown` must be a number below a million.", "Take it out of the address."
            )
        size = max(int(typed_limit), 1)
        return self.rows.cut(name, size, fetch, key, at_least=0 if self.is_refresh else size)

    @cached_property
    def notice(self) -> Notice | None:
        notice = self.console.notices.take(self.query.get("done", ""))
        return notice if notice and notice.journal == self.journal else None

    def resolve_id(self, prefix: str) -> int:
        return complete_id(self.call, prefix)

    def requested_entry(self) -> Entry:
        """Return the entry whose id is in the URL's path."""
        return self.call.live_entry(self.resolve_id(self.request.path_params["id"]))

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


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def cookie_name(preference: str) -> str:
    """Add our prefix, because all programs on this host share cookies."""
    return f"gitjournal-{preference}"
