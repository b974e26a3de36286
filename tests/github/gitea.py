"""A real Gitea on 127.0.0.1, which contacts no other host."""

import base64
import getpass
import json
import os
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.error import HTTPError, URLError
from urllib.request import ProxyHandler, Request, build_opener

from tests.harness import eventually
from tests.loopback import HOST, free_port, program

PASSWORD = "password-of-this-test"
_CONFIG = """\
RUN_USER = {user}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = {host}
HTTP_PORT = {port}
ROOT_URL = http://{host}:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
"""


@dataclass(frozen=True)
class Gitea:
    url: str

    def ask(self, user, verb, path, **body):
        login = base64.b64encode(f"{user}:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
        data = json.dumps(body).encode() if body else None
        request = Request(f"{self.url}/api/v1{path}", data, headers, method=verb)
        try:
            with build_opener(ProxyHandler({})).open(request, timeout=60) as answer:
                return json.loads(answer.read() or "{}")
        except HTTPError as refusal:
            with refusal:
                raise Refused(f"{refusal.code} {refusal.read().decode()}") from None

    def is_up(self):
        with suppress(URLError, ConnectionError):
            return self.ask("alice", "GET", "/version")
        return False


class Refused(Exception):
    pass


@contextmanager
def gitea(folder):
    """With the users alice and bob."""
    # Each push starts the program three times, and garbage collection takes half of each start.
    variables = os.environ | {"GOGC": "off", "GOMEMLIMIT": "600MiB"}
    folder.mkdir()
    port = free_port()
    (folder / "app.ini").write_text(_CONFIG.format(user=getpass.getuser(), host=HOST, port=port))
    command = [
        program("gitea"),
        "--work-path",
        folder,
        "--custom-path",
        folder,
        "--config",
        folder / "app.ini",
    ]
    user = ["--username", "alice", "--password", PASSWORD, "--email", "alice@example.com", "--admin"]
    for step in (["migrate"], ["admin", "user", "create", *user, "--must-change-password=false"]):
        done = subprocess.run([*command, *step], capture_output=True, text=True, env=variables)
        assert done.returncode == 0, done.stdout + done.stderr
    with (
        (folder / "output").open("wb") as log,
        subprocess.Popen([*command, "web"], stdout=log, stderr=log, env=variables) as web,
    ):
        try:
            server = Gitea(f"http://{HOST}:{port}")
            eventually(lambda: web.poll() is not None or server.is_up())
            assert web.poll() is None, (folder / "output").read_text()
            bob = {"username": "bob", "password": PASSWORD, "email": "bob@example.com"}
            server.ask("alice", "POST", "/admin/users", **bob, must_change_password=False)
            yield server
        finally:
            web.kill()
