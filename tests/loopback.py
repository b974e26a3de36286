"""Real git servers on 127.0.0.1: smart HTTP, SSH, and a port that never answers."""

import base64
import getpass
import os
import select
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.harness import eventually, git
from tests.odd_git import plain_environment

HOST = "127.0.0.1"


def program(name):
    """Skips the test if the program is missing, or fails it where REQUIRE_TEST_PROGRAMS is set."""
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/usr/local/sbin"]))
    if found is None:
        (pytest.fail if os.environ.get("REQUIRE_TEST_PROGRAMS") else pytest.skip)(f"{name} is not installed.")
    return found


def hook(git_dir, name, script):
    (git_dir / "hooks" / name).write_text(f"#!/bin/sh\n{script}\n", newline="\n")
    (git_dir / "hooks" / name).chmod(0o755)


def give_credentials(clone, user, password):
    """Makes a helper with this answer the clone's only one. With no clone, it is global, as `join` needs."""
    answer = shlex.join(["printf", r"%s\n", f"username={user}", f"password={password}"])
    folder, scope = (clone, "--local") if clone else (Path.home(), "--global")
    git(folder, "config", scope, "--replace-all", "credential.helper", "")
    git(folder, "config", scope, "--add", "credential.helper", f"!f() {{ {answer}; }}; f")


@contextmanager
def http_remote(repository, passwords, read_only=(), port=0):
    """The URL of a bare repository. `passwords` maps each user to theirs; hooks see the user as REMOTE_USER."""
    with ThreadingHTTPServer((HOST, port), _GitHandler) as server:
        server.root, server.passwords, server.read_only = repository.parent, passwords, read_only
        thread = threading.Thread(target=server.serve_forever, args=[0.02])
        thread.start()
        try:
            yield f"http://{HOST}:{server.server_port}/{repository.name}"
        finally:
            server.shutdown()
            thread.join()


class _GitHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self._body()
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        user, _, password = login.partition(":")
        if self.server.passwords.get(user) != password:
            self._answer(401, {"WWW-Authenticate": 'Basic realm="git"'})
        elif user in self.server.read_only and self.path.endswith("git-receive-pack"):
            self._answer(403, {})
        else:
            head, _, content = self._backend(user, body).partition(b"\r\n\r\n")
            headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
            self._answer(int(headers.pop("Status", "200")[:3]), headers, content)

    do_POST = do_GET

    def log_message(self, *_):
        pass

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def _backend(self, user, body):
        path, _, query = self.path.partition("?")
        request = {
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "CONTENT_LENGTH": str(len(body)),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "REMOTE_ADDR": HOST,
            "REMOTE_USER": user,
        }
        command = ["git", "http-backend"]
        return subprocess.run(
            command, input=body, env=plain_environment() | request, capture_output=True
        ).stdout

    def _answer(self, status, headers, content=b""):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


@dataclass(frozen=True)
class SshRemote:
    url: str
    folder: Path

    def command(self, *, knows_host=True):
        """For GIT_SSH_COMMAND or `core.sshCommand`. It reads nothing of the user's, and would prompt if it could."""
        options = {
            "IdentityFile": self.folder / "user_key",
            "IdentitiesOnly": "yes",
            "IdentityAgent": "none",
            "UserKnownHostsFile": self.folder / ("known_hosts" if knows_host else "no_hosts"),
            "GlobalKnownHostsFile": os.devnull,
            # The default exchange costs several times the rest of a connection.
            "KexAlgorithms": "curve25519-sha256",
        }
        return shlex.join(
            ["ssh", "-F", os.devnull, *(f"-o{name}={value}" for name, value in options.items())]
        )


@contextmanager
def ssh_remote(repository, *, password_only=False):
    """OpenSSH's server, for the user who runs the tests. No password ever opens it."""
    if sys.platform == "win32":
        pytest.skip("sshd runs only as a service there.")
    sshd = program("sshd")
    if sys.platform == "linux" and os.geteuid() == 0:
        # As root, sshd needs this empty folder, which its service would have made.
        Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        for key in ("host_key", "user_key"):
            subprocess.run(
                [program("ssh-keygen"), "-qt", "ed25519", "-N", "", "-f", folder / key], check=True
            )
        (folder / "known_hosts").write_text(f"[{HOST}]:{port} {(folder / 'host_key.pub').read_text()}")
        (folder / "authorized_keys").write_text(f"restrict {(folder / 'user_key.pub').read_text()}")
        settings = {
            "ListenAddress": f"{HOST}:{port}",
            "HostKey": folder / "host_key",
            "AuthorizedKeysFile": folder / "authorized_keys",
            "AllowUsers": "no-such-user" if password_only else getpass.getuser(),
            "PubkeyAuthentication": "no" if password_only else "yes",
            "PasswordAuthentication": "yes" if password_only else "no",
            "KbdInteractiveAuthentication": "no",
            "PidFile": "none",
            # The temporary folder's parent is open to all.
            "StrictModes": "no",
            "AcceptEnv": "GIT_PROTOCOL",
            "SetEnv": f'"HOME={folder}" GIT_CONFIG_NOSYSTEM=1 "PATH={os.environ["PATH"]}"',
        }
        (folder / "config").write_text("".join(f"{key} {value}\n" for key, value in settings.items()))
        (log := folder / "log").touch()
        with subprocess.Popen([sshd, "-D", "-f", folder / "config", "-E", log]) as server:
            try:
                eventually(lambda: "Server listening" in log.read_text() or server.poll() is not None)
                assert server.poll() is None, log.read_text()
                yield SshRemote(f"ssh://{getpass.getuser()}@{HOST}:{port}{repository}", folder)
            finally:
                server.terminate()


@dataclass(frozen=True)
class Stall:
    listener: socket.socket

    def url(self, scheme="http"):
        return f"{scheme}://{HOST}:{self.listener.getsockname()[1]}/remote.git"

    def has_caller(self):
        return bool(select.select([self.listener], [], [], 0)[0])


@contextmanager
def stalled_remote():
    """A port where connections succeed, and nothing is ever said."""
    with socket.create_server((HOST, 0)) as listener:
        yield Stall(listener)


def free_port():
    """A port with no listener. A closed connection lingers on it, so for a minute nobody else is given it."""
    with socket.create_server((HOST, 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return listener.getsockname()[1]
