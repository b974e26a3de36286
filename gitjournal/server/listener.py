"""The server's end of the local channel, which `gitjournal/channel.py` describes."""

import hmac
import json
import os
import secrets
import shutil
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from gitjournal import channel
from gitjournal.channel import Card

SendAnswer = Callable[[Mapping[str, Any]], None]
"""Returns once the caller has used the answer. Raises `CallerGone`."""
Handler = Callable[[dict[str, Any], SendAnswer], None]
"""Answers a request, or sends nothing to leave it to someone else."""

_HAS_UNIX_SOCKETS = sys.platform != "win32"
_MAX_WAIT_SECONDS = 5.0
# A socket's whole path has about 100 bytes.
_MAX_FOLDER_BYTES = 60


class CallerGone(Exception):
    """The caller gave up before it had used the answer."""


@contextmanager
def listening(
    home: Path, checkout: Path, handle: Handler, client: int | None = None, card_name: str | None = None
) -> Iterator[None]:
    """Answers requests about a checkout, each on a thread of its own. Raises `OSError`."""
    servers = home / channel.SERVERS_FOLDER
    servers.mkdir(mode=0o700, parents=True, exist_ok=True)
    for other in channel.all_cards(str(home)):
        if Path(other.file).name == card_name:
            _remove_files(other)
        else:
            # On a thread, since Windows takes seconds to refuse a connection.
            threading.Thread(target=_remove_if_dead, args=[other], daemon=True).start()
    with ExitStack() as stack:
        listener, address = _listen(stack)
        fields = {
            "address": address,
            "key": secrets.token_hex(),
            "greeting": secrets.token_hex(),
            "checkout": str(checkout),
            "program": channel.PROGRAM,
            "client": client,
        }
        draft = servers / secrets.token_hex(8)
        draft.touch(0o600)
        draft.write_text(json.dumps(fields))
        card = Card(str(draft.replace(servers / (card_name or f"{draft.name}.json"))))
        stack.callback(Path(card.file).unlink, missing_ok=True)
        threading.Thread(
            target=_accept, args=[listener, card, handle], name="gitjournal-channel", daemon=True
        ).start()
        yield


def _listen(stack: ExitStack) -> tuple[socket.socket, str | int]:
    """A listening socket, which `stack` closes, and its address."""
    if not _HAS_UNIX_SOCKETS:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        return listener, listener.getsockname()[1]
    parent = "/tmp" if len(os.fsencode(tempfile.gettempdir())) > _MAX_FOLDER_BYTES else None
    folder = tempfile.mkdtemp(prefix="gitjournal-", dir=parent)
    stack.callback(shutil.rmtree, folder, ignore_errors=True)
    path = str(Path(folder, "channel"))
    listener = stack.enter_context(socket.socket(socket.AF_UNIX))  # type: ignore[attr-defined,unused-ignore]
    listener.bind(path)
    listener.listen()
    return listener, path


def _accept(listener: socket.socket, card: Card, handle: Handler) -> None:
    with suppress(OSError):
        while True:
            connection, _ = listener.accept()
            threading.Thread(target=_serve_connection, args=[connection, card, handle], daemon=True).start()


def _serve_connection(connection: socket.socket, card: Card, handle: Handler) -> None:
    def send_answer(answer: Mapping[str, Any]) -> None:
        deadline = time.monotonic() + _MAX_WAIT_SECONDS
        try:
            channel.send(connection, answer, deadline)
            channel.receive(connection, deadline)
        except OSError as error:
            raise CallerGone from error

    with connection, suppress(OSError, ValueError, CallerGone):
        connection.settimeout(_MAX_WAIT_SECONDS)
        if hmac.compare_digest(connection.recv(len(card.key)), card.key):
            connection.sendall(card.greeting)
            handle(channel.receive(connection, time.monotonic() + _MAX_WAIT_SECONDS), send_answer)


def _remove_if_dead(card: Card) -> None:
    """Removes the files left by a server that was killed."""
    with suppress(OSError):
        try:
            card.connect(_MAX_WAIT_SECONDS).close()
        except (FileNotFoundError, ConnectionRefusedError):
            # A new background process may have taken the card's name meanwhile.
            if Card(card.file).key == card.key:
                _remove_files(card)


def _remove_files(card: Card) -> None:
    Path(card.file).unlink(missing_ok=True)
    folder = Path(str(card.address)).parent
    if folder.name.startswith("gitjournal-"):
        shutil.rmtree(folder, ignore_errors=True)
