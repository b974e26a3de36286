"""Sends notifications to chat, mail or the desktop: a user's new inbox items, and the team's new flags.

A user's addresses come from their config file, never from a journal. An address is a secret, so no error or
log repeats it. Inbox items are sent by a separate process, so that no command waits for a service.
"""

import hashlib
import logging
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from filelock import FileLock

from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.inbox import MAX_KEYS_KEPT, Item, inbox_items, other_editors, unread
from gitjournal.errors import InvalidInput, JournalError, Misconfigured, SyncFailed
from gitjournal.git.command import NO_WINDOW
from gitjournal.git.locks import try_lock
from gitjournal.integrations.detached import start_detached
from gitjournal.journal.clone import Clone
from gitjournal.journal.settings import changing_user_config, read_user_config
from gitjournal.records import fields
from gitjournal.records.record import Record
from gitjournal.records.text import excerpt

if TYPE_CHECKING:
    from apprise import Apprise

# Teams has the lowest limit of the chat services: 1,000 characters.
_MAX_CHARACTERS = 900
_TEXT_CHARACTERS = 160
_SINGLE_TEXT_CHARACTERS = 600
# Each service has its own markup and its own way to escape it, and some have none. Look-alikes suit them all.
_LOOK_ALIKES = str.maketrans("@<>[]`*~|\\_#&$", "＠‹›［］ˋ∗∼¦＼＿＃＆＄")
# The last four mean nothing inside a word, and are left there for the sake of names in code and of links.
_MARKUP = re.compile(r"[@<>\[\]`*~|\\]|(?<![^\W_])[_#]|_(?![^\W_])|&(?=#?\w+;)|\$(?!\d)")

DESKTOP = "desktop"
_DESKTOP_ADDRESSES = {"darwin": "macosx://", "win32": "windows://"}
_TIMEOUT_SECONDS = 20

_ADDRESSES_KEY = "notify"
_RECIPIENT_KEY = "notify_as"

_LOCK = "notify.lock"
_GATHERING_SECONDS = 20.0
_RETRY_SECONDS = 300.0


class Line(NamedTuple):
    """One item. Any of its texts may be stored text."""

    label: str
    id: int
    author: str
    text: str
    target: str | None = None
    other_editors: str = ""


class Notification(NamedTuple):
    title: str
    body: str


def inert(text: str, limit: int) -> str:
    """The start of a text on one line, with no secret, mention or markup."""
    return _MARKUP.sub(lambda match: match[0].translate(_LOOK_ALIKES), excerpt(text, limit))


def compose(title: str, lines: Sequence[Line], command: str) -> Notification:
    """Build one message from as many lines as fit, naming the command that lists the rest."""
    limit = _TEXT_CHARACTERS if lines[1:] else _SINGLE_TEXT_CHARACTERS
    shown: list[str] = []
    for line in lines:
        target = f" for {inert(line.target, 40)}" if line.target else ""
        text = f": “{inert(line.text, limit)}”" if line.text else ""
        author = f"{inert(line.author, 40)} {inert(line.other_editors, 160)}".rstrip()
        # Stored text never starts a line, where it could be a heading, a list or a command.
        item_text = f"• {inert(line.label, 40)} {line.id}{target} from {author}{text}"
        if sum(map(len, shown)) + len(item_text) > _MAX_CHARACTERS:
            shown.append(f"And {len(lines) - len(shown):,} more. Run: {command}")
            break
        shown.append(item_text)
    return Notification(f"gitjournal: {inert(title, 120)}", "\n".join(shown))


def get_service_name(address: str) -> str:
    """The name of the service that an address leads to. It uses no network. Raises `JournalError`."""
    return "Desktop" if address == DESKTOP else str(_apprise_client(address)[0].service_name)


def send(address: str, message: Notification) -> None:
    """Raises `JournalError` unless the service took the message."""
    if address == DESKTOP and sys.platform not in _DESKTOP_ADDRESSES:
        _notify_send(message)
        return
    client = _apprise_client(_DESKTOP_ADDRESSES[sys.platform] if address == DESKTOP else address)
    body, body_format = message.body, "text"
    if "MSTeams" in str(client[0].service_name):
        # A Teams card breaks a line only at an empty one. The text has no markup, so it needs no backslashes.
        body, body_format = body.replace("\n", "\n\n"), "markdown"
    if not client.notify(body, message.title, body_format=body_format, timeout=_TIMEOUT_SECONDS):
        raise SyncFailed(
            f"{get_service_name(address)} did not take the message.",
            "On macOS, install terminal-notifier."
            if address == DESKTOP
            else "Check the address and your network. `apprise -vv -b test ADDRESS` shows the service's answer.",
        )


def _apprise_client(address: str) -> "Apprise":
    try:
        # Imported late: it is an extra, and takes seconds to load its services.
        from apprise import Apprise
    except ImportError:
        raise Misconfigured(
            "Sending messages needs the `notify` extra, which is not installed.",
            "Run `pipx inject gitjournal apprise`, or `pip install '.[notify]'` in gitjournal's source folder.",
        ) from None
    # apprise's warnings include addresses, which are secret.
    logging.getLogger("apprise").propagate = False
    service = Apprise.instantiate(address)
    if service is None:
        raise InvalidInput(
            "That is not the address of a service that apprise knows.",
            "Give `desktop`, a Slack webhook, a Teams webhook made with Workflows, a Discord webhook at "
            "discord.com (without `ptb.` or `canary.`), or an address such as ntfys://HOST/TOPIC.",
        )
    return Apprise(service)


def _notify_send(message: Notification) -> None:
    """apprise reaches a Linux desktop only through bindings that must be compiled, which few installs have."""
    hint = "Install libnotify's `notify-send`, and run this in a desktop session."
    if not (program := shutil.which("notify-send")):
        raise Misconfigured("`notify-send` is not on PATH.", hint)
    try:
        subprocess.run(
            [program, "--app-name=gitjournal", "--", message.title, message.body.replace("&", "&amp;")],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=True,
            creationflags=NO_WINDOW,
        )
    except (subprocess.SubprocessError, OSError):
        raise SyncFailed("The desktop did not take the message.", hint) from None


def post_flags(addresses: Sequence[str], journal: str, flags: Mapping[int, Record]) -> list[str]:
    """Send one message to each address, and return an error for each that failed."""
    lines = [
        Line(f"{flag.flag_type} flag", flag_id, flag.author or "someone", flag.content, flag.target_user)
        for flag_id, flag in flags.items()
    ]
    noun = "flag" if len(lines) == 1 else "flags"
    message = compose(f"{len(lines):,} new {noun} in {journal}", lines, "gitjournal flags")
    problems = []
    for number, address in enumerate(addresses, 1):
        try:
            send(address, message)
        except JournalError as error:
            problems.append(f"Address {number} of `notify-urls`: {error}")
    return problems


def read_addresses(home: Path) -> list[str]:
    listed = read_user_config(home, {_ADDRESSES_KEY: fields.list_of(fields.text)}).get(_ADDRESSES_KEY, ())
    return list(dict.fromkeys(filter(None, map(str.strip, listed))))


def read_recipient(home: Path) -> str | None:
    """Return whose inbox is sent, if not git's user. An author given to one command or server does not count."""
    config = read_user_config(home, dict.fromkeys((_RECIPIENT_KEY, "author"), fields.text))
    name: str | None = config.get(_RECIPIENT_KEY) or config.get("author")
    return name


def add_address(home: Path, address: str, recipient: str | None = None) -> None:
    with changing_user_config(home) as config:
        if recipient:
            config[_RECIPIENT_KEY] = recipient
        config[_ADDRESSES_KEY] = list(dict.fromkeys([*read_addresses(home), address]))


def remove_address(home: Path, address: str) -> None:
    with changing_user_config(home) as config:
        config[_ADDRESSES_KEY] = [other for other in read_addresses(home) if other != address]


def _address_digest(address: str) -> str:
    """Identify an address in a clone's state. The digest is too short to confirm a guessed password."""
    return hashlib.sha256(address.encode(errors="replace")).hexdigest()[:6]


def start_sender_if_due(clone: Clone) -> None:
    """Starts `gitjournal notify send` if the journal has changed, or something is left to try again."""
    with suppress(JournalError, OSError):
        if not read_addresses(clone.settings.home):
            return
        version, start_file = _state_version(clone), clone.state("notify-started")
        last_start, state = start_file.read(), clone.state("notified").read()
        is_done = state.get("version") == version and not state.get("problems")
        seconds_since_start = time.time() - last_start.get("at", 0)
        was_tried = last_start.get("version") == version and 0 <= seconds_since_start < _RETRY_SECONDS
        if not (is_done or was_tried):
            start_file.write({"version": version, "at": time.time()})
            variables = {"GITJOURNAL_HOME": str(clone.settings.home)}
            root = str(clone.repository.root)
            start_detached("gitjournal", "notify", "send", "--team", root, variables=variables)


def send_new_items(context: CallContext) -> None:
    """Send new inbox items until the journal stops changing, unless another process is already sending."""
    clone = context.open_team()
    lock, version = FileLock(clone.repository.state_dir / _LOCK), None
    # Compare outside the lock, so that a change is not missed when its own sender found the lock taken.
    while version != _state_version(clone) and try_lock(lock):
        try:
            since_last = time.time() - clone.state("notified").read().get("sentAt", 0)
            time.sleep(max(0, _GATHERING_SECONDS - abs(since_last)))
            version = _state_version(clone)
            _send_unsent(Call(context), version)
        finally:
            lock.release()


def last_send_error(clone: Clone, address: str) -> str | None:
    """Why the last message to this address failed, if it did."""
    problem = clone.state("notified").read().get("problems", {}).get(_address_digest(address))
    return problem and str(problem)


def _send_unsent(call: Call, version: str) -> None:
    clone, items = call.clone, unread(call, inbox_items(call))
    file, problems = clone.state("notified"), {}
    state = file.read()
    for address in read_addresses(clone.settings.home):
        sent_file = clone.state(f"sent.{_address_digest(address)}")
        sent = dict.fromkeys(sent_file.read().get("keys", ()))
        if not (unsent := [item for item in items if item.key not in sent]):
            continue
        lines = [_inbox_line(call, item) for item in unsent]
        message = compose(f"{len(unsent):,} new for you in {call.manifest.name}", lines, "gitjournal inbox")
        try:
            send(address, message)
        except JournalError as error:
            problems[_address_digest(address)] = str(error)
            continue
        keys = dict.fromkeys(item.key for item in items)
        removed = [key for key in sent if key not in keys]
        sent_file.write({"keys": [*removed[-MAX_KEYS_KEPT:], *keys]})
        state["sentAt"] = time.time()
    file.write(state | {"version": version, "problems": problems})


def _inbox_line(call: Call, item: Item) -> Line:
    author, editors = item.passed_by or item.author, other_editors(call, item, str)
    return Line(item.label, item.id, author, item.content, other_editors=editors)


def _state_version(clone: Clone) -> str:
    """Changes when there may be something to send: with the journal, and with the addresses."""
    digests = map(_address_digest, read_addresses(clone.settings.home))
    return " ".join([clone.repository.head() or "", *digests])
