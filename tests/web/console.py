"""A real `gitjournal web` process, and a plain HTTP client for it."""

import html
import http.client
import os
import re
import subprocess
from contextlib import closing, contextmanager
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.harness import GITJOURNAL

PAGES = (
    "/",
    "/new",
    "/inbox",
    "/tidy",
    "/board",
    "/conflicts",
    "/lessons",
    "/files",
    "/graph",
    "/activity",
    "/sync",
)

FIRST = 100_000_000_000_000


@dataclass(frozen=True)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    html: str

    @property
    def text(self):
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", self.html)).split())

    def field(self, name):
        return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', self.html)[1])


@dataclass(frozen=True)
class Site:
    address: str
    space: str | None = None

    def url(self, path, /, **query):
        query = {name: value for name, value in ({"space": self.space} | query).items() if value is not None}
        return self.address + path + (f"?{urlencode(query)}" if query else "")

    def get(self, path, headers=None, /, **query):
        return self._send("GET", self.url(path, **query), None, headers)

    def post(self, path, headers=None, /, **form):
        page = self.get("/sync")
        form = {name: page.field(name) for name in ("token", "journal")} | form
        return self._send("POST", self.url(path), urlencode(form), headers)

    def follow(self, reply):
        return self._send("GET", self.address + reply.headers["location"], None, None)

    def _send(self, method, url, body, headers):
        with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
            connection.request(method, url.removeprefix(self.address), body, headers or {})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read().decode())


@contextmanager
def console(*arguments, env, cwd=None):
    """It must stop cleanly when asked. A `--port` among the arguments replaces the free one."""
    variables = os.environ | {name: str(value) for name, value in env.items()}
    command = [*GITJOURNAL, "web", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables, cwd=cwd) as process:
        try:
            address = process.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/", address)
            yield Site(address.rstrip("/"))
        finally:
            process.terminate()
        assert process.wait(30) == 0, f"It exited with {process.returncode}."


def write(developer, texts, start=0):
    """Commits an entry for each YAML text, and returns their ids."""
    ids = range(FIRST + start, FIRST + start + len(texts))
    developer.commit({f"entries/{entry_id}.yaml": text for entry_id, text in zip(ids, texts, strict=True)})
    return list(ids)


def rows(page):
    return list(map(int, re.findall(r'class="title"[^>]*href="/entries/(\d+)', page.html)))


def follow(site, page, pattern):
    """Opens the first link whose tag and text match."""
    tags = (found[0] for found in re.finditer(r"<a [^>]*>.*?</a>", page.html, re.DOTALL))
    link = next(tag for tag in tags if re.search(pattern, tag, re.DOTALL))
    address = urlsplit(html.unescape(re.search('href="(.*?)"', link)[1]))
    return site.get(address.path, **dict(parse_qsl(address.query)))
