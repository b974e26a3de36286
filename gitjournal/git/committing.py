"""Creates commits: the user's git identity, messages that a host will not act on, and SSH signatures."""

import os
import re
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from gitjournal.errors import Misconfigured
from gitjournal.git.command import NO_WINDOW, GitTimeout, try_git
from gitjournal.git.disk import stamp_of
from gitjournal.git.objects import CommitData, Objects, Signature
from gitjournal.git.repository import Repository
from gitjournal.records import trailers
from gitjournal.records.text import printable_line

_ACTIVE_SYMBOL = re.compile(
    r"[\[\]] | [#@!*$%&~^](?=\S) | /(?=[\d/]) | (?<=\w)-(?=\d) | -(?=skip|checks)", re.VERBOSE | re.IGNORECASE
)
_LOOK_ALIKES = str.maketrans(
    "[]#@!*$%&~^/-", "［］＃＠！＊＄％＆～＾\N{DIVISION SLASH}\N{NON-BREAKING HYPHEN}"
)
# Found only in a user's own commit that is replayed. A host may require the sign-off to stay intact.
_PERSON_TRAILER = re.compile(r"[A-Za-z-]+-by: (?P<name>[^<>]*) <[\w.+-]+@[\w.-]+>", re.IGNORECASE)

UNKNOWN = "unknown"
_NO_EMAIL = "unknown@gitjournal.invalid"
_IDENT = re.compile(r"(.*) <(.*)> \d+ [-+]\d+\n")
_USER_KEYS = ("user.name", "user.email")
_SIGNING_SECONDS = 15.0
_MIN_GIT_FOR_SSH_SIGNING = (2, 34)

_SIGNATURE_HEADER = re.compile(rb"^gpgsig (-----BEGIN SSH SIGNATURE-----\n(?: .*\n)*)", re.MULTILINE)
_FINGERPRINT = re.compile(r"SHA256:[A-Za-z0-9+/]+")


def inert(text: str) -> str:
    """Replaces the characters that a git host, issue tracker or CI service would act on with look-alikes.

    Every reference, mention and directive needs an ASCII symbol next to a word, as in `#12`, `@bob`, `GH-12`,
    `/issues/12`, `[skip ci]` and `***NO_CI***`.
    """
    return _ACTIVE_SYMBOL.sub(lambda match: match[0].translate(_LOOK_ALIKES), text)


def inert_message(message: str) -> str:
    """An inert commit message, from which `trailers.values` reads the same values as before."""
    subject, *body = message.split("\n")
    return "\n".join([inert(subject), *map(_inert_body_line, body)])


def _inert_body_line(line: str) -> str:
    if line.partition(": ")[0] in trailers.KEYS:
        # A path must be read back exactly. It holds no URL, so its slashes can stay.
        return _ACTIVE_SYMBOL.sub(lambda match: "/" if match[0] == "/" else trailers.escape(match[0]), line)
    if person := _PERSON_TRAILER.fullmatch(line):
        return inert(line[: person.end("name")]) + line[person.end("name") :]
    return inert(line)


@dataclass(frozen=True)
class Identity:
    """The user's name and address in git's configuration, and whether they sign their commits."""

    name: str | None
    email: str | None
    folder: Path

    @cached_property
    def signs(self) -> bool:
        answer = try_git(self.folder, "config", "--type=bool", "--default=false", "commit.gpgSign")
        return answer.text != "false\n"

    def committer(self) -> Signature:
        return _signature_now(self.name or UNKNOWN, self.email or _NO_EMAIL)

    def author(self, name: str) -> Signature:
        """A commit's author under this name, dated now.

        Another name gets no real address, or `.mailmap` and git hosts would credit this user instead.
        """
        is_own = self.name is None or name.casefold() == self.name.casefold()
        return _signature_now(name, self.email if is_own and self.email else _NO_EMAIL)


def read_identity(folder: Path) -> Identity:
    """The identity that git uses in this folder. Asks git itself, since only git follows `includeIf`."""
    # Without `useConfigOnly` git makes up a name and address from the login and the host's name.
    ident = _IDENT.fullmatch(_answer(folder, "-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"))
    name, email = ident.groups() if ident else (_answer(folder, "config", key) for key in _USER_KEYS)
    return Identity(commit_safe(name) or None, commit_safe(email) or None, folder)


def global_config_stamp() -> tuple[int, ...]:
    """A value that changes when the user's own git configuration does."""
    return stamp_of(Path(os.environ.get("GIT_CONFIG_GLOBAL") or Path.home() / ".gitconfig"))


def commit_safe(name: str) -> str:
    """The name without the characters that would break a commit's header."""
    return " ".join(printable_line(re.sub("[<>]", " ", name)).split())


def store_commit(repository: Repository, data: CommitData, *, sign: bool) -> tuple[str, str | None]:
    """Stores a commit and returns it. If signing fails it is stored unsigned, and the reason is returned too.

    Every commit that may be pushed is made here or by `put_commits`, and both make its message inert.
    """
    data = replace(data, message=inert_message(data.message))
    if not sign:
        return repository.objects.put_commit(data), None
    variables = {}
    for role, who in (("AUTHOR", data.author), ("COMMITTER", data.committer)):
        hours, minutes = divmod(abs(who.offset) // 60, 60)
        variables[f"GIT_{role}_NAME"], variables[f"GIT_{role}_EMAIL"] = who.name, who.email
        variables[f"GIT_{role}_DATE"] = f"@{who.time} {'-' if who.offset < 0 else '+'}{hours:02}{minutes:02}"
    parents = [argument for parent in data.parents for argument in ("-p", parent)]
    try:
        result = try_git(
            repository.root,
            *("-c", "core.fsync=loose-object", "commit-tree", "-S", *parents, data.tree),
            stdin=data.message.encode(),
            variables=variables,
            seconds=_SIGNING_SECONDS,
        )
    except GitTimeout:
        return repository.objects.put_commit(data), "the signer did not answer"
    if result.status != 0:
        problem = ssh_signing_problem(repository.root) or " ".join(result.errors.split())
        return repository.objects.put_commit(data), problem or "the signer failed"
    return result.text.strip(), None


def ssh_signing_problem(folder: Path) -> str | None:
    """A message if git is set to sign with SSH but is too old for that. git's own error names no version."""
    if try_git(folder, "config", "gpg.format").text.strip() != "ssh":
        return None
    version = try_git(folder, "version").text.strip()
    if tuple(map(int, re.findall(r"\d+", version)[:2])) >= _MIN_GIT_FOR_SSH_SIGNING:
        return None
    return f"signing with an SSH key needs git 2.34 or later, and this is {version}"


def _signature_now(name: str, email: str) -> Signature:
    moment = int(time.time())
    return Signature(name, email, moment, time.localtime(moment).tm_gmtoff // 60 * 60)


def _answer(folder: Path, *arguments: str) -> str:
    return try_git(folder, *arguments).output.decode("utf-8", "replace")


def signers(objects: Objects, commits: Iterable[str]) -> dict[str, str | None]:
    """The fingerprint of each commit's key. None where it has no SSH signature, or an invalid one."""
    return {commit: _signer(objects.blob(commit)) for commit in commits}


def own_fingerprint(folder: Path) -> str | None:
    """The fingerprint of the SSH key that git is set to sign with here."""
    key = try_git(folder, "config", "--type=path", "user.signingKey").text.strip().removeprefix("key::")
    if not key or try_git(folder, "config", "gpg.format").text.strip() != "ssh":
        return None
    is_literal = key.startswith(("ssh-", "ecdsa-", "sk-"))
    return _keygen_fingerprint("-l", "-f", "-" if is_literal else str(folder / key), stdin=key.encode())


def _signer(commit: bytes) -> str | None:
    header = _SIGNATURE_HEADER.search(commit, 0, commit.find(b"\n\n") + 1)
    if header is None:
        return None
    # Imported late: few journals are signed.
    import sshsig

    signature = header[1].replace(b"\n ", b"\n")
    signed_bytes = commit[: header.start()] + commit[header.end() :]
    # Much faster than starting ssh-keygen, which handles other kinds of key and malformed input.
    with suppress(
        NotImplementedError, sshsig.InvalidSignature, ValueError, AssertionError, EOFError, struct.error
    ):
        return sshsig.check_signature(signed_bytes, signature).sha256_str()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "signature")
        file.write_bytes(signature)
        return _keygen_fingerprint("-Y", "check-novalidate", "-n", "git", "-s", str(file), stdin=signed_bytes)


def _keygen_fingerprint(*arguments: str, stdin: bytes) -> str | None:
    try:
        result = subprocess.run(
            ["ssh-keygen", *arguments],
            input=stdin,
            capture_output=True,
            timeout=30,
            check=False,
            creationflags=NO_WINDOW,
        )
    except FileNotFoundError:
        raise Misconfigured(
            "ssh-keygen is needed to check signatures.", "Install OpenSSH 8.2 or later."
        ) from None
    match = _FINGERPRINT.search(result.stdout.decode("ascii", "replace"))
    return match[0] if match and result.returncode == 0 else None
