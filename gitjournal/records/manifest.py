"""`gitjournal.yaml`, which marks a repository as a journal and holds its settings, members and access rules."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from gitjournal.records import fields, vocabulary
from gitjournal.records.fields import BadField, Reader, read_document, read_fields, without_empty
from gitjournal.records.text import excerpt
from gitjournal.records.vocabulary import loose_term
from gitjournal.records.yaml_files import BadFile, read_yaml

FORMAT = 1
VIEWER, EDITOR, MANAGER = ROLES = ("viewer", "editor", "manager")
CREATE, UPDATE, DELETE, RESOLVE = ACTIONS = ("create", "update", "delete", "resolve")
ANY = "*"

_PUBLIC_KEY = re.compile(r"((?:ssh|ecdsa|sk)-[\w@.-]+)\s+(AAAA[A-Za-z0-9+/]+={0,2})(?:\s.*)?", re.DOTALL)
_REPOSITORY = re.compile(r"(?:.*\bgithub\.com[:/])?([\w.-]+/[\w.-]+?)(?:\.git)?/?", re.ASCII)
_BRANCH = re.compile(r"\w+([./-]\w+)*", re.ASCII)


def public_key(typed: Any) -> str:
    """Reads an SSH public key, and drops its comment."""
    match = _PUBLIC_KEY.fullmatch(fields.text(typed).strip())
    if not match or len(match[2]) % 4:
        raise ValueError("expected an SSH public key, such as the line in ~/.ssh/id_ed25519.pub")
    return f"{match[1]} {match[2]}"


def key_fingerprint(key: str) -> str:
    """A public key's fingerprint, as `ssh-keygen -l` prints it."""
    digest = hashlib.sha256(base64.b64decode(key.split()[1])).digest()
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")


def _read_choice(allowed: Sequence[str], typed: Any) -> str:
    if (word := loose_term(fields.text(typed))) not in allowed:
        raise ValueError(f"expected {', '.join(allowed)}, not {excerpt(word)!r}")
    return word


def _read_keys(value: Any) -> dict[str, str]:
    if isinstance(value, Mapping):
        return {str(name): public_key(key) for name, key in value.items()}
    return {f"key{number}": key for number, key in enumerate(fields.list_of(public_key)(value), 1)}


def _read_strictly(raw: Any, readers: Mapping[str, Reader]) -> dict[str, Any]:
    """Reads the fields and rejects unknown keys, since a misspelt key could grant the wrong access."""
    known, unknown = read_fields(raw, readers)
    if unknown:
        raise ValueError(f"{excerpt(next(iter(unknown)))!r} is none of {', '.join(readers)}")
    return known


@dataclass(frozen=True)
class Member:
    """A person on the team: their role, the names that they go by, and their signing keys."""

    name: str
    role: str | None = None
    """None means editor, if any member has a role."""
    login: str | None = None
    emails: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    keys: Mapping[str, str] = field(default_factory=dict)

    @property
    def spellings(self) -> tuple[str, ...]:
        return (self.name, *filter(None, [self.login]), *self.emails, *self.aliases)

    def is_named(self, typed: str) -> bool:
        """Whether this is one of the member's spellings, whatever its case or a leading `@`."""
        return typed.strip().removeprefix("@").casefold() in map(str.casefold, self.spellings)

    @classmethod
    def from_fields(cls, raw: Any) -> Self:
        readers: dict[str, Reader] = {
            "name": fields.text,
            "role": lambda typed: _read_choice(ROLES, typed),
            "login": lambda typed: fields.text(typed).removeprefix("@"),
            "emails": fields.words,
            "aliases": fields.words,
            "keys": _read_keys,
        }
        known = _read_strictly({"name": raw} if isinstance(raw, str) else raw, readers)
        if "name" not in known:
            raise ValueError("a member needs a `name`")
        return cls(**known)

    def to_fields(self) -> dict[str, Any]:
        return without_empty(vars(self) | {"emails": list(self.emails), "aliases": list(self.aliases)})


@dataclass(frozen=True)
class Rule:
    """Forbids someone an action on a kind of record. A rule only ever denies."""

    who: str = ANY
    """A member, or `member/key`."""
    kind: str = ANY
    action: str = ANY

    def __str__(self) -> str:
        return f"{{who: {excerpt(self.who)}, kind: {excerpt(self.kind)}, action: {self.action}}}"

    @classmethod
    def from_fields(cls, raw: Any) -> Self:
        readers: dict[str, Reader] = {
            "who": fields.text,
            "kind": lambda typed: loose_term(fields.text(typed)),
            "action": lambda typed: _read_choice((*ACTIONS, ANY), typed),
        }
        return cls(**_read_strictly(raw, readers))


def read_members(value: Any) -> tuple[Member, ...]:
    """Reads the members. Roles need a manager, and no two members may share a login, address or key."""
    members: tuple[Member, ...] = fields.list_of(Member.from_fields)(value)
    roles = {member.role for member in members} - {None}
    if roles and MANAGER not in roles:
        raise ValueError("a journal with roles needs a manager, and its last one cannot be removed")
    owners: dict[str, Member] = {}
    for member in members:
        # Names and aliases may be shared, since they are not used for authentication.
        fingerprints = map(key_fingerprint, member.keys.values())
        for identifier in filter(None, (member.login, *member.emails, *fingerprints)):
            if (owner := owners.setdefault(identifier.casefold(), member)) is not member:
                both = f"{excerpt(owner.name)} and {excerpt(member.name)}"
                raise ValueError(f"{both} both have {excerpt(identifier)}")
    return members


def github_repository(value: Any) -> str:
    """`owner/repo`, from that or from the repository's address."""
    if match := _REPOSITORY.fullmatch(fields.text(value).strip()):
        return match[1]
    raise ValueError("expected owner/repo")


def flag_types(value: Any) -> tuple[str, ...]:
    """Reads a team's list of flag types."""
    return tuple(dict.fromkeys(map(vocabulary.term, fields.words(value))))


@dataclass(frozen=True)
class Review:
    """The review setting: which branch holds the reviewed entries."""

    branch: str
    reviewed_only: bool = False
    """Whether agents get only reviewed entries, unless they ask for all."""

    @classmethod
    def from_fields(cls, raw: Any) -> Self:
        known, _ = read_fields({"branch": raw} if isinstance(raw, str) else raw, _REVIEW_READERS)
        if "branch" not in known:
            raise ValueError("expected `branch: NAME` under it")
        return cls(**known)


def branch_name(value: Any) -> str:
    """Reads a branch name, allowing only plain ones."""
    if not _BRANCH.fullmatch(name := fields.text(value).strip()):
        raise ValueError("expected a plain branch name, such as `reviewed`")
    return name


@dataclass(frozen=True)
class Manifest:
    """The team's settings. `epoch` rises with each purge."""

    format: int = FORMAT
    name: str = "team"
    github: str | None = None
    flag_vocabulary: tuple[str, ...] = ()
    review: Review | None = None
    members: tuple[Member, ...] = ()
    rules: tuple[Rule, ...] = ()
    require_signatures: bool = False
    share_usage: bool = False
    epoch: int = 0
    personal: bool = False
    misspelt_keys: tuple[tuple[str, str], ...] = field(default=(), compare=False)
    """Pairs of a misspelt key and the key probably meant. Other unknown keys may belong to a later release."""

    @property
    def has_policy(self) -> bool:
        """Whether roles and rules are enforced. Members without any role are only used to route flags."""
        return any(member.role for member in self.members)


_REVIEW_READERS: Mapping[str, Reader] = {"branch": branch_name, "reviewed_only": fields.boolean}
_READERS: Mapping[str, Reader] = {
    "format": fields.whole_number,
    "name": fields.text,
    "github": github_repository,
    "flag_vocabulary": flag_types,
    "review": Review.from_fields,
    "members": read_members,
    "rules": fields.list_of(Rule.from_fields),
    "require_signatures": fields.boolean,
    "share_usage": fields.boolean,
    "epoch": fields.whole_number,
    "personal": fields.boolean,
}


def parse_manifest(data: bytes) -> Manifest:
    """Parses a manifest. Raises `BadFile`.

    For a newer format only the version is read, since its keys may have other meanings.
    """
    document = read_yaml(data)
    version, _ = read_document(document, {"format": fields.whole_number})
    if "format" not in version:
        raise BadFile(f"`format` is missing; add `format: {FORMAT}`")
    if version["format"] > FORMAT:
        return Manifest(**version)
    known, unknown = read_document(document, _READERS)
    misspelt = _find_misspelt(unknown, _READERS)
    if isinstance(review := document.fields.get("review"), Mapping):
        misspelt += _find_misspelt(read_fields(review, _REVIEW_READERS)[1], _REVIEW_READERS)
    manifest = Manifest(**known, misspelt_keys=tuple(misspelt))
    if manifest.rules and not manifest.has_policy:
        raise BadField("rules", "they need `members`, one of them with `role: manager`").located(
            document.lines
        )
    has_signing_manager = any(member.keys and member.role == MANAGER for member in manifest.members)
    if manifest.require_signatures and not has_signing_manager:
        cause = "it needs a manager with a key, or nobody could change this file"
        raise BadField("require_signatures", cause).located(document.lines)
    return manifest


def _find_misspelt(unknown: Mapping[str, Any], known: Mapping[str, Reader]) -> list[tuple[str, str]]:
    return [(key, nearest) for key in unknown if (nearest := fields.nearest_key(key, known))]


def try_parse_manifest(data: bytes | None) -> Manifest | None:
    """The manifest, or None if the file is missing or invalid."""
    try:
        return parse_manifest(data) if data else None
    except BadFile:
        return None
