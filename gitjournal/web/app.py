"""The console's HTTP server: routes, error pages, and the guards against other sites and other local accounts."""

import hmac
import re
import secrets
from collections.abc import Callable
from contextlib import closing
from urllib.parse import parse_qsl

import anyio
import uvicorn
from starlette import types
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.errors import (
    Conflict,
    InvalidInput,
    JournalError,
    NotFound,
    PermissionDenied,
    disk_errors,
    unexpected,
)
from gitjournal.integrations.loopback import Callers, listen
from gitjournal.journal.settings import Settings
from gitjournal.messages import Message
from gitjournal.web import actions, activity, board, editor, entry, files, graph, lessons, tidy, timeline
from gitjournal.web.rendering import compute_pulse, pulse, render
from gitjournal.web.visit import Console, Visit, cookie_name, digest, remember

# Any port is allowed, for port forwarding. Other names that resolve to loopback are refused (DNS rebinding).
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.IGNORECASE)
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Under `no-referrer`, browsers would send our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}

_KEY_PARAMETER = "token"
_NOT_OWNER_MESSAGE = (
    "This console is for the account that started it. "
    "If that is you, open the link with a token that `gitjournal web` printed."
)

_Handler = Callable[[Visit], Response]
ROUTES: list[tuple[str, str, _Handler]] = [
    ("GET", "/", timeline.timeline_page),
    ("GET", "/entries/{id}", entry.entry_page),
    ("GET", "/files", files.files_page),
    ("GET", "/board", board.board_page),
    ("GET", "/conflicts", tidy.conflicts_page),
    ("GET", "/lessons", lessons.lessons_page),
    ("GET", "/graph", graph.graph_page),
    ("GET", "/activity", activity.activity_page),
    ("GET", "/sync", actions.sync_page),
    ("GET", "/pulse", pulse),
    ("GET", "/new", editor.new_page),
    ("GET", "/entries/{id}/edit", editor.edit_page),
    ("GET", "/inbox", board.inbox_page),
    ("GET", "/tidy", tidy.tidy_page),
    ("POST", "/new", editor.save_new),
    ("POST", "/entries/{id}/edit", editor.save_edit),
    ("POST", "/entries/{id}/handoff", board.move_handoff),
    ("POST", "/entries/{id}/restore", entry.restore),
    ("POST", "/entries/{id}/rating", entry.rate),
    ("POST", "/inbox", board.mark_read),
    ("POST", "/tidy", tidy.submit_finding),
    ("POST", "/entries/{id}", board.update_status),
    ("POST", "/undo", actions.undo),
    ("POST", "/conflicts", tidy.submit_conflict),
    ("POST", "/sync", actions.sync_now),
    ("POST", "/", actions.save_preferences),
]
STATUSES = {
    "VALIDATION_ERROR": 400,
    "PERMISSION_DENIED": 403,
    "RESOURCE_NOT_FOUND": 404,
    "CONFLICT": 409,
    "CONFIGURATION_ERROR": 409,
    "SECRET_DETECTED": 422,
    "INTERNAL_ERROR": 500,
    "SYNC_ERROR": 502,
}
# The longest entry fits, at twelve bytes for each character.
_MAX_FORM_BYTES = 1 << 20
_HOST = "127.0.0.1"
_CLOSING_SECONDS = 2


def application(console: Console, key: str) -> ASGIApp:
    def not_found(request: Request, error: Exception) -> Response:
        missing = NotFound(Message("There is no such page."), Message("Choose one from the menu."))
        return _error_page(Visit(console, request), missing)

    def internal_error(request: Request, error: Exception) -> Response:
        return _error_page(Visit(console, request), unexpected(error))

    routes = [
        *(_route(console, *route) for route in ROUTES),
        Mount("/static", StaticFiles(packages=[("gitjournal.web", "static")])),
    ]
    app = Starlette(routes=routes, exception_handlers={404: not_found, 500: internal_error})
    return _guarded(app, key)


def _route(console: Console, method: str, path: str, handler: _Handler) -> Route:
    post_lock = anyio.Lock()

    async def endpoint(request: Request) -> Response:
        visit = Visit(console, request)
        try:
            with disk_errors():
                if method == "GET":
                    return await run_in_threadpool(_handle_get, handler, visit)
                visit.form = await _read_form(request)
                async with post_lock:
                    return await run_in_threadpool(_handle_post, handler, visit)
        except JournalError as error:
            return await run_in_threadpool(_error_page, visit, error)

    return Route(path, endpoint, methods=[method])


def _handle_get(handler: _Handler, visit: Visit) -> Response:
    visit.pulse = compute_pulse(visit)
    return handler(visit)


def _handle_post(handler: _Handler, visit: Visit) -> Response:
    """Run a form's handler. A form that was already submitted gets its earlier response."""
    console, request = visit.console, visit.request
    # Checked first: the token error advises resubmitting, which would write to the wrong journal.
    if visit.form.get("journal", "") != visit.journal:
        # If no journal can be opened, that error is the one to show.
        _ = visit.call.unrefreshed_clone
        raise Conflict(
            Message("This form is for another journal than the console now serves."),
            Message("Nothing was changed. Start the console on that journal first."),
        )
    if not hmac.compare_digest(visit.form.get("token", "").encode(), console.token.encode()):
        raise PermissionDenied(
            Message("This form is not from the running console, so nothing was changed."),
            Message("Load the page again, and repeat it."),
        )
    form_digest = digest((str(request.url), visit.form))
    response = console.answered.get(form_digest) or handler(visit)
    if "location" not in response.headers:
        return response
    if visit.commits and "once" in visit.form:
        remember(console.answered, form_digest, response)
    # A script cannot see where a redirection leads without following it, which would use up the notice.
    response.status_code = 200 if "x-console" in request.headers else 303
    return response


async def _read_form(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_FORM_BYTES:
            raise InvalidInput(Message("The form is larger than 1 MiB."), Message("Shorten the text."))
    # Browsers send every line break as CR LF.
    return {name: value.replace("\r\n", "\n") for name, value in parse_qsl(body.decode(errors="replace"))}


def _error_page(visit: Visit, error: JournalError) -> Response:
    return render(visit, "problem", STATUSES[error.code], error=error)


def serve(settings: Settings, port: int, *, personal: bool, announce: Callable[[str, str], None]) -> None:
    """Serve on loopback until interrupted, then try once more to push any pending commits.

    `announce` receives the URL to open, and the URL with a key that works from any account.
    """
    key = secrets.token_urlsafe()
    advice = "A console may be running there already. Give another --port, or 0 for any."
    with (
        listen(_HOST, port, advice) as listener,
        closing(CallContext(settings, long_running=True)) as context,
    ):
        # Open the journal now, so that an error is reported in the terminal.
        _ = Call(context, personal=personal).clone
        config = uvicorn.Config(
            application(Console(context, personal), key),
            log_level="warning",
            ws="none",
            lifespan="off",
            proxy_headers=False,
            timeout_graceful_shutdown=_CLOSING_SECONDS,
        )
        address = f"http://{_HOST}:{listener.getsockname()[1]}/"
        with_key = f"{address}?{_KEY_PARAMETER}={key}"
        announce(address if Callers().can_identify(_HOST) else with_key, with_key)
        uvicorn.Server(config).run([listener])


def _guarded(app: ASGIApp, key: str) -> ASGIApp:
    """Let in this account's connections and a browser that has opened the link with `key`, but no other site."""
    callers = Callers()

    def is_key(given: str) -> bool:
        return hmac.compare_digest(given.encode(errors="replace"), key.encode())

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: types.Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_SECURITY_HEADERS)
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        request, answer = Request(scope), app
        # Cookies do not tell ports apart, and two consoles may run.
        cookie = cookie_name(f"token-{scope['server'][1]}")
        if refusal := _cross_site_error(request.method, request.headers):
            answer = PlainTextResponse(refusal, 403)
        elif is_key(request.query_params.get(_KEY_PARAMETER, "")):
            # Moves the key from the address, which people copy, to a cookie.
            answer = RedirectResponse(request.url.remove_query_params(_KEY_PARAMETER), 303)
            answer.set_cookie(cookie, key, httponly=True, samesite="lax")
        elif not is_key(request.cookies.get(cookie, "")) and not (
            scope["client"] and await run_in_threadpool(callers.is_own, scope["client"], scope["server"])
        ):
            answer = PlainTextResponse(_NOT_OWNER_MESSAGE, 403)
        await answer(scope, receive, send_with_headers)

    return guard


def _cross_site_error(method: str, headers: Headers) -> str | None:
    host = headers.get("host", "")
    if not _OWN_HOST.fullmatch(host):
        return "Open the console at the address that `gitjournal web` printed."
    is_from_elsewhere = headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
    is_followed_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
    if headers.get("origin", f"http://{host}") != f"http://{host}" or (
        is_from_elsewhere and not is_followed_link
    ):
        return "Other sites cannot use the console. Open it in a tab of its own."
    return None
