"""Parses the addresses of git hosts and of their repositories."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

GITHUB_API = "https://api.github.com"

_ADDRESS = re.compile(
    r"(?:(?P<web>https?://(?P<host>[\w.-]+)(?::\d+)?(?:/[\w.-]+)*?)/"
    r"|ssh://(?:[^@/]+@)?(?P<ssh_host>[\w.-]+)(?::\d+)?/"
    r"|(?:[^@/:]+@)?(?P<short_host>[\w.-]{2,}):/?)"
    r"(?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?",
    re.ASCII,
)


class HostedRepository(NamedTuple):
    host: str
    web: str | None
    """The server's web URL. None for an SSH address."""
    name: str
    """`owner/repo`"""

    def is_on(self, server: str) -> bool:
        if self.web:
            return self.web.lower() == server.lower()
        return self.host.removeprefix("ssh.") == urlsplit(server).hostname


def parse_repository_url(url: str) -> HostedRepository | None:
    """Splits a git address into its host and `owner/repo`. None if it has no such form."""
    if match := _ADDRESS.fullmatch(url):
        return HostedRepository(
            (match["host"] or match["ssh_host"] or match["short_host"]).lower(), match["web"], match["name"]
        )
    return None


def server_url_from_api(api_url: str) -> str:
    """Derives a server's web address from that of its API.

    GitHub keeps its API at api.HOST, GitHub Enterprise Server at HOST/api/v3, and Gitea at HOST/api/v1.
    """
    server, count = re.subn(r"/api(/v\d+)?$", "", api_url.rstrip("/"))
    return server if count else server.replace("://api.", "://", 1)
