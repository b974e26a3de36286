"""Checks a change to a file against the journal's roles and rules. Used by clones, the remote's hook and the Action."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from gitjournal.messages import Message
from gitjournal.records.manifest import (
    ANY,
    CREATE,
    DELETE,
    MANAGER,
    RESOLVE,
    UPDATE,
    VIEWER,
    Manifest,
    Member,
    Rule,
    key_fingerprint,
    parse_manifest,
)
from gitjournal.records.paths import MAILMAP, MANIFEST, is_rating_path, is_record_path
from gitjournal.records.rating import try_parse_rating
from gitjournal.records.record import Record, try_parse_record
from gitjournal.records.text import excerpt
from gitjournal.records.vocabulary import loose_term
from gitjournal.records.yaml_files import BadFile

# They decide who may do what, who is credited, how files merge and what CI runs.
_MANAGER_ONLY_PATHS = (MANIFEST, MAILMAP, ".gitattributes", ".github", ".gitea")


@dataclass(frozen=True)
class Actor:
    """The member who makes a change."""

    member: Member
    key: str | None = None
    """The name of the member's key that signed."""

    def __str__(self) -> str:
        return excerpt(f"{self.member.name}/{self.key}" if self.key else self.member.name)

    @property
    def is_manager(self) -> bool:
        return self.member.role == MANAGER


def signer(manifest: Manifest, fingerprint: str | None) -> Actor | None:
    """The member whose key has this fingerprint."""
    for member in manifest.members:
        for name, key in member.keys.items():
            if key_fingerprint(key) == fingerprint:
                return Actor(member, name)
    return None


def signed_in(manifest: Manifest, login: str) -> Actor | None:
    """The member with this git host login. Aliases never match, and a name only if the member has no login."""
    for member in manifest.members:
        if login.casefold() in map(str.casefold, [member.login or member.name, *member.emails]):
            return Actor(member)
    return None


def role_refusal(actor: Actor) -> str | None:
    """Why the actor's role forbids all writing, if it does."""
    if actor.member.role == VIEWER:
        return Message("{who} is a viewer, and viewers may not write", who=actor)
    return None


def refusal(manifest: Manifest, actor: Actor, path: str, old: bytes | None, new: bytes | None) -> str | None:
    """Describes the rule that this change breaks, if any. None means a missing file."""
    if old == new:
        return None
    if reason := role_refusal(actor):
        return reason
    if path.partition("/")[0].lower() in _MANAGER_ONLY_PATHS or path.lower().endswith("/.gitattributes"):
        if not actor.is_manager:
            return f"{actor} is an editor, and only managers may change {excerpt(path)}"
        return _policy_refusal(manifest, new) if path == MANIFEST else None
    rules = [rule for rule in manifest.rules if _applies_to(rule, actor)]
    if is_rating_path(path):
        return _rating_refusal(actor, rules, path, old, new)
    if rules and is_record_path(path):
        for action, record in _actions(path, old, new):
            kinds = {ANY, *(loose_term(kind) for kind in (record.kind, record.flag_type) if kind)}
            for rule in rules:
                if rule.kind in kinds and rule.action in (ANY, action):
                    return Message(
                        "the rule {rule} forbids {who} to {action} {path}",
                        rule=rule,
                        who=actor,
                        action=action,
                        path=excerpt(path, 100),
                    )
    return None


def _rating_refusal(actor: Actor, rules: list[Rule], path: str, *versions: bytes | None) -> str | None:
    for rule in rules:
        if rule.kind == rule.action == ANY:
            return f"the rule {rule} forbids {actor} to write {path}"
    # A manager may push the whole history again, as when restoring a backup.
    for rating in filter(None, () if actor.is_manager else map(try_parse_rating, versions)):
        if not actor.member.is_named(rating.author):
            return f"{path} is a rating by {excerpt(rating.author)}, and {actor} may write only their own"
    return None


def _policy_refusal(before: Manifest, data: bytes | None) -> str | None:
    try:
        after = parse_manifest(data or b"")
    except BadFile as error:
        return f"{MANIFEST} must stay valid: {error}"
    if after.format != before.format:
        return None
    if not after.has_policy:
        return "the last manager cannot be removed"
    return "the epoch may only rise" if after.epoch < before.epoch else None


def _applies_to(rule: Rule, actor: Actor) -> bool:
    who, _, key = rule.who.partition("/")
    matches_member = who.strip() == ANY or actor.member.is_named(who)
    return matches_member and key.strip().casefold() in ("", ANY, (actor.key or "").casefold())


def _actions(path: str, old: bytes | None, new: bytes | None) -> Iterator[tuple[str, Record]]:
    """What a change does to a record, as the actions that rules name."""
    records = (try_parse_record(data, path) for data in (old, new))
    before, after = (record if record and not record.deleted else None for record in records)
    if before and after and (before.kind, before.flag_type) == (after.kind, after.flag_type):
        # Archiving hides a record as deleting does, and so does an expiry, only later.
        if after.expires and after.expires < (before.expires or "~"):
            yield DELETE, before
        if after.archived and not before.archived:
            yield DELETE, before
            if replace(before, archived=True) == after:
                return
        if any(resolution not in before.resolutions for resolution in after.resolutions):
            yield RESOLVE, before
            keeps_earlier_ones = all(resolution in after.resolutions for resolution in before.resolutions)
            if keeps_earlier_ones and replace(before, resolutions=after.resolutions) == after:
                return
        yield UPDATE, before
        return
    # Giving a record another kind, or making it unreadable, would otherwise bypass a rule.
    if before and after:
        yield UPDATE, before
    if before:
        yield DELETE, before
    if after:
        yield CREATE, after
    if not before and not after:
        yield UPDATE, Record(entry_type=ANY)
