"""The local channel on which hooks and commands ask a running server. `server/listener.py` is its other end.

Each server publishes a card: a JSON file with its address and secrets, which only this user can read. The protocol:

1. The caller sends the card's `key`, and the server answers with the card's `greeting`, so each end knows that
   the other is this user's. A suspended server does not greet, and is skipped.
2. The caller sends a request. The server answers it, or closes the connection to decline it.
3. The caller confirms that it has used the answer, and the server closes the connection.

A request that no MCP server takes goes to the user's background process (`cli/background_server.py`), if it runs.

Messages are lines of JSON. Every hook imports this module, so it uses `_socket`, and avoids `pathlib` and `typing`.
"""

import _socket
import json
import os
import select
import sys
import time

from gitjournal.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

SERVERS_FOLDER = "servers"
_SERVER_SUFFIX = ".json"
BACKGROUND_SUFFIX = ".background"
# Two installations may have one version number and differ, and a reinstall may keep the path too.
PROGRAM = f"{__version__} {os.path.dirname(__file__)} {os.stat(__file__).st_mtime_ns}"
_GREETING_SECONDS = 0.25
# The system accepts a connection at once for a live server, but Windows is slow to refuse one for a dead one.
_CONNECT_SECONDS = 0.05
_HANG_UP_SECONDS = 0.1
_FORWARDED_VARIABLES = ("GITJOURNAL_", "TEAM_AUTHOR", "FLAG_VOCABULARY")
_CHECKSUM_PRIME = 2**64 - 59


class NoAnswer(Exception):
    """A server took the request, and did not answer in time."""


class Card:
    """What a running server has published about itself."""

    def __init__(self, file: str) -> None:
        """Raises `OSError`, or `ValueError`, `KeyError` or `TypeError` if the file is not a valid card."""
        with open(file, "rb") as stream:
            fields = json.load(stream)
        self.file = file
        self.address: str | int = fields["address"]
        """The path of a Unix socket, or on Windows a loopback port."""
        self.key: bytes = fields["key"].encode()
        self.greeting: bytes = fields["greeting"].encode()
        self.checkout: str = fields["checkout"]
        """Where the server started."""
        self.program: str = fields["program"]
        self.client: int | None = fields["client"]
        """The process id of the one client that it serves."""

    @property
    def reported(self) -> str | None:
        home = os.path.dirname(os.path.dirname(self.file))
        return reported_folder(home, self.client) if self.client else None

    def serves(self, folder: str) -> bool:
        return _is_within(folder, self.checkout) or _is_within(folder, self.reported)

    def connect(self, seconds: float) -> _socket.socket:
        """Raises `OSError`."""
        is_port = isinstance(self.address, int)
        connection = _socket.socket(_socket.AF_INET if is_port else _socket.AF_UNIX)  # type: ignore[attr-defined,unused-ignore]
        try:
            connection.settimeout(seconds)
            connection.connect(("127.0.0.1", self.address) if is_port else str(self.address))
        except OSError:
            connection.close()
            raise
        return connection


def all_cards(home: str, endings: str | tuple[str, ...] = (_SERVER_SUFFIX, BACKGROUND_SUFFIX)) -> list[Card]:
    folder = os.path.join(home, SERVERS_FOLDER)
    cards = []
    for name in os.listdir(folder) if os.path.isdir(folder) else []:
        if name.endswith(endings):
            try:
                cards.append(Card(os.path.join(folder, name)))
            except (OSError, ValueError, KeyError, TypeError):
                continue
    return cards


def running_servers(home: str) -> list[Card]:
    """The cards of this installation's MCP servers."""
    return [card for card in all_cards(home, _SERVER_SUFFIX) if card.program == PROGRAM]


def background_card_name() -> str:
    """Names the card of the background process for this installation and this configuration of git."""
    git_settings = sorted(item for item in os.environ.items() if item[0].startswith(("GIT_CONFIG", "EMAIL")))
    text = ascii([PROGRAM, sys.prefix, os.path.expanduser("~"), describe_environment(), git_settings])
    # Importing `hashlib` would slow every hook.
    return f"{int.from_bytes(text.encode()) % _CHECKSUM_PRIME:016x}{BACKGROUND_SUFFIX}"


def reported_folder(home: str, client: int, since: float = 0) -> str | None:
    """Where a client's hooks last said that its agent works, if they said so after a Unix time."""
    file = os.path.join(home, SERVERS_FOLDER, f"{client}.folder")
    try:
        with open(file, "rb") as stream:
            return os.fsdecode(stream.read()) if os.path.getmtime(file) >= since else None
    except OSError:
        return None


def write_reported_folder(home: str, client: int, folder: str) -> None:
    """Records where a client's agent works, for that client's server, which may not have started yet."""
    servers = os.path.join(home, SERVERS_FOLDER)
    os.makedirs(servers, mode=0o700, exist_ok=True)
    draft = os.path.join(servers, f"{client}.{os.urandom(4).hex()}")
    with open(draft, "wb") as stream:
        stream.write(os.fsencode(folder))
    os.replace(draft, os.path.join(servers, f"{client}.folder"))


def describe_environment() -> list[object]:
    """What changes an answer and cannot be handed to a server: the time zone, and who the user is to git."""
    git_variables = ("GIT_CONFIG_GLOBAL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL")
    config_home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return [time.localtime().tm_gmtoff, os.path.normpath(config_home), *map(os.environ.get, git_variables)]


def describe_caller(arguments: list[str], folder: str) -> "dict[str, Any]":
    """The part of every request from which a server works out this process's settings."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_FORWARDED_VARIABLES) and "TOKEN" not in name
    }
    return {
        "arguments": arguments,
        "folder": folder,
        "variables": variables,
        "surroundings": describe_environment(),
    }


def ask(
    home: str, request: "dict[str, Any]", deadline: float, use_answer: "Callable[[dict[str, Any]], None]"
) -> bool:
    """Gives `use_answer` the answer of a server for the caller's project. False if no server takes the request.

    The request includes `describe_caller`. Raises `NoAnswer` at the deadline, which is a `time.monotonic`.
    """
    project = _project_of(request)
    servers = [card for card in running_servers(home) if card.serves(project)]
    return ask_among(servers, request, deadline, use_answer) or ask_among(
        all_cards(home, background_card_name()), request, deadline, use_answer
    )


def ask_among(
    cards: list[Card],
    request: "dict[str, Any]",
    deadline: float,
    use_answer: "Callable[[dict[str, Any]], None]",
) -> bool:
    """As `ask`, for the first of these servers that takes the request."""
    for connection in _authenticated_connections(cards):
        try:
            send(connection, request, deadline)
            answer = receive(connection, deadline)
        except TimeoutError:
            raise NoAnswer from None
        except OSError:
            continue
        use_answer(answer)
        _confirm(connection)
        return True
    return False


def send(connection: _socket.socket, message: object, deadline: float) -> None:
    """Raises `TimeoutError`, or another `OSError` if the other end has hung up."""
    _set_deadline(connection, deadline)
    connection.sendall(json.dumps(message).encode() + b"\n")


def receive(connection: _socket.socket, deadline: float) -> "Any":
    """Raises as `send` does."""
    line = bytearray()
    while not line.endswith(b"\n"):
        _set_deadline(connection, deadline)
        chunk = connection.recv(1 << 16)
        if not chunk:
            raise ConnectionResetError
        line += chunk
    return json.loads(line)


def _set_deadline(connection: _socket.socket, deadline: float) -> None:
    # A timeout of 0 would mean non-blocking, which raises another error.
    connection.settimeout(max(0.001, deadline - time.monotonic()))


def _confirm(connection: _socket.socket) -> None:
    """Confirms the answer, and gives the server a moment to record that."""
    try:
        send(connection, True, time.monotonic() + _HANG_UP_SECONDS)
        connection.recv(1)
    except OSError:
        pass


def _authenticated_connections(cards: list[Card]) -> "Iterator[_socket.socket]":
    """Connections to the servers, in the order in which they greet us."""
    greetings = {}
    for card in cards:
        try:
            connection = card.connect(_CONNECT_SECONDS)
            connection.sendall(card.key)
        except OSError:
            continue
        greetings[connection] = card.greeting
    waiting = list(greetings)
    deadline = time.monotonic() + _GREETING_SECONDS
    try:
        while waiting:
            ready, _, _ = select.select(waiting, [], [], max(0.0, deadline - time.monotonic()))
            if not ready:
                return
            connection = ready[0]
            waiting.remove(connection)
            try:
                greeting = connection.recv(len(greetings[connection]))
            except OSError:
                continue
            if greeting == greetings[connection]:
                yield connection
    finally:
        for connection in greetings:
            connection.close()


def _project_of(request: "dict[str, Any]") -> str:
    arguments = request["arguments"]
    named_project = request["variables"].get("GITJOURNAL_PROJECT", "").strip()
    if "--project" in arguments[:-1]:
        named_project = arguments[arguments.index("--project") + 1]
    project: str = os.path.join(request["folder"], os.path.expanduser(named_project))
    return os.path.realpath(project)


def _is_within(folder: str, root: str | None) -> bool:
    if not root:
        return False
    return os.path.normcase(os.path.join(folder, "")).startswith(os.path.normcase(os.path.join(root, "")))
